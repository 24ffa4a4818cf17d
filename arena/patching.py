"""Replacing a value for the length of a `with` block."""

from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any


@contextmanager
def replaced(values: MutableMapping[str, Any], key: str, value: Any) -> Iterator[None]:
    """For a module's attribute, give `vars(module)`."""
    before = {key: values[key]} if key in values else {}
    values[key] = value
    try:
        yield
    finally:
        values.update(before) if before else values.pop(key)
