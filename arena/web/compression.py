"""An arithmetic coder whose chances come from online logistic regression. static/decompress.js reads it.

A library's format would need a far longer decoder in every file, and would spend more bits on a weight.
It uses only arithmetic that IEEE 754 fixes, so both sides work out the very same chances.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from arena.accel.jit import cached_if_possible

TABLE_BITS, CONTEXTS, WORD = 22, 6, 0xFFFFFFFF
LOW, HIGH, WRITTEN = range(3)  # of the coder
LOGIT, EVIDENCE = range(2)  # of each slot in the model
IS_ZERO, WHOLE = 0, 256  # among the nodes. The others are a symbol's bits so far, after a leading 1


def compress(content: bytes, runs: Sequence[tuple[int, int]]) -> bytes:
    """Each run has a length and, if it is a matrix of signed bytes, a width. Otherwise that is 0."""
    model, coder = np.zeros((1 << TABLE_BITS, 2)), np.array([0, WORD, 0], np.int64)
    out, first = np.zeros(2 * len(content) + 16, np.uint8), 0
    for number, (length, width) in enumerate(runs):
        run, first = np.frombuffer(content, np.uint8)[first : first + length], first + length
        if width:
            _put_weights(model, coder, out, run.view(np.int8), width, number)
        else:
            _put_bytes(model, coder, out, run)
    return out[: coder[WRITTEN]].tobytes() + int(coder[LOW]).to_bytes(4)


def _compiled(function: Any) -> Any:
    return cached_if_possible(numba.njit, function)


@_compiled
def _put_bytes(model: Any, coder: Any, out: Any, run: Any) -> None:
    """Each is predicted from those before it."""
    last = 0
    for byte in run:
        contexts = (0, last & 0xFF, last & 0xFFFF, last & 0xFFFFFF, last, last & 0xFFFF00)
        for place in range(7, -1, -1):
            _put_bit(model, coder, out, contexts, (WHOLE + byte) >> place + 1, byte >> place & 1, False)
        last = (last << 8 | byte) & WORD


@_compiled
def _put_weights(model: Any, coder: Any, out: Any, levels: Any, width: int, run: int) -> None:
    """Each is predicted from the sizes of those before it in its row, and above it in its column."""
    columns, recent = np.zeros(width), 0.0
    for at in range(len(levels)):
        size, column = abs(np.int64(levels[at])), at % width
        near, above = min(int(6 * np.sqrt(recent)), 63), min(int(6 * np.sqrt(columns[column])), 63)
        in_its_row = 1 << 20 | min(column, 9) << 6 | near
        contexts = (
            run + 1,
            1024 + near,
            2048 + above,
            4096 + 64 * near + above,
            8192 + 64 * run + near,
            in_its_row,
        )
        symbol = 2 * size - (levels[at] > 0)
        _put_bit(model, coder, out, contexts, IS_ZERO, min(symbol, 1), True)
        for place in range(7 if symbol else -1, -1, -1):
            _put_bit(model, coder, out, contexts, (WHOLE + symbol) >> place + 1, symbol >> place & 1, True)
        recent += (size - recent) / 12
        columns[column] += (size - columns[column]) / 24


@_compiled
def _slot(context: int, node: int, number: int, of_a_weight: bool) -> int:
    mixed = (context * 0x2F0B4C47 + (node * 16 + number * 2 + of_a_weight) * 0x27D4EB2F) & WORD
    return ((mixed ^ mixed >> 15) * 0x2C1B3C6D & WORD) >> (32 - TABLE_BITS)


@_compiled
def _put_bit(model: Any, coder: Any, out: Any, contexts: Any, node: int, bit: int, of_a_weight: bool) -> None:
    total = 0.0
    for number in range(CONTEXTS):
        total += model[_slot(contexts[number], node, number, of_a_weight), LOGIT]
    odds = 1 + min(max(total, -12.0), 12.0) / 64
    for _ in range(6):  # to the power of 64, which is nearly exp(total)
        odds *= odds
    chance = odds / (1 + odds)

    middle = coder[LOW] + int((coder[HIGH] - coder[LOW]) * chance)
    low, high = (coder[LOW], middle) if bit else (middle + 1, coder[HIGH])
    while low >> 24 == high >> 24:
        out[coder[WRITTEN]], coder[WRITTEN] = low >> 24, coder[WRITTEN] + 1
        low, high = low << 8 & WORD, (high << 8 | 255) & WORD
    coder[LOW], coder[HIGH] = low, high

    for number in range(CONTEXTS):
        slot = model[_slot(contexts[number], node, number, of_a_weight)]
        slot[EVIDENCE] += chance * (1 - chance)
        rate = 0.3 / (slot[EVIDENCE] + 4) if of_a_weight else 0.7 / (slot[EVIDENCE] + 1) + 0.05
        slot[LOGIT] += (bit - chance) * rate
