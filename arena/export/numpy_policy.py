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

    def __init__(self, card: dict[str, Any], arrays: dict[str, Any], seed: int | None = None) -> None:
        self.random = np.random.default_rng(seed)
        self.card, self.arrays, self.view, self.role = card, arrays, card["view"], card["role"]
        self.reset()

    def reset(self, seed: int | None = None) -> None:
        """A seed fixes its draws from here on."""
        self.state: dict[str, Any] = {}
        self.random = self.random if seed is None else np.random.default_rng(seed)

    def act(self, observation: Any, info: Any = None, greedy: bool | None = None) -> Any:
        """An action drawn by its chances or, if `greedy`, the likeliest. A mixed policy draws by default."""
        card, arrays = self.card, self.arrays
        greedy = not card["mixed"] if greedy is None else greedy
        outputs, self.state = self.forward(observation)
        legal, numbers = self.mask(observation, info), list[Any]()
        for first, last in card["choices"]:
            logits = np.where(legal[first:last], outputs[first:last], -np.inf)
            noise = 0 if greedy or card["by_action_values"] else self.random.gumbel(size=last - first)
            numbers.append(np.argmax(logits + noise) + arrays["starts"][len(numbers)])
        if len(means := outputs[len(legal) : -1]):
            means = means if greedy else self.random.normal(means, np.exp(arrays["log_spread"]))
            numbers += list(
                np.clip(arrays["centre"] + arrays["reach"] * means, arrays["low"], arrays["high"])
            )
        return self.structured(card["actions"], np.array(numbers))

    def probabilities(self, observation: Any, info: Any = None) -> Any:
        """One for each flag of the mask, and 0 where it forbids. Its memory does not move on."""
        (outputs, _), legal = self.forward(observation), self.mask(observation, info)
        chances = np.zeros(len(legal))
        for first, last in self.card["choices"]:
            logits = np.where(legal[first:last], outputs[first:last], -np.inf).astype(np.float64)
            best = np.arange(len(logits)) == logits.argmax()
            odds = best if self.card["by_action_values"] else np.exp(logits - logits.max())
            chances[first:last] = odds / odds.sum()
        return chances

    def value(self, observation: Any, info: Any = None) -> float:
        """What it expects to earn. Its memory does not move on."""
        outputs, _ = self.forward(observation)
        value, (zero, unit) = outputs[-1], self.arrays["value_scale"]
        if self.card["by_action_values"]:
            value += outputs[:-1][self.mask(observation, info)].max() - outputs[:-1].mean()
        return float(zero + unit * value)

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

    def forward(self, observation: Any) -> tuple[Any, dict[str, Any]]:
        """The last layer's outputs, with the value last, and the state for the next decision."""
        arrays, state, inputs = self.arrays, {}, self.preprocess(observation)
        for number, new in enumerate(inputs):
            old = self.state.get(f"frames_{number}", np.concatenate([0 * new] * self.card["frames"]))
            inputs[number] = state[f"frames_{number}"] = np.concatenate([old[len(new) :], new])
        vector = (inputs[0] - arrays["normaliser.mean"]) / np.sqrt(arrays["normaliser.variance"] + 1e-8)
        seen = [self.encode_grid(f"eyes.{number}.", grid) for number, grid in enumerate(inputs[1:])]
        features = np.concatenate([vector.clip(-5, 5), *seen])
        for number in range(self.card["layers"]):
            features = self.linear(f"body.{number}.", features)
            if self.card["layer_norm"]:
                features = (features - features.mean()) / np.sqrt(features.var() + 1e-5)
            features = np.tanh(features) if self.card["activation"] == "tanh" else np.maximum(features, 0)
        if "memory.weight_ih" in arrays:
            state["memory"] = self.remember(features, self.state.get("memory", 0 * features))
            features = features + state["memory"]
        return self.linear("head.", features), state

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
                grids.append(self.grid(leaf, f"eyes.{len(grids)}.", part))
            elif "ranges" in leaf:
                vector += [each == np.arange(*ends) for each, ends in zip(part.ravel(), leaf["ranges"])]  # noqa: B905
            else:
                vector.append(part.ravel())
        vector.append(np.arange(self.card["seats"]) == self.card["seat"])
        return [np.concatenate(vector, dtype=np.float32), *grids]

    def grid(self, leaf: dict[str, Any], name: str, part: Any) -> Any:
        grid = np.moveaxis(part, leaf["axes"], (-2, -1))
        grid = grid.reshape(-1, *grid.shape[-2:])
        if leaf["grey"]:
            grid = sum(grid[colour::3] * np.float32(weight) for colour, weight in enumerate(LUMA))
        if name + "down" in self.arrays:
            grid = self.arrays[name + "down"] @ grid @ self.arrays[name + "across"].T
        return grid.round() if leaf["in_bytes"] else grid

    def encode_grid(self, name: str, grid: Any) -> Any:
        arrays = self.arrays
        if name + "vectors" in arrays:
            cells, states, patterns = (
                grid.reshape(len(grid), -1),
                arrays[name + "states"],
                arrays[name + "patterns"],
            )
            digits, rows = np.square(cells.T[:, None] - states).sum(2).argmin(1), np.arange(len(patterns))
            for place in patterns.T:
                rows = rows * len(states) + digits[place]
            return np.concatenate([np.maximum(arrays[name + "vectors"][rows].sum(0), 0), cells.ravel()])
        features = grid.transpose(1, 2, 0) * arrays[name + "scale"]
        for number, (down, across, above, beside) in enumerate(arrays[name + "strides_and_padding"]):
            weights, bias = (arrays[f"{name}layers.{number}.{kind}"] for kind in ("weight", "bias"))
            padded = np.pad(features, ((above, above), (beside, beside), (0, 0)))
            windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[2:], (0, 1))
            features = np.maximum(
                np.tensordot(windows[::down, ::across], weights, ((2, 3, 4), (1, 2, 3))) + bias, 0
            )
        return features.ravel()

    def linear(self, name: str, features: Any, suffix: str = "") -> Any:
        return self.arrays[f"{name}weight{suffix}"] @ features + self.arrays[f"{name}bias{suffix}"]

    def remember(self, features: Any, memory: Any) -> Any:
        """A GRU's step."""
        new, old = (
            self.linear("memory.", *pair).reshape(3, -1) for pair in ((features, "_ih"), (memory, "_hh"))
        )
        reset, update = (1 + np.tanh((new[:2] + old[:2]) / 2)) / 2
        return (1 - update) * np.tanh(new[2] + reset * old[2]) + update * memory
