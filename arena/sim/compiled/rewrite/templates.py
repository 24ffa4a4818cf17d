"""Writing syntax trees from short pieces of Python."""

import ast
import itertools
from typing import Any

from arena.accel import conversions
from arena.sim.compiled.rewrite import stand_ins

MARK = "__inner"
"""Follows a name that was made unique."""
HELPERS = {
    f"{name}{MARK}": getattr(module, name)
    for module, names in (
        (conversions, ("widened", "as_array", "as_flags", "if_numbers", "alike", "unshared", "listed")),
        (stand_ins, ("first_greatest", "first_least", "in_order", "Formatted")),
    )
    for name in names
}
"""What a template may call. Their names carry the mark, so that no game's own can hide them."""


class Writer:
    def __init__(self) -> None:
        self._numbers = itertools.count()

    def name(self, stem: str) -> ast.Name:
        """One that is new."""
        return ast.Name(f"{stem}{MARK}_{next(self._numbers)}", ast.Load())

    def expression(self, template: str, place: ast.AST, **parts: Any) -> Any:
        return self.code(template, place, **parts)[0].value

    def code(self, template: str, place: ast.AST, **parts: Any) -> list[Any]:
        """Statements on the line of the `place`. A name in capitals is one of the `parts`, or a new variable.

        A part that is a list of statements stands on a line of its own.
        """
        tree = ast.parse(template)
        for node in ast.walk(tree):
            if hasattr(node, "lineno"):
                ast.copy_location(node, place)
            if isinstance(node, ast.Name) and node.id.isupper() and node.id not in parts:
                parts[node.id] = self.name(node.id.lower())
        return list(_Filler(parts).visit(tree).body)


class _Filler(ast.NodeTransformer):
    def __init__(self, parts: dict[str, Any]) -> None:
        self._parts = parts

    def visit_Expr(self, node: ast.Expr) -> Any:
        part = self._parts.get(getattr(node.value, "id", ""))
        return part if isinstance(part, list) else self.generic_visit(node)

    def visit_Name(self, node: ast.Name) -> Any:
        part = self._parts.get(node.id, node)
        if isinstance(part, ast.Name):
            is_a_helper = part is node and node.id + MARK in HELPERS
            return ast.copy_location(ast.Name(part.id + MARK * is_a_helper, node.ctx), node)
        return part
