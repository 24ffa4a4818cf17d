"""Index checks that say where they failed. Numba's own do not, so this leans on its internals."""

from types import CodeType
from typing import Any

from numba.core import cgutils, ir, types
from numba.core.compiler_machinery import register_pass
from numba.core.lowering import Lower
from numba.core.typed_passes import NativeLowering

from arena.accel.linking import LinkOnly

GETS = ("getitem", "static_getitem")


class BadIndex(IndexError):
    """Its arguments are a function's qualified name, and an offset in its bytecode.

    An edit to a comment moves lines and leaves cached code as it is. It does not move offsets.
    """

    def line_in(self, code: CodeType) -> int:
        lines = (line for start, end, line in code.co_lines() if start <= self.args[1] < end and line)
        return next(lines, code.co_firstlineno)


def _offset_of(line: int, code: CodeType) -> int:
    """A line of an inner function counts as the line that defines it."""
    earlier = [(found, -start) for start, _, found in code.co_lines() if found and found <= line]
    return -max(earlier, default=(0, 0))[1]


class _LocatingLower(Lower):  # type: ignore[misc]
    def lower_inst(self, instruction: Any) -> None:
        function, convention = self.func_ir.func_id.func, type(self.context.call_conv)
        usual = convention.return_user_exc

        def raise_exception(own: Any, builder: Any, kind: Any, *arguments: Any, **named: Any) -> None:
            if builder is self.builder and kind is IndexError:
                place = function.__qualname__, _offset_of(instruction.loc.line, function.__code__)
                kind, arguments, named = BadIndex, (place,), {}
            usual(own, builder, kind, *arguments, **named)

        convention.return_user_exc = raise_exception  # Numba compiles under a lock, so nobody else sees it
        try:
            self._check_flat_index(instruction)
            super().lower_inst(instruction)
        finally:
            convention.return_user_exc = usual

    def _check_flat_index(self, instruction: Any) -> None:
        """Numba's `boundscheck` leaves out `array.flat[index]`, where a negative index is a bad one too."""
        if isinstance(instruction, ir.SetItem | ir.StaticSetItem):
            access, array = instruction, instruction.target
        elif isinstance(instruction, ir.Assign) and getattr(instruction.value, "op", None) in GETS:
            access, array = instruction.value, instruction.value.value
        else:
            return
        if isinstance(kind := self.typeof(array.name), types.NumpyFlatType):
            index = access.index if isinstance(access.index, ir.Var) else access.index_var
            number = self.context.cast(
                self.builder, self.loadvar(index.name), self.typeof(index.name), types.intp
            )
            size = self.context.get_function(len, types.intp(kind))(self.builder, [self.loadvar(array.name)])
            cgutils.do_boundscheck(self.context, self.builder, number, size)


@register_pass(mutates_CFG=True, analysis_only=False)
class _LocatingLowering(NativeLowering):  # type: ignore[misc]
    _name = "arena_locating_lowering"
    lowering_class = _LocatingLower


class LocatesBadIndices(LinkOnly):
    """A pipeline, for helpers that are compiled with `boundscheck`."""

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [
            (_LocatingLowering if kind is NativeLowering else kind, purpose)
            for kind, purpose in pipeline.passes
        ]
        return [pipeline]
