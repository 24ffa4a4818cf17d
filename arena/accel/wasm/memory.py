"""What compiled code can do only in WebAssembly: use raw addresses, and call the JavaScript that hosts it."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import extending, types
from numba.core import cgutils

POINTER, WORD, HALF = cgutils.voidptr_t, cgutils.intp_t, cgutils.int32_t
PAGE = 2**16
STATIC_WORDS = 40

put = types.ExternalFunction("put", types.void(types.float64))
"""Adds a number to the answer of the call in hand."""
milliseconds = types.ExternalFunction("now", types.float64())
fail = types.ExternalFunction("fail", types.void(types.int32, types.int32))
"""Throws an error with the UTF-8 text at that address, and of that length. With none, memory has run out."""


def _on_words(write: Callable[..., Any]) -> Any:
    """Makes a function of `write(builder, *words)`, which may return one."""

    def generate(context: Any, builder: ir.IRBuilder, signature: Any, packed: Any) -> Any:
        given = zip(cgutils.unpack_tuple(builder, packed[0]), signature.args[0], strict=True)
        found = write(builder, *(context.cast(builder, value, kind, types.int64) for value, kind in given))
        return WORD(0) if found is None else builder.sext(found, WORD)

    def typed(_: Any, *arguments: Any) -> Any:
        return types.int64(types.StarArgTuple.from_types(arguments)), generate

    typed.__name__ = write.__name__
    return extending.intrinsic(typed)


def _word_at(builder: ir.IRBuilder, address: ir.Value, place: ir.Value) -> ir.Value:
    return builder.gep(builder.inttoptr(address, WORD.as_pointer()), [place])


@_on_words
def word(builder: ir.IRBuilder, address: ir.Value, place: ir.Value) -> ir.Value:
    return builder.load(_word_at(builder, address, place))


@_on_words
def set_word(builder: ir.IRBuilder, address: ir.Value, place: ir.Value, value: ir.Value) -> None:
    builder.store(value, _word_at(builder, address, place))


@_on_words
def address_at(builder: ir.IRBuilder, address: ir.Value) -> ir.Value:
    return builder.ptrtoint(builder.load(builder.inttoptr(address, POINTER.as_pointer())), WORD)


@_on_words
def set_address(builder: ir.IRBuilder, address: ir.Value, value: ir.Value) -> None:
    builder.store(builder.inttoptr(value, POINTER), builder.inttoptr(address, POINTER.as_pointer()))


@_on_words
def copy_bytes(builder: ir.IRBuilder, out: ir.Value, source: ir.Value, count: ir.Value) -> None:
    cgutils.raw_memmove(builder, builder.inttoptr(out, POINTER), builder.inttoptr(source, POINTER), count, 1)


@_on_words
def fill_bytes(builder: ir.IRBuilder, out: ir.Value, byte: ir.Value, count: ir.Value) -> None:
    cgutils.memset(builder, builder.inttoptr(out, POINTER), count, builder.trunc(byte, cgutils.int8_t))


@_on_words
def statics(builder: ir.IRBuilder) -> ir.Value:
    """The address of STATIC_WORDS, which start as zeros."""
    if (found := builder.module.globals.get("statics")) is None:
        found = ir.GlobalVariable(builder.module, kind := ir.ArrayType(WORD, STATIC_WORDS), "statics")
        found.linkage, found.initializer = "linkonce_odr", kind(None)
    return builder.ptrtoint(found, WORD)


@_on_words
def grow(builder: ir.IRBuilder, pages: ir.Value) -> ir.Value:
    """Returns how many there were, or −1."""
    kind = ir.FunctionType(HALF, [HALF, HALF])
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.wasm.memory.grow.i32")
    return builder.call(function, [HALF(0), builder.trunc(pages, HALF)])


def function_at(returned: ir.Type, *parameters: ir.Type) -> Any:
    """Makes `call(address, *words)`. WebAssembly checks such a call's signature, so it must be exact."""

    def call(builder: ir.IRBuilder, address: ir.Value, *words: ir.Value) -> Any:
        function = builder.inttoptr(address, ir.FunctionType(returned, parameters).as_pointer())
        given = zip(words, parameters, strict=True)
        found = builder.call(function, [from_a_word(builder, value, kind) for value, kind in given])
        return None if returned == ir.VoidType() else found

    return _on_words(call)


def from_a_word(builder: ir.IRBuilder, value: ir.Value, kind: ir.Type) -> ir.Value:
    if isinstance(kind, ir.PointerType):
        return builder.inttoptr(value, kind)
    return builder.trunc(value, kind) if isinstance(kind, ir.IntType) else builder.sitofp(value, kind)


def as_a_word(builder: ir.IRBuilder, value: ir.Value) -> ir.Value:
    if isinstance(value.type, ir.PointerType):
        return builder.ptrtoint(value, WORD)
    return builder.sext(value, WORD) if isinstance(value.type, ir.IntType) else builder.fptosi(value, WORD)


def _array(shape: Any, dtype: Any, *first: Any, zeroed: bool = False) -> Any:
    sides = list(map(types.unliteral, shape if isinstance(shape, types.BaseTuple) else [shape]))
    kind = types.Array(dtype.dtype, len(sides), "C")

    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        given = arguments[-2]
        given = cgutils.unpack_tuple(builder, given) if isinstance(shape, types.BaseTuple) else [given]
        lengths = [context.cast(builder, *pair, types.intp) for pair in zip(given, sides, strict=True)]
        strides = [WORD(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
        for length in reversed(lengths):
            strides.insert(0, builder.mul(strides[0], length))
        owner = None if first else context.nrt.meminfo_alloc_unchecked(builder, strides[0])
        data = builder.inttoptr(arguments[0], POINTER) if first else context.nrt.meminfo_data(builder, owner)
        if zeroed:
            cgutils.memset(builder, data, strides[0], 0)
        array = context.make_array(kind)(context, builder)
        data = builder.bitcast(data, array.data.type)
        context.populate_array(
            array, data=data, shape=lengths, strides=strides[1:], itemsize=strides[-1], meminfo=owner
        )
        return array._getvalue()

    return kind(*first, shape, dtype), write


@extending.intrinsic  # type: ignore[untyped-decorator]
def array_at(_: Any, address: Any, shape: Any, dtype: Any) -> Any:
    return _array(shape, dtype, types.int64)


@extending.intrinsic  # type: ignore[untyped-decorator]
def empty(_: Any, shape: Any, dtype: Any) -> Any:
    """As `np.empty`, which takes far longer to compile."""
    return _array(shape, dtype)


@extending.intrinsic  # type: ignore[untyped-decorator]
def zeros(_: Any, shape: Any, dtype: Any) -> Any:
    return _array(shape, dtype, zeroed=True)


@extending.intrinsic  # type: ignore[untyped-decorator]
def address_of(_: Any, array: Any) -> Any:
    def write(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, arguments[0]).data, WORD)

    return types.int64(array), write
