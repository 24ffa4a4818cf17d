"""A perceptron of rectified layers, forward and back, over a tile of rows that stays in the cache.

`widths` are those of the input and of each layer. `weights` holds each layer's matrix, then its bias.
A tile is (units, TILE): the inputs and then each layer's outputs, one under the other.
"""

from typing import Any

import numpy as np

from arena.accel.jit import helper
from arena.accel.products import LANES, added, biased, gated, rectified, transpose

TILE = 96  # a multiple of LANES, and no power of two, which would crowd a few of the cache's sets


@helper
def zeros(rows: int, columns: int) -> Any:
    """Aligned to a line of the cache."""
    room = np.zeros(rows * columns + 16, np.float32)
    first = -(np.int64(room.ctypes.data) // 4) % 16
    return room[first : first + rows * columns].reshape(rows, columns)


@helper
def new_tile(widths: Any) -> Any:
    units = 0
    for width in widths:
        units += width
    return zeros(units, TILE)


@helper
def new_sums(widths: Any, tile: Any) -> tuple[Any, Any, Any]:
    """What `backward` works in. The first has a row for each unit: its weights' gradient, then its bias's."""
    widest, units = 0, np.empty(len(tile), np.int64)
    for width in widths:
        widest = max(widest, (width // LANES + 1) * LANES)
    for unit in range(len(units)):
        units[unit] = unit
    return zeros(len(tile), widest), zeros(TILE, widest), units


@helper
def _layer(weights: Any, widths: Any, number: int) -> tuple[Any, Any, int]:
    """Its matrix, its bias, and where its outputs begin in a tile."""
    first, unit = 0, widths[0]
    for earlier in range(number):
        first += (widths[earlier] + 1) * widths[earlier + 1]
        unit += widths[earlier + 1]
    inputs, outputs = widths[number], widths[number + 1]
    last = first + inputs * outputs
    return weights[first:last].reshape(outputs, inputs), weights[last : last + outputs], unit


@helper
def forward(weights: Any, widths: Any, inputs: Any, rows: Any, tile: Any) -> Any:
    """Fills the tile from those rows of the inputs, and returns the last layer's part of it."""
    transpose(tile, inputs, rows, widths[0])
    for number in range(len(widths) - 1):
        matrix, bias, first = _layer(weights, widths, number)
        if number < len(widths) - 2:
            rectified(tile[first:], matrix, tile[first - widths[number] :], bias, len(rows))
        else:
            biased(tile[first:], matrix, tile[first - widths[number] :], bias, len(rows))
    return tile[len(tile) - widths[-1] :]


@helper
def backward(weights: Any, widths: Any, inputs: Any, rows: Any, tile: Any, work: Any) -> None:
    """Once the last layer's part holds the gradient at its outputs. It adds to the sums."""
    sums, by_row, units = work
    for number in range(len(widths) - 2, -1, -1):
        matrix, bias, first = _layer(weights, widths, number)
        errors, width = tile[first : first + len(bias)], widths[number]
        if number:
            transpose(by_row, tile, units[first - width : first], len(rows))
        else:
            for place, row in enumerate(rows):
                for unit in range(width):
                    by_row[place, unit] = inputs[row, unit]
        added(sums[first:], errors[:, : len(rows)], by_row, bias, width)
        for unit in range(len(errors)):
            total = np.float32(0)
            for place in range(len(rows)):
                total += errors[unit, place]
            sums[first + unit, -1] += total
        if number:
            gated(tile[first - width :], matrix.T, errors, matrix[0], len(rows))


@helper
def read_sums(gradient: Any, widths: Any, sums: Any) -> None:
    """The `gradient` is laid out as the weights are."""
    for number in range(len(widths) - 1):
        matrix, bias, first = _layer(gradient, widths, number)
        for unit in range(len(bias)):
            bias[unit] = sums[first + unit, -1]
            for place in range(widths[number]):
                matrix[unit, place] = sums[first + unit, place]
