"""A policy in NumPy alone. `python_file.py` copies this source, with that of `masks`, into each export."""

import base64
import io
from typing import Any

import numpy as np

from arena.sim.masks import find_mask, read_mask, require_mask

LUMA = (0.299, 0.587, 0.114)


def unpack(text: str) -> dict[str, Any]:
    return dict(np.load(io.BytesIO(base64.b64decode(text))))


class Policy:
    """It plays one seat. Call `reset` before each match."""

    encoder: Any
    trunk: Any
    head: Any
    """Each is its part's `in_numpy`."""

    def __init__(self, card: dict[str, Any], arrays: dict[str, Any], seed: int | None = None) -> None:
        self.random = np.random.default_rng(seed)
        self.card, self.arrays, self.view, self.role = card, arrays, card["view"], card["role"]
        self.parts = {
            start: {name.removeprefix(start): each for name, each in arrays.items() if name.startswith(start)}
            for start in ("trunk.", "head.", *(f"encoder.{number}." for number in range(len(card["leaves"]))))
        }
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """A seed fixes its draws from here on."""
        self.state: dict[str, Any] = {}
        self.random = self.random if seed is None else np.random.default_rng(seed)

    def act(self, observation: Any, info: Any = None, greedy: bool | None = None) -> Any:
        """An action drawn by its chances or, if `greedy`, the likeliest. A mixed policy draws by default."""
        card, arrays = self.card, self.arrays
        greedy = not card["mixed"] if greedy is None else greedy
        outputs, _, self.state = self.forward(observation, info)
        legal, numbers = self.mask(observation, info), list[Any]()
        for first, last in card["choices"]:
            logits = np.where(legal[first:last], outputs[first:last], -np.inf)
            noise = 0 if greedy else self.random.gumbel(size=last - first)
            numbers.append(np.argmax(logits + noise) + arrays["starts"][len(numbers)])
        if len(means := outputs[len(legal) :]):
            means = means if greedy else self.random.normal(means, np.exp(arrays["log_spread"]))
            values = arrays["centre"] + arrays["reach"] * means
            numbers += list(np.clip(values, arrays["low"], arrays["high"]))
        return self.structured(card["actions"], np.array(numbers))

    def probabilities(self, observation: Any, info: Any = None) -> Any:
        """One for each flag of the mask, and 0 where it forbids. Its memory does not move on."""
        (outputs, *_), legal = self.forward(observation, info), self.mask(observation, info)
        chances = np.zeros(len(legal))
        for first, last in self.card["choices"]:
            logits = np.where(legal[first:last], outputs[first:last], -np.inf).astype(np.float64)
            odds = np.exp(logits - logits.max())
            chances[first:last] = odds / odds.sum()
        return chances

    def value(self, observation: Any, info: Any = None) -> float:
        """What it expects to earn. Its memory does not move on."""
        zero, unit = self.arrays["head.value_scale"]
        return float(zero + unit * self.forward(observation, info)[1])

    def mask(self, observation: Any, info: Any) -> Any:
        mask = find_mask(self.card["mask_layout"], observation, info)
        require_mask(self.card["mask_source"], mask, info)
        legal = read_mask(self.card["mask_layout"], mask)
        if not all(legal[first:last].any() for first, last in self.card["choices"]):
            raise ValueError("its mask allows no action.")
        return legal

    def structured(self, space: Any, numbers: Any) -> Any:
        """An action as the env takes it."""
        if isinstance(space, list):
            return tuple(self.structured(part, numbers) for part in space)
        if "items" in space:
            return {key: self.structured(part, numbers) for key, part in space["items"]}
        values = numbers[slice(*space["columns"])].reshape(space["shape"])
        if space["dtype"] is None:
            return int(values)
        return (values if "float" in space["dtype"] else values.round()).astype(space["dtype"])

    def forward(self, observation: Any, info: Any) -> tuple[Any, Any, dict[str, Any]]:
        """The logits and means, the value, and the state for the next decision."""
        arrays, state, inputs = self.arrays, {}, self.preprocess(observation)
        for number, new in enumerate(inputs):
            blank = np.concatenate([0 * new] * self.card["network"]["frames"])
            old = self.state.get(f"frames_{number}", blank)
            inputs[number] = state[f"frames_{number}"] = np.concatenate([old[len(new) :], new])
        vector = (inputs[0] - arrays["normaliser.mean"]) / np.sqrt(arrays["normaliser.variance"] + 1e-8)
        seen = [
            self.encoder(self.parts[f"encoder.{number}."], grid) for number, grid in enumerate(inputs[1:])
        ]
        head = self.parts["head."]
        if "pointer.order" in head:
            seen, places = map(list, zip(*seen))  # noqa: B905
            head = self.pointing_at(places, head)
        features = np.concatenate([vector.clip(-5, 5), *seen])
        memory = self.state.get("memory", np.zeros(self.card["features"], np.float32))
        features, state["memory"] = self.trunk(self.parts["trunk."], self.card["network"], features, memory)
        outputs, value = self.head(head, features, lambda: self.mask(observation, info))
        return outputs, value, state

    def pointing_at(self, places: Any, head: dict[str, Any]) -> dict[str, Any]:
        """A head with a row for each action. Those at a place are its features times the queries' rows."""
        layer, (first, actions) = np.column_stack([head["weight"], head["bias"]]), self.card["pointer"]
        rows = [layer[:first]]
        for features, count in zip(places, actions):  # noqa: B905
            channels = features.shape[1]
            queries = layer[first : first + count * channels].reshape(count, channels, layer.shape[1])
            rows.append(
                np.einsum("pc,kcf->pkf", features, queries).reshape(-1, layer.shape[1]) / channels**0.5
            )
            first += count * channels
        layer = np.vstack([np.concatenate(rows)[head["pointer.order"]], layer[-1]])
        return head | {"weight": layer[:, :-1], "bias": layer[:, -1]}

    def preprocess(self, observation: Any) -> list[Any]:
        """A vector, and then each grid as (channels, height, width)."""
        if hasattr(observation, "keys") and set(observation) - {"action_mask"} == {"observation"}:
            observation = observation["observation"]
        vector, grids = [], list[Any]()
        for leaf in self.card["leaves"]:
            part = observation
            for key in leaf["path"]:
                part = part[key]
            if (part := np.asarray(part, np.float32)).shape != leaf["shape"]:
                raise ValueError(f"it observes {self.view} in the shape {leaf['shape']}, not {part.shape}.")
            if "axes" in leaf:
                grids.append(self.grid(leaf, f"grid.{len(grids)}.", part))
            elif "ranges" in leaf:
                vector += [each == np.arange(*ends) for each, ends in zip(part.ravel(), leaf["ranges"])]  # noqa: B905
            else:
                vector.append(part.ravel())
        vector.append(np.arange(self.card["network"]["seats"]) == self.card["seat"])
        return [np.concatenate(vector, dtype=np.float32), *grids]

    def grid(self, leaf: dict[str, Any], name: str, part: Any) -> Any:
        if leaf["axes"] is None:
            return part
        grid = np.moveaxis(part, leaf["axes"], (-2, -1))
        grid = grid.reshape(-1, *grid.shape[-2:])
        if leaf["grey"]:
            grid = sum(grid[colour::3] * np.float32(weight) for colour, weight in enumerate(LUMA))
        if name + "down" in self.arrays:
            grid = self.arrays[name + "down"] @ grid @ self.arrays[name + "across"].T
        return grid.round() if leaf["in_bytes"] else grid
