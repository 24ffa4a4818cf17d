"""Functions that Numba has compiled, with the runtime that they call, as one WebAssembly module.

LLVM's object file loads as it is, so there is no linker to install.
"""

import io
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba import types
from numba.core import cgutils, registry

from arena.accel.wasm import dicts, heap, routines
from arena.accel.wasm.libraries import TRIPLE, modules_of, target_machine
from arena.accel.wasm.memory import HALF, POINTER, WORD, as_a_word, from_a_word
from arena.errors import InputError

RUNTIME = vars(dicts) | vars(heap) | vars(routines)
WIDE_PRODUCT = "__multi3"  # the code generator calls it unasked
TRIVIAL = "NRT_MemInfo_data_fast"  # copies of the others would treble a drawing's size
FROM_THE_HOST = {"put", "now", "fail", "__linear_memory", "__stack_pointer", "__indirect_function_table"}
MATHEMATICS = {
    "exp",
    "expm1",
    "log",
    "log2",
    "log10",
    "log1p",
    "pow",
    "cbrt",
    "hypot",
    "atan2",
    "exp2",
    "ldexp",
}
MATHEMATICS |= {
    f"{arc}{name}{kind}" for arc in ("", "a") for name in ("sin", "cos", "tan") for kind in ("", "h")
}
MATHEMATICS |= {"fmod", "fmin", "fmax", "round", "__powidf2"}
"""What web/static/wasm.js supplies, for doubles and, with an f, for floats."""
CUSTOM, IMPORTS = 0, 2  # sections

Compile = Callable[[Any, tuple[Any, ...]], Any]
"""From a function and its arguments' types to Numba's result."""


def link(entries: Mapping[str, Any], compile_function: Compile) -> bytes:
    """Each entry takes whole numbers, and may return one."""
    machine, adapters = target_machine(), Adapters(compile_function)
    for name, function in entries.items():
        number = ir.DoubleType()
        adapters.add(name, ir.FunctionType(number, [number] * function.__code__.co_argcount), function)
    adapters.add_the_runtime()

    text = str(adapters.module)
    for name in entries:
        start = text.index("\n", text.index(f'@"{name}"('))
        text = f'{text[:start]} "wasm-export-name"="{name}"{text[start:]}'
    module = llvm.parse_assembly(text)
    layout = str(machine.target_data)
    module.triple, module.data_layout = TRIPLE, layout
    for part in modules_of(adapters.libraries):
        part.triple, part.data_layout = TRIPLE, layout
        module.link_in(llvm.parse_assembly(str(part)))
    for item in (*module.functions, *module.global_variables):
        if not item.is_declaration and item.name not in (*entries, WIDE_PRODUCT):
            item.linkage = "internal"

    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    code: bytes = machine.emit_object(module)
    missing = [each.name for each in module.global_variables if each.is_declaration]
    missing += [
        name for name in _imports(code) if not {name, name.removesuffix("f")} & (FROM_THE_HOST | MATHEMATICS)
    ]
    if missing:
        raise InputError(
            f"the game uses a library's machine code, which a browser lacks: {', '.join(missing)}. "
            "Write that step with loops. np.dot, @ and np.linalg are the usual causes."
        )
    return code[:8] + b"".join(whole for kind, whole, _ in _sections(code) if kind != CUSTOM)


class Adapters:
    """A module of functions with plain signatures, each of which calls a compiled one."""

    def __init__(self, compile_function: Compile) -> None:
        self.module, self.libraries, self._compile = ir.Module(), list[Any](), compile_function
        self._fail = ir.Function(self.module, ir.FunctionType(ir.VoidType(), [HALF, HALF]), "fail")

    def add(self, name: str, kind: ir.FunctionType, function: Any) -> None:
        compiled = self._compile(function, (types.int64,) * len(kind.args))
        self.libraries.append(compiled.library)
        context, signature = registry.cpu_target.target_context, compiled.signature
        builder = ir.IRBuilder(ir.Function(self.module, kind, name).append_basic_block())
        callee = context.declare_function(self.module, compiled.fndesc)
        words = [as_a_word(builder, argument) for argument in builder.function.args]
        status, found = context.call_conv.call_function(
            builder, callee, signature.return_type, signature.args, words
        )
        with cgutils.if_unlikely(builder, status.is_error):
            message, length = cgutils.unpack_tuple(builder, builder.load(status.excinfoptr))[:2]
            builder.call(self._fail, [builder.ptrtoint(message, HALF), length])
        if kind.return_type == ir.VoidType():
            builder.ret_void()
        else:
            builder.ret(from_a_word(builder, found if found.type == WORD else WORD(0), kind.return_type))

    def add_the_runtime(self) -> None:
        self.add(WIDE_PRODUCT, ir.FunctionType(ir.VoidType(), [POINTER, *[WORD] * 4]), RUNTIME[WIDE_PRODUCT])
        for part in list(modules_of(self.libraries)):
            for name, item in part.globals.items():
                if name in self.module.globals:
                    continue
                if isinstance(item, ir.Function) and item.is_declaration and name in RUNTIME:
                    self.add(name, item.ftype, RUNTIME[name])
                    self.module.globals[name].attributes.add(
                        "alwaysinline" if name == TRIVIAL else "noinline"
                    )
                elif name.startswith("_numba_hashsecret"):
                    ir.GlobalVariable(self.module, WORD, name).initializer = WORD(0)


def _number(stream: io.BytesIO) -> int:
    """In LEB128."""
    (byte,) = stream.read(1)
    return byte if byte < 128 else byte - 128 + 128 * _number(stream)


def _sections(code: bytes) -> Iterator[tuple[int, bytes, io.BytesIO]]:
    """Each one's kind, all its bytes, and its content."""
    stream = io.BytesIO(code)
    stream.seek(8)
    while (start := stream.tell()) < len(code):
        kind, content = _number(stream), stream.read(_number(stream))
        yield kind, code[start : stream.tell()], io.BytesIO(content)


def _imports(code: bytes) -> Iterator[str]:
    (stream,) = (content for kind, _, content in _sections(code) if kind == IMPORTS)
    for _ in range(_number(stream)):
        stream.read(_number(stream))
        yield stream.read(_number(stream)).decode()
        numbers_by_kind = (1, 3, 2, 2)  # a function, a table, a memory and a global
        for _ in range(numbers_by_kind[_number(stream)]):
            _number(stream)
