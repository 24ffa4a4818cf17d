"""Ordinary Python, rewritten as the part of it that Numba compiles. Every line keeps its number."""

import ast
import inspect
import itertools
import typing
from collections import deque
from collections.abc import Collection
from copy import deepcopy
from types import FunctionType
from typing import Any

import numpy as np

from arena.accel.compile_errors import Fault
from arena.sim.compiled.generators import return_a_list, taken_in
from arena.sim.compiled.inner_functions import bound_in, lift, make_names_unique
from arena.sim.compiled.refusals import refusals
from arena.sim.compiled.templates import HELPERS, MARK, Writer
from arena.user_code.source import definition, outside_values, value_of

# A comprehension becomes a function of three parts: before its loops, inside them, and after them.
LOOPS: dict[Any, tuple[str, str, str]] = {
    list: ("FOUND = []", "FOUND.append(ITEM)", "return FOUND"),
    set: ("FOUND = set()", "FOUND.add(ITEM)", "return FOUND"),
    dict: ("FOUND = {}", "KEY, VALUE = ITEM; FOUND[KEY] = VALUE", "return FOUND"),
    any: ("pass", "if ITEM: return True", "return False"),
    all: ("pass", "if not ITEM: return False", "return True"),
    sum: ("FOUND = OTHER", "FOUND = FOUND + ITEM", "return FOUND"),
    next: ("pass", "return ITEM", "return OTHER"),
}
SAMPLES = {int: "0", float: "0.0", bool: "False"}


def rewritten(function: FunctionType, record: np.dtype[Any], flags: Collection[str]) -> FunctionType:
    """For matches in that `record`, some of whose fields hold `flags`. It needs the function's source.

    One that must not be compiled comes back as it is, with its `refusals`.
    """
    if hasattr(function, "is_rewritten") or (node := definition(function)) is None:
        return function
    outside, write = outside_values(function), Writer()
    if found := [
        Fault(function.__code__.co_filename, *each) for each in refusals(node, outside, record.names or ())
    ]:
        refused = FunctionType(function.__code__, function.__globals__, closure=function.__closure__)
        vars(refused)["refusals"] = found
        return refused
    make_names_unique(node, write)
    rewriter = Rewriter(function, outside | dict.fromkeys(bound_in(node)), record, flags, write)
    inner = lift(rewriter.visit(node), rewriter.functions)
    name, node.name = node.name, f"{node.name}{MARK}"  # its own name still stands for the original
    scope = rewriter.outside | outside | HELPERS | {"__name__": function.__module__}
    exec(
        compile(
            ast.fix_missing_locations(ast.Module([*inner, node], [])), function.__code__.co_filename, "exec"
        ),
        scope,
    )
    made: FunctionType = scope[node.name]
    made.__name__, made.__code__ = name, made.__code__.replace(co_name=name)
    made.__defaults__, made.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    for each in (made, *(scope[each.name] for each in inner)):
        each.__dict__["is_rewritten"] = True
    return made


class Rewriter(ast.NodeTransformer):
    def __init__(
        self,
        function: FunctionType,
        outside: dict[str, Any],
        record: np.dtype[Any],
        flags: Collection[str],
        write: Writer,
    ) -> None:
        self.outside, self._flags, self._write, self._fields = outside, flags, write, record.names or ()
        self._file = function.__code__.co_filename
        self._arrays = {name: record[name].ndim for name in self._fields if record[name].ndim}
        self._dicts: set[str] = set()
        self.functions: list[ast.FunctionDef] = []
        """Those that it has made of comprehensions."""

    # Comprehensions, and the built-in functions that consume them.

    def visit_ListComp(self, node: Any) -> ast.AST:
        return self._loop(set if isinstance(node, ast.SetComp) else list, node)

    visit_SetComp = visit_GeneratorExp = visit_ListComp

    def visit_DictComp(self, node: ast.DictComp) -> ast.AST:
        pair = ast.copy_location(ast.Tuple([node.key, node.value], ast.Load()), node)
        return self._loop(dict, ast.copy_location(ast.GeneratorExp(pair, node.generators), node))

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
        source, same_file = definition(generator), generator.__code__.co_filename == self._file
        is_sound = source and not any(refusals(source, outside_values(generator), self._fields))
        if not (
            body := source
            and is_sound
            and taken_in(node, generator, source, self.outside, self._write, same_file)
        ):
            return self.generic_visit(node)
        return self.generic_visit(ast.Module(body, [])).body  # type: ignore[attr-defined]

    def visit_Call(self, node: ast.Call) -> ast.AST:
        callee, arguments = value_of(node.func, self.outside), node.args
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        if any(isinstance(each, ast.Starred) for each in arguments):
            return self.generic_visit(node)
        if callee is None and isinstance(node.func, ast.Attribute):
            return self._method(node, node.func, named)
        is_lazy = bool(arguments) and isinstance(arguments[0], ast.GeneratorExp)
        if callee in (list, deque) and not (arguments or named):
            return self._write.expression("[]", node)
        if callee in (list, deque, set, frozenset, dict, any, all) and len(arguments) == 1 and not named:
            kind = {deque: list, frozenset: set}.get(callee, callee)
            return (
                self._loop(kind, self._generator(arguments[0]))
                if kind is not dict or is_lazy
                else self.generic_visit(node)
            )
        if (callee is sum and arguments) or (callee is next and is_lazy):
            other = [*arguments[1:], *named.values(), ast.Constant(0) if callee is sum else None][0]
            return self._loop(callee, self._generator(arguments[0]), other)
        if (
            callee in (min, max) and (named or is_lazy or [type(each) for each in arguments] == [ast.Call])
        ) or (callee is sorted and arguments):
            items = (
                arguments[0]
                if len(arguments) == 1
                else ast.copy_location(ast.List(arguments, ast.Load()), node)
            )
            return self._ordered(callee, items, named)
        if callee is reversed and len(arguments) == 1:
            return self._write.expression(
                "ITEMS[::-1]", node, ITEMS=self._loop(list, self._generator(arguments[0]))
            )
        if callee is itertools.product and isinstance(
            times := named.get("repeat", ast.Constant(1)), ast.Constant
        ):
            loops = [self._generator(deepcopy(each)) for each in arguments * typing.cast(int, times.value)]
            items = ast.Tuple([loop.elt for loop in loops], ast.Load())
            return self._loop(
                list,
                ast.copy_location(
                    ast.GeneratorExp(items, [each for loop in loops for each in loop.generators]), node
                ),
            )
        return self.generic_visit(node)

    def _method(self, node: ast.Call, method: ast.Attribute, named: dict[Any, ast.expr]) -> ast.AST:
        if method.attr == "sort" and named.keys() & {"key", "reverse"}:
            items = self._ordered(sorted, deepcopy(method.value), named)
            return self._function("ITEMS[:] = SORTED", node, ITEMS=method.value, SORTED=items)
        if method.attr in ("popleft", "appendleft"):
            method.attr, node.args = (
                "pop" if method.attr == "popleft" else "insert",
                [ast.Constant(0), *node.args],
            )
        self.generic_visit(node)
        if (
            method.attr in ("append", "add", "insert", "remove", "discard", "index", "count", "get")
            and node.args
        ):
            place = -1 if method.attr == "insert" else 0
            node.args[place] = self._widened(node.args[place])
        return node

    def _generator(self, items: ast.expr) -> ast.GeneratorExp:
        if isinstance(items, ast.GeneratorExp):
            return items
        return self._write.expression("(ITEM for ITEM in ITEMS)", items, ITEMS=items)  # type: ignore[no-any-return]

    def _loop(self, kind: Any, node: Any, other: ast.expr | None = None) -> Any:
        before, inside, after = LOOPS[kind]
        after = "raise StopIteration" if kind is next and other is None else after
        parts = {"FOUND": self._write.name("found"), "ITEM": node.elt, "OTHER": other}
        body = self._write.code(inside, node, **parts)
        for loop in reversed(node.generators):
            for test in reversed(loop.ifs):
                body = [ast.copy_location(ast.If(test, body, []), node)]
            body = [ast.copy_location(ast.For(loop.target, loop.iter, body, []), node)]
        return self._function(f"{before}\nLOOPS\n{after}", node, LOOPS=body, **parts)

    def _ordered(self, callee: Any, items: ast.expr, named: dict[Any, ast.expr]) -> Any:
        found, keys = self._write.name("found"), named.get("key")
        parts = {"FOUND": found, "ITEMS": self._loop(list, self._generator(items)), "KEYS": found}
        if keys:
            each = self._generator(ast.copy_location(deepcopy(found), items))
            if isinstance(keys, ast.Lambda) and len(keys.args.args) == 1:
                each.generators[0].target, each.elt = ast.Name(keys.args.args[0].arg, ast.Store()), keys.body
            else:
                each.elt = self._write.expression("KEY(ITEM)", items, KEY=keys, ITEM=each.elt)
            parts["KEYS"] = self._loop(list, each)
        code = "return in_order(FOUND, KEYS, REVERSE)"
        if callee is not sorted:
            code = f"return FOUND[{'first_greatest' if callee is max else 'first_least'}(KEYS)]"
            code = "if not len(FOUND): return DEFAULT\n" * ("default" in named) + code
        for name in ("default", "reverse"):
            parts[name.upper()] = named.get(name, ast.Constant(False))
        return self._function(f"FOUND = ITEMS\n{code}", items, **parts)

    # Types that Python would not keep apart.

    def visit_List(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        if isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            node.elts = [each if isinstance(each, ast.Starred) else self._widened(each) for each in node.elts]
        return node  # type: ignore[no-any-return]

    visit_Set = visit_List

    def visit_Dict(self, node: Any) -> ast.AST:
        self.generic_visit(node)
        node.keys, node.values = (
            [each and self._widened(each) for each in part] for part in (node.keys, node.values)
        )
        return node  # type: ignore[no-any-return]

    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        """A list or a set that is only looked in need not be made."""
        looks_in = len(node.ops) == 1 and isinstance(node.ops[0], ast.In | ast.NotIn)
        if looks_in and isinstance(items := node.comparators[0], ast.List | ast.Set) and items.elts:
            node.comparators[0] = self._widened(ast.copy_location(ast.Tuple(items.elts, ast.Load()), items))
        self.generic_visit(node)
        node.left = self._widened(node.left) if looks_in else node.left
        return node

    def visit_Attribute(self, node: Any) -> ast.AST:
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
            link.slice = self.visit(link.slice)
        is_one_number = len(indices) == self._arrays[field.attr] and not any(
            isinstance(each, ast.Slice) for each in indices
        )
        if is_one_number or not isinstance(node.ctx, ast.Load):
            return node  # type: ignore[no-any-return]
        return self._write.expression(
            f"{'as_flags' if field.attr in self._flags else 'as_array'}(ARRAY)", node, ARRAY=node
        )  # type: ignore[no-any-return]

    visit_Subscript = visit_Attribute

    def visit_Assign(self, node: ast.Assign) -> Any:
        (target, *others), value = node.targets, node.value
        if isinstance(value, ast.Lambda) and isinstance(target, ast.Name) and not others:
            (function,) = self._write.code("def function(): return BODY", node, BODY=value.body)
            function.name, function.args = target.id, value.args
            return self.generic_visit(function)
        node.targets = list(map(self._in_place, node.targets))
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

    def visit_AugAssign(self, node: Any) -> ast.AST:
        node.target = self._in_place(node.target)
        return self.generic_visit(node)

    def _in_place(self, target: Any) -> Any:
        """`match.board = …` fills the record's array."""
        if isinstance(target, ast.Tuple):
            target.elts = list(map(self._in_place, target.elts))
        if not (isinstance(target, ast.Attribute) and target.attr in self._arrays):
            return target
        target.ctx = ast.Load()
        return self._write.code("ARRAY[:] = 0", target, ARRAY=target)[0].targets[0]

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        """An empty list, set or dict takes the types of its annotation."""
        if node.value is None:
            return ast.copy_location(ast.Pass(), node)
        is_empty = ast.unparse(node.value) in ("[]", "{}", "list()", "set()", "dict()", "deque()")
        sample = _sample(node.annotation) if is_empty else None
        value = self._write.expression(sample, node) if sample else node.value
        return self.visit(ast.copy_location(ast.Assign([node.target], value), node))  # type: ignore[no-any-return]

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns = None
        return_a_list(node, self._write)
        return self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        node.annotation = None
        return node

    # Messages with values in them.

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        if not isinstance(node.msg, ast.JoinedStr):
            return self.generic_visit(node)
        return self.visit(
            self._write.code("if not TEST: raise AssertionError(TEXT)", node, TEST=node.test, TEXT=node.msg)[
                0
            ]
        )  # type: ignore[no-any-return]

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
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
                values.append(part.value)
            call.func, call.args = (
                self._write.expression("Formatted", node),
                [call.func, ast.Constant(template), *values],
            )
        return self.generic_visit(node)

    # Writing code.

    def _widened(self, value: ast.expr) -> Any:
        return self._write.expression("widened(VALUE)", value, VALUE=value)

    def _function(self, body: str, place: ast.AST, **parts: Any) -> Any:
        """A call of a new function with that body."""
        (function,), name = self._write.code("def function(): pass", place), self._write.name("loop")
        function.name, function.body = name.id, self._write.code(body, place, **parts)
        self.functions.append(self.visit(function))
        return self._write.expression("CALLEE()", place, CALLEE=name)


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
