"""A perceptron of rectified layers, forward and back, over a tile of rows that stays in the cache.

`widths` are those of the input and of each layer. `weights` holds each layer's matrix, then its bias.
A tile is (units, TILE): the inputs and then each layer's outputs, one under the other.
Given `room` for it, every layer but the last multiplies in bfloat16.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.accel.jit import helper
from arena.accel.kernels.products import added, biased, gated, rectified
from arena.accel.kernels.vectors import LANES, matrix_at, transpose

TILE = 96  # a multiple of LANES, and no power of two, which would crowd a few of the cache's sets


def aligned_zeros(rows: int, columns: int) -> NDArray[np.float32]:
    """Aligned to a line of the cache."""
    room = np.zeros(rows * columns + 16, np.float32)
    first = -(room.ctypes.data // 4) % 16
    return room[first : first + rows * columns].reshape(rows, columns)


def new_sums(widths: Sequence[int]) -> tuple[Any, Any, Any]:
    """What `backward` works in. The first has a row for each unit: its weights' gradient, then its bias's."""
    widest, units = (max(widths) // LANES + 1) * LANES, sum(widths)
    return aligned_zeros(units, widest), aligned_zeros(TILE, widest), np.arange(units, dtype=np.int64)


def new_room(widths: Sequence[int], in_bfloat16: bool) -> NDArray[np.float32]:
    """For a product's two factors, once they are folded."""
    *_, shorter, longer = ((side // LANES + 1) * LANES for side in sorted([*widths, TILE]))
    return aligned_zeros(2 * in_bfloat16, shorter * longer)


@helper
def _layer(widths: Any, number: int) -> tuple[int, int, int]:
    """Where its matrix and its bias begin among the weights, and where its outputs begin in a tile."""
    first, unit = 0, widths[0]
    for earlier in range(number):
        first += (widths[earlier] + 1) * widths[earlier + 1]
        unit += widths[earlier + 1]
    return first, first + widths[number] * widths[number + 1], unit


@helper
def forward(weights: Any, widths: Any, inputs: Any, rows: Any, tile: Any, room: Any) -> None:
    """Fills the tile from those rows of the inputs."""
    transpose(tile, inputs, rows, widths[0])
    for number in range(len(widths) - 1):
        matrix_start, bias_start, first = _layer(widths, number)
        width, height = widths[number], widths[number + 1]
        matrix = matrix_at(weights, matrix_start, height, width)
        bias = matrix_at(weights, bias_start, height, 1)
        before = matrix_at(tile, (first - width) * TILE, width, TILE)
        after = matrix_at(tile, first * TILE, height, TILE)
        if number < len(widths) - 2:
            rectified(after, matrix, before, bias, len(rows), room)
        else:
            biased(after, matrix, before, bias, len(rows), None)


@helper
def backward(weights: Any, widths: Any, inputs: Any, rows: Any, tile: Any, room: Any, work: Any) -> None:
    """Once the last layer's part holds the gradient at its outputs. It adds to the sums."""
    sums, by_row, units = work
    for number in range(len(widths) - 2, -1, -1):
        matrix_start, _, first = _layer(widths, number)
        width, height = widths[number], widths[number + 1]
        errors = matrix_at(tile, first * TILE, height, TILE)
        layers_room = matrix_at(room, 0, len(room) * (number < len(widths) - 2), room.shape[1])
        if number:
            transpose(by_row, tile, units[first - width : first], len(rows))
        else:
            for place in range(len(rows)):
                row = np.uint64(rows[place])
                for unit in range(width):
                    by_row[place, unit] = inputs[row, unit]
        layers_sums = matrix_at(sums, first * sums.shape[1], height, sums.shape[1])
        added(layers_sums, errors[:, : len(rows)], by_row, errors, width, layers_room)
        for unit in range(height):
            total = np.float32(0)
            for place in range(len(rows)):
                total += errors[unit, place]
            layers_sums[unit, -1] += total
        if number:
            before = matrix_at(tile, (first - width) * TILE, width, TILE)
            matrix = matrix_at(weights, matrix_start, height, width)
            gated(before, matrix.T, errors, before, len(rows), layers_room)


@helper
def read_sums(gradient: Any, widths: Any, sums: Any) -> None:
    """The `gradient` is laid out as the weights are."""
    for number in range(len(widths) - 1):
        matrix_start, bias_start, first = _layer(widths, number)
        width, height = widths[number], widths[number + 1]
        matrix = matrix_at(gradient, matrix_start, height, width)
        for unit in range(height):
            gradient[bias_start + unit] = sums[first + unit, -1]
            for place in range(width):
                matrix[unit, place] = sums[first + unit, place]
