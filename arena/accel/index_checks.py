"""Failures, such as a bad index, that say where they were. It leans on Numba's internals."""

from types import CodeType
from typing import Any

from numba import types
from numba.core import cgutils, ir
from numba.core.lowering import Lower

GETS = ("getitem", "static_getitem")
INSIDE_A_LIBRARY = "met a missing key or item, an empty sequence, or an array of the wrong shape"


class Located(Exception):
    """Its arguments are a function's qualified name, an offset in its bytecode, and what the rules did there.

    An edit to a comment moves lines and leaves cached code as it is. It does not move offsets.
    """

    def line_in(self, code: CodeType) -> int:
        lines = (line for start, end, line in code.co_lines() if start <= self.args[1] < end and line)
        return next(lines, code.co_firstlineno)


def _offset_of(line: int, code: CodeType) -> int:
    """A line of an inner function counts as the line that defines it."""
    earlier = [(found, -start) for start, _, found in code.co_lines() if found and found <= line]
    return -max(earlier, default=(0, 0))[1]


class LocatingLower(Lower):  # type: ignore[misc]
    def lower_inst(self, instruction: Any) -> None:
        function, convention = self.func_ir.func_id.func, type(self.context.call_conv)
        if not self.flags.boundscheck:
            return super().lower_inst(instruction)  # type: ignore[no-any-return]
        usual, pass_on = convention.return_user_exc, convention.return_status_propagate

        def locate(own: Any, what: str) -> None:
            offset = _offset_of(instruction.loc.line, function.__code__)
            usual(own, self.builder, Located, (function.__qualname__, offset, what))

        def raise_exception(own: Any, builder: Any, kind: Any, *arguments: Any, **named: Any) -> None:
            if builder is self.builder and kind is IndexError:
                locate(own, "used a bad index")
            elif (
                builder is self.builder and kind in (TypeError, ValueError) and not instruction.is_terminator
            ):
                text = " ".join([*arguments, named.get("exc_args")][0] or ["the wrong number of items"])
                locate(own, "used None as a value" if "None" in text else f"failed: {text}")
            else:
                usual(own, builder, kind, *arguments, **named)

        def propagate(own: Any, builder: Any, status: Any) -> None:
            if builder is self.builder and not self._calls_the_game(instruction):
                locate(own, INSIDE_A_LIBRARY)
            else:
                pass_on(own, builder, status)

        # Numba compiles under a lock, so nobody else sees these.
        convention.return_user_exc, convention.return_status_propagate = raise_exception, propagate
        try:
            self._check_index(instruction)
            super().lower_inst(instruction)
        finally:
            convention.return_user_exc, convention.return_status_propagate = usual, pass_on

    def _calls_the_game(self, instruction: Any) -> bool:
        """Then an error has its place already."""
        call = getattr(instruction, "value", None)
        callee = self.typeof(call.func.name) if isinstance(call, ir.Expr) and call.op == "call" else None
        if isinstance(callee, types.Dispatcher):
            return not callee.dispatcher.py_func.__code__.co_filename.endswith("stand_ins.py")
        return isinstance(callee, types.RecursiveCall)

    def _check_index(self, instruction: Any) -> None:
        """Numba's `boundscheck` leaves out `array.flat[index]`, arrays of indices, and masks."""
        if isinstance(instruction, ir.SetItem | ir.StaticSetItem):
            access, array = instruction, instruction.target
        elif isinstance(instruction, ir.Assign) and getattr(instruction.value, "op", None) in GETS:
            access, array = instruction.value, instruction.value.value
        else:
            return
        index = access.index if isinstance(access.index, ir.Var) else access.index_var
        kind, context, builder = self.typeof(array.name), self.context, self.builder
        if index is None or not isinstance(kind, types.NumpyFlatType | types.Array):
            return
        index_kind, index_value = self.typeof(index.name), self.loadvar(index.name)
        if isinstance(kind, types.NumpyFlatType):  # there a negative index is a bad one too
            size = context.get_function(len, types.intp(kind))(builder, [self.loadvar(array.name)])
            cgutils.do_boundscheck(
                context, builder, context.cast(builder, index_value, index_kind, types.intp), size
            )
            return
        parts = [(index_kind, index_value)]
        if isinstance(index_kind, types.BaseTuple):
            parts = list(zip(index_kind, cgutils.unpack_tuple(builder, index_value), strict=True))
        if any(isinstance(part, types.Array) for part, _ in parts):
            self._check_arrays(
                parts,
                cgutils.unpack_tuple(
                    builder, context.make_array(kind)(context, builder, self.loadvar(array.name)).shape
                ),
            )

    def _check_arrays(self, parts: list[tuple[Any, Any]], sides: list[Any]) -> None:
        def axes(kind: Any) -> int:
            is_a_mask = isinstance(kind, types.Array) and kind.dtype == types.boolean
            return 0 if kind in (types.none, types.ellipsis) else kind.ndim if is_a_mask else 1

        context, builder, axis = self.context, self.builder, 0
        for kind, value in parts:
            if isinstance(kind, types.Array):
                shape_kind = types.UniTuple(types.intp, axes(kind))
                shape = context.make_tuple(builder, shape_kind, sides[axis : axis + axes(kind)])
                test = _mask_fits if kind.dtype == types.boolean else _indices_fit
                fits = context.compile_internal(
                    builder, test, types.boolean(kind, shape_kind), [value, shape]
                )
                with cgutils.if_unlikely(builder, builder.not_(fits)):
                    context.call_conv.return_user_exc(builder, IndexError, ())
            axis += (
                len(sides) - sum(axes(each) for each, _ in parts) if kind == types.ellipsis else axes(kind)
            )


def _mask_fits(mask: Any, shape: tuple[int, ...]) -> Any:
    return mask.shape == shape


def _indices_fit(indices: Any, shape: tuple[int, ...]) -> bool:
    fits = True
    for index in indices.flat:
        fits &= -shape[0] <= index < shape[0]
    return fits
