"""Text that stands for the objects that a caller passes in from Python."""

import itertools
import os
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from typing import Any

from arena.game import Game
from arena.user_code.scope import MADE_UP

FROM_PYTHON = "python:"

_given: ContextVar[dict[str, Any] | None] = ContextVar("given", default=None)


def given_objects() -> dict[str, Any]:
    """By reference: what this thread's calls in progress were passed."""
    return _given.get() or {}


@contextmanager
def references(*values: Any) -> Iterator[list[Any]]:
    """The values with text in place of each path, game, class, function or player, however deep it lies.

    So they can be written in a league file. Meanwhile, `import_named` turns that text back into its object.
    """
    objects = dict(given_objects())
    token = _given.set(objects)
    try:
        yield _with_references(values, objects)
    finally:
        _given.reset(token)


def is_only_here(reference: str) -> bool:
    """Whether another process could not import it."""
    return reference.removeprefix(FROM_PYTHON).startswith("__main__:")


def _with_references(value: Any, objects: dict[str, Any]) -> Any:
    value = getattr(value, "loaded_from", value)  # of what `arena.load` returns
    if isinstance(value, Mapping):
        return {
            _with_references(key, objects): _with_references(item, objects) for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_with_references(item, objects) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_code = callable(value) or isinstance(value, Game) or hasattr(value, "act") or hasattr(value, "predict")
    if not is_code:
        return value
    return next(text for text in _possible_references(value) if objects.setdefault(text, value) is value)


def _possible_references(given: Any) -> Iterator[str]:
    """Its own name, if another process could import that. Then numbered ones, for namesakes."""
    maker = given.func if isinstance(given, partial) else getattr(given, "__self__", given)
    module = getattr(given.rules if isinstance(given, Game) else maker, "__module__", None) or "__main__"
    name = given.name if isinstance(given, Game) else getattr(maker, "__name__", type(maker).__name__)
    name = re.sub(r"\W+", "_", name.strip("<>"))
    if getattr(sys.modules.get(module), name, None) is given and not module.startswith((MADE_UP, "__main__")):
        yield f"{FROM_PYTHON}{module}:{name}"
    for number in itertools.count(1):
        yield f"{FROM_PYTHON}__main__:{name}{f'_{number}' * (number > 1)}"
