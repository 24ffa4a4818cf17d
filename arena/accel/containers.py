"""Constant lists, sets and dicts in compiled code. It leans on Numba's internals.

Each is built at its first use, from its numbers in one array, and is then kept. So it has the type that a
local one has, and compiling takes no longer for a large one than for a small one.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, imputils

from arena.accel.refcounts import add_to_count

UNKNOWN = types.undefined  # the items of an empty one

# Numba keeps lists out of dicts because Python could change them. Rules hand none to Python.
types.containers._sentry_forbidden_types = lambda key, value: None


class Container:
    """A `TypeError` if its items are not all of one kind."""

    def __init__(self, value: Any) -> None:
        self.kind, self._numbers, self._scope = _settled(type_of(value)), list[Any](), dict[str, Any]()
        self._objects: dict[Any, list[Any]] = {}
        self._flatten(value, self.kind)
        self._source = f"def build():\n    at = np.zeros(1, np.int64)\n    return {self._reader(self.kind)}"
        objects = [
            (np.shape(each), np.asarray(each).tobytes()) for kept in self._objects.values() for each in kept
        ]
        content = repr((self.kind, self._source, self._numbers, objects))
        self.name = f"constant_{hashlib.sha256(content.encode()).hexdigest()}"

    @cached_property
    def build(self) -> Any:
        scope = {
            "np": np,
            "take": _take,
            "kept": _kept,
            "NUMBERS": np.array(self._numbers, np.int64),
        } | self._scope
        # Numba takes functions whose code is equal for the same, whatever their globals. A name parts them.
        exec(self._source.replace("build", self.name, 1), scope)
        return scope[self.name]

    def _flatten(self, value: Any, kind: Any) -> None:
        if isinstance(kind, types.BaseTuple):
            parts = list(zip(value, kind, strict=True))
        elif isinstance(kind, types.DictType):
            self._numbers.append(len(value))
            parts = [part for pair in value.items() for part in zip(pair, kind.keyvalue_type, strict=True)]
        elif isinstance(kind, types.List | types.Set):
            self._numbers.append(len(value))
            parts = [(item, kind.dtype) for item in (sorted(value) if isinstance(kind, types.Set) else value)]
        elif kind in (types.int64, types.boolean, types.float64):
            self._numbers.append(int(np.float64(value).view(np.int64) if kind == types.float64 else value))
            return
        else:
            objects = self._objects.setdefault(kind, [])
            is_known = isinstance(value, str) and value in objects
            self._numbers.append(objects.index(value) if is_known else len(objects))
            objects += [] if is_known else [value]
            return
        for part in parts:
            self._flatten(*part)

    def _reader(self, kind: Any) -> str:
        """An expression that reads the next value of that kind."""
        number = "take(NUMBERS, at)"
        if isinstance(kind, types.BaseTuple):
            maker = self._named(kind.instance_class) if isinstance(kind, types.BaseNamedTuple) else ""
            return f"{maker}({''.join(self._reader(part) + ', ' for part in kind)})"
        if isinstance(kind, types.DictType):
            pair = self._reader(types.Tuple(list(kind.keyvalue_type)))
            return f"kept(dict([{pair} for _ in range({number})]))"
        if isinstance(kind, types.List | types.Set):
            items = f"[{self._reader(kind.dtype)} for _ in range({number})]"
            return f"kept({'set' * isinstance(kind, types.Set)}({items}))"
        forms = {
            types.int64: "{}",
            types.boolean: "({} != 0)",
            types.float64: "np.int64({}).view(np.float64)",
        }
        return (forms.get(kind) or self._named(tuple(self._objects[kind])) + "[{}]").format(number)

    def _named(self, value: Any) -> str:
        self._scope[name := f"VALUE_{len(self._scope)}"] = value
        return name


def type_of(value: Any) -> Any:
    if isinstance(value, dict):
        keys, values = (_common(list(map(type_of, part))) for part in (value, value.values()))
        return types.DictType(keys, _settled(values)) if value else UNKNOWN
    if isinstance(value, list | set | frozenset):
        items = _common(list(map(type_of, value)))
        return UNKNOWN if items == UNKNOWN else (types.List if isinstance(value, list) else types.Set)(items)
    if isinstance(value, tuple):
        return types.BaseTuple.from_types(
            list(map(type_of, value)), type(value) if hasattr(value, "_fields") else None
        )
    for classes, kind in (
        ((bool, np.bool_), types.boolean),
        ((int, np.integer), types.int64),
        ((float, np.floating), types.float64),
    ):
        if isinstance(value, classes):
            return kind
    if isinstance(value, str | np.ndarray):
        return types.unicode_type if isinstance(value, str) else numba.typeof(value).copy(readonly=True)
    raise TypeError(value)


def _common(kinds: Sequence[Any]) -> Any:
    first, *others = [kind for kind in dict.fromkeys(kinds) if kind != UNKNOWN] or [UNKNOWN]
    alike = [first, *others]
    if not others:
        return first
    if all(kind in (types.boolean, types.int64, types.float64) for kind in alike):
        return types.float64 if types.float64 in alike else types.int64
    if all(isinstance(kind, types.List) for kind in alike):
        return types.List(_common([kind.dtype for kind in alike]))
    if all(isinstance(kind, types.BaseTuple) for kind in alike):
        if len(set(map(len, alike))) > 1:  # ragged, so they can only be lists
            return types.List(_common([part for kind in alike for part in kind]))
        parts = [_common(column) for column in zip(*alike, strict=True)]
        return types.BaseTuple.from_types(parts, getattr(first, "instance_class", None))
    if all(isinstance(kind, types.List | types.BaseTuple) for kind in alike):
        return types.List(
            _common([part for kind in alike for part in getattr(kind, "types", None) or [kind.dtype]])
        )
    raise TypeError(alike)


def _settled(kind: Any) -> Any:
    """What is empty throughout is a list of whole numbers."""
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(list(map(_settled, kind)), getattr(kind, "instance_class", None))
    if isinstance(kind, types.List):
        return types.List(_settled(kind.dtype))
    return types.List(types.int64) if kind == UNKNOWN else kind


@numba.njit  # type: ignore[untyped-decorator]
def _take(numbers: Any, at: Any) -> Any:
    at[0] += 1
    return numbers[at[0] - 1]


@extending.intrinsic  # type: ignore[untyped-decorator]
def _kept(_: Any, container: Any) -> Any:
    """It is never freed, even if threads miscount its references."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        for _, owner in context.nrt.get_meminfos(builder, container, arguments[0]):
            add_to_count(builder, owner, 2**60)
        return arguments[0]

    return container(container), write


@extending.typeof_impl.register(Container)  # type: ignore[untyped-decorator]
def _type_of_container(container: Container, _: Any) -> Any:
    return container.kind


def _lower(context: Any, builder: Any, kind: Any, container: Container) -> Any:
    module, layout = builder.module, context.get_value_type(kind)
    for name, held in ((container.name, layout), (f"{container.name}_is_built", cgutils.int8_t)):
        if name not in module.globals:
            variable = ir.GlobalVariable(module, held, name)
            variable.linkage, variable.initializer = "linkonce_odr", ir.Constant(held, None)
    place, is_built = module.globals[container.name], module.globals[f"{container.name}_is_built"]
    with cgutils.if_unlikely(builder, cgutils.is_null(builder, builder.load_atomic(is_built, "acquire", 1))):
        builder.store(context.compile_internal(builder, container.build, kind(), []), place)
        builder.store_atomic(cgutils.int8_t(1), is_built, "release", 1)
    return builder.load(place)


for _kind in (types.List, types.Set, types.DictType):
    imputils.lower_constant(_kind)(_lower)
