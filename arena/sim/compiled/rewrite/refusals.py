"""What cannot be compiled, or must not be, as far as a function's text shows."""

import ast
import difflib
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from arena.sim.compiled.rewrite.inner_functions import bound_in
from arena.user_code.source import value_of

IN_FIELDS = "Keep what changes in the match's `fields`, so that seeds, replays and search hold."
STATEMENTS = {
    ast.Try: "`try` does not compile. Test for the case with `if`, as in `if 0 <= row < len(board)`.",
    ast.With: "`with` does not compile. Write out what it does.",
    ast.Import: "rules cannot import as they run. Move the import to the top of the file.",
    ast.ImportFrom: "rules cannot import as they run. Move the import to the top of the file.",
    ast.ClassDef: "rules cannot define a class. Use a NamedTuple at the top of the file.",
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
    function: ast.FunctionDef, outside: dict[str, Any], fields: Collection[str]
) -> Iterator[tuple[int, str]]:
    """Each with its line. The `fields` are the record's."""
    variables = set().union(*(bound_in(node) for node in ast.walk(function)))
    outside = outside | dict.fromkeys(variables)
    takes_a_match = [parameter.arg for parameter in function.args.args[:1]] == ["match"]
    for node in ast.walk(function):
        if reason := STATEMENTS.get(type(node)) or _changes_a_constant(node, outside):
            yield node.lineno, reason  # type: ignore[attr-defined]
        elif isinstance(node, ast.Nonlocal) and not variables.issuperset(node.names):
            yield node.lineno, f"rules cannot change a variable of the function around them. {IN_FIELDS}"
        elif isinstance(node, ast.Call) and (
            reason := _of_a_call(ast.unparse(node.func), value_of(node.func, outside))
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


def _of_a_call(name: str, callee: Any) -> str | None:
    source = getattr(callee, "__self__", None)
    home = getattr(callee, "__module__", None) or ""
    if isinstance(source, random.Random | np.random.RandomState | np.random.Generator) or home.startswith(
        ("numpy.random", "secrets")
    ):
        return f"`{name}` does not follow the match's seed. Draw with `random_below(match, n)`."
    if callee in (Counter, defaultdict):
        return f"`{name}` does not compile. Use a plain dict, as in `counts[key] = counts.get(key, 0) + 1`."
    if callee is tuple:
        return "a tuple's length must be written out, as in `(cell[0], cell[1])`. Otherwise use a list."
    if (
        isinstance(callee, type)
        and not home.startswith(("builtins", "numpy", "numba", "collections", "itertools"))
        and not issubclass(callee, tuple | BaseException | int)
    ):
        return f"rules cannot make a `{name}`. Use a NamedTuple, or a plain tuple."
    return None
