"""Matrix products on the host's vector registers, each with the step that follows it in a layer.

A library's product would pack both factors, and leave the bias and the rectifier to further passes.
Numba has no vector type, so the innermost loops are written as LLVM's instructions.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba import config, extending, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features

from arena.accel.jit import helper

# A block of sums fills most of the registers of AVX-512, AVX2 or NEON.
ROWS, LANES = (8, 32) if "+avx512f" in (config.CPU_FEATURES or get_host_cpu_features()) else (6, 16)
SUMMED_LANES = 64

VECTOR = ir.VectorType(ir.FloatType(), LANES)
ZEROS = ir.Constant(VECTOR, None)


def _address(builder: ir.IRBuilder, array: Any, *indices: ir.Value) -> ir.Value:
    place = builder.bitcast(array.data, cgutils.voidptr_t)
    for index, stride in zip(indices, cgutils.unpack_tuple(builder, array.strides), strict=True):
        place = builder.gep(place, [builder.mul(index, stride)])
    return builder.bitcast(place, array.data.type)


def _vector_at(builder: ir.IRBuilder, array: Any, row: ir.Value, column: ir.Value, lanes: int) -> ir.Value:
    place = builder.gep(_address(builder, array, row, column.type(0)), [column])
    return builder.bitcast(place, ir.VectorType(ir.FloatType(), lanes).as_pointer())


def _arrays(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, argument) if isinstance(kind, types.Array) else argument
        for kind, argument in zip(signature.args, arguments, strict=True)
    ]


@extending.intrinsic  # type: ignore[untyped-decorator]
def matrix_at(_: Any, numbers: Any, first: Any, rows: Any, columns: Any) -> Any:
    """numbers.ravel()[first:][:rows * columns].reshape(rows, columns), which Numba is slow to compile."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        numbers, first, rows, columns = _arrays(context, builder, signature, arguments)
        matrix, size = context.make_array(signature.return_type)(context, builder), first.type(4)
        data, strides = builder.gep(numbers.data, [first]), [builder.mul(columns, size), size]
        context.populate_array(
            matrix, data=data, shape=[rows, columns], strides=strides, itemsize=size, meminfo=None
        )
        return matrix._getvalue()

    return types.float32[:, ::1](numbers, types.intp, types.intp, types.intp), write


@extending.intrinsic  # type: ignore[untyped-decorator]
def _turn_square(_: Any, out: Any, source: Any, rows: Any, place: Any, column: Any) -> Any:
    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        out, source, rows, place, column = _arrays(context, builder, signature, arguments)
        offsets = [place.type(offset) for offset in range(4)]
        picked = [builder.load(_address(builder, rows, builder.add(place, offset))) for offset in offsets]
        lines = [builder.load(_vector_at(builder, source, row, column, 4), align=4) for row in picked]
        halves = [ir.VectorType(cgutils.int32_t, 4)(order) for order in ([0, 4, 1, 5], [2, 6, 3, 7])]
        for _ in range(2):  # two perfect shuffles transpose a square of four
            lines = [
                builder.shuffle_vector(lines[one], lines[one + 2], half) for one in (0, 1) for half in halves
            ]
        for offset, line in zip(offsets, lines, strict=True):
            builder.store(line, _vector_at(builder, out, builder.add(column, offset), place, 4), align=4)

    return types.void(out, source, rows, types.intp, types.intp), write


@extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """Ask for that number's line of the cache, without waiting for it."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        array, *indices = _arrays(context, builder, signature, arguments)
        place = builder.bitcast(
            _address(builder, array, *indices[: signature.args[0].ndim]), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        to_read_soon = map(cgutils.int32_t, (0, 2, 1))
        builder.call(
            cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [place, *to_read_soon]
        )

    return types.void(array, types.intp, types.intp), write


@extending.intrinsic  # type: ignore[untyped-decorator]
def sum_of_rows(_: Any, out: Any, source: Any, rows: Any, column: Any) -> Any:
    """out[lanes] = source[rows, lanes].sum(0), for the SUMMED_LANES from that column on."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        out, source, rows, column = _arrays(context, builder, signature, arguments)
        kind = ir.VectorType(ir.FloatType(), SUMMED_LANES)
        total = cgutils.alloca_once_value(builder, ir.Constant(kind, None))
        with cgutils.for_range(builder, rows.nitems) as loop:
            row = builder.zext(builder.load(_address(builder, rows, loop.index)), column.type)
            term = builder.load(_vector_at(builder, source, row, column, SUMMED_LANES), align=4)
            builder.store(builder.fadd(builder.load(total), term), total)
        place = builder.bitcast(_address(builder, out, column), kind.as_pointer())
        builder.store(builder.load(total), place, align=4)

    return types.void(out, source, rows, types.intp), write


@helper
def transpose(out: Any, source: Any, rows: Any, columns: int) -> None:
    """out[:columns, :len(rows)] = source[rows, :columns].T"""
    for place in range(0, len(rows) - 3, 4):
        for column in range(0, columns - 3, 4):
            _turn_square(out, source, rows, place, column)
    for place in range(len(rows)):
        for column in range(columns & ~3 if place < len(rows) & ~3 else 0, columns):
            out[column, place] = source[rows[place], column]


def _product(finish: Callable[..., ir.Value]) -> Any:
    """Makes `function(out, left, right, bias, columns)`: out = finish(left @ right, out, bias for each row).

    It fills the first `columns`, rounded up to whole LANES, for which `out` and `right` must have room.
    Their rows must be contiguous.
    """

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        *arrays, columns = _arrays(context, builder, signature, arguments)
        height, whole = builder.extract_value(arrays[1].shape, 0), columns.type
        with (
            cgutils.for_range_slice(builder, whole(0), height, whole(ROWS)) as (row, _),
            cgutils.for_range_slice(builder, whole(0), columns, whole(LANES)) as (column, _),
        ):
            write_block(builder, arrays, row, column)

    def write_block(builder: ir.IRBuilder, arrays: list[Any], first_row: ir.Value, column: ir.Value) -> None:
        out, left, right, bias = arrays
        height, depth = cgutils.unpack_tuple(builder, left.shape)
        number = partial(_address, builder)
        vector = partial(_vector_at, builder, column=column, lanes=LANES)

        def repeated(place: ir.Value) -> ir.Value:
            first = builder.insert_element(ZEROS, builder.load(place), cgutils.int32_t(0))
            return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))

        # Past the last row it does that row again, and stores the same numbers.
        last = builder.sub(height, height.type(1))
        rows = [builder.add(first_row, height.type(offset)) for offset in range(ROWS)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        sums = [cgutils.alloca_once_value(builder, ZEROS) for _ in rows]
        with cgutils.for_range(builder, depth) as loop:
            across = builder.load(vector(right, loop.index), align=4)
            for row, total in zip(rows, sums, strict=True):
                term = builder.fmul(repeated(number(left, row, loop.index)), across, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), term, flags=["contract"]), total)
        places = [vector(out, row) for row in rows]
        finished = [
            finish(
                builder,
                builder.load(total),
                builder.load(place, align=4),
                repeated(builder.gep(bias.data, [row])),
            )
            for row, total, place in zip(rows, sums, places, strict=True)
        ]
        for place, numbers in zip(places, finished, strict=True):
            builder.store(numbers, place, align=4)

    @extending.intrinsic  # type: ignore[untyped-decorator]
    def product(_: Any, out: Any, left: Any, right: Any, bias: Any, columns: Any) -> Any:
        return types.void(out, left, right, bias, types.intp), write

    return product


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


@_product
def added(builder: ir.IRBuilder, sums: ir.Value, before: ir.Value, bias: ir.Value) -> ir.Value:
    return builder.fadd(before, sums)
