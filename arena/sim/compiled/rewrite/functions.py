"""Rewriting one function: its loops over generators, its types, the record's arrays, and its messages."""

import ast
import inspect
import typing
from collections.abc import Collection
from copy import deepcopy
from types import FunctionType
from typing import Any

import numpy as np

from arena.accel.compile_errors import Fault
from arena.sim.compiled.rewrite.comprehensions import Comprehensions
from arena.sim.compiled.rewrite.generators import return_a_list, taken_in
from arena.sim.compiled.rewrite.inner_functions import (
    bound_in,
    lift,
    make_names_unique,
    read_nonlocals_in_order,
)
from arena.sim.compiled.rewrite.refusals import refusals, row_length
from arena.sim.compiled.rewrite.templates import HELPERS, MARK, Writer
from arena.user_code.source import definition, outside_values, value_of

NOT_MATCHES = ("out", "tables")  # other records, whose fields may have the same names
SAMPLES = {int: "0", float: "0.0", bool: "False"}


def rewritten(
    function: FunctionType,
    record: np.dtype[Any],
    flags: Collection[str],
    kind: "type[Rewriter] | None" = None,
) -> FunctionType:
    """For matches in that `record`, some of whose fields hold `flags`. It needs the function's source.

    One that must not be compiled comes back as it is, with its `refusals`.
    """
    if hasattr(function, "is_rewritten") or (node := definition(function)) is None:
        return function
    outside, write = outside_values(function), Writer()
    if found := [Fault(function.__code__.co_filename, *each) for each in refusals(node, outside, record)]:
        return _refused(function, found)
    make_names_unique(node, write)
    read_nonlocals_in_order(node, write)
    rewriter = (kind or Rewriter)(function, outside | dict.fromkeys(bound_in(node)), record, flags, write)
    inner = lift(rewriter.visit(node), rewriter.functions)
    if rewriter.refusals:
        return _refused(function, rewriter.refusals)
    name, node.name = node.name, f"{node.name}{MARK}"  # its own name still stands for the original
    scope: dict[str, Any] = rewriter.outside | outside | HELPERS | {"__name__": function.__module__}
    module = ast.fix_missing_locations(ast.Module([*inner, node], []))
    exec(compile(module, function.__code__.co_filename, "exec"), scope)
    made: FunctionType = scope[node.name]
    made.__name__, made.__code__ = name, made.__code__.replace(co_name=name)
    made.__defaults__, made.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    for result in (made, *(scope[each.name] for each in inner)):
        result.__dict__["is_rewritten"] = True
    return made


def _refused(function: FunctionType, faults: list[Fault]) -> FunctionType:
    copy = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
    vars(copy)["refusals"] = faults
    return copy


class Rewriter(Comprehensions):
    def __init__(
        self,
        function: FunctionType,
        outside: dict[str, Any],
        record: np.dtype[Any],
        flags: Collection[str],
        write: Writer,
    ) -> None:
        super().__init__(outside, write)
        self._flags, self._record = flags, record
        self._file = function.__code__.co_filename
        self._arrays = {name: record[name].ndim for name in record.names or () if record[name].ndim}
        self.refusals: list[Fault] = []
        """What it has met and cannot rewrite."""
        self._dicts: set[str] = set()
        self._may_be_lists: set[str] = set()

    def visit_For(self, node: ast.For) -> Any:
        """A generator is worked out an item at a time, since the loop may change what it reads."""
        if isinstance(source := node.iter, ast.GeneratorExp) and len(source.generators) == 1:
            (loop,) = source.generators
            tests = [self._write.code("if not TEST: continue", node, TEST=test)[0] for test in loop.ifs]
            node.body[:0] = [*tests, ast.copy_location(ast.Assign([node.target], source.elt), node)]
            node.target, node.iter = loop.target, loop.iter
        callee = value_of(node.iter.func, self.outside) if isinstance(node.iter, ast.Call) else None
        if not inspect.isgeneratorfunction(callee):
            return self.generic_visit(node)
        generator: Any = callee
        text, same_file = definition(generator), generator.__code__.co_filename == self._file
        if text is None or any(refusals(text, outside_values(generator), self._record)):
            return self.generic_visit(node)
        if (body := taken_in(node, generator, text, self.outside, self._write, same_file)) is None:
            return self.generic_visit(node)
        return self.visit(ast.Module(body, [])).body

    # Types that Python would not keep apart.

    def visit_List(self, node: Any) -> Any:
        self.generic_visit(node)
        if isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            node.elts = [each if isinstance(each, ast.Starred) else self._widened(each) for each in node.elts]
        return node

    visit_Set = visit_List

    def visit_Dict(self, node: Any) -> Any:
        self.generic_visit(node)
        node.keys, node.values = (
            [each and self._widened(each) for each in part] for part in (node.keys, node.values)
        )
        return node

    def visit_Compare(self, node: ast.Compare) -> Any:
        """A list or a set that is only looked in need not be made."""
        looks_in = len(node.ops) == 1 and isinstance(node.ops[0], ast.In | ast.NotIn)
        if looks_in and isinstance(items := node.comparators[0], ast.List | ast.Set) and items.elts:
            node.comparators[0] = self._widened(ast.copy_location(ast.Tuple(items.elts, ast.Load()), items))
        self.generic_visit(node)
        node.left = self._widened(node.left) if looks_in else node.left
        return node

    def visit_Attribute(self, node: Any) -> Any:
        """An array of the record that is used whole, or in part, becomes an ordinary one."""
        chain = [node]
        while isinstance(chain[-1], ast.Subscript):
            chain.append(chain[-1].value)
        field = chain[-1]
        if not (
            isinstance(field, ast.Attribute)
            and field.attr in self._arrays
            and value_of(field.value, self.outside) is None
        ):
            return self.generic_visit(node)
        field.value = self.visit(field.value)
        indices = [each for link in chain[:-1] for each in getattr(link.slice, "elts", [link.slice])]
        for link in chain[:-1]:
            link.slice = self.visit(self._lists_as_arrays(link.slice))
        is_one_number = len(indices) == self._arrays[field.attr] and not any(
            isinstance(each, ast.Slice) for each in indices
        )
        if is_one_number or not isinstance(node.ctx, ast.Load):
            return node
        holds_flags = field.attr in self._flags and ast.unparse(field.value) not in NOT_MATCHES
        return self._write.expression(
            "as_flags(ARRAY)" if holds_flags else "as_array(ARRAY)", node, ARRAY=node
        )

    visit_Subscript = visit_Attribute

    def _lists_as_arrays(self, index: Any) -> Any:
        if isinstance(index, ast.Tuple):
            index.elts = list(map(self._lists_as_arrays, index.elts))
        if isinstance(index, ast.List | ast.ListComp) or getattr(index, "id", None) in self._may_be_lists:
            return self._write.expression("listed(ITEMS)", index, ITEMS=index)
        return index

    def visit_Assign(self, node: ast.Assign) -> Any:
        (target, *others), value = node.targets, node.value
        if isinstance(value, ast.Lambda) and isinstance(target, ast.Name) and not others:
            (function,) = self._write.code("def function(): return BODY", node, BODY=value.body)
            function.name, function.args = target.id, value.args
            return self.generic_visit(function)
        node.targets = list(map(self._in_place, node.targets))
        if isinstance(value, ast.Tuple) and _is_a_slice(node.targets[0]):
            node.value = self._write.expression("alike(ITEMS)", value, ITEMS=value)
        array = getattr(node.targets[0], "value", None)
        if _is_a_slice(node.targets[0]) and getattr(array, "attr", "") in self._arrays:
            node.value = self._write.expression("listed(ITEMS)", value, ITEMS=node.value)
        if isinstance(target, ast.Name) and isinstance(value, ast.List | ast.ListComp | ast.Call):
            self._may_be_lists.add(target.id)
        self.generic_visit(node)
        if isinstance(target, ast.Name) and ast.unparse(node.value) in ("{}", "dict()"):
            self._dicts.add(target.id)
        if not (isinstance(target, ast.Subscript) and getattr(target.value, "id", None) in self._dicts):
            return node
        # A dict takes its types from what is stored, so `d[k] = d.get(k, 0) + 1` must be shown the 0 first.
        target.slice, node.value = self._widened(target.slice), self._widened(node.value)
        lookup = f"{ast.unparse(target.value)}.get"
        calls = (each for each in ast.walk(node.value) if isinstance(each, ast.Call) and len(each.args) == 2)
        defaults = [deepcopy(call.args[1]) for call in calls if ast.unparse(call.func) == lookup]
        hint = "for NEVER in range(0): TARGET = widened(DEFAULT)"
        return [
            *(self._write.code(hint, node, TARGET=deepcopy(target), DEFAULT=each)[0] for each in defaults),
            node,
        ]

    def visit_AugAssign(self, node: Any) -> Any:
        node.target = self._in_place(node.target)
        is_new = isinstance(node.value, ast.Constant | ast.BinOp | ast.UnaryOp | ast.Compare | ast.List)
        if not is_new:
            node.value = self._write.expression("unshared(VALUE)", node, VALUE=node.value)
        return self.generic_visit(node)

    def visit_NamedExpr(self, node: ast.NamedExpr) -> Any:
        """Numba loses the value of a `:=`, unless it comes out of a branch."""
        both = {"VALUE": node.value, "SAME": deepcopy(node.value)}
        node.value = self._write.expression("VALUE if as_array(True) else SAME", node, **both)
        return self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> Any:
        if value_of(node.func, self.outside) is tuple and (length := row_length(node, self._record)):
            items = "".join(f"widened(ROW[{place}]), " for place in range(length))
            return self._function(
                f"ROW = ITEMS\nassert len(ROW) == {length}\nreturn ({items})", node, ITEMS=node.args[0]
            )
        return super().visit_Call(node)

    def _in_place(self, target: Any) -> Any:
        """`match.board = …` fills the record's array."""
        if isinstance(target, ast.Tuple):
            target.elts = list(map(self._in_place, target.elts))
        if not (isinstance(target, ast.Attribute) and target.attr in self._arrays):
            return target
        target.ctx = ast.Load()
        return self._write.code("ARRAY[:] = 0", target, ARRAY=target)[0].targets[0]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> Any:
        """An empty list, set or dict takes the types of its annotation."""
        if node.value is None:
            return ast.copy_location(ast.Pass(), node)
        is_empty = ast.unparse(node.value) in ("[]", "{}", "list()", "set()", "dict()", "deque()")
        sample = _sample(node.annotation) if is_empty else None
        value = self._write.expression(sample, node) if sample else node.value
        return self.visit(ast.copy_location(ast.Assign([node.target], value), node))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> Any:
        node.returns = None
        return_a_list(node, self._write)
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> Any:
        node.annotation = None
        return node

    # Messages with values in them.

    def visit_Assert(self, node: ast.Assert) -> Any:
        if not isinstance(node.msg, ast.JoinedStr):
            return self.generic_visit(node)
        return self.visit(
            self._write.code("if not TEST: raise AssertionError(TEXT)", node, TEST=node.test, TEXT=node.msg)[
                0
            ]
        )

    def visit_Raise(self, node: ast.Raise) -> Any:
        if isinstance(call := node.exc, ast.Call) and [type(each) for each in call.args] == [ast.JoinedStr]:
            template, values = "", []
            for part in typing.cast(Any, call.args[0]).values:
                if isinstance(part, ast.Constant):
                    template += str(part.value).replace("{", "{{").replace("}", "}}")
                    continue
                form = "".join(
                    getattr(each, "value", "")
                    for each in getattr(part.format_spec, "values", ())
                    if isinstance(each, ast.Constant)
                )
                template += "{" + (f"!{chr(part.conversion)}" if part.conversion > 0 else "") + f":{form}}}"
                values.append(self._write.expression("if_numbers(VALUE)", node, VALUE=part.value))
            call.func, call.args = (
                self._write.expression("Formatted", node),
                [call.func, ast.Constant(template), *values],
            )
        return self.generic_visit(node)


def _is_a_slice(target: ast.expr) -> bool:
    indices = getattr(target.slice, "elts", [target.slice]) if isinstance(target, ast.Subscript) else []
    return any(isinstance(each, ast.Slice) for each in indices)


def _sample(annotation: ast.expr) -> str | None:
    """Code for a value of that type. Lists, sets and dicts are empty."""
    if isinstance(annotation, ast.Name):
        return next((code for kind, code in SAMPLES.items() if kind.__name__ == annotation.id), None)
    if not isinstance(annotation, ast.Subscript):
        return None
    parts = list(map(_sample, getattr(annotation.slice, "elts", [annotation.slice])))
    forms = {
        "list": "[{} for _ in range(0)]",
        "set": "{{{} for _ in range(0)}}",
        "dict": "{{{}: {} for _ in range(0)}}",
    }
    forms |= {"deque": forms["list"], "tuple": f"({'{}, ' * len(parts)})"}
    form = forms.get(ast.unparse(annotation.value).rpartition(".")[2].lower(), "")
    return form.format(*parts) if all(parts) and form.count("{}") == len(parts) else None
