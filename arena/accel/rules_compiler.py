"""The pipeline that compiles a game's functions for the CPU. It leans on Numba's internals."""

import builtins
import operator
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from llvmlite import ir as llvm
from numba import types
from numba.core import cgutils, errors, ir
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import (
    NativeLowering,
    NoPythonSupportedFeatureValidation,
    NopythonTypeInference,
    type_inference_stage,
)
from numba.core.typing import arraydecl

from arena.accel import masks
from arena.accel.compile_errors import Fault, faults_of, packed
from arena.accel.index_checks import LocatingLower
from arena.accel.linking import LinkOnly
from arena.patching import replaced_unlocked

MOST_STACK = 2**18  # bytes, for a recursion
UNUSABLE = types.Opaque("an unusable name")
CONTAINERS = types.List, types.Set, types.DictType
VIEWS = {
    "len",
    "range",
    "enumerate",
    "zip",
    "convert",
    "widened",
    "unshared",
    "listed",
}  # calls that take arrays, and make none


class RulesLower(LocatingLower):
    def lower_inst(self, instruction: Any) -> None:
        self._refuse_a_lossy_store(instruction)
        if why := self._why_only_on_a_cpu(instruction):
            self.metadata.setdefault("cpu_only", {}).setdefault(instruction.loc.line, why)
        super().lower_inst(instruction)

    def return_dynamic_exception(self, *arguments: Any, **named: Any) -> None:
        """Helpers have no environment, which Numba would ask for. Numbers can be raised without one."""
        context: Any = self.context
        with replaced_unlocked(context.__dict__, "get_env_manager", lambda *_, **__: None):
            super().return_dynamic_exception(*arguments, **named)

    def lower_expr(self, kind: Any, expression: Any) -> Any:
        """Numba accepts `cell[0]` for a tuple that may be None, and then cannot lower it."""
        held = self.typeof(expression.value.name) if expression.op == "static_getitem" else None
        if not (isinstance(held, types.Optional) and isinstance(held.type, types.BaseTuple)):
            return super().lower_expr(kind, expression)
        items = self.context.cast(self.builder, self.loadvar(expression.value.name), held, held.type)
        signature = kind(held.type, types.literal(expression.index))
        return self.context.get_function("static_getitem", signature)(self.builder, (items, expression.index))

    def lower_binop(self, kind: Any, expression: Any, operation: Any) -> Any:
        builder, names = self.builder, [each.name for each in (expression.lhs, expression.rhs)]
        kinds = list(map(self.typeof, names))
        if operation in (operator.pow, operator.ipow) and all(isinstance(k, types.Integer) for k in kinds):
            power = self.context.cast(builder, self.loadvar(names[1]), kinds[1], types.int64)
            with cgutils.if_unlikely(builder, cgutils.is_neg_int(builder, power)):
                cause = "a negative power needs a float, as in `2.0 ** -n`"
                self.context.call_conv.return_user_exc(builder, ValueError, (cause,))
        may_be_none = any(isinstance(each, types.Optional) for each in kinds) and types.none not in kinds
        if not (may_be_none and operation in (operator.eq, operator.ne) and kind == types.boolean):
            return super().lower_binop(kind, expression, operation)
        # None equals only None. Numba would raise.
        left, right = (
            cgutils.as_bool_bit(builder, self.context.make_helper(builder, each, self.loadvar(name)).valid)
            if isinstance(each, types.Optional)
            else cgutils.true_bit
            for name, each in zip(names, kinds, strict=True)
        )
        sign = "==" if operation is operator.eq else "!="
        result = cgutils.alloca_once_value(builder, builder.icmp_unsigned(sign, left, right))
        with builder.if_then(builder.and_(left, right)):
            builder.store(super().lower_binop(kind, expression, operation), result)
        return builder.load(result)

    def lower_getitem(self, kind: Any, expression: Any, array: Any, index: Any, signature: Any) -> Any:
        if masks.is_a_whole_mask(*signature.args):
            values = [self.loadvar(each.name) for each in (array, index)]
            return self.context.compile_internal(self.builder, masks.take, signature, values)
        return super().lower_getitem(kind, expression, array, index, signature)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        kinds = [self.typeof(each.name) for each in (array, index, value)]
        if masks.is_a_whole_mask(*kinds[:2]) and not isinstance(kinds[2], types.Array):
            values = [self.loadvar(each.name) for each in (array, index, value)]
            return self.context.compile_internal(self.builder, masks.fill, types.none(*kinds), values)
        return super().lower_setitem(array, index, value, signature)

    def _refuse_a_lossy_store(self, instruction: Any) -> None:
        """A list's or a dict's type is fixed by its first items, and Numba would round to it silently."""
        if isinstance(instruction, ir.SetItem | ir.StaticSetItem):
            holder, value = self.typeof(instruction.target.name), self.typeof(instruction.value.name)
            held = getattr(holder, "value_type", getattr(holder, "dtype", None))
            order = [
                next(
                    (
                        rank
                        for rank, family in enumerate((types.Boolean, types.Integer, types.Float))
                        if isinstance(kind, family)
                    ),
                    None,
                )
                for kind in (held, value)
            ]
            if isinstance(holder, CONTAINERS) and None not in order and order[0] < order[1]:  # type: ignore[operator]
                wider = "0.0" if isinstance(value, types.Float) else "0"
                cause = f"this list or dict would round that number. Begin it with {wider}."
                raise errors.TypingError(
                    packed([Fault(instruction.loc.filename, instruction.loc.line, cause)])
                )

    def _why_only_on_a_cpu(self, instruction: Any) -> str | None:
        if isinstance(instruction, ir.SetItem | ir.StaticSetItem):
            return (
                "a whole-array operation"
                if isinstance(self.typeof(instruction.value.name), types.Array)
                else None
            )
        if not (isinstance(instruction, ir.Assign) and isinstance(value := instruction.value, ir.Expr)):
            return None
        made, used = (
            self.typeof(instruction.target.name),
            [self.typeof(each.name) for each in value.list_vars()],
        )
        callee = used[0] if value.op == "call" else None
        if isinstance(callee, types.RecursiveCall):
            return "recursion"
        if (
            isinstance(callee, types.Dispatcher)
            or getattr(getattr(callee, "typing_key", None), "__name__", "") in VIEWS
        ):
            return None
        if isinstance(made, CONTAINERS) and value.op.startswith(("build", "call", "binop")):
            return {types.List: "a list", types.Set: "a set"}.get(type(made), "a dict")
        arrays = sum(isinstance(kind, types.Array) for kind in (made, *used, getattr(callee, "this", None)))
        computes = value.op in ("call", "binop", "inplace_binop", "unary", "arrayexpr")
        return (
            "a whole-array operation"
            if (computes and arrays) or (value.op == "getitem" and arrays > 2)
            else None
        )

    def _lower_call_RecursiveCall(self, kind: Any, call: Any, signature: Any) -> Any:
        """By its name, which linking settles. Numba would look for machine code that helpers never have."""
        self._guard_the_stack()
        callee = kind.get_overloads(signature.args)
        name = self.context.mangler(
            callee.qualname, signature.args, abi_tags=self.fndesc.abi_tags, uid=callee.uid
        )
        self.metadata.setdefault("awaits", set()).add((kind.dispatcher_type.dispatcher, signature.args))
        convention = self.context.call_conv
        function = cgutils.get_or_insert_function(
            self.module, convention.get_function_type(signature.return_type, signature.args), name
        )
        arguments = self.fold_call_args(kind, signature, call.args, call.vararg, call.kws)
        status, result = convention.call_function(
            self.builder, function, signature.return_type, signature.args, arguments
        )
        with cgutils.if_unlikely(self.builder, status.is_error):
            convention.return_status_propagate(self.builder, status)
        self._link_awaited()
        return result

    def _lower_call_normal(self, kind: Any, call: Any, signature: Any) -> Any:
        if isinstance(kind, types.Dispatcher) and (compiled := kind.dispatcher.overloads.get(signature.args)):
            self.metadata.setdefault("awaits", set()).update((compiled.metadata or {}).get("awaits", ()))
            self._link_awaited()
        return super()._lower_call_normal(kind, call, signature)

    def _link_awaited(self) -> None:
        """A helper that was compiled inside a recursion lacks the code of its callers, which it calls too."""
        for dispatcher, arguments in self.metadata["awaits"]:
            if compiled := dispatcher.overloads.get(arguments):
                self.library.add_linking_library(compiled.library)

    def _guard_the_stack(self) -> None:
        """The top is the shallowest recursive call so far. One that is far from it is on another thread."""
        builder, word = self.builder, cgutils.intp_t
        if (top := self.module.globals.get("top_of_the_recursion")) is None:
            top = llvm.GlobalVariable(self.module, word, "top_of_the_recursion")
            top.linkage, top.initializer = "linkonce_odr", word(0)
        here = builder.ptrtoint(cgutils.alloca_once(builder, word), word)
        depth = builder.sub(builder.load(top), here)
        with cgutils.if_unlikely(builder, builder.icmp_unsigned(">", depth, word(MOST_STACK))):
            with builder.if_then(builder.icmp_unsigned("<", depth, word(MOST_STACK * 5 // 4))):
                self.return_exception(
                    RecursionError, ("a recursion does not end, or goes too deep",), self.loc
                )
            builder.store(here, top)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):  # type: ignore[misc]
    _name = "arena_lowering"
    lowering_class = RulesLower


@register_pass(mutates_CFG=True, analysis_only=False)
class _Inference(NopythonTypeInference):  # type: ignore[misc]
    _name = "arena_inference"

    def run_pass(self, state: Any) -> Any:
        """Numba stops at a function's first fault. A second try, which raises nothing, lists them all."""
        faults = list(_replace_unusable_names(state))
        try:
            if not faults:
                return super().run_pass(state)
        except errors.TypingError as error:
            faults = [error]
        context = state.typingctx, state.targetctx, state.func_ir, state.args, None
        found = type_inference_stage(*context, raise_errors=False).typing_errors or []
        faults += [error for error in found if UNUSABLE.name not in str(error)]
        raise errors.TypingError(packed(faults_of(faults, state.func_id.func)))


def _replace_unusable_names(state: Any) -> Iterator[Exception]:
    """Numba would give up at the first, before it had looked at any line."""
    for block in state.func_ir.blocks.values():
        for read in (each.value for each in block.find_insts(ir.Assign)):
            try:
                if isinstance(read, ir.Global | ir.FreeVar):
                    state.typingctx.resolve_value_type(read.value)
            except (ValueError, errors.NumbaError):
                is_a_variable = isinstance(read, ir.FreeVar) or read.name in state.func_id.func.__globals__
                known = is_a_variable or hasattr(builtins, read.name)
                cause = (
                    f"Untyped global name '{read.name}' {read.value!r}"
                    if known
                    else f"NameError: name '{read.name}'"
                )
                read.value = SimpleNamespace(_numba_type_=UNUSABLE)
                yield errors.TypingError(cause, loc=read.loc)


class RulesCompiler(LinkOnly):
    """Its errors hold `packed` faults. A function's own `refusals` count among them."""

    def define_pipelines(self) -> Any:
        (pipeline,) = super().define_pipelines()
        ours = {NativeLowering: _Lowering, NopythonTypeInference: _Inference}
        left_out = NoPythonSupportedFeatureValidation  # it refuses constant dicts, which `containers` builds
        pipeline.passes = [
            (ours.get(kind, kind), aim) for kind, aim in pipeline.passes if kind is not left_out
        ]
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        if faults := getattr(function, "refusals", ()):
            raise errors.TypingError(packed(faults))
        try:
            with replaced_unlocked(vars(arraydecl), "get_array_index_type", masks.index_type):
                return super().compile_extra(function)
        except errors.ForceLiteralArg:
            raise
        except Exception as error:  # a construct that Numba has not foreseen can raise anything
            raise errors.TypingError(packed(faults_of([error], function))) from error
