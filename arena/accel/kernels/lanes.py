"""A vector of LANES numbers as a value in compiled code, so that a kernel's passes read as plain loops.

An array is taken as flat, and a `place` counts its elements.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from arena.accel.kernels.bfloat16 import HALF_A_STEP, HALF_A_WORD, UPPER_HALF, call
from arena.accel.kernels.vectors import FLOATS, LANES, WORDS, ZEROS, repeated, unpacked


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


@extending.register_model(Lanes)
class _Model(extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, FLOATS)


def _instruction(returned: Any) -> Callable[[Callable[..., Any]], Any]:
    """Makes a function of `write(builder, *arguments)`. A float among them is repeated in every lane."""

    def make(write: Callable[..., Any]) -> Any:
        def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> Any:
            kinds = signature.args[0].types
            given = unpacked(context, builder, returned(*kinds), cgutils.unpack_tuple(builder, packed[0]))
            for number, kind in enumerate(kinds):
                if isinstance(kind, types.Float):
                    given[number] = repeated(
                        builder, context.cast(builder, given[number], kind, types.float32)
                    )
            return write(builder, *given)

        def typed(_: Any, *arguments: Any) -> Any:
            return returned(types.StarArgTuple.from_types(arguments)), generate

        return extending.intrinsic(typed)

    return make


_gives_lanes, _gives_nothing = _instruction(Lanes()), _instruction(types.void)


def _at(builder: ir.IRBuilder, array: Any, place: ir.Value, kind: ir.Type) -> ir.Value:
    return builder.bitcast(builder.gep(array.data, [place]), kind.as_pointer())


def _rounded(builder: ir.IRBuilder, numbers: ir.Value) -> ir.Value:
    return builder.fptosi(call(builder, f"llvm.rint.v{LANES}f32", FLOATS, [numbers]), WORDS)


@_gives_lanes
def filled(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    return number


@_gives_lanes
def load(builder: ir.IRBuilder, array: Any, place: ir.Value) -> ir.Value:
    return builder.load(_at(builder, array, place, FLOATS), align=4)


@_gives_nothing
def store(builder: ir.IRBuilder, array: Any, place: ir.Value, numbers: ir.Value) -> None:
    builder.store(numbers, _at(builder, array, place, FLOATS), align=4)


@_gives_nothing
def store_bytes(builder: ir.IRBuilder, array: Any, place: ir.Value, numbers: ir.Value) -> None:
    """Rounded. They fill a quarter as many of the array's elements."""
    kind = ir.VectorType(cgutils.int8_t, LANES)
    builder.store(builder.trunc(_rounded(builder, numbers), kind), _at(builder, array, place, kind), align=4)


@_gives_nothing
def store_bfloat16s(builder: ir.IRBuilder, array: Any, place: ir.Value, numbers: ir.Value) -> None:
    """They fill half as many of the array's elements."""
    kind = ir.VectorType(ir.IntType(16), LANES)
    halves = builder.lshr(builder.add(builder.bitcast(numbers, WORDS), HALF_A_STEP), HALF_A_WORD)
    builder.store(builder.trunc(halves, kind), _at(builder, array, place, kind), align=4)


@_gives_lanes
def as_bytes(builder: ir.IRBuilder, *four: ir.Value) -> ir.Value:
    """Each lane is a word of its four numbers, rounded."""
    words = WORDS(None)
    for order, numbers in enumerate(four):
        byte = builder.and_(_rounded(builder, numbers), WORDS([255] * LANES))
        words = builder.or_(words, builder.shl(byte, WORDS([8 * order] * LANES)))
    return builder.bitcast(words, FLOATS)


@_gives_lanes
def as_bfloat16s(builder: ir.IRBuilder, *two: ir.Value) -> ir.Value:
    """Each lane is a word of its two numbers."""
    lower, upper = (builder.add(builder.bitcast(numbers, WORDS), HALF_A_STEP) for numbers in two)
    words = builder.or_(builder.lshr(lower, HALF_A_WORD), builder.and_(upper, UPPER_HALF))
    return builder.bitcast(words, FLOATS)


@_gives_lanes
def maximum(builder: ir.IRBuilder, one: ir.Value, other: ir.Value) -> ir.Value:
    """A NaN in the first stays one."""
    return builder.select(builder.fcmp_ordered("<", one, other), other, one)


@_gives_lanes
def minimum(builder: ir.IRBuilder, one: ir.Value, other: ir.Value) -> ir.Value:
    return builder.select(builder.fcmp_ordered("<", other, one), other, one)


@_gives_lanes
def where_above(builder: ir.IRBuilder, one: ir.Value, other: ir.Value, numbers: ir.Value) -> ir.Value:
    """The numbers where `one > other`, and zeros elsewhere."""
    return builder.select(builder.fcmp_ordered(">", one, other), numbers, ZEROS)


@_instruction(types.float32)
def largest(builder: ir.IRBuilder, numbers: ir.Value) -> ir.Value:
    return call(builder, f"llvm.vector.reduce.fmax.v{LANES}f32", ir.FloatType(), [numbers])


def _allow(symbol: Any, name: str) -> None:
    instruction = _gives_lanes(lambda builder, one, other: getattr(builder, name)(one, other))

    @extending.overload(symbol)  # type: ignore[untyped-decorator]
    def on_lanes(one: Any, other: Any) -> Any:
        def combined(one: Any, other: Any) -> Any:
            return instruction(one, other)

        return combined if isinstance(one, Lanes) else None


for _symbol, _name in {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul"}.items():
    _allow(_symbol, _name)
