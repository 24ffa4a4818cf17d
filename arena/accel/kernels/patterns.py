"""The sum of a board's pattern vectors, and its gradient."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.accel.jit import helper, kernel
from arena.accel.kernels.vectors import SUMMED_LANES, sum_of_rows


@helper
def _nearest_states(cells: Any, states: Any, digits: Any, distances: Any) -> None:
    """The `cells` are plane after plane. The two rows of `distances` are scratch."""
    area = len(digits)
    for state in range(len(states)):
        for cell in range(area):
            distances[1, cell] = 0
        for plane in range(states.shape[1]):
            numbers, wanted = cells[plane * area :], states[state, plane]
            for cell in range(area):
                distances[1, cell] += (numbers[cell] - wanted) * (numbers[cell] - wanted)
        for cell in range(area):
            nearer = (state == 0) | (distances[1, cell] < distances[0, cell])
            digits[cell] = state if nearer else digits[cell]
            distances[0, cell] = distances[1, cell] if nearer else distances[0, cell]


@helper
def _add_up(vectors: Any, rows: Any, sums: Any) -> None:
    whole = len(sums) - len(sums) % SUMMED_LANES
    for column in range(0, whole, SUMMED_LANES):
        sum_of_rows(sums, vectors, rows, column)
    for unit in range(whole, len(sums)):
        sums[unit] = 0
    for row in rows if whole < len(sums) else rows[:0]:
        for unit in range(whole, len(sums)):
            sums[unit] += vectors[row, unit]


@kernel("(f4[:, :, :], f4[:, ::1], u4[:, ::1], f4[:, ::1], u4[:, ::1], f4[:, ::1], i4[::1], f4[:, ::1])")
def features_of(
    boards: Any, states: Any, patterns: Any, vectors: Any, rows: Any, features: Any, digits: Any,
    distances: Any,
) -> None:  # fmt: skip
    """As `Patterns.forward`. The `patterns` are (length, patterns). `rows` receives the vectors' numbers."""
    width, area = vectors.shape[1], boards.shape[2]
    for board in range(len(boards)):
        sums, cells = features[board, :width], features[board, width:]
        for plane in range(boards.shape[1]):
            for cell in range(area):
                cells[np.uint64(plane * area + cell)] = boards[board, plane, cell]
        _nearest_states(cells, states, digits, distances)
        for pattern in range(rows.shape[1]):
            rows[board, pattern] = pattern
        for place in range(len(patterns)):
            for pattern in range(rows.shape[1]):
                rows[board, pattern] = rows[board, pattern] * len(states) + digits[patterns[place, pattern]]
        _add_up(vectors, rows[board], sums)
        for unit in range(width):
            sums[unit] = 0 if sums[unit] < 0 else sums[unit]


@kernel("(f4[:, ::1], u4[:, ::1], f4[:, ::1])")
def spread_errors(errors: Any, rows: Any, gradient: Any) -> None:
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
    tables = states.numpy(), patterns.numpy().T.astype(np.uint32, "C"), vectors.detach().numpy()
    scratch = np.empty(cells.shape[2], np.int32), np.empty((2, cells.shape[2]), np.float32)
    features_of(cells.numpy(), *tables, rows, features, *scratch)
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
        before_rectifier = errors[0][:, :width] * (features[:, :width] > 0)
        spread_errors(before_rectifier.numpy(), rows.numpy(), gradient.numpy())
        return None, None, None, gradient
