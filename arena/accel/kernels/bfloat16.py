"""Products in bfloat16, the upper half of a float32. Sums stay in float32.

The processor multiplies two pairs of them in the time of one pair of float32s. So each factor is first folded
in half along its depth: two numbers share a 32-bit word, and the product has half as many terms.
"""

from collections.abc import Callable, Sequence

from llvmlite import ir
from numba.core import cgutils

from arena.accel.jit import FEATURES
from arena.accel.kernels.vectors import FLOATS, LANES, WORDS, ZEROS, Matrix, repeated

UPPER_HALF, HALF_A_STEP, HALF_A_WORD = (WORDS([number] * LANES) for number in (-(2**16), 2**15, 16))


def folded(builder: ir.IRBuilder, source: Matrix, axis: int, room: ir.Value) -> Matrix:
    """Written at `room`, with rows padded to whole LANES. The source's rows must be contiguous."""
    whole = cgutils.intp_t
    shape, offset = list(source.shape), [whole(0), whole(0)]
    shape[axis] = offset[axis] = builder.lshr(builder.add(shape[axis], whole(1)), whole(1))
    padded = builder.and_(builder.add(shape[1], whole(LANES - 1)), whole(-LANES))
    out = Matrix(room, shape, [builder.mul(padded, whole(4)), whole(4)])
    with (
        cgutils.for_range_slice(builder, whole(0), shape[1], whole(LANES)) as (column, _),
        cgutils.for_range(builder, shape[0]) as loop,
    ):
        lower = _rounded(builder, source, loop.index, column)
        upper = _rounded(builder, source, *map(builder.add, (loop.index, column), offset))
        words = builder.or_(builder.lshr(lower, HALF_A_WORD), builder.and_(upper, UPPER_HALF))
        builder.store(words, out.at(builder, loop.index, column, WORDS), align=4)
    return out


def _rounded(builder: ir.IRBuilder, source: Matrix, row: ir.Value, column: ir.Value) -> ir.Value:
    """Words whose upper halves are the nearest bfloat16s. Past the source's edges they are zeros."""
    height, width = source.shape
    left = builder.select(builder.icmp_signed("<", row, height), builder.sub(width, column), width.type(0))
    lanes_left = repeated(builder, builder.trunc(left, cgutils.int32_t))
    inside = builder.icmp_signed("<", WORDS(list(range(LANES))), lanes_left)
    arguments = source.at(builder, row, column, FLOATS), cgutils.int32_t(4), inside, ZEROS
    numbers = call(builder, f"llvm.masked.load.v{LANES}f32.p0", FLOATS, arguments)
    return builder.add(builder.bitcast(numbers, WORDS), HALF_A_STEP)


def add_pairs(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """To each sum, the product of two words' upper halves and that of their lower halves."""
    words = [builder.bitcast(factor, WORDS) for factor in (left, right)]
    if "+avx512bf16" in FEATURES:
        return by_register(builder, _by_its_instruction, [sums, *words])
    for operation, operand in ((builder.and_, UPPER_HALF), (builder.shl, HALF_A_WORD)):
        halves = [builder.bitcast(operation(word, operand), FLOATS) for word in words]
        sums = builder.fadd(sums, builder.fmul(*halves))
    return sums


def _by_its_instruction(builder: ir.IRBuilder, *vectors: ir.Value) -> ir.Value:
    return call(builder, "llvm.x86.avx512bf16.dpbf16ps.512", vectors[0].type, vectors)


def by_register(
    builder: ir.IRBuilder, write: Callable[..., ir.Value], vectors: Sequence[ir.Value]
) -> ir.Value:
    """An instruction of AVX2 or AVX-512 takes half of the LANES."""
    results = []
    for lanes in (range(LANES // 2), range(LANES // 2, LANES)):
        picked = ir.VectorType(cgutils.int32_t, len(lanes))(list(lanes))
        parts = [builder.shuffle_vector(vector, vector, picked) for vector in vectors]
        results.append(write(builder, *parts))
    return builder.shuffle_vector(*results, WORDS(list(range(LANES))))


def call(builder: ir.IRBuilder, name: str, returned: ir.Type, arguments: Sequence[ir.Value]) -> ir.Value:
    kind = ir.FunctionType(returned, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)
