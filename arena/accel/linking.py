"""Quicker compiling of helpers that only other compiled code calls. It leans on Numba's internals.

Numba optimises each function and makes its machine code, and does both again inside every caller. Doing
them once, in the kernel that links the helpers, saves a third of the wait.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.core.errors import NumbaError

from arena.accel.refcounts import inline_reference_counts


class _WithoutEngine:
    """A code generator that is not asked for the addresses of code that it never made."""

    def __init__(self, codegen: Any) -> None:
        self._codegen = codegen

    def __getattr__(self, name: str) -> Any:
        return getattr(self._codegen, name)

    def set_env(self, name: str, environment: Any) -> None:
        pass


class Unoptimised(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        inline_reference_counts(module)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0


class LinkOnly(Compiler):  # type: ignore[misc]
    def __init__(self, typing_context: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(
            typing_context, target, Unoptimised(_WithoutEngine(target.codegen()), "helper"), *others
        )


def share_signatures(helper: Any) -> Any:
    """Make a jitted helper take constants and 32-bit integers as 64-bit ones, as Numba's arithmetic does.

    Otherwise it is compiled again, with all that it calls, for each mix of those that it is called with.
    """

    if not hasattr(helper, "get_call_template"):  # the CUDA simulator compiles nothing
        return helper
    exactly = helper.get_call_template

    def template_for(arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        if helper.is_compiling:  # it calls itself, and the widened form may be the one in hand
            return exactly(arguments, keywords)
        try:
            return exactly(
                tuple(map(_widened, arguments)), {key: _widened(kind) for key, kind in keywords.items()}
            )
        except NumbaError:  # it may need a constant, say to index a tuple of mixed types
            return exactly(arguments, keywords)

    helper.get_call_template = template_for
    return helper


def _widened(kind: Any) -> Any:
    plain = kind.literal_type if isinstance(kind, types.IntegerLiteral | types.BooleanLiteral) else kind
    return types.int64 if plain == types.int32 else plain
