"""The encoder of a view with a layout. Its weights are shared by all places, so it takes any size."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.errors import InputError
from arena.nn.encoders.board import Board
from arena.nn.encoders.encoder import Encoder, Task
from arena.nn.encoders.units import Units
from arena.nn.keys import NetworkKeys
from arena.nn.preprocessing import Preprocessor, TensorSpec
from arena.sim.layouts import layout_of
from arena.sim.spaces import Leaf, Space, leaves

LARGEST_BOUND = 2**16  # beyond it a bound says nothing of the usual size


class Places(Encoder):
    """Inputs are scaled by their bounds, and not by running statistics, which absent rows would spoil."""

    scales: Tensor
    unbounded: Tensor
    takes_any_size = needs_little_trunk = is_costly = True
    stored_as = "places"

    def __init__(self, leaf: Leaf, spec: TensorSpec, keys: NetworkKeys) -> None:
        super().__init__(leaf, spec, keys)
        *places, inputs = leaf.shape
        low, high = (abs(bounds.astype(float)).reshape(-1, inputs).max(0) for bounds in leaf.bounds())
        reach = np.maximum(low, high)
        self.register_buffer("unbounded", torch.from_numpy(reach > LARGEST_BOUND))
        self.register_buffer(
            "scales", torch.from_numpy(1 / np.where((reach > LARGEST_BOUND) | (reach == 0), 1, reach)).float()
        )
        self.mixer = (Board if len(places) == 2 else Units)(inputs, keys)
        self.features, self.place_features = 2 * keys.channels, int(np.prod(places)) * keys.channels

    def scaled(self, part: Tensor) -> Tensor:
        """Zeros stay zeros. A number with no bound is taken by its order of size."""
        return torch.where(self.unbounded, part.float().asinh(), part * self.scales)

    def forward(self, part: Tensor) -> tuple[Tensor, Tensor]:
        pooled, places = self.mixer(self.scaled(part))
        return pooled, places.flatten(1)

    def initialise(self, generator: torch.Generator) -> None:
        self.mixer.initialise(generator)

    @classmethod
    def preprocessor(cls, space: Space, keys: NetworkKeys) -> Preprocessor:
        preprocessor = Preprocessor(space, keys, lambda leaf: layout_of(leaf) is not None, as_they_are=True)
        if not preprocessor.grids:
            raise InputError(
                'encoder = "layout" needs a view that declares one, as in View(..., layout=Grid()).'
            )
        return preprocessor

    @classmethod
    def check(cls, keys: NetworkKeys) -> None:
        if keys.frames > 1 or keys.memory:
            raise ValueError('encoder = "layout" takes one frame, and no memory.')

    @classmethod
    def suits(cls, task: Task, keys: NetworkKeys) -> bool:
        return any(map(layout_of, leaves(task.space))) and keys.frames == 1 and not keys.memory

    @classmethod
    def defaults(cls, task: Task, keys: NetworkKeys) -> dict[str, Any]:
        has_a_board = any(box and box.kind == "grid" for box in map(layout_of, leaves(task.space)))
        return {"hidden": [64], "depth": 4 if has_a_board else 1}

    @staticmethod
    def in_numpy(arrays: Any, part: Any) -> Any:
        def convolved(cells: Any, weights: Any) -> Any:
            padded = np.pad(cells, ((1, 1), (1, 1), (0, 0)))
            windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (0, 1))
            return np.tensordot(windows, weights, ((3, 4, 2), (0, 1, 2)))

        def pooled(places: Any, count: int) -> Any:
            return np.concatenate([places.sum(0) / max(count, 1), places.max(0)])

        part = np.where(arrays["unbounded"], np.arcsinh(part), part * arrays["scales"])
        if part.ndim == 3:
            cells = convolved(
                np.pad(part, ((0, 0), (0, 0), (0, 1)), constant_values=1), arrays["mixer.first"]
            )
            for number, weights in enumerate(layers := arrays["mixer.layers"]):
                active = np.maximum(cells, 0)
                cells = cells + convolved(active, weights) + arrays["mixer.biases"][number]
                if number == len(layers) // 2:
                    cells = cells + active.mean((0, 1)) @ arrays["mixer.from_the_mean"]
            cells = np.maximum(cells, 0).reshape(-1, cells.shape[2])
            return pooled(cells, len(cells)), cells
        present = part.any(1, keepdims=True)
        units = np.maximum(part @ arrays["mixer.first.weight"].T + arrays["mixer.first.bias"], 0) * present
        for number in range(sum(name.startswith("mixer.shared.") for name in arrays)):
            own = units @ arrays[f"mixer.own.{number}.weight"].T + arrays[f"mixer.own.{number}.bias"]
            shared = arrays[f"mixer.shared.{number}.weight"] @ pooled(units, present.sum())
            units = np.maximum(units + own + shared, 0) * present
        return pooled(units, present.sum()), units
