"""The other routines that compiled code expects of C: for bytes, wide products, shapes and letters."""

import numpy as np
from numba.cpython.unicode_support import _PyUnicode_TyperecordMasks as Masks

from arena.accel.wasm.memory import array_at, set_word, word

KNOWN_LETTERS = 0x500  # Latin, Greek and Cyrillic. The others have no case


def memcmp(one: int, other: int, count: int) -> int:
    left, right = array_at(one, count, np.uint8), array_at(other, count, np.uint8)
    for place in range(count):
        if left[place] != right[place]:
            return -1 if left[place] < right[place] else 1
    return 0


def __multi3(out: int, low: int, high: int, other_low: int, other_high: int) -> None:
    """The product of two 128-bit numbers. In halves of 32 bits, LLVM would see it as one, and call this."""
    bits, mask = np.uint64(16), np.uint64(0xFFFF)
    one, other, carried = np.uint64(low), np.uint64(other_low), np.uint64(0)
    for _ in range(4):
        digit, other = other & mask, other >> bits
        carried = (
            (one >> bits) * digit + (carried >> bits) + ((one & mask) * digit + (carried & mask) >> bits)
        )
    set_word(out, 0, low * other_low)
    set_word(out, 1, np.int64(carried) + low * other_high + high * other_low)


def numba_attempt_nocopy_reshape(
    axes: int,
    shape: int,
    strides: int,
    new_axes: int,
    new_shape: int,
    new_strides: int,
    stride: int,
    order: int,
) -> int:
    """Numba reshapes only contiguous arrays."""
    for axis in range(new_axes - 1, -1, -1):
        set_word(new_strides, axis, stride)
        stride *= word(new_shape, axis)
    return 1


def _letter(letter: str) -> list[int]:
    """How far its three cases are from it, and its flags."""
    tests = {
        Masks.ALPHA_MASK: letter.isalpha(),
        Masks.DECIMAL_MASK | Masks.DIGIT_MASK | Masks.NUMERIC_MASK: letter.isdecimal(),
        Masks.LOWER_MASK | Masks.CASED_MASK: letter.islower(),
        Masks.UPPER_MASK | Masks.CASED_MASK: letter.isupper(),
        Masks.SPACE_MASK: letter.isspace(),
        Masks.LINEBREAK_MASK: letter.splitlines() == [""],
        Masks.PRINTABLE_MASK: letter.isprintable(),
    }
    cases = (case if len(case) == 1 else letter for case in (letter.upper(), letter.lower(), letter.title()))
    return [*(ord(case) - ord(letter) for case in cases), sum(mask for mask, holds in tests.items() if holds)]


LETTERS = np.array([_letter(chr(code)) for code in range(KNOWN_LETTERS)], np.int32)


def numba_gettyperecord(
    code: int, upper: int, lower: int, title: int, decimal: int, digit: int, flags: int
) -> None:
    letter = LETTERS[code if code < KNOWN_LETTERS else ord("?")]
    for place, case in enumerate((upper, lower, title)):
        array_at(case, 1, np.int32)[0] = letter[place]
    array_at(decimal, 1, np.uint8)[0] = array_at(digit, 1, np.uint8)[0] = code & 15
    array_at(flags, 1, np.uint16)[0] = letter[3]


def numba_get_PyUnicode_ExtendedCase(code: int) -> int:
    """No letter is flagged as having one."""
    return 0
