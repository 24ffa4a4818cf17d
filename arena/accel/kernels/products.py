"""Matrix products on the host's vector registers, each with the step that follows it in a layer.

A library's product would leave the bias and the rectifier to further passes.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from arena.accel.kernels.bfloat16 import add_pairs, folded
from arena.accel.kernels.int8 import add_quads
from arena.accel.kernels.vectors import FLOATS, LANES, ROWS, WORDS, ZEROS, Matrix, repeated, unpacked

Step = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]


def _add_product(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    return builder.fadd(sums, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def _product(finish: Step, add: Step = _add_product) -> Any:
    """Makes `function(out, left, right, bias, columns, room)`: out = finish(left @ right, out, bias by row).

    It fills the first `columns`, rounded up to whole LANES, for which `out` and `right` must have space.
    Their rows must be contiguous. With a `room` of two rows, one for each factor, it multiplies in bfloat16.
    With an empty one, in float32. With None, by `add`, for which the factors may come packed.
    """

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        *arrays, columns, room = unpacked(context, builder, signature, arguments)
        out, left, right, bias = (Matrix.of(builder, array) for array in arrays)
        right = right._replace(shape=[left.shape[1], columns])
        if signature.args[-1] == types.none:
            return _multiply(builder, out, left, right, bias, add, finish)
        with builder.if_else(cgutils.is_true(builder, room.nitems)) as (in_bfloat16, in_float32):
            with in_float32:
                _multiply(builder, out, left, right, bias, _add_product, finish)
            with in_bfloat16:
                second = Matrix.of(builder, room).at(builder, columns.type(1), columns.type(0), FLOATS)
                if signature.args[1].layout == "F":
                    left = folded(builder, left.transposed(), 0, room.data).transposed()
                else:
                    left = folded(builder, left, 1, room.data)
                _multiply(builder, out, left, folded(builder, right, 0, second), bias, add_pairs, finish)
        return None

    @extending.intrinsic  # type: ignore[untyped-decorator]
    def product(_: Any, out: Any, left: Any, right: Any, bias: Any, columns: Any, room: Any) -> Any:
        return types.void(out, left, right, bias, types.intp, room), write

    return product


def _multiply(
    builder: ir.IRBuilder, out: Matrix, left: Matrix, right: Matrix, bias: Matrix, add: Step, finish: Step
) -> None:
    """A block of ROWS by LANES sums at a time, which stay in the registers."""
    (height, depth), whole = left.shape, cgutils.intp_t

    def number(matrix: Matrix, row: ir.Value, column: ir.Value) -> ir.Value:
        return repeated(builder, builder.load(matrix.at(builder, row, column, ir.FloatType())))

    with (
        cgutils.for_range_slice(builder, whole(0), height, whole(ROWS)) as (first_row, _),
        cgutils.for_range_slice(builder, whole(0), right.shape[1], whole(LANES)) as (column, _),
    ):
        # Past the last row it does that row again, and stores the same numbers.
        last = builder.sub(height, whole(1))
        rows = [builder.add(first_row, whole(offset)) for offset in range(ROWS)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        sums = [cgutils.alloca_once_value(builder, ZEROS) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            across = builder.load(right.at(builder, loop.index, column, FLOATS), align=4)
            for row, total in zip(rows, sums, strict=True):
                builder.store(add(builder, builder.load(total), number(left, row, loop.index), across), total)
        _forbid_unrolling(builder)
        places = [out.at(builder, row, column, FLOATS) for row in rows]
        finished = [
            finish(builder, builder.load(total), builder.load(place, align=4), number(bias, row, whole(0)))
            for row, total, place in zip(rows, sums, places, strict=True)
        ]
        for place, numbers in zip(places, finished, strict=True):
            builder.store(numbers, place, align=4)


def _forbid_unrolling(builder: ir.IRBuilder) -> None:
    """Of the loop that was just written. Unrolled, its addresses would no longer fit the registers."""
    module, blocks = builder.module, builder.function.blocks
    loop = ir.MDValue(module, [], name=str(len(module.metadata)))
    loop.operands = loop, module.add_metadata(["llvm.loop.unroll.disable"])
    blocks[blocks.index(builder.block) - 1].terminator.set_metadata("llvm.loop", loop)


@_product
def biased(builder: ir.IRBuilder, sums: ir.Value, before: ir.Value, bias: ir.Value) -> ir.Value:
    return builder.fadd(sums, bias)


@_product
def rectified(builder: ir.IRBuilder, sums: ir.Value, before: ir.Value, bias: ir.Value) -> ir.Value:
    """A NaN stays one."""
    shifted = builder.fadd(sums, bias)
    return builder.select(builder.fcmp_ordered("<", shifted, ZEROS), ZEROS, shifted)


@_product
def gated(builder: ir.IRBuilder, sums: ir.Value, before: ir.Value, bias: ir.Value) -> ir.Value:
    """Turns a rectifier's outputs into the gradient at its inputs."""
    return builder.select(builder.fcmp_ordered(">", before, ZEROS), sums, ZEROS)


def _adding(builder: ir.IRBuilder, sums: ir.Value, before: ir.Value, bias: ir.Value) -> ir.Value:
    return builder.fadd(before, sums)


def _scaling(builder: ir.IRBuilder, sums: ir.Value, before: ir.Value, scale: ir.Value) -> ir.Value:
    return _add_product(builder, before, builder.sitofp(builder.bitcast(sums, WORDS), FLOATS), scale)


added, added_in_bfloat16 = _product(_adding), _product(_adding, add_pairs)
added_in_bytes = _product(_scaling, add_quads)
"""Its `bias` is what a unit of the sums is worth."""
