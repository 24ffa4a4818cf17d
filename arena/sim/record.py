"""The memory layout of one match, and of a game's tables."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError
from arena.game import Rules

# Where a resigned team finishes: below any outcome that a game sets, yet finite, for JSON and SQL.
LAST_PLACE = -1e30


def match_dtype(rules: Rules, most_actions: int, numbers: int | None) -> np.dtype[Any]:
    """The driver's fields, then the game's. Its size is a whole number of 64-bit words.

    `numbers` is the width of the widest continuous action, if actions are continuous.
    """
    seats = (len(rules.seats),)
    standard: dict[str, Any] = {
        "seed": np.int64,
        "draws": np.int64,
        "tick": np.int32,
        "action": (np.float32, (*seats, numbers)) if numbers else (np.int32, seats),
        "reward": (np.float32, seats),
        "total": (np.float32, seats),
        "outcome": (np.float32, seats),
        "over": np.bool_,
        "timed_out": np.bool_,
        "acting": (np.bool_, seats),
        "absent": (np.bool_, seats),
        "done": (np.bool_, seats),
        "resigned": (np.bool_, seats),
        "legal": (np.bool_, (*seats, max(most_actions, 1))),
    }
    for name in rules.fields:
        if name in standard:
            raise InputError(f"every match already has a field named '{name}'. Rename the game's.")
    return record_dtype(standard | dict(rules.fields))


def flag_fields(rules: Rules) -> list[str]:
    """Those of booleans, which the record holds as bytes."""
    own = [name for name, kind in rules.fields.items() if np.dtype(kind).base == np.bool_]
    return ["acting", "absent", "done", "resigned", "legal", *own]


def pack_tables(rules: Rules) -> NDArray[Any]:
    """All the tables in one record, so that any number of them is one kernel argument."""
    layout = {name: (table.dtype, table.shape) for name, table in rules.tables.items()}
    packed = np.zeros(1, record_dtype({"_word": np.int64} | layout))
    for name, table in rules.tables.items():
        packed[name][0] = table
    return packed


def record_dtype(fields: dict[str, Any], in_words: bool = False) -> np.dtype[Any]:
    for name in fields:
        if hasattr(np.record, name):
            raise InputError(
                f"a field, a table or a view's part cannot be named '{name}': NumPy's records use that name."
            )
    fields = fields | ({"_word": np.int64} if in_words else {})  # which aligns its size to one
    return np.dtype([(name, _storable(np.dtype(kind))) for name, kind in fields.items()], align=True)


def _storable(kind: np.dtype[Any]) -> np.dtype[Any]:
    """Numba's records cannot hold arrays of booleans, so flags are bytes."""
    return np.dtype((np.int8, kind.shape)) if kind.base == np.bool_ else kind
