"""Rewriting whatever asks whether a value is None, so that it knows the stand-ins for a seat and a key."""

import ast
from copy import deepcopy
from typing import Any

from arena.accel.wasm import drawings
from arena.user_code.source import value_of
from arena.web.compiled.text_rewriter import TextRewriter


class NoneRewriter(TextRewriter):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._may_be_none: set[str] = set()

    def visit_Call(self, node: ast.Call) -> Any:
        callee, arguments = value_of(node.func, self.outside), node.args
        if callee is isinstance and not hasattr(node, "allows_for_none"):
            vars(node)["allows_for_none"] = True
            return self.visit(
                self._write.expression(
                    "VALUE is not None and TEST", node, VALUE=deepcopy(arguments[0]), TEST=node
                )
            )
        return super().visit_Call(node)

    def visit_Subscript(self, node: Any) -> Any:
        if isinstance(node.slice, ast.Tuple):
            node.slice.elts = list(map(self._not_none, node.slice.elts))
        else:
            node.slice = self._not_none(node.slice)
        return super().visit_Subscript(node)

    def _not_none(self, index: ast.expr) -> Any:
        return (
            self._call(drawings.as_a_number, index, index)
            if ast.unparse(index) in self._may_be_none
            else index
        )

    def _truth(self, test: ast.expr) -> Any:
        if not (isinstance(test, ast.Name) and self.outside.get(test.id) is None):
            return test
        return self._write.expression(
            "False if NAME is None else bool(SAME)", test, NAME=test, SAME=deepcopy(test)
        )

    def visit_If(self, node: Any) -> Any:
        node.test = self._truth(node.test)
        return self.generic_visit(node)

    visit_IfExp = visit_If

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        node.operand = self._truth(node.operand) if isinstance(node.op, ast.Not) else node.operand
        return self.generic_visit(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        first, *others = node.values
        if isinstance(first, ast.Name):
            rest = ast.copy_location(ast.BoolOp(node.op, others), node) if len(others) > 1 else others[0]
            code = "FIRST if TEST else REST" if isinstance(node.op, ast.Or) else "REST if TEST else FIRST"
            return self.visit(
                self._write.expression(code, node, FIRST=first, TEST=deepcopy(first), REST=rest)
            )
        return self.generic_visit(node)

    def visit_Match(self, node: ast.Match) -> Any:
        for case in node.cases:
            if ast.unparse(case.pattern) == "None" and case.guard is None:
                name = self._write.name("subject")
                case.pattern = ast.copy_location(ast.MatchAs(None, name.id), case.pattern)
                case.guard = self._write.expression("NAME is None", case.pattern, NAME=name)
        return self.generic_visit(node)

    def visit_Compare(self, node: ast.Compare) -> Any:
        if _is_none(node.left) and len(node.ops) == 1 and not isinstance(node.ops[0], ast.In | ast.NotIn):
            node.left, node.comparators = node.comparators[0], [node.left]
        (sign, *further), other = node.ops, node.comparators[0]
        items = getattr(other, "elts", []) if isinstance(sign, ast.In | ast.NotIn) else [other]
        if further or not any(map(_is_none, items)):
            return super().visit_Compare(node)
        self._may_be_none.add(ast.unparse(node.left))
        tests = [
            self._call(drawings.is_none, node, deepcopy(node.left))
            if _is_none(item)
            else self._write.expression("LEFT == ITEM", node, LEFT=deepcopy(node.left), ITEM=item)
            for item in items
        ]
        test = ast.copy_location(ast.BoolOp(ast.Or(), tests), node) if len(tests) > 1 else tests[0]
        is_negated = isinstance(sign, ast.IsNot | ast.NotEq | ast.NotIn)
        return self.visit(self._write.expression("not TEST", node, TEST=test) if is_negated else test)


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
