"""Numbers as text, as `str` and f-strings write them. Numba can write only plain whole numbers."""

import math
from typing import Any, TypeVar

import numpy as np
from numba import extending, types

from arena.accel.wasm.drawings import NO_SEAT, by_type, is_none

DIGITS, CAPITAL_DIGITS = "0123456789abcdef", "0123456789ABCDEF"
SPLITTER = 2.0**27 + 1

Function = TypeVar("Function")


def jitable(function: Function) -> Function:
    extending.register_jitable(function)
    return function


@by_type
def text_of(value: Any) -> Any:
    if isinstance(value, types.Boolean):
        return lambda value: "True" if value else "False"
    if isinstance(value, types.Integer):
        return lambda value: "None" if value == NO_SEAT else _whole(np.int64(value))
    if isinstance(value, types.Float):
        digits = 7 if value == types.float32 else 15
        return lambda value: _with_a_point(_general(np.float64(value), digits))
    return (lambda value: "None" if is_none(value) else value) if value == types.unicode_type else None


@by_type
def formatted(value: Any, form: Any) -> Any:
    """The `form` is a format's fill, alignment, sign, width, separator, precision and type."""

    def of_a_number(value: Any, form: Any) -> Any:
        fill, alignment, sign, width, separator, precision, kind = form
        if kind == "g" or (not kind and precision >= 0):
            text = _general(abs(np.float64(value)), 6 if precision < 0 else max(precision, 1))
        elif kind in ("f", "%"):
            text = _fixed(
                abs(np.float64(value)) * (100 if kind == "%" else 1), 6 if precision < 0 else precision
            )
        elif kind in ("x", "X"):
            text = _digits(abs(np.int64(value)), DIGITS if kind == "x" else CAPITAL_DIGITS, 16)
        elif kind == "d":
            text = _whole(abs(np.int64(value)))
        else:
            text = text_of(abs(value))
        text = _with_a_point(text) if not kind and precision >= 0 else text
        sign, text = "-" if value < 0 else sign, _grouped(text, separator) + ("%" if kind == "%" else "")
        if alignment == "=":
            return sign + _padded(text, fill, ">", width - len(sign))
        return _padded(sign + text, fill, alignment or ">", width)

    if value == types.unicode_type:
        return lambda value, form: _padded(
            value if form[5] < 0 else value[: form[5]], form[0], form[1] or "<", form[3]
        )
    return of_a_number if isinstance(value, types.Number) else None


@by_type
def parsed(text: Any, base: Any) -> Any:
    """`int(text, base)`, for digits alone."""

    def parse(text: str, base: int) -> int:
        number = 0
        for letter in text:
            digit = max(DIGITS.find(letter), CAPITAL_DIGITS.find(letter))
            if not 0 <= digit < base:
                raise ValueError("a text is not a number")
            number = number * base + digit
        return number

    return parse


@jitable
def _digits(value: Any, digits: str, base: int) -> str:
    text = digits[value % base]
    while value >= base:
        value //= base
        text = digits[value % base] + text
    return text


@jitable
def _whole(value: Any) -> str:
    return ("-" if value < 0 else "") + _digits(abs(value), DIGITS, 10)


@jitable
def _fixed(value: float, decimals: int) -> str:
    """Of a number that is not negative."""
    if not math.isfinite(value):
        return "inf" if value > 0 else "nan"
    scale = 10**decimals
    product = value * scale
    # Where rounding has made the product a tie, Dekker's exact remainder says which way it lay.
    high = value * SPLITTER - (value * SPLITTER - value)
    remainder = (high * scale - product) + (value - high) * scale
    units = round(product + math.copysign(0.25, remainder) if product % 1 == 0.5 and remainder else product)
    return _whole(units // scale) + ("." + _whole(units % scale + scale)[1:] if decimals else "")


@jitable
def _general(value: float, digits: int) -> str:
    """With that many significant digits, and never an exponent."""
    before_the_point = math.floor(math.log10(abs(value))) + 1 if value and math.isfinite(value) else 1
    decimals = min(max(digits - before_the_point, 0), 18)
    text = _fixed(abs(value), decimals)
    end = len(text)
    while decimals and text[end - 1] == "0":
        end -= 1
    return ("-" if value < 0 else "") + text[: end - (text[end - 1] == ".")]


@jitable
def _with_a_point(text: str) -> str:
    return text if "." in text or "n" in text else text + ".0"


@jitable
def _grouped(text: str, separator: str) -> str:
    end = 0
    while end < len(text) and text[end] != ".":
        end += 1
    for place in range(end - 3, 0, -3):
        text = text[:place] + separator + text[place:]
    return text


@jitable
def _padded(text: str, fill: str, alignment: str, width: int) -> str:
    for added in range(width - len(text)):
        text = fill + text if alignment == ">" or (alignment == "^" and added % 2) else text + fill
    return text
