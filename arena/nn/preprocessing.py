"""From an observation's parts to a network's inputs. Nothing here is learned."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from gymnasium.spaces import Discrete, MultiDiscrete
from torch import Tensor

from arena.nn.keys import NetworkKeys
from arena.sim.spaces import Leaf, Space, counts_and_starts, leaves

LUMA = (0.299, 0.587, 0.114)

Inputs = list[Tensor]
"""A vector of (rows, features), then each grid as (rows, channels, height, width), in its own type.

The vector holds the seat, if the network tells seats apart. For the user's own encoder that is all it holds,
and the observation's parts follow as they are.
"""


class TensorSpec(NamedTuple):
    shape: tuple[int, ...]
    dtype: torch.dtype


class Preprocessor:
    def __init__(
        self, space: Space, keys: NetworkKeys, is_grid: Callable[[Leaf], bool], as_they_are: bool = False
    ) -> None:
        """The grids are for the encoder. Unless it takes them `as_they_are`, their channels come first."""
        self._keys, self._as_they_are, self.leaves = keys, as_they_are, leaves(space)
        self._apart = list(map(is_grid, self.leaves))
        self.grids = list(filter(is_grid, self.leaves))
        width = sum(_width(leaf) for leaf in self.leaves if not is_grid(leaf))
        vector = TensorSpec(((width + keys.seats) * keys.frames,), torch.float32)
        self.specs = [vector, *map(self._spec, self.grids)]
        """Of the inputs, with their frames stacked."""

    def __call__(self, parts: Sequence[Tensor], earlier: Sequence[Tensor], seats: Tensor | None) -> Inputs:
        """`earlier` is the inputs at the seat's last decision, if frames are stacked, oldest first.

        `seats` is each row's place among its role's seats. One that the network does not know sets no input.
        """
        flat, grids = [], []
        for leaf, part, apart in zip(self.leaves, parts, self._apart, strict=True):
            if apart:
                grids.append(self._grid(leaf, part))
            else:
                flat.append(_features(leaf, part))
        if seats is not None:
            flat.append((seats[:, None] == torch.arange(self._keys.seats, device=seats.device)).float())
        flat = flat or [torch.zeros(parts[0].shape[0], 0, device=parts[0].device)]
        inputs = [flat[0] if len(flat) == 1 else torch.cat(flat, 1), *grids]
        if not earlier:
            return inputs
        return [torch.cat([old[:, new.shape[1] :], new], 1) for old, new in zip(earlier, inputs, strict=True)]

    def _spec(self, leaf: Leaf) -> TensorSpec:
        dtype = torch.uint8 if leaf.dtype in (np.uint8, np.bool_) else torch.float32
        if self._as_they_are:
            return TensorSpec(leaf.shape, dtype)
        sides = tuple(leaf.shape[axis] for axis in leaf.plane() or ())
        channels = math.prod(leaf.shape) // math.prod(sides)
        if leaf.is_picture():
            sides = self._keys.resize or sides
            channels //= 3 if self._greys(leaf, channels) else 1
        return TensorSpec((channels * self._keys.frames, *sides), dtype)

    def _greys(self, leaf: Leaf, channels: int) -> bool:
        return self._keys.grey and leaf.is_picture() and channels % 3 == 0

    def _grid(self, leaf: Leaf, part: Tensor) -> Tensor:
        shape, dtype = self._spec(leaf)
        if self._as_they_are:
            return part.to(dtype)
        axes = [axis + 1 for axis in leaf.plane() or ()]
        others = [axis for axis in range(1, part.dim()) if axis not in axes]
        grid = part.permute(0, *others, *axes).flatten(1, -3) if others else part[:, None]
        if self._greys(leaf, grid.shape[1]):
            grid = sum((grid[:, colour::3] * weight for colour, weight in enumerate(LUMA)), torch.zeros(()))
        if grid.shape[2:] != shape[1:]:
            down = _averaging(grid.shape[2], shape[1], grid.device)
            across = _averaging(grid.shape[3], shape[2], grid.device)
            grid = down @ grid.float() @ across.T
        return (grid.round() if dtype == torch.uint8 and grid.is_floating_point() else grid).to(dtype)


def _width(leaf: Leaf) -> int:
    categorical = isinstance(leaf.space, Discrete | MultiDiscrete)
    return int(counts_and_starts(leaf.space)[0].sum()) if categorical else math.prod(leaf.shape)


def _features(leaf: Leaf, part: Tensor) -> Tensor:
    """Numbers as they are, and each choice one-hot."""
    numbers = part.flatten(1) if leaf.shape else part[:, None]
    if not isinstance(leaf.space, Discrete | MultiDiscrete):
        return numbers.float()
    counts, starts = (values.tolist() for values in counts_and_starts(leaf.space))
    flags = [
        numbers[:, choice, None] == torch.arange(start, start + count, device=part.device)
        for choice, (count, start) in enumerate(zip(counts, starts, strict=True))
    ]
    return torch.cat(flags, 1).float()


def _averaging(before: int, after: int, device: torch.device) -> Tensor:
    sides = int(before), int(after)
    # An export's tensors must not be kept, and a GPU must not be sent them on every tick.
    return torch.from_numpy(overlaps(*sides)) if torch.compiler.is_compiling() else _kept_on(device, *sides)


@cache
def _kept_on(device: torch.device, before: int, after: int) -> Tensor:
    return torch.from_numpy(overlaps(before, after)).to(device)


@cache
def overlaps(before: int, after: int) -> np.ndarray:
    """(after, before): how much of each new pixel each old one covers. So a small ball never vanishes."""
    edges, old = np.linspace(0, before, after + 1)[:, None], np.arange(before)
    covered = np.minimum(edges[1:], old + 1) - np.maximum(edges[:-1], old)
    return np.asarray(covered.clip(0) * after / before, np.float32)


def bytes_of(specs: Iterable[TensorSpec]) -> int:
    return sum(math.prod(shape) * dtype.itemsize for shape, dtype in specs)
