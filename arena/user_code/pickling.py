"""Pickling functions and classes by value, for a copy or for another process of this program."""

import io
import marshal
from functools import lru_cache
from types import CodeType
from typing import Any

import cloudpickle

CACHED = type(lru_cache(len))


def _cached(function: Any, parameters: dict[str, Any]) -> Any:
    return lru_cache(**parameters)(function)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, thing: Any) -> Any:
        """Cloudpickle drops the name of a function's file, and rules are compiled from their source."""
        if isinstance(thing, CodeType):
            return marshal.loads, (marshal.dumps(thing),)
        by_value = ("__main__", *cloudpickle.list_registry_pickle_by_value())
        if isinstance(thing, CACHED) and thing.__module__ in by_value:
            return _cached, (thing.__wrapped__, thing.cache_parameters())
        return super().reducer_override(thing)


def dumps(thing: Any) -> bytes:
    _Pickler(file := io.BytesIO()).dump(thing)
    return file.getvalue()
