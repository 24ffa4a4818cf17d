"""Products of bytes: four numbers share a 32-bit word, and sums are whole numbers.

The left factor is from 0 to 127 and the right from −127 to 127, so two products fit 16 bits, as AVX2 needs.
"""

from llvmlite import ir
from numba.core import cgutils

from arena.accel.jit import FEATURES
from arena.accel.kernels.bfloat16 import by_register, call
from arena.accel.kernels.vectors import FLOATS, LANES, WORDS

LARGEST = 127
IS_FAST = "+avx2" in FEATURES
"""Elsewhere it is emulated, and slower than float32."""


def add_quads(builder: ir.IRBuilder, sums: ir.Value, left: ir.Value, right: ir.Value) -> ir.Value:
    """To each sum, the products of two words' four bytes."""
    sums, left, right = (builder.bitcast(each, WORDS) for each in (sums, left, right))
    if "+avx512vnni" in FEATURES:
        sums = by_register(builder, _with_vnni, [sums, left, right])
    elif IS_FAST:
        sums = builder.add(sums, by_register(builder, _in_two_steps, [left, right]))
    else:
        for shift in (WORDS([bits] * LANES) for bits in (0, 8, 16, 24)):
            bytes_ = (builder.ashr(builder.shl(each, shift), WORDS([24] * LANES)) for each in (left, right))
            sums = builder.add(sums, builder.mul(*bytes_))
    return builder.bitcast(sums, FLOATS)


def _with_vnni(builder: ir.IRBuilder, *words: ir.Value) -> ir.Value:
    return call(builder, "llvm.x86.avx512.vpdpbusd.512", words[0].type, words)


def _in_two_steps(builder: ir.IRBuilder, *words: ir.Value) -> ir.Value:
    count = words[0].type.count
    names = (
        ("avx512.pmaddubs.w.512", "avx512.pmaddw.d.512")
        if count == 16
        else ("avx2.pmadd.ub.sw", "avx2.pmadd.wd")
    )
    factors = [builder.bitcast(each, ir.VectorType(cgutils.int8_t, 4 * count)) for each in words]
    halves = ir.VectorType(ir.IntType(16), 2 * count)
    pairs = call(builder, f"llvm.x86.{names[0]}", halves, factors)
    return call(builder, f"llvm.x86.{names[1]}", words[0].type, [pairs, halves([1] * 2 * count)])
