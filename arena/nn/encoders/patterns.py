"""An encoder for boards whose cells have a few states: an n-tuple network (Lucas, 2008) with vectors.

Each short line and small block of cells has a learned vector for every way that it can be filled. A board's
features are the sum of those that it shows. That costs a few additions where a convolution costs products.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from arena.errors import InputError
from arena.nn.encoders.encoder import Encoder, Task
from arena.nn.keys import MOST_CELL_STATES, NetworkKeys
from arena.nn.preprocessing import TensorSpec
from arena.sim.random_play import cell_states
from arena.sim.spaces import Leaf, leaves

MOST_FILLINGS = 256  # of one pattern
LONGEST, SHORTEST_USEFUL = 4, 3
MOST_VECTORS = 60_000  # where patterns are the default
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
BLOCK = ((0, 0), (0, 1), (1, 0), (1, 1))


def patterns(height: int, width: int, states: int) -> NDArray[np.int64]:
    """(patterns, length): the cells of each, numbered row by row. More states make them shorter."""
    longest = min(LONGEST, max(height, width))
    length = max(size for size in range(1, longest + 1) if states**size <= MOST_FILLINGS)
    shapes = [[(step * down, step * across) for step in range(length)] for down, across in DIRECTIONS]
    shapes.append(list(BLOCK[:length]))
    placed = (np.array(shape) + corner for shape in shapes for corner in np.ndindex(height, width))
    inside = [cells @ (width, 1) for cells in placed if ((cells >= 0) & (cells < (height, width))).all()]
    return np.unique(inside, axis=0)


class Patterns(Encoder):
    """The cells themselves follow the sum, so a state that it was not told of is not lost."""

    states: Tensor
    patterns: Tensor
    needs_little_trunk = True

    def __init__(self, leaf: Leaf, spec: TensorSpec, keys: NetworkKeys) -> None:
        super().__init__(leaf, spec, keys)
        (planes, *sides), cell_states, width = spec.shape, keys.cell_states, keys.hidden[0]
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

    def forward(self, grids: Tensor) -> Tensor:
        cells, states = grids.flatten(2).float(), self.states
        digits = (cells.mT[:, :, None] - states).square().sum(3).argmin(2)
        rows = torch.arange(len(self.patterns), device=cells.device)
        for place in self.patterns.T:
            rows = rows * len(states) + digits[:, place]
        sums = nn.functional.embedding_bag(rows, self.vectors, mode="sum")
        return torch.cat([sums.relu(), cells.flatten(1)], 1)

    @classmethod
    def check(cls, keys: NetworkKeys) -> None:
        if keys.frames > 1 or not keys.hidden:
            raise ValueError('encoder = "patterns" needs one frame, and at least one hidden layer.')

    @classmethod
    def suits(cls, task: Task, keys: NetworkKeys) -> bool:
        """For a search, where the patterns are long enough to tell something, and few enough to learn."""
        board = leaves(task.space)[0]
        if not task.guides_a_search or keys.frames > 1 or board.is_picture():
            return False
        if not (states := len(cell_states(task.spec, task.role, task.view, MOST_CELL_STATES))):
            return False
        height, width = (board.shape[axis] for axis in board.plane() or ())
        count, length = patterns(height, width, states).shape
        return bool(length >= SHORTEST_USEFUL and count * states**length <= MOST_VECTORS)

    @classmethod
    def defaults(cls, task: Task, keys: NetworkKeys) -> dict[str, Any]:
        states = keys.cell_states or cell_states(task.spec, task.role, task.view, MOST_CELL_STATES)
        return {"cell_states": states}

    @staticmethod
    def in_numpy(arrays: Any, grid: Any) -> Any:
        cells, states, patterns = grid.reshape(len(grid), -1), arrays["states"], arrays["patterns"]
        digits, rows = np.square(cells.T[:, None] - states).sum(2).argmin(1), np.arange(len(patterns))
        for place in patterns.T:
            rows = rows * len(states) + digits[place]
        return np.concatenate([np.maximum(arrays["vectors"][rows].sum(0), 0), cells.ravel()])
