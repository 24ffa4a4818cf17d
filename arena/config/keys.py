"""Reaching into nested tables by their keys, and naming a key in an error."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import deepcopy
from typing import Any

from arena.errors import InputError, unknown

Key = tuple[str, ...]


def assign(values: dict[str, Any], dotted: str, value: Any, learners: list[str]) -> None:
    """As `--set` does, to a file with those learners."""
    key = next(csv.reader([dotted], delimiter=".")) or [""]  # a part may be quoted, as in TOML
    # A misspelt name would otherwise add a learner without a word. `learners.NAME={}` adds one on purpose.
    if len(key) > 2 and key[0] == "learners" and learners and key[1] not in values["learners"]:
        raise unknown("learner", key[1], values["learners"])
    put(values, key, deepcopy(value))


def put(values: dict[str, Any], key: Sequence[str], value: Any) -> None:
    for table in key[:-1]:
        values = values.setdefault(table, {})
        if not isinstance(values, dict):
            raise InputError(f"cannot set {'.'.join(key)}: {table} is not a table.")
    values[key[-1]] = value


def look_up(values: Any, key: Sequence[str], otherwise: Any) -> Any:
    for part in key:
        if not isinstance(values, dict) or part not in values:
            return otherwise
        values = values[part]
    return values


@contextmanager
def under_key(key: str) -> Iterator[None]:
    """Begin the message of any `InputError` with that key."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{key}: {error}") from None


def flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def texts_in(value: Any) -> Iterator[str]:
    """Keys and values alike, however deep they lie."""
    if isinstance(value, Mapping | list | tuple):
        for item in (*value, *value.values()) if isinstance(value, Mapping) else value:
            yield from texts_in(item)
    elif isinstance(value, str):
        yield value
