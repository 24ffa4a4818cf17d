"""The values that rules read from outside themselves, in forms that compile."""

import dataclasses
import hashlib
from collections import namedtuple
from collections.abc import Mapping
from enum import Enum
from functools import cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np
from pydantic import BaseModel

from arena.accel.containers import Container

LONGEST_TUPLE = 500


def plain(value: Any) -> Any:
    """Dataclasses, options and namespaces become named tuples, at any depth."""
    if fields := fields_of(value):
        return _named_tuple(type(value).__name__, tuple(fields))(*map(plain, fields.values()))
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if type(value) in (list, tuple, set, frozenset):
        return type(value)(map(plain, value))
    return (
        type(value)(*map(plain, value)) if isinstance(value, tuple) and hasattr(value, "_fields") else value
    )


def fields_of(value: Any) -> dict[str, Any]:
    if isinstance(value, BaseModel):
        return dict(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return vars(value) if isinstance(value, SimpleNamespace) else {}


@cache
def _named_tuple(name: str, fields: tuple[str, ...]) -> Any:
    return namedtuple(name, fields, rename=True)


def on_a_cpu(value: Any) -> Any:
    """Of a `plain` value. What cannot be converted stays as it is, and is refused where it is used."""
    if type(value) is tuple and (len(value) > LONGEST_TUPLE or _is_ragged(value)):
        value = list(value)
    if isinstance(value, tuple):
        return getattr(type(value), "_make", tuple)(map(on_a_cpu, value))
    try:
        return Container(value) if isinstance(value, list | set | frozenset | dict) else value
    except TypeError:
        return Unconvertible()


class Unconvertible:
    """Its items are not all of one kind."""


def _is_ragged(value: tuple[Any, ...]) -> bool:
    """Rows of one kind of item, and of different lengths. A variable can index only a list of them."""
    rows = all(type(row) is tuple for row in value) and len(set(map(len, value))) > 1
    return (
        rows
        and len({repr(np.asarray(item, object).shape) + type(item).__name__ for row in value for item in row})
        == 1
    )


def on_cuda(value: Any) -> Any:
    """It cannot allocate, so lists become tuples."""
    if isinstance(value, list | tuple):
        return getattr(type(value), "_make", tuple)(map(on_cuda, value))
    return value


def describe(value: Any) -> str:
    """Text that differs whenever the value would compile differently."""
    if isinstance(value, CodeType):
        names = (value.co_names, value.co_varnames, value.co_freevars, value.co_argcount)
        return repr((value.co_code, names, describe(value.co_consts)))
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()))
    if isinstance(value, tuple):
        return repr((getattr(value, "_fields", ()), [describe(item) for item in value]))
    if isinstance(value, list | dict):
        return repr(
            (type(value), [describe(item) for item in (value.items() if isinstance(value, dict) else value)])
        )
    if isinstance(value, set | frozenset):
        return repr((set, sorted(map(describe, value))))
    if isinstance(value, type) and issubclass(value, Enum):
        return repr(list(value))
    if isinstance(value, type) and issubclass(value, tuple):
        return repr((getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})))
    if isinstance(value, ModuleType | FunctionType) or type(value).__module__ == "numba.core.extending":
        return str(value.__name__)
    return repr(value)
