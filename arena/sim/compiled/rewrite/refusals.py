"""What cannot be compiled, or must not be, as far as a function's text shows."""

import ast
import difflib
import random
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from enum import EnumMeta
from typing import Any

import numpy as np

from arena.sim.compiled.rewrite.inner_functions import COMPREHENSIONS, bound_in
from arena.user_code.source import value_of

IN_FIELDS = "Keep what changes in the match's `fields`, so that seeds, replays and search hold."
STATEMENTS = {
    ast.Try: "`try` does not compile. Test for the case with `if`, as in `if 0 <= row < len(board)`.",
    ast.With: "`with` does not compile. Write out what it does.",
    ast.Import: "rules cannot import as they run. Move the import to the top of the file.",
    ast.ImportFrom: "rules cannot import as they run. Move the import to the top of the file.",
    ast.ClassDef: "rules cannot define a class. Use a NamedTuple at the top of the file.",
    **dict.fromkeys(
        (ast.MatchSequence, ast.MatchMapping, ast.MatchClass),
        "a `case` can only be a value. Use `if` and `elif`.",
    ),
    ast.Global: f"rules cannot change a global. {IN_FIELDS}",
}
CHANGES = {
    "append",
    "add",
    "clear",
    "discard",
    "extend",
    "fill",
    "insert",
    "pop",
    "remove",
    "setdefault",
    "sort",
    "update",
}


def refusals(
    function: ast.FunctionDef, outside: dict[str, Any], record: np.dtype[Any]
) -> Iterator[tuple[int, str]]:
    """Each with its line."""
    fields = record.names or ()
    variables = set().union(*(bound_in(node) for node in ast.walk(function)))
    outside = outside | dict.fromkeys(variables)
    takes_a_match = [parameter.arg for parameter in function.args.args[:1]] == ["match"]
    for node in ast.walk(function):
        if reason := STATEMENTS.get(type(node)) or _changes_a_constant(node, outside):
            yield node.lineno, reason  # type: ignore[attr-defined]
        elif isinstance(node, ast.Nonlocal) and not variables.issuperset(node.names):
            yield node.lineno, f"rules cannot change a variable of the function around them. {IN_FIELDS}"
        elif node is not function and (reason := _of_a_form(node, variables)):
            yield node.lineno, reason  # type: ignore[attr-defined]
        elif isinstance(node, ast.Call) and (
            reason := _of_a_call(node, value_of(node.func, outside), record)
        ):
            yield node.lineno, reason
        elif (
            takes_a_match
            and isinstance(node, ast.Attribute)
            and ast.unparse(node.value) == "match"
            and node.attr not in fields
        ):
            nearest = [f"Did you mean `{name}`? " for name in difflib.get_close_matches(node.attr, fields, 1)]
            yield (
                node.lineno,
                f"the match has no field `{node.attr}`. {''.join(nearest)}Declare each in `fields`.",
            )


def _changes_a_constant(node: ast.AST, outside: dict[str, Any]) -> str | None:
    is_a_method = isinstance(node, ast.Attribute) and node.attr in CHANGES
    if not is_a_method and isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
        return None
    owner: Any = getattr(node, "value", None)
    while isinstance(owner, ast.Subscript):
        owner = owner.value
    if (value := value_of(owner, outside)) is None or (
        is_a_method and not isinstance(value, list | set | dict | np.ndarray)
    ):
        return None
    return f"`{ast.unparse(owner)}` is shared by all matches, so change only a copy. {IN_FIELDS}"


def _of_a_form(node: ast.AST, variables: set[str]) -> str | None:
    if isinstance(node, ast.Starred) and isinstance(node.ctx, ast.Store):
        return "a name with a star does not compile here. Name each part, or slice, as in `rest = move[1:]`."
    if isinstance(node, COMPREHENSIONS) and any(isinstance(each, ast.NamedExpr) for each in ast.walk(node)):
        return "`:=` does not compile inside a comprehension. Write it as a loop."
    if isinstance(node, ast.FunctionDef | ast.Lambda):
        defaults = filter(None, (*node.args.defaults, *node.args.kw_defaults))
        if any(getattr(part, "id", None) in variables for each in defaults for part in ast.walk(each)):
            return "a default cannot be a variable. Read the variable in the function, or pass it."
    return None


def row_length(call: ast.Call, record: np.dtype[Any]) -> int:
    """Of the argument, if it is one whole row of a field, as `match.pawn[seat]` may be. Otherwise 0."""
    row: Any = call.args[0] if len(call.args) == 1 else None
    indices: list[Any] = []
    while isinstance(row, ast.Subscript):
        row, indices = row.value, indices + getattr(row.slice, "elts", [row.slice])
    if getattr(row, "attr", None) not in (record.names or ()) or any(
        isinstance(i, ast.Slice) for i in indices
    ):
        return 0
    left = record[row.attr].shape[len(indices) :]
    return left[0] if len(left) == 1 else 0


def _of_a_call(call: ast.Call, callee: Any, record: np.dtype[Any]) -> str | None:
    name, source = ast.unparse(call.func), getattr(callee, "__self__", None)
    home = getattr(callee, "__module__", None) or ""
    if isinstance(source, random.Random | np.random.RandomState | np.random.Generator) or home.startswith(
        ("numpy.random", "secrets")
    ):
        return f"`{name}` does not follow the match's seed. Draw with `random_below(match, n)`."
    if callee in (Counter, defaultdict):
        return f"`{name}` does not compile. Use a plain dict, as in `counts[key] = counts.get(key, 0) + 1`."
    if callee is deque and len(call.args) + len(call.keywords) > 1:
        return "a deque cannot have a `maxlen`. Call `popleft` when it grows too long."
    if isinstance(callee, EnumMeta):
        return f"`{name}(…)` does not compile. Keep the number, and compare it with the members."
    if callee is tuple and not row_length(call, record):
        return "a tuple's length must be written out, as in `(cell[0], cell[1])`. Otherwise use a list."
    if (
        isinstance(callee, type)
        and not home.startswith(("builtins", "numpy", "numba", "collections", "itertools"))
        and not issubclass(callee, tuple | BaseException | int)
    ):
        return f"rules cannot make a `{name}`. Use a NamedTuple, or a plain tuple."
    return None
