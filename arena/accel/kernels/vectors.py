"""Moving numbers a vector at a time. Numba has no vector type, so these are LLVM's instructions."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

from arena.accel.jit import FEATURES, helper

# A product's block of sums fills most of the registers of AVX-512, AVX2 or NEON.
ROWS, LANES = (8, 32) if "+avx512f" in FEATURES else (6, 16)
SUMMED_LANES = 64

FLOATS, WORDS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(cgutils.int32_t, LANES)
ZEROS = ir.Constant(FLOATS, None)


class Matrix(NamedTuple):
    """Of 32-bit numbers, in code that is being written. Its `strides` count bytes."""

    data: ir.Value
    shape: Sequence[ir.Value]
    strides: Sequence[ir.Value]

    @classmethod
    def of(cls, builder: ir.IRBuilder, array: Any) -> "Matrix":
        shape, strides = (cgutils.unpack_tuple(builder, part) for part in (array.shape, array.strides))
        return cls(array.data, shape, strides)

    def transposed(self) -> "Matrix":
        return Matrix(self.data, self.shape[::-1], self.strides[::-1])

    def at(self, builder: ir.IRBuilder, row: ir.Value, column: ir.Value, kind: ir.Type) -> ir.Value:
        place = builder.bitcast(self.data, cgutils.voidptr_t)
        for index, stride in zip((row, column), self.strides, strict=True):
            place = builder.gep(place, [builder.mul(index, stride)])
        return builder.bitcast(place, kind.as_pointer())


def repeated(builder: ir.IRBuilder, number: ir.Value) -> ir.Value:
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, cgutils.int32_t(0))
    return builder.shuffle_vector(first, first, WORDS(None))


def address(builder: ir.IRBuilder, array: Any, *indices: ir.Value) -> ir.Value:
    place = builder.bitcast(array.data, cgutils.voidptr_t)
    for index, stride in zip(indices, cgutils.unpack_tuple(builder, array.strides), strict=True):
        place = builder.gep(place, [builder.mul(index, stride)])
    return builder.bitcast(place, array.data.type)


def vector_at(builder: ir.IRBuilder, array: Any, row: ir.Value, column: ir.Value, lanes: int) -> ir.Value:
    place = builder.gep(address(builder, array, row, column.type(0)), [column])
    return builder.bitcast(place, ir.VectorType(ir.FloatType(), lanes).as_pointer())


def unpacked(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> list[Any]:
    return [
        context.make_array(kind)(context, builder, argument) if isinstance(kind, types.Array) else argument
        for kind, argument in zip(signature.args, arguments, strict=True)
    ]


@extending.intrinsic  # type: ignore[untyped-decorator]
def matrix_at(_: Any, numbers: Any, first: Any, rows: Any, columns: Any) -> Any:
    """numbers.ravel()[first:][:rows * columns].reshape(rows, columns), which Numba is slow to compile."""
    return types.float32[:, ::1](numbers, *[types.intp] * 3), _write_matrix


@extending.intrinsic  # type: ignore[untyped-decorator]
def windows_at(_: Any, numbers: Any, first: Any, rows: Any, columns: Any, step: Any) -> Any:
    """The same, but each row begins a `step` after the last, so that they may overlap."""
    return types.float32[:, :](numbers, *[types.intp] * 4), _write_matrix


def _write_matrix(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
    numbers, first, rows, columns, *step = unpacked(context, builder, signature, arguments)
    matrix, size = context.make_array(signature.return_type)(context, builder), first.type(4)
    data, strides = builder.gep(numbers.data, [first]), [builder.mul([*step, columns][0], size), size]
    context.populate_array(
        matrix, data=data, shape=[rows, columns], strides=strides, itemsize=size, meminfo=None
    )
    return matrix._getvalue()


@extending.intrinsic  # type: ignore[untyped-decorator]
def _turn_square(_: Any, out: Any, source: Any, rows: Any, place: Any, column: Any) -> Any:
    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        out, source, rows, place, column = unpacked(context, builder, signature, arguments)
        offsets = [place.type(offset) for offset in range(4)]
        picked = [builder.load(address(builder, rows, builder.add(place, offset))) for offset in offsets]
        lines = [builder.load(vector_at(builder, source, row, column, 4), align=4) for row in picked]
        halves = [ir.VectorType(cgutils.int32_t, 4)(order) for order in ([0, 4, 1, 5], [2, 6, 3, 7])]
        for _ in range(2):  # two perfect shuffles transpose a square of four
            lines = [
                builder.shuffle_vector(lines[one], lines[one + 2], half) for one in (0, 1) for half in halves
            ]
        for offset, line in zip(offsets, lines, strict=True):
            builder.store(line, vector_at(builder, out, builder.add(column, offset), place, 4), align=4)

    return types.void(out, source, rows, types.intp, types.intp), write


@extending.intrinsic  # type: ignore[untyped-decorator]
def sum_of_rows(_: Any, out: Any, source: Any, rows: Any, column: Any) -> Any:
    """out[lanes] = source[rows, lanes].sum(0), for the SUMMED_LANES from that column on."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        out, source, rows, column = unpacked(context, builder, signature, arguments)
        kind = ir.VectorType(ir.FloatType(), SUMMED_LANES)
        total = cgutils.alloca_once_value(builder, ir.Constant(kind, None))
        with cgutils.for_range(builder, rows.nitems) as loop:
            row = builder.zext(builder.load(address(builder, rows, loop.index)), column.type)
            term = builder.load(vector_at(builder, source, row, column, SUMMED_LANES), align=4)
            builder.store(builder.fadd(builder.load(total), term), total)
        place = builder.bitcast(address(builder, out, column), kind.as_pointer())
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
