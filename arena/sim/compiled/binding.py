"""Decorating copies of plain functions, and of all that they reach, for one back end.

Each copy is named after a digest of everything that its machine code depends on: its bytecode, the
constants it reads and the digests of its callees. A cache keyed on that name cannot be stale.
"""

import builtins
import hashlib
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any, ClassVar, NamedTuple

import numpy as np

from arena.game import random_below
from arena.sim.compiled.constants import describe, plain
from arena.user_code.source import codes_in, dotted_reads, is_a_library, outside_values

Decorator = Callable[[FunctionType], Any]
StandIns = Sequence[tuple[Any, Any]]
"""Functions, each with another to be bound in its place."""


class Bound(NamedTuple):
    value: Any
    digest: str


class Attributes(dict[str, Any]):
    """Those that a function reads of one of the game's own modules, classes or objects."""


class Binder:
    """Binds with one decorator. `salt` stands for all else that shapes the code, such as compiler flags.

    Each function is first rewritten by `prepare`, and each constant is converted by `convert`.
    """

    _decorated: ClassVar[dict[str, Any]] = {}
    """By digest. All binders share it, so other options recompile only the functions that they change."""

    def __init__(
        self,
        decorate: Decorator,
        salt: str,
        stand_ins: StandIns = (),
        prepare: Callable[[FunctionType], FunctionType] = lambda function: function,
        convert: Callable[[Any], Any] = lambda value: value,
    ) -> None:
        self._decorate, self._salt, self._prepare, self._convert = decorate, salt, prepare, convert
        self._stand_ins = dict(stand_ins)
        self._prepared: dict[FunctionType, tuple[FunctionType, Attributes]] = {}
        self._digests: dict[FunctionType, str] = {}
        self.codes: dict[str, CodeType] = {}
        """Of all that it has met, by the copy's qualified name."""

    def bind(self, function: FunctionType) -> Bound:
        """The decorated copy. Equal functions share one, so a helper is compiled once."""
        digest = self._digest(function)
        if digest not in self._decorated:
            copy, fill = self._blank_copy(function)
            self._decorated[digest] = self._decorate(copy)
            fill()  # only now, since it may call itself
        return Bound(self._decorated[digest], digest)

    def kernel(self, template: Any, **its_globals: Any) -> Bound:
        """An undecorated copy whose callees are bound."""
        function = FunctionType(template.__code__, template.__globals__ | its_globals)
        for callee in self.reached_from(function):
            self.codes[f"{callee.__name__}_{self._digest(callee)}"] = self.prepared(callee).__code__
        copy, fill = self._blank_copy(function)
        fill()
        return Bound(copy, self._digest(function))

    def reached_from(self, function: FunctionType) -> list[FunctionType]:
        """Itself, and every function that it may call."""
        found = [function]
        for each in found:
            found += [
                callee for callee in dict.fromkeys(_functions(self._read(each)[1])) if callee not in found
            ]
        return found

    def prepared(self, function: FunctionType) -> FunctionType:
        return self._read(function)[0]

    def _read(self, function: FunctionType) -> tuple[FunctionType, Attributes]:
        """Its prepared form, with what that reads from outside itself."""
        if function not in self._prepared:
            prepared = self._prepare(self._stand_ins.get(function, function))
            paths = dotted_reads(prepared.__code__, "LOAD_GLOBAL", "LOAD_DEREF")
            values = {
                name: _read_of(value, _after(name, paths)) for name, value in outside_values(prepared).items()
            }
            self._prepared[function] = prepared, Attributes(values)
        return self._prepared[function]

    def _digest(self, function: FunctionType, callers: tuple[FunctionType, ...] = ()) -> str:
        def described(value: Any) -> Any:
            if isinstance(value, Attributes):
                return [(name, described(each)) for name, each in value.items()]
            return self._digest(value, (*callers, function)) if _is_the_games(value) else describe(value)

        if function in callers:
            return f"the caller {callers[::-1].index(function)} up"
        if function in self._digests and not set(callers) & set(self.reached_from(function)):
            return self._digests[function]
        prepared, values = self._read(function)
        own = self._salt, describe(prepared.__code__), describe(prepared.__defaults__), vars(prepared)
        digest = hashlib.sha256(repr((own, described(values))).encode()).hexdigest()[:24]
        if not callers or not set(callers) & set(self.reached_from(function)):
            self._digests[function] = digest
        return digest

    def _blank_copy(self, function: FunctionType) -> tuple[FunctionType, Callable[[], None]]:
        """With a call that fills in its globals and its closure."""
        prepared, values = self._read(function)
        code, scope = prepared.__code__, dict[str, Any](__name__=__name__, __builtins__=builtins)
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, scope, prepared.__name__, prepared.__defaults__, tuple(cells.values()))
        copy.__qualname__, copy.__kwdefaults__ = (
            f"{function.__name__}_{self._digest(function)}",
            prepared.__kwdefaults__,
        )
        vars(copy).update(vars(prepared))

        def fill() -> None:
            scope.update({name: self._bound(value) for name, value in values.items()})
            for name, cell in cells.items():
                cell.cell_contents = scope.pop(name)

        return copy, fill

    def _bound(self, value: Any) -> Any:
        if isinstance(value, Attributes):
            vars(stand_in := ModuleType("constants")).update(
                {name: self._bound(each) for name, each in value.items()}
            )
            return stand_in
        return self.bind(value).value if _is_the_games(value) else self._convert(value)


def mentions(function: Any, field: str) -> bool:
    """Whether the function, or any that it reaches, names that field of the record. Draws do not count."""
    binder = Binder(lambda plain: plain, "uncompiled", [(random_below, lambda match, bound: 0)])
    functions = map(binder.prepared, binder.reached_from(getattr(function, "py_func", function)))
    codes = (code for each in functions for code in codes_in(each.__code__))
    return any(field in (*code.co_names, *code.co_consts) for code in codes)


def _read_of(value: Any, paths: list[list[str]]) -> Any:
    """A global or a closure's value, of which a function reads the attributes in `paths`."""
    value = getattr(value, "py_func", value)  # a helper that its author decorated for one back end
    kind = value if isinstance(value, type) else type(value)
    home = value.__name__ if isinstance(value, ModuleType) else kind.__module__
    compiles_whole = is_a_library(home) or issubclass(kind, Enum | tuple | np.ndarray)
    if compiles_whole or not all(paths):
        return plain(value)
    names = sorted({path[0] for path in paths if hasattr(value, path[0])})
    return Attributes({name: _read_of(getattr(value, name), _after(name, paths)) for name in names})


def _is_the_games(value: Any) -> bool:
    """The compiler has its own versions of libraries' functions."""
    return isinstance(value, FunctionType) and not is_a_library(value.__module__)


def _functions(values: Attributes) -> Iterator[FunctionType]:
    for value in values.values():
        yield from _functions(value) if isinstance(value, Attributes) else [value] * _is_the_games(value)


def _after(name: str, paths: list[list[str]]) -> list[list[str]]:
    return [path[1:] for path in paths if path[:1] == [name]]
