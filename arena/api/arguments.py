"""Checking what a Python caller passes, as the command line checks its flags."""

import numbers
from typing import Any, TypeAlias

from arena.errors import InputError

Player: TypeAlias = Any
"""A PLAYER's text, a path, a function, a class, an object with `act`, or what `arena.load` returns."""


def listed(given: Any) -> list[Any]:
    """One thing stands for a list of it."""
    return [] if given is None else list(given) if isinstance(given, list | tuple | set) else [given]


def whole_number(name: str, value: Any, least: int, most: int) -> int:
    if not (isinstance(value, numbers.Real) and least <= value <= most and value == int(value)):  # type: ignore[call-overload, operator]
        raise InputError(f"{name} must be a whole number from {least:,} to {most:,}, not {value!r:.40}.")
    return int(value)  # type: ignore[call-overload, no-any-return]


def require_named(kind: str, given: Any) -> Any:
    """After `references`, all that can be a game or a player is text, or a league's table."""
    if not isinstance(given, str) and not (kind == "game" and isinstance(given, dict)):
        what = (
            "a name, an arena.game.Game or a function that makes an env"
            if kind == "game"
            else "a name, a function, a class or an object with `act`"
        )
        raise InputError(f"a {kind} is {what}, not {given!r:.60}.")
    return given
