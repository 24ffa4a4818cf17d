"""What rewritten rules call to bring a value to the type that Python would give it."""

import operator
from typing import Any

import numpy as np
from numba import extending, literal_unroll, types


def widened_type(kind: Any) -> Any:
    """Numbers become 64 bits wide, in tuples too."""
    kind = types.unliteral(kind)
    if isinstance(kind, types.BaseTuple):
        return types.BaseTuple.from_types(
            list(map(widened_type, kind)), getattr(kind, "instance_class", None)
        )
    if isinstance(kind, types.Integer | types.IntEnumMember) and kind != types.uint64:
        return types.int64
    return types.float64 if isinstance(kind, types.Float) else kind


@extending.intrinsic(prefer_literal=False)  # type: ignore[untyped-decorator]
def widened(_: Any, value: Any) -> Any:
    """For an item of a list, a set or a dict, whose type the first item would otherwise narrow."""

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wide = context.cast(builder, arguments[0], signature.args[0], signature.return_type)
        context.nrt.incref(builder, signature.return_type, wide)
        return wide

    return widened_type(value)(value), write


@extending.intrinsic(prefer_literal=False)  # type: ignore[untyped-decorator]
def alike(typing: Any, items: Any) -> Any:
    """A tuple whose numbers all have the type of the widest, as an array needs them."""
    common = typing.unify_types(*map(widened_type, items)) if len(items) else None
    wanted = types.UniTuple(common, len(items)) if isinstance(common, types.Number | types.Boolean) else items

    def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        cast = context.cast(builder, arguments[0], signature.args[0], wanted)
        context.nrt.incref(builder, wanted, cast)
        return cast

    return wanted(items), write


def _converting(name: str, result_of: Any, conversion: Any) -> Any:
    """A function that converts the types that have a `result_of`, and leaves the rest."""

    def convert(_: Any, value: Any) -> Any:
        def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            if result_of(value):
                return context.compile_internal(builder, conversion, signature, arguments)
            context.nrt.incref(builder, value, arguments[0])
            return arguments[0]

        return (result_of(value) or value)(value), write

    convert.__name__ = name
    return extending.intrinsic(prefer_literal=False)(convert)


def _copy_of(kind: Any) -> Any:
    return types.Array(kind.dtype, kind.ndim, "C") if isinstance(kind, types.Array) else None


def _array_of(kind: Any) -> Any:
    axes = 0
    while isinstance(kind, types.List | types.UniTuple):
        kind, axes = kind.dtype, axes + 1
    return types.Array(kind, axes, "C") if axes and isinstance(kind, types.Number | types.Boolean) else None


unshared = _converting("unshared", _copy_of, lambda array: array.copy())
"""For the right side of `|=` and its like, which may overlap the left."""
listed = _converting(
    "listed",
    lambda kind: (
        _array_of(kind) if isinstance(kind, types.List) or getattr(_array_of(kind), "ndim", 0) > 1 else None
    ),
    lambda items: np.array(items),
)
"""A list, or a tuple of tuples, as an array."""


def _as_an_array(flags: bool) -> Any:
    @extending.intrinsic(prefer_literal=False)  # type: ignore[untyped-decorator]
    def convert(_: Any, value: Any) -> Any:
        wanted = value
        if isinstance(value, types.Array):
            dtype = types.boolean if flags and value.dtype == types.int8 else value.dtype
            wanted = types.Array(dtype, value.ndim, value.layout, readonly=not value.mutable)

        def write(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            context.nrt.incref(builder, wanted, arguments[0])  # both are laid out alike
            return arguments[0]

        return wanted(value), write

    return convert


as_array = _as_an_array(flags=False)
"""A record's array as an ordinary one, on the same memory. Anything else stays as it is."""
as_flags = _as_an_array(flags=True)
"""The same for a field of booleans, which a record holds as bytes."""


@extending.intrinsic(prefer_literal=False)  # type: ignore[untyped-decorator]
def if_numbers(_: Any, value: Any) -> Any:
    """A number or a tuple of them, and otherwise None. Only those can travel in an exception."""
    parts = (
        value
        if isinstance(value, types.BaseTuple) and not isinstance(value, types.BaseNamedTuple)
        else [value]
    )
    if all(isinstance(part, types.Number | types.Boolean) for part in parts):
        return value(value), lambda context, builder, signature, arguments: arguments[0]
    return types.none(value), lambda context, *_: context.get_dummy_value()


@extending.overload_method(types.Array, "tolist")  # type: ignore[untyped-decorator]
def tolist(array: Any) -> Any:
    def of_numbers(array: Any) -> Any:
        return [widened(number) for number in array]

    def of_rows(array: Any) -> Any:
        return [[widened(number) for number in row] for row in array]

    return {1: of_numbers, 2: of_rows}.get(array.ndim)


@extending.overload(operator.contains)  # type: ignore[untyped-decorator]
def _among_numbers(items: Any, item: Any) -> Any:
    """Numba looks only in a tuple whose numbers are all of one type."""

    def contains(items: Any, item: Any) -> bool:
        found = False
        for each in literal_unroll(items):
            found |= each == item
        return found

    is_mixed = isinstance(items, types.Tuple) and all(
        isinstance(each, types.Number | types.Boolean) for each in items
    )
    return contains if is_mixed and len(items) else None
