"""Decorating copies of plain functions, and of all that they reach, for one back end.

Each copy is named after a digest of everything that its machine code depends on: its bytecode, the
constants it reads and the digests of its callees. A cache keyed on that name cannot be stale.
"""

import builtins
import dis
import hashlib
import sys
from collections.abc import Callable, Sequence
from enum import Enum
from functools import lru_cache
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from arena.errors import InputError
from arena.game import random_below

# The compiler has its own versions of these packages' functions.
_LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names}

Decorator = Callable[[FunctionType], Any]
StandIns = Sequence[tuple[Any, Any]]
"""Functions, each with another to be bound in its place."""


class Bound(NamedTuple):
    value: Any
    digest: str


class Binder:
    """Binds with one decorator. `salt` stands for all else that shapes the code, such as compiler flags."""

    _decorated: ClassVar[dict[str, Any]] = {}
    """By digest. All binders share it, so other options recompile only the functions that they change."""

    def __init__(self, decorate: Decorator, salt: str, stand_ins: StandIns = ()) -> None:
        self._stand_ins = dict(stand_ins)
        self._decorate = decorate
        self._salt = salt
        self.codes: dict[str, CodeType] = {}
        """Of all that it has copied, by the copy's qualified name."""

    @classmethod
    def code_of(cls, digest: str) -> CodeType | None:
        return getattr(getattr(cls._decorated.get(digest), "py_func", None), "__code__", None)

    def bind(self, function: FunctionType, callers: tuple[FunctionType, ...] = ()) -> Bound:
        """The decorated copy. Equal functions share one, so a helper is compiled once."""
        function = self._stand_ins.get(function, function)
        if function in callers:
            raise InputError(f"{function.__qualname__} calls itself. Compiled rules need a loop instead.")
        copy = self.copy(function, {}, (*callers, function))
        if copy.digest not in self._decorated:
            self._decorated[copy.digest] = self._decorate(copy.value)
        return Bound(self._decorated[copy.digest], copy.digest)

    def copy(
        self, function: Any, extra_globals: dict[str, Any], callers: tuple[FunctionType, ...] = ()
    ) -> Bound:
        """An undecorated copy whose callees are bound."""
        code = function.__code__
        paths = _dotted_reads(code)
        scope = function.__globals__ | extra_globals
        read = {
            name: self._value(scope[name], _after(name, paths), callers)
            for name in sorted({path[0] for path in paths} & scope.keys() - set(code.co_freevars))
        }
        cells = [
            self._value(cell.cell_contents, _after(name, paths), callers)
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True)
        ]
        ingredients = (
            self._salt,
            _describe(code),
            _describe(function.__defaults__),
            [(name, bound.digest) for name, bound in read.items()],
            [bound.digest for bound in cells],
        )
        digest = hashlib.sha256(repr(ingredients).encode()).hexdigest()[:24]
        copy = FunctionType(
            code,
            {"__name__": __name__, "__builtins__": builtins}
            | {name: bound.value for name, bound in read.items()},
            function.__name__,
            function.__defaults__,
            tuple(CellType(bound.value) for bound in cells),
        )
        copy.__qualname__ = f"{function.__name__}_{digest}"
        self.codes[copy.__qualname__] = code
        return Bound(copy, digest)

    def _value(self, value: Any, paths: list[list[str]], callers: tuple[FunctionType, ...]) -> Bound:
        """A global or a closure constant, of which the function reads the attributes in `paths`."""
        value = getattr(value, "py_func", value)  # a helper that its author decorated for one back end
        if isinstance(value, FunctionType) and not _from_library(value.__module__):
            return self.bind(value, callers)
        if isinstance(value, ModuleType) and not _from_library(value.__name__):
            used = {
                name: self._value(getattr(value, name), _after(name, paths), callers)
                for name in sorted({path[0] for path in paths if path})
            }
            stand_in = ModuleType(value.__name__)
            vars(stand_in).update({name: bound.value for name, bound in used.items()})
            return Bound(stand_in, repr([(name, bound.digest) for name, bound in used.items()]))
        return Bound(value, _describe(value))


def mentions(function: Any, field: str) -> bool:
    """Whether the function, or any that it reaches, names that field of the record. Draws do not count."""

    def is_in(code: CodeType) -> bool:
        inner = (constant for constant in code.co_consts if isinstance(constant, CodeType))
        return field in (*code.co_names, *code.co_consts) or any(map(is_in, inner))

    binder = Binder(lambda plain: plain, "uncompiled", [(random_below, lambda match, bound: 0)])
    function = getattr(function, "py_func", function)
    if is_in(function.__code__):
        return True
    binder.bind(function)
    return any(map(is_in, binder.codes.values()))


def _from_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


@lru_cache(4096)
def _dotted_reads(code: CodeType) -> list[list[str]]:
    """Each `name.attribute.attribute` that the code reads from a global or a closure."""
    paths: list[list[str]] = []
    path: list[str] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF"):
            path = [instruction.argval]
            paths.append(path)
        elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            path.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG":
            path = []
    inner = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return paths + [path for part in inner for path in _dotted_reads(part)]


def _after(name: str, paths: list[list[str]]) -> list[list[str]]:
    return [path[1:] for path in paths if path[:1] == [name]]


def _describe(value: Any) -> str:
    """Text that differs whenever the value would compile differently."""
    if isinstance(value, CodeType):
        names = (value.co_names, value.co_varnames, value.co_freevars, value.co_argcount)
        return repr((value.co_code, names, _describe(value.co_consts)))
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()))
    if isinstance(value, tuple):
        return repr((getattr(value, "_fields", ()), [_describe(item) for item in value]))
    if isinstance(value, type) and issubclass(value, Enum):
        return repr(list(value))
    if isinstance(value, type) and issubclass(value, tuple):
        return repr((getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})))
    if isinstance(value, ModuleType | FunctionType):
        return value.__name__
    return repr(value)
