"""Moving a function's inner functions out of it. What they read of its variables becomes their arguments.

Numba can only paste an inner function into its caller, so one could not call itself, or hold a closure.
"""

import ast
from collections.abc import Iterator
from typing import Any

from arena.sim.compiled.rewrite.templates import Writer

COMPREHENSIONS = ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp
SCOPES = ast.FunctionDef, ast.Lambda, *COMPREHENSIONS


def own_nodes(scope: ast.AST) -> Iterator[ast.AST]:
    """Inner scopes are among them, but not what is inside those."""
    for child in ast.iter_child_nodes(scope):
        yield child
        yield from () if isinstance(child, SCOPES) else own_nodes(child)


def bound_in(scope: ast.AST) -> set[str]:
    nodes = list(own_nodes(scope))
    stored = {node.id for node in nodes if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load)}
    named = {node.arg for node in nodes if isinstance(node, ast.arg)} | {
        node.name for node in nodes if isinstance(node, ast.FunctionDef)
    }
    return (stored | named) - {
        name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names
    }


def make_names_unique(function: ast.FunctionDef, write: Writer) -> None:
    """Afterwards no variable of an inner scope hides another."""
    parameters = {}

    def rename(node: Any, names: dict[str, str]) -> None:
        if isinstance(node, ast.FunctionDef):
            node.name = names.get(node.name, node.name)
        loops = getattr(node, "generators", None) or []
        first = loops[0].iter if loops else None
        if isinstance(node, SCOPES):
            if first:  # it belongs to the scope around
                rename(first, names)
                loops[0].iter = ast.Constant(None)
            names = names | {name: write.name(name).id for name in sorted(bound_in(node))}
            parameters[getattr(node, "name", "")] = names
        for field in ("id", "arg") if isinstance(node, ast.Name | ast.arg) else ():
            if hasattr(node, field):
                setattr(node, field, names.get(getattr(node, field), getattr(node, field)))
        if isinstance(node, ast.Nonlocal):
            node.names = [names.get(name, name) for name in node.names]
        for child in ast.iter_child_nodes(node):
            rename(child, names)
        if first:
            loops[0].iter = first

    for statement in function.body:
        rename(statement, {})
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        for keyword in (
            call.keywords if isinstance(call.func, ast.Name) and call.func.id in parameters else ()
        ):
            keyword.arg = parameters[call.func.id].get(keyword.arg or "", keyword.arg)  # type: ignore[attr-defined]


def read_nonlocals_in_order(function: ast.FunctionDef, write: Writer) -> None:
    """In `n + bump()`, Numba would read `n` after the call had changed it. A call fixes when it is read."""
    nodes: list[Any] = list(ast.walk(function))
    names = {name for node in nodes if isinstance(node, ast.Nonlocal) for name in node.names}

    def read(value: Any) -> Any:
        is_shared = isinstance(value, ast.Name) and value.id in names and isinstance(value.ctx, ast.Load)
        return write.expression("as_array(NAME)", value, NAME=value) if is_shared else value

    for node in nodes if names else ():
        if isinstance(node, ast.BinOp | ast.Compare):
            node.left = read(node.left)
        elif isinstance(node, ast.Tuple | ast.List | ast.Call):
            items: list[Any] = node.args if isinstance(node, ast.Call) else node.elts
            items[:-1] = map(read, items[:-1])
        for block in (getattr(node, field, None) for field in ("body", "orelse")):
            for place, each in reversed(list(enumerate(block if isinstance(block, list) else ()))):
                if isinstance(each, ast.AugAssign) and getattr(each.target, "id", None) in names:
                    code = "OLD = as_array(NAME)\nOLD += VALUE\nNAME = OLD"
                    steps = write.code(code, each, NAME=each.target, VALUE=each.value)
                    steps[1].op = each.op
                    block[place : place + 1] = steps  # type: ignore[index]


def lift(function: ast.FunctionDef, more: list[ast.FunctionDef]) -> list[ast.FunctionDef]:
    """Takes the inner functions out, and returns them with the `more` that it calls. Names must be unique."""
    nodes = [node for root in (function, *more) for node in ast.walk(root)]
    calls: list[Any] = [
        node for node in nodes if isinstance(node, ast.Call) and isinstance(node.func, ast.Name)
    ]
    callees = {id(call.func) for call in calls}
    passed_on = {node.id for node in nodes if isinstance(node, ast.Name) and id(node) not in callees}
    variables = set().union(*(bound_in(node) for node in nodes if isinstance(node, SCOPES)))
    inner = [
        node for node in ast.walk(function) if isinstance(node, ast.FunctionDef) and node is not function
    ]
    stays = any(isinstance(node, ast.Nonlocal) for node in nodes)
    lifted = {each.name: each for each in (*(() if stays else inner), *more) if each.name not in passed_on}
    for node in nodes:
        for field in ("body", "orelse"):
            if isinstance(block := getattr(node, field, None), list):
                block[:] = [
                    ast.copy_location(ast.Pass(), each) if each in lifted.values() else each for each in block
                ]

    reads = {
        name: {node.id for node in ast.walk(each) if isinstance(node, ast.Name)}
        for name, each in lifted.items()
    }
    own = {
        name: set().union(*(bound_in(node) for node in ast.walk(each) if isinstance(node, SCOPES)))
        for name, each in lifted.items()
    }
    captured = {name: (reads[name] & variables) - own[name] - lifted.keys() for name in lifted}
    for _ in lifted:  # each also passes on what its callees read
        for name in lifted:
            captured[name] |= (
                set().union(*(captured[callee] for callee in reads[name] & lifted.keys())) - own[name]
            )
    for name, each in lifted.items():
        each.args.args[:0] = [ast.arg(variable) for variable in sorted(captured[name])]
    for call in calls:
        call.args[:0] = [
            ast.Name(variable, ast.Load()) for variable in sorted(captured.get(call.func.id, ()))
        ]
    return list(lifted.values())
