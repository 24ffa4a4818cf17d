"""Replacing a value for the length of a `with` block."""

import threading
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from typing import Any

_lock = threading.RLock()  # otherwise one thread could put back what another had put in


@contextmanager
def replaced(values: MutableMapping[str, Any], key: str, value: Any) -> Iterator[None]:
    """For a module's attribute, give `vars(module)`."""
    with _lock, replaced_unlocked(values, key, value):
        yield


@contextmanager
def replaced_unlocked(values: MutableMapping[str, Any], key: str, value: Any) -> Iterator[None]:
    """For code that holds a lock of its own, as Numba's compiler does. Taking both could deadlock."""
    before = {key: values[key]} if key in values else {}
    values[key] = value
    try:
        yield
    finally:
        values.update(before) if before else values.pop(key)
