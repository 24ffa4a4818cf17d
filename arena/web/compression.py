"""An arithmetic coder whose chances come from online logistic regression. static/decompress.js reads it.

A library's format would need a far longer decoder in every file, and would spend more bits on a weight.
It uses only arithmetic that IEEE 754 fixes, so both sides work out the very same chances.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np

from arena.accel.jit import cached_if_possible

TABLE_BITS, CONTEXTS = 22, 6


def compress(content: bytes, runs: Sequence[tuple[int, int]]) -> bytes:
    """Each run has a length and, if it is a matrix of signed bytes, a width. Otherwise that is 0."""
    return bytes(_compiled(np.frombuffer(content, np.uint8), np.array(runs, np.int64)).tobytes())


def _encode(content: Any, runs: Any) -> Any:
    logits, counts = np.zeros(1 << TABLE_BITS), np.zeros(1 << TABLE_BITS)
    contexts, slots = np.zeros(CONTEXTS, np.int64), np.zeros(CONTEXTS, np.int64)
    out, low, high, at = np.zeros(2 * len(content) + 16, np.uint8), 0, 0xFFFFFFFF, 0
    written = 0
    for run in range(len(runs)):
        length, width = runs[run]
        columns, recent, history = np.zeros(max(width, 1)), 0.0, 0
        for place in range(length):
            byte, at = np.int64(content[at]), at + 1
            if width:
                level = byte - 256 if byte > 127 else byte
                near, above = _bucket(recent), _bucket(columns[place % width])
                contexts[:] = (
                    run + 1,
                    1024 + near,
                    2048 + above,
                    4096 + 64 * near + above,
                    8192 + 64 * run + near,
                    1 << 20 | min(place % width, 9) << 6 | near,
                )
                symbol = 2 * abs(level) - (level > 0)
                recent += (abs(level) - recent) / 12
                columns[place % width] += (abs(level) - columns[place % width]) / 24
            else:
                contexts[:] = (
                    0,
                    history & 0xFF,
                    history & 0xFFFF,
                    history & 0xFFFFFF,
                    history,
                    history & 0xFFFF00,
                )
                symbol, history = byte, (history << 8 | byte) & 0xFFFFFFFF
            # A weight is first told from zero. Then come a symbol's bits, from the highest.
            node = 0 if width else 1
            while node < 256:
                bit = np.int64(symbol > 0) if node == 0 else symbol >> (7 - int(np.log2(node))) & 1
                total = 0.0
                for number in range(CONTEXTS):
                    mixed = (
                        contexts[number] * 0x2F0B4C47 + (node * 16 + number * 2 + (width > 0)) * 0x27D4EB2F
                    ) & 0xFFFFFFFF
                    slots[number] = ((mixed ^ mixed >> 15) * 0x2C1B3C6D & 0xFFFFFFFF) >> (32 - TABLE_BITS)
                    total += logits[slots[number]]
                odds = 1 + min(max(total, -12.0), 12.0) / 64
                for _ in range(6):
                    odds *= odds
                chance = odds / (1 + odds)
                middle = low + int((high - low) * chance)
                low, high = (low, middle) if bit else (middle + 1, high)
                while low >> 24 == high >> 24:
                    out[written], written = low >> 24, written + 1
                    low, high = low << 8 & 0xFFFFFFFF, (high << 8 | 255) & 0xFFFFFFFF
                for slot in slots:
                    counts[slot] += chance * (1 - chance)
                    logits[slot] += (bit - chance) * (
                        0.3 / (counts[slot] + 4) if width else 0.7 / (counts[slot] + 1) + 0.05
                    )
                node = 256 if node == 0 and not bit else 1 if node == 0 else 2 * node + bit
    for shift in (24, 16, 8, 0):
        out[written], written = low >> shift & 255, written + 1
    return out[:written]


@numba.extending.register_jitable  # type: ignore[untyped-decorator]
def _bucket(size: float) -> int:
    return min(int(6 * np.sqrt(size)), 63)


_compiled = cached_if_possible(numba.njit, _encode)
