"""Rewriting a drawing. Unlike rules, it mixes shapes in lists, and unpacks tuples."""

import ast
import itertools
from copy import deepcopy
from typing import Any

from arena.accel.wasm import drawings
from arena.game import Circle, Line, Rect, Text
from arena.user_code.source import value_of
from arena.web.compiled.none_rewriter import NoneRewriter

SHAPES = (Rect, Circle, Line, Text)


def with_uniform_shapes(value: Any) -> Any:
    """A constant, with each shape in it as `drawings.shape` would make it."""
    if isinstance(value, SHAPES):
        numbers = [SHAPES.index(type(value)), *(each for each in value if not isinstance(each, str))]
        numbers += [0] * (drawings.NUMBERS - len(numbers))
        return tuple(map(float, numbers)), str(getattr(value, "text", "")), str(value.colour)
    if isinstance(value, dict):
        return {key: with_uniform_shapes(item) for key, item in value.items()}
    return type(value)(map(with_uniform_shapes, value)) if type(value) in (list, tuple) else value


class DrawingRewriter(NoneRewriter):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._begin_empty: set[str] = set()

    def _as_a_list(self, items: Any) -> Any:
        """A list gives its items one type, and takes any index."""
        return (
            ast.copy_location(ast.List(items.elts, ast.Load()), items)
            if isinstance(items, ast.Tuple)
            else items
        )

    def visit_Call(self, node: ast.Call) -> Any:
        callee, arguments = value_of(node.func, self.outside), node.args
        if any(callee is kind for kind in SHAPES):
            return self._shape(node, callee)
        if callee is itertools.pairwise:
            code = "FOUND = list(ITEMS)\nreturn [(FOUND[AT], FOUND[AT + 1]) for AT in range(len(FOUND) - 1)]"
            return self._function(code, node, ITEMS=arguments[0])
        if ast.unparse(node.func) == "dict.fromkeys":
            value = [*arguments[1:], ast.Constant(0)][0]
            return self.visit(
                self._write.expression("{KEY: VALUE for KEY in KEYS}", node, KEYS=arguments[0], VALUE=value)
            )
        if callee is zip:
            node.keywords = []
        if callee in (zip, enumerate):
            node.args = list(map(self._as_a_list, arguments))
        if hasattr(callee, "cache_info"):
            node.func = ast.copy_location(name := self._write.name("uncached"), node)
            self.outside[name.id] = callee.__wrapped__
        return super().visit_Call(node)

    def _shape(self, node: ast.Call, kind: Any) -> Any:
        named = {keyword.arg: keyword.value for keyword in node.keywords}
        given = [*node.args, *(named[field] for field in kind._fields if field in named)]
        stars = sum(isinstance(each, ast.Starred) for each in given)
        # A starred tuple shows its own length. Lists are taken to share what the others leave.
        like = self._write.expression(
            repr((0,) * ((len(kind._fields) - len(given) + stars) // max(stars, 1))), node
        )
        form = "".join("t" if field in ("text", "colour") else "n" for field in kind._fields)
        fields: Any = None
        for is_starred, run in itertools.groupby(given, lambda each: isinstance(each, ast.Starred)):
            values = [self.visit(each.value if isinstance(each, ast.Starred) else each) for each in run]
            parts = (
                [self._call(drawings.as_a_tuple, node, each, like) for each in values]
                if is_starred
                else [self._widened(ast.copy_location(ast.Tuple(values, ast.Load()), node))]
            )
            for part in parts:
                fields = ast.BinOp(fields, ast.Add(), part) if fields else part
        return self._call(drawings.shape, node, ast.Constant(SHAPES.index(kind)), ast.Constant(form), fields)

    def visit_Subscript(self, node: Any) -> Any:
        if not isinstance(node.slice, ast.Constant | ast.UnaryOp):
            node.value = self._as_a_list(node.value)
        if isinstance(node.slice, ast.Compare | ast.BoolOp | ast.Name) and isinstance(node.value, ast.List):
            node.slice = self._call(drawings.as_a_number, node, node.slice)
        return super().visit_Subscript(node)

    def visit_Dict(self, node: Any) -> Any:
        """By way of lists, so that its first value does not fix the type of the others."""
        if not node.keys or None in node.keys:
            return super().visit_Dict(node)
        keys, values = (
            ast.copy_location(ast.List(each, ast.Load()), node) for each in (node.keys, node.values)
        )
        return self.visit(
            self._write.expression(
                "{KEY: VALUE for KEY, VALUE in zip(KEYS, VALUES)}", node, KEYS=keys, VALUES=values
            )
        )

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        """A list or a text may be multiplied by True or False."""
        is_a_sequence = isinstance(node.left, ast.List | ast.ListComp | ast.JoinedStr | ast.Constant)
        if isinstance(node.op, ast.Mult) and (
            is_a_sequence or isinstance(node.right, ast.Compare | ast.Call)
        ):
            node.right = self._call(drawings.as_a_number, node, node.right)
        return super().visit_BinOp(node)

    def visit_List(self, node: Any) -> Any:
        if not (isinstance(node.ctx, ast.Load) and any(isinstance(each, ast.Starred) for each in node.elts)):
            return super().visit_List(node)
        found, steps = self._write.name("found"), []
        for each in node.elts:
            is_starred = isinstance(each, ast.Starred)
            code = "for ITEM in GIVEN: FOUND.append(ITEM)" if is_starred else "FOUND.append(GIVEN)"
            steps += self._write.code(code, node, FOUND=found, GIVEN=each.value if is_starred else each)
        return self._function("FOUND = []\nSTEPS\nreturn FOUND", node, FOUND=found, STEPS=steps)

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        """An empty list takes the type of the other case."""
        for empty, other in (("orelse", node.body), ("body", node.orelse)):
            if ast.unparse(getattr(node, empty)) == "[]":
                none = "[ITEM for NEVER in range(0) for ITEM in OTHER]"
                setattr(node, empty, self._write.expression(none, node, OTHER=deepcopy(other)))
                break
        return super().visit_IfExp(node)

    def visit_For(self, node: ast.For) -> Any:
        if isinstance(source := node.iter, ast.IfExp) and not node.orelse:
            loops = (
                ast.For(deepcopy(node.target), each, deepcopy(node.body), [])
                for each in (source.body, source.orelse)
            )
            either, other = (ast.copy_location(loop, node) for loop in loops)
            return self.visit(ast.copy_location(ast.If(source.test, [either], [other]), node))
        if getattr(source, "elts", None) == [] and not node.orelse:
            return ast.copy_location(ast.Pass(), node)
        if isinstance(source, ast.Tuple | ast.List):  # the call keeps Python from making it a tuple again
            node.iter = self._write.expression("as_array(ITEMS)", source, ITEMS=self._as_a_list(source))
        return super().visit_For(node)

    # An empty list takes its type from `append` alone.

    def visit_Assign(self, node: ast.Assign) -> Any:
        targets, values = (
            getattr(each, "elts", None) if isinstance(each, ast.Tuple) else [each]
            for each in (node.targets[0], node.value)
        )
        pairs = zip(targets or (), values or (), strict=False)
        self._begin_empty |= {
            ast.unparse(name) for name, value in pairs if ast.unparse(value) in ("[]", "list()")
        }
        return super().visit_Assign(node)

    def visit_AugAssign(self, node: Any) -> Any:
        if isinstance(node.op, ast.Add) and getattr(node.target, "id", None) in self._begin_empty:
            return self._appending(node.target, node.value, node)
        return super().visit_AugAssign(node)

    def visit_Expr(self, node: Any) -> Any:
        method = getattr(node.value, "func", None)
        if (
            isinstance(method, ast.Attribute)
            and method.attr == "extend"
            and isinstance(method.value, ast.Name)
        ):
            return self._appending(method.value, node.value.args[0], node)
        return self.generic_visit(node)

    def _appending(self, name: ast.Name, items: ast.expr, place: ast.AST) -> Any:
        return self.visit(
            self._write.code("for ITEM in ITEMS: NAME.append(ITEM)", place, ITEMS=items, NAME=name)[0]
        )
