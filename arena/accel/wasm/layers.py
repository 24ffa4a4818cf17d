"""A network's layers for one row at a time. Weights and features all lie in one array of `numbers`.

The other arguments are places in it, and sizes. A layer may spoil the SLACK numbers after its output.
"""

import math
from typing import Any

import numpy as np

from arena.accel.kernels.lanes import filled, load, maximum, minimum, store
from arena.accel.kernels.vectors import LANES
from arena.accel.wasm.memory import address_of, array_at

SLACK = 64  # two vectors of the most LANES
ZERO, ONE = np.float32(0), np.float32(1)


def _part(numbers: Any, first: int, count: int) -> Any:
    """A slice, without the checks."""
    return array_at(address_of(numbers) + 4 * first, count, np.float32)


def _integers(numbers: Any, first: int, count: int) -> Any:
    return array_at(address_of(numbers) + 4 * first, count, np.int32)


def convolve(
    numbers: Any,
    out: int,
    source: int,
    weights: int,
    bias: int,
    scratch: int,
    shape: tuple[int, int, int],
    outputs: int,
    kernel: tuple[int, int],
    stride: tuple[int, int],
    padding: tuple[int, int],
) -> None:
    """From (height, width, channels), by weights of (down, across, channels, outputs).

    Most features are zeros after a rectifier, so the others are listed first, and only they are multiplied.
    """
    height, width, channels = shape
    size = height * width * channels
    given, values = _part(numbers, source, size), _part(numbers, scratch, size)
    rows, starts = (
        _integers(numbers, scratch + size, size),
        _integers(numbers, scratch + 2 * size, size),
    )
    count = np.uint64(0)
    for cell in range(height * width):
        starts[cell] = count
        for place in range(np.uint64(cell * channels), np.uint64(cell * channels + channels)):
            values[count], rows[count] = given[place], np.int64(place) * outputs
            count += np.uint64(given[place] != ZERO)
    starts[height * width] = count

    for top in range(-padding[0], height + padding[0] - kernel[0] + 1, stride[0]):
        for left in range(-padding[1], width + padding[1] - kernel[1] + 1, stride[1]):
            for column in range(0, outputs, 2 * LANES):
                low, high = load(numbers, bias + column), load(numbers, bias + column + LANES)
                for row in range(max(top, 0), min(top + kernel[0], height)):
                    first = (
                        weights + column + ((row - top) * kernel[1] - row * width - left) * channels * outputs
                    )
                    begin = starts[np.uint64(row * width + max(left, 0))]
                    end = starts[np.uint64(row * width + min(left + kernel[1], width))]
                    for entry in range(np.uint32(begin), np.uint32(end)):
                        low = low + load(numbers, first + rows[entry]) * values[entry]
                        high = high + load(numbers, first + rows[entry] + LANES) * values[entry]
                store(numbers, out + column, low)
                store(numbers, out + column + LANES, high)
            out += outputs


def nearest_states(
    numbers: Any, out: int, source: int, cells: int, planes: int, states: int, count: int
) -> None:
    """For each cell of (planes, cells), the nearest of the `count` states, which are (count, planes)."""
    given, known = _part(numbers, source, planes * cells), _part(numbers, states, count * planes)
    digits = _integers(numbers, out, cells)
    for cell in range(cells):
        nearest, least = 0, np.float32(np.inf)
        for state in range(count):
            gap = ZERO
            for plane in range(planes):
                difference = given[np.uint64(plane * cells + cell)] - known[np.uint64(state * planes + plane)]
                gap += difference * difference
            nearest, least = state if gap < least else nearest, gap if gap < least else least
        digits[cell] = nearest


def sum_patterns(
    numbers: Any,
    out: int,
    digits: int,
    states: int,
    table: int,
    shape: tuple[int, int],
    vectors: int,
    width: int,
    scratch: int,
) -> None:
    """The `table` has the cells of each pattern, and so the `shape` (patterns, length)."""
    count, length = shape
    held, rows = _integers(numbers, digits, 0), _integers(numbers, scratch, count)
    cells = _part(numbers, table, count * length)
    for pattern in range(count):
        row = pattern
        for place in range(length):
            row = row * states + held[np.uint32(cells[np.uint64(pattern * length + place)])]
        rows[pattern] = vectors + row * width
    for column in range(0, width, 2 * LANES):
        low, high = load(numbers, rows[0] + column), load(numbers, rows[0] + column + LANES)
        for row in rows[1:]:
            low, high = low + load(numbers, row + column), high + load(numbers, row + column + LANES)
        store(numbers, out + column, low)
        store(numbers, out + column + LANES, high)


def add(numbers: Any, out: int, size: int, source: int, other: int, period: int) -> None:
    """The `other` repeats with that period."""
    for first in range(0, size, period):
        for place in range(0, period, LANES):
            store(
                numbers,
                out + first + place,
                load(numbers, source + first + place) + load(numbers, other + place),
            )


def multiply(numbers: Any, out: int, size: int, source: int, other: int, period: int) -> None:
    for first in range(0, size, period):
        for place in range(0, period, LANES):
            store(
                numbers,
                out + first + place,
                load(numbers, source + first + place) * load(numbers, other + place),
            )


def clip(numbers: Any, out: int, size: int, source: int, low: float, high: float) -> None:
    lowest, highest = filled(low), filled(high)
    for place in range(0, size, LANES):
        store(numbers, out + place, minimum(maximum(load(numbers, source + place), lowest), highest))


def copy(numbers: Any, out: int, size: int, source: int) -> None:
    given, found = _part(numbers, source, size), _part(numbers, out, size)
    for place in range(size):
        found[place] = given[place]


def gather(numbers: Any, out: int, size: int, source: int, order: int) -> None:
    places, found = _part(numbers, order, size), _part(numbers, out, size)
    for place in range(size):
        found[place] = numbers[np.uint64(source + np.int32(places[place]))]


def tanh(numbers: Any, out: int, size: int, source: int) -> None:
    for place in range(size):
        numbers[out + place] = math.tanh(numbers[source + place])


def asinh(numbers: Any, out: int, size: int, source: int) -> None:
    for place in range(size):
        numbers[out + place] = math.asinh(numbers[source + place])


def rounded(numbers: Any, out: int, size: int, source: int) -> None:
    for place in range(size):
        numbers[out + place] = np.rint(numbers[source + place])


def standardise(numbers: Any, out: int, size: int, source: int) -> None:
    given, total, squares = _part(numbers, source, size), 0.0, 0.0
    for number in given:
        total, squares = total + number, squares + np.float64(number) * number
    scale = 1 / math.sqrt(max(squares / size - (total / size) ** 2, 0) + 1e-5)
    for place in range(size):
        numbers[out + place] = (given[place] - total / size) * scale


def presence(numbers: Any, out: int, size: int, source: int, rows: int, features: int) -> None:
    """Ones in each row whose `source` is not all zeros."""
    for row in range(rows):
        is_present = False
        for number in _part(numbers, source + row * features, features):
            is_present |= number != ZERO
        _part(numbers, out + row * (size // rows), size // rows)[:] = is_present


def pool(numbers: Any, out: int, size: int, source: int, rows: int, present: int) -> None:
    """The present rows' mean, and then the maximum. No number is negative, and absent rows are zeros."""
    width, count = size // 2, ZERO
    for row in range(rows):
        count += numbers[present + row * width] if present >= 0 else ONE
    for is_the_mean in (True, False):
        for column in range(0, width, LANES):
            found = filled(0.0)
            for row in range(rows):
                given = load(numbers, source + row * width + column)
                found = found + given if is_the_mean else maximum(found, given)
            store(
                numbers,
                out + column + (0 if is_the_mean else width),
                found * (ONE / max(count, ONE) if is_the_mean else ONE),
            )


def remember(numbers: Any, out: int, size: int, new: int, old: int, memory: int) -> None:
    """A GRU's step, from the products of its input and of its memory with their weights."""
    for place in range(size):
        reset = (1 + math.tanh((numbers[new + place] + numbers[old + place]) / 2)) / 2
        update = (1 + math.tanh((numbers[new + size + place] + numbers[old + size + place]) / 2)) / 2
        candidate = math.tanh(numbers[new + 2 * size + place] + reset * numbers[old + 2 * size + place])
        numbers[out + place] = (1 - update) * candidate + update * numbers[memory + place]
