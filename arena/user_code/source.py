"""A function's own source, and the values that it reads from outside itself."""

import ast
import builtins
import dis
import linecache
import sys
from collections.abc import Iterator
from copy import deepcopy
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

LIBRARIES = {"numpy", "numba", *sys.stdlib_module_names} - {"__main__"}


def is_a_library(module: str | None) -> bool:
    return (module or "").partition(".")[0] in LIBRARIES


def definition(function: FunctionType) -> ast.FunctionDef | None:
    """A lambda becomes a def too. None if its source cannot be read, or has changed since it was imported."""
    code = function.__code__
    text = "".join(linecache.getlines(code.co_filename, function.__globals__))
    found = _definitions(text).get(_outline(code))
    if found is None:
        return None
    node: Any = ast.copy_location(ast.parse("def function(): pass").body[0], found)
    node.name, node.args = code.co_name.strip("<>"), deepcopy(found.args)
    body = deepcopy(found.body)
    node.body = body if isinstance(body, list) else [ast.copy_location(ast.Return(body), body)]
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    return node  # type: ignore[no-any-return]


@lru_cache(64)
def _definitions(text: str) -> dict[Any, ast.FunctionDef | ast.Lambda]:
    try:
        tree = ast.parse(text)
        codes = list(codes_in(compile(tree, "", "exec", dont_inherit=True)))
    except SyntaxError:
        return {}
    by_line: dict[Any, list[Any]] = {}
    for node in sorted(
        (each for each in ast.walk(tree) if isinstance(each, ast.FunctionDef | ast.Lambda)),
        key=lambda each: each.col_offset,
    ):
        first = [*getattr(node, "decorator_list", ()), node][0]
        by_line.setdefault((getattr(node, "name", "<lambda>"), first.lineno), []).append(node)
    places = ((code, by_line.get((code.co_name, code.co_firstlineno))) for code in codes)
    return {_outline(code): nodes.pop(0) for code, nodes in places if nodes}


def _outline(code: CodeType) -> Any:
    numbers = [each for each in code.co_consts if not isinstance(each, CodeType | frozenset)]
    return code.co_name, code.co_firstlineno, code.co_names, code.co_varnames, code.co_freevars, repr(numbers)


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """Itself, and those of its inner functions."""
    yield code
    for constant in code.co_consts:
        yield from codes_in(constant) if isinstance(constant, CodeType) else ()


def outside_values(function: FunctionType) -> dict[str, Any]:
    """The globals and the closure's values that it reads, by name."""
    names = {path[0] for path in dotted_reads(function.__code__, "LOAD_GLOBAL")}
    found = {name: function.__globals__[name] for name in sorted(names & function.__globals__.keys())}
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return found | {name: cell.cell_contents for name, cell in cells}


def value_of(node: ast.AST, outside: dict[str, Any]) -> Any:
    """What a name, or a chain of attributes, stands for. None if that is known only as it runs."""
    if isinstance(node, ast.Attribute):
        return (
            getattr(owner, node.attr, None) if (owner := value_of(node.value, outside)) is not None else None
        )
    return outside.get(node.id, getattr(builtins, node.id, None)) if isinstance(node, ast.Name) else None


@lru_cache(4096)
def dotted_reads(code: CodeType, *loads: str) -> list[list[str]]:
    """Each `name.attribute.attribute` that begins with one of those instructions."""
    paths: list[list[str]] = []
    for inner in codes_in(code):
        path: list[str] = []
        for instruction in dis.get_instructions(inner):
            if instruction.opname in loads:
                paths.append(path := [instruction.argval])
            elif instruction.opname in ("LOAD_ATTR", "LOAD_METHOD"):
                path.append(instruction.argval)
            elif instruction.opname != "EXTENDED_ARG":
                path = []
    return paths
