"""Making Numba keep its code as it first writes it. The host's optimiser would fit it to the host."""

import hashlib
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import cgutils, registry
from numba.core.callconv import CPUCallConv
from numba.core.cpu import CPUContext
from numba.core.pythonapi import PythonAPI
from numba.core.runtime import rtsys

from arena.accel import linking
from arena.accel.index_checks import Located
from arena.accel.refcounts import inline_reference_counts
from arena.patching import replaced_unlocked

TRIPLE, FEATURES = "wasm32-unknown-unknown", "+simd128,+bulk-memory,+sign-ext,+nontrapping-fptoint"


@cache
def target_machine() -> Any:
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    return llvm.Target.from_triple(TRIPLE).create_target_machine(features=FEATURES, codemodel="default")


class Unlinked:
    """In place of Numba's library. It holds a function's modules, and the libraries that they call."""

    has_dynamic_globals, recorded_timings = False, None

    def __init__(self, codegen: Any, name: str) -> None:
        self.codegen, self.name, self.modules = codegen, name, list[ir.Module]()
        self.callees, self._reload_init = dict[Unlinked, None](), set[Any]()

    def create_ir_module(self, name: str) -> ir.Module:
        return self.codegen._create_empty_module(name)

    def add_ir_module(self, module: ir.Module) -> None:
        inline_reference_counts(module)
        # A list's destructor leaves out parameters that the others have, which WebAssembly would notice.
        for function in (each for each in module.functions if each.name.startswith(".dtor.list")):
            function.args += tuple(
                ir.Argument(function, kind) for kind in (cgutils.intp_t, cgutils.voidptr_t)
            )
        self.modules.append(module)

    def add_linking_library(self, library: Any) -> None:
        if isinstance(library, Unlinked):  # the other is Numba's runtime
            self.callees[library] = None

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    def finalize(self) -> None:
        pass

    enable_object_caching = finalize


def modules_of(libraries: Iterable[Unlinked]) -> Iterator[ir.Module]:
    """With those of all that they may call."""
    found = list(dict.fromkeys(libraries))
    known = set(found)
    for library in found:
        found += [callee for callee in library.callees if callee not in known]
        known |= library.callees.keys()
        yield from library.modules


def keep_code_portable() -> None:
    """For a process that has compiled nothing yet. From then on it cannot run what it compiles."""
    context = registry.cpu_target.target_context
    rtsys.initialize(context)
    codegen = type(context.codegen())
    codegen._library_class = linking.Unoptimised = Unlinked  # type: ignore[assignment, misc]
    CPUContext.target_data = target_machine().target_data  # by which it sizes whatever holds a pointer
    codegen.set_env = lambda *_: None
    CPUContext.create_cpython_wrapper = CPUContext.create_cfunc_wrapper = lambda *_, **__: None
    CPUContext.make_constant_array = _embedded_array
    CPUCallConv.return_dynamic_user_exc = _raise_without_values
    PythonAPI.serialize_object = _as_text


def _embedded_array(context: Any, *arguments: Any, usual: Any = CPUContext.make_constant_array) -> Any:
    """Of a large one, Numba would keep only its address in this process."""
    with replaced_unlocked(vars(context), "allow_dynamic_globals", False):
        return usual(context, *arguments)


def _raise_without_values(
    convention: Any, builder: Any, kind: Any, values: Any, *_: Any, **named: Any
) -> None:
    constants = tuple(value for value in values if not isinstance(value, ir.Value))
    convention.return_user_exc(builder, kind, constants, **named)


def _as_text(python: Any, thing: Any) -> ir.Value:
    """An exception, as its message and not as a pickle."""
    text = ""
    if isinstance(thing, tuple) and len(thing) == 3:
        kind, values, _ = thing
        texts = [value for value in values or () if isinstance(value, str)]
        text = f"raised {getattr(kind, '__name__', 'an error')}{': ' * bool(texts)}{' '.join(texts)}"
        if kind is Located:
            text = f"{values[2]}, in {values[0].rpartition('_')[0].partition('__inner')[0]}"
    name = hashlib.sha256(text.encode()).hexdigest()  # constants of one name are taken for the same
    letters = cgutils.make_bytearray(text.encode())
    message = python.context.insert_unique_const(python.module, f".message.{name}", letters).bitcast(
        cgutils.voidptr_t
    )
    nothing, number = cgutils.voidptr_t(None), cgutils.int32_t
    found = ir.Constant.literal_struct([message, number(len(text.encode())), nothing, nothing, number(0)])
    return python.context.insert_unique_const(python.module, f".exception.{name}", found)
