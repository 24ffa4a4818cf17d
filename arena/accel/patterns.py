"""The sum of a board's pattern vectors, and its gradient. Importing this compiles them."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.accel.jit import helper, kernel


@helper
def _nearest_states(cells: Any, states: Any, digits: Any, distances: Any) -> None:
    """The `cells` are plane after plane. The two rows of `distances` are scratch."""
    area = len(digits)
    distances[0], digits[:] = np.inf, 0
    for state in range(len(states)):
        distances[1] = 0
        for plane in range(states.shape[1]):
            numbers, wanted = cells[plane * area :], states[state, plane]
            for cell in range(area):
                distances[1, cell] += (numbers[cell] - wanted) * (numbers[cell] - wanted)
        for cell in range(area):
            digits[cell] = state if distances[1, cell] < distances[0, cell] else digits[cell]
            distances[0, cell] = min(distances[0, cell], distances[1, cell])


@helper
def _add_up(vectors: Any, rows: Any, sums: Any) -> None:
    """Four at a time, for a quarter of the stores."""
    sums[:] = 0
    for first in range(0, len(rows) - 3, 4):
        one, two = vectors[rows[first]], vectors[rows[first + 1]]
        three, four = vectors[rows[first + 2]], vectors[rows[first + 3]]
        for unit in range(len(sums)):
            sums[unit] += one[unit] + two[unit] + three[unit] + four[unit]
    for row in rows[len(rows) & ~3 :]:
        for unit in range(len(sums)):
            sums[unit] += vectors[row, unit]


@kernel("(f4[:, :, :], f4[:, ::1], u4[:, ::1], f4[:, ::1], u4[:, ::1], f4[:, ::1])")
def _encode(boards: Any, states: Any, patterns: Any, vectors: Any, rows: Any, features: Any) -> None:
    """As `Patterns.forward`. `rows` receives the vectors' numbers."""
    width, area = vectors.shape[1], boards.shape[2]
    digits, distances = np.empty(area, np.int32), np.empty((2, area), np.float32)
    for board in range(len(boards)):
        sums, cells = features[board, :width], features[board, width:]
        for plane in range(boards.shape[1]):
            for cell in range(area):
                cells[np.uint64(plane * area + cell)] = boards[board, plane, cell]
        _nearest_states(cells, states, digits, distances)
        for pattern in range(len(patterns)):
            row = pattern
            for place in range(patterns.shape[1]):
                row = row * len(states) + digits[patterns[pattern, place]]
            rows[board, pattern] = row
        _add_up(vectors, rows[board], sums)
        for unit in range(width):
            sums[unit] = 0 if sums[unit] < 0 else sums[unit]


@kernel("(f4[:, ::1], u4[:, ::1], f4[:, ::1])")
def _spread(errors: Any, rows: Any, gradient: Any) -> None:
    """Pattern by pattern, so that its vectors stay in the cache."""
    for pattern in range(rows.shape[1]):
        for board in range(len(rows)):
            row = rows[board, pattern]
            for unit in range(errors.shape[1]):
                gradient[row, unit] += errors[board, unit]


def encode(cells: Tensor, states: Tensor, patterns: Tensor, vectors: Tensor) -> tuple[Tensor, Tensor]:
    """The features, and the numbers of the vectors in each sum."""
    rows = np.empty((len(cells), len(patterns)), np.uint32)
    features = np.empty((len(cells), vectors.shape[1] + cells.shape[1] * cells.shape[2]), np.float32)
    tables = states.numpy(), patterns.numpy().astype(np.uint32), vectors.detach().numpy()
    _encode(cells.numpy(), *tables, rows, features)
    return torch.from_numpy(features), torch.from_numpy(rows)


class PatternSum(torch.autograd.Function):
    """`encode`, with a gradient for the vectors."""

    @staticmethod
    def forward(context: Any, cells: Tensor, states: Tensor, patterns: Tensor, vectors: Tensor) -> Tensor:
        features, rows = encode(cells, states, patterns, vectors)
        context.save_for_backward(features, rows, vectors)
        return features

    @staticmethod
    def backward(context: Any, *errors: Tensor) -> tuple[Tensor | None, ...]:
        features, rows, vectors = context.saved_tensors
        width, gradient = vectors.shape[1], torch.zeros_like(vectors)
        _spread((errors[0][:, :width] * (features[:, :width] > 0)).numpy(), rows.numpy(), gradient.numpy())
        return None, None, None, gradient
