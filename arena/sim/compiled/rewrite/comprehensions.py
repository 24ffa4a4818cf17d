"""Comprehensions as loops, and with them the built-in functions that consume one or take a key."""

import ast
import itertools
import typing
from collections import deque
from copy import deepcopy
from typing import Any

import numpy as np

from arena.sim.compiled.rewrite.templates import Writer
from arena.user_code.source import value_of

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


class Comprehensions(ast.NodeTransformer):
    def __init__(self, outside: dict[str, Any], write: Writer) -> None:
        """`outside` has what names stand for, and None for those of variables."""
        self.outside, self._write = outside, write
        self.functions: list[ast.FunctionDef] = []
        """Those that it has made."""

    def visit_ListComp(self, node: Any) -> Any:
        return self._loop(set if isinstance(node, ast.SetComp) else list, node)

    visit_SetComp = visit_GeneratorExp = visit_ListComp

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        pair = ast.copy_location(ast.Tuple([node.key, node.value], ast.Load()), node)
        return self._loop(dict, ast.copy_location(ast.GeneratorExp(pair, node.generators), node))

    def visit_Call(self, node: ast.Call) -> Any:
        callee, arguments = value_of(node.func, self.outside), node.args
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        if any(isinstance(each, ast.Starred) for each in arguments):
            return self.generic_visit(node)
        if callee is None and isinstance(node.func, ast.Attribute):
            return self._method(node, node.func, named)
        is_lazy = bool(arguments) and isinstance(arguments[0], ast.GeneratorExp)
        if callee in (np.array, np.asarray) and arguments and isinstance(arguments[0], ast.Tuple):
            arguments[0] = self._write.expression("alike(ITEMS)", node, ITEMS=arguments[0])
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

    def _method(self, node: ast.Call, method: ast.Attribute, named: dict[Any, ast.expr]) -> Any:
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

    def _generator(self, items: ast.expr) -> Any:
        if isinstance(items, ast.GeneratorExp):
            return items
        return self._write.expression("(ITEM for ITEM in ITEMS)", items, ITEMS=items)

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

    def _widened(self, value: ast.expr) -> Any:
        return self._write.expression("widened(VALUE)", value, VALUE=value)

    def _function(self, body: str, place: ast.AST, **parts: Any) -> Any:
        """A call of a new function with that body."""
        (function,), name = self._write.code("def function(): pass", place), self._write.name("loop")
        function.name, function.body = name.id, self._write.code(body, place, **parts)
        self.functions.append(self.visit(function))
        return self._write.expression("CALLEE()", place, CALLEE=name)
