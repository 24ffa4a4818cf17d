"""Generator functions without `yield`. Numba's own generators never free what they hold.

A loop over one takes its body in, so it still runs an item at a time. Anywhere else it returns a list.
"""

import ast
import inspect
from collections.abc import Callable
from copy import deepcopy
from types import FunctionType
from typing import Any

from arena.sim.compiled.rewrite.inner_functions import SCOPES, bound_in, make_names_unique, own_nodes
from arena.sim.compiled.rewrite.templates import Writer
from arena.user_code.source import outside_values

# The body's `continue` ends the inner loop as usual, and its `break` skips the `else`.
ONE_ROUND = """
TARGET = ITEM
STOP = True
for ONCE in range(1):
    BODY
else:
    STOP = False
if STOP: break
"""


class _Yields(ast.NodeTransformer):
    """Replaces a function's `yield` and `return`. With a `stop` flag, that leaves all its loops."""

    def __init__(self, write: Writer, on_yield: Callable[[Any], Any], on_return: str, **parts: Any) -> None:
        self._write, self._on_yield, self._on_return, self._parts = write, on_yield, on_return, parts

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, SCOPES):
            return node
        if isinstance(node, ast.Return):
            return self._write.code(self._on_return, node, **self._parts)
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.YieldFrom):
            return self.visit(
                self._write.code("for ITEM in ITEMS: yield ITEM", node, ITEMS=node.value.value)[0]
            )
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Yield):
            return self._on_yield(node.value.value or ast.copy_location(ast.Constant(None), node))
        self.generic_visit(node)
        leaves = isinstance(node, ast.For | ast.While) and "STOP" in self._parts
        return [node, *self._write.code("if STOP: break", node, **self._parts)] if leaves else node


def return_a_list(function: ast.FunctionDef, write: Writer) -> None:
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in own_nodes(function)):
        found = write.name("found")
        append = lambda item: write.code("FOUND.append(ITEM)", item, FOUND=found, ITEM=item)  # noqa: E731
        _Yields(write, append, "return FOUND", FOUND=found).generic_visit(function)
        function.body = write.code(
            "FOUND = []\nBODY\nreturn FOUND", function, FOUND=found, BODY=function.body
        )


def _reaches_itself(generator: FunctionType) -> bool:
    found = [generator]
    for each in found:
        callees = list(filter(inspect.isgeneratorfunction, outside_values(each).values()))
        if generator in callees:
            return True
        found += [callee for callee in callees if callee not in found]
    return False


def taken_in(
    loop: Any,
    generator: FunctionType,
    node: ast.FunctionDef,
    outside: dict[str, Any],
    write: Writer,
    same_file: bool,
) -> list[ast.stmt] | None:
    """In place of the `loop` over a call of the generator, whose definition is the `node`.

    What that reads from outside itself is added to `outside`, under new names. None if it cannot be done.
    """
    call, values = loop.iter, outside_values(generator)
    try:
        given = inspect.signature(generator).bind(
            *call.args, **{each.arg: each.value for each in call.keywords}
        )
    except TypeError:
        return None
    has_stars = (
        node.args.vararg or node.args.kwarg or any(isinstance(each, ast.Starred) for each in call.args)
    )
    has_functions = any(isinstance(each, ast.FunctionDef) for each in own_nodes(node))
    if loop.orelse or has_stars or has_functions or _reaches_itself(generator):
        return None
    make_names_unique(node, write)
    names = {name: write.name(name).id for name in (*sorted(bound_in(node)), *values)}
    outside |= {names[name]: value for name, value in values.items()}
    for each in ast.walk(node):
        if isinstance(each, ast.Name):
            each.id = names.get(each.id, each.id)
        if hasattr(each, "lineno") and not same_file:
            ast.copy_location(each, loop)

    given.apply_defaults()
    first = []
    for name, value in given.arguments.items():
        if not isinstance(value, ast.AST):
            default = write.name(name)
            outside[default.id], value = value, default
        first += write.code("NAME = VALUE", loop, NAME=ast.Name(names[name]), VALUE=value)
    stop = write.name("stop")

    def one_round(item: ast.expr) -> list[Any]:
        return write.code(
            ONE_ROUND, loop, STOP=stop, ITEM=item, TARGET=deepcopy(loop.target), BODY=deepcopy(loop.body)
        )

    _Yields(write, one_round, "STOP = True; break", STOP=stop).generic_visit(node)
    return write.code(
        "FIRST\nSTOP = False\nfor ONCE in range(1):\n    BODY", loop, FIRST=first, STOP=stop, BODY=node.body
    )
