"""An encoder for boards whose cells have a few states: an n-tuple network (Lucas, 2008) with vectors.

Each short line and small block of cells has a learned vector for every way that it can be filled. A board's
features are the sum of those that it shows. That costs a few additions where a convolution costs products.
"""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arena.errors import InputError
from arena.nn.architecture import MOST_CELL_STATES
from arena.nn.preprocessing import TensorSpec
from arena.sim.spaces import Leaf

MOST_FILLINGS = 256  # of one pattern
LONGEST, SHORTEST_USEFUL = 4, 3
MOST_VECTORS = 60_000  # where patterns are the default
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
BLOCK = ((0, 0), (0, 1), (1, 0), (1, 1))


def patterns(height: int, width: int, states: int) -> NDArray[np.int64]:
    """(patterns, length): the cells of each, numbered row by row. More states make them shorter."""
    length = max(
        size for size in range(1, min(LONGEST, max(height, width)) + 1) if states**size <= MOST_FILLINGS
    )
    shapes = [[(step * down, step * across) for step in range(length)] for down, across in DIRECTIONS]
    placed = (
        np.array(shape) + corner
        for shape in (*shapes, BLOCK[:length])
        for corner in np.ndindex(height, width)
    )
    inside = [cells @ (width, 1) for cells in placed if ((cells >= 0) & (cells < (height, width))).all()]
    return np.unique(inside, axis=0)


def suits_patterns(board: Leaf, states: int) -> bool:
    """Its patterns would be long enough to tell something, and few enough to be learned."""
    height, width = (board.shape[axis] for axis in board.plane() or ())
    count, length = patterns(height, width, states).shape
    return bool(length >= SHORTEST_USEFUL and count * states**length <= MOST_VECTORS)


class Patterns(nn.Module):
    """The cells themselves follow the sum, so a state that it was not told of is not lost."""

    states: Tensor
    patterns: Tensor

    def __init__(self, spec: TensorSpec, cell_states: Sequence[Sequence[float]], width: int) -> None:
        super().__init__()
        planes, *sides = spec.shape
        if not cell_states or any(len(state) != planes for state in cell_states):
            raise InputError(
                f"patterns need a board whose cells hold at most {MOST_CELL_STATES} different things. Each "
                f"of network.cell_states is one of them, as its number on each of the {planes} planes."
            )
        cells = patterns(sides[0], sides[1], len(cell_states))
        for name, values in {"states": np.array(cell_states, np.float32), "patterns": cells}.items():
            self.register_buffer(name, torch.from_numpy(values), persistent=False)
        fillings = len(cell_states) ** cells.shape[1]
        self.vectors = nn.Parameter(torch.randn(len(cells) * fillings, width) * (0.3 / len(cells) ** 0.5))
        self.features = width + planes * sides[0] * sides[1]
        self.on_kernels = False

    def forward(self, grids: Tensor) -> Tensor:
        cells, states = grids.flatten(2).float(), self.states
        if self.on_kernels:
            from arena.accel.kernels.patterns import PatternSum

            features: Tensor = PatternSum.apply(cells, states, self.patterns, self.vectors)  # type: ignore[no-untyped-call]
            return features
        digits = (cells.mT[:, :, None] - states).square().sum(3).argmin(2)
        rows = torch.arange(len(self.patterns), device=cells.device)
        for place in self.patterns.T:
            rows = rows * len(states) + digits[:, place]
        sums = nn.functional.embedding_bag(rows, self.vectors, mode="sum")
        return torch.cat([sums.relu(), cells.flatten(1)], 1)
