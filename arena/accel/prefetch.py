"""Asking for memory before it is needed, without waiting for it. A place out of bounds does no harm."""

from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

CACHE_LINE = 64
SECOND_LEVEL, FIRST_LEVEL = 2, 3  # LLVM's numbers for the caches
MOST_OF_A_RECORD = 1024  # bytes. What lies further on tends to be scratch space, or to be read in parts


@extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch(_: Any, array: Any, row: Any, column: Any) -> Any:
    """That number's line of the cache. In a vector, the column is ignored."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        _prefetch_bytes(context, builder, signature, arguments, 1, SECOND_LEVEL)

    return types.void(array, types.intp, types.intp), write


@extending.intrinsic  # type: ignore[untyped-decorator]
def prefetch_record(_: Any, records: Any, index: Any) -> Any:
    """The beginning of that record."""

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> None:
        size = context.get_abi_sizeof(context.get_data_type(records.dtype))
        _prefetch_bytes(context, builder, signature, arguments, min(size, MOST_OF_A_RECORD), FIRST_LEVEL)

    return types.void(records, types.intp), write


def _prefetch_bytes(
    context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any, size: int, level: int
) -> None:
    """The `arguments` are an array, and then indices."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    place = builder.bitcast(array.data, cgutils.voidptr_t)
    for index, stride in zip(arguments[1:], cgutils.unpack_tuple(builder, array.strides), strict=False):
        place = builder.gep(place, [builder.mul(index, stride)])
    kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
    instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    to_read = [cgutils.int32_t(flag) for flag in (0, level, 1)]
    for offset in range(0, size, CACHE_LINE):
        builder.call(instruction, [builder.gep(place, [cgutils.intp_t(offset)]), *to_read])
