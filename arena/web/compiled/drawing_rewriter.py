"""Rewriting a drawing. Unlike rules, it mixes shapes in lists, and unpacks tuples."""

import ast
import itertools
from copy import deepcopy
from typing import Any

from arena.accel.wasm import drawings
from arena.game import Circle, Line, Rect, Text
from arena.user_code.source import value_of
from arena.web.compiled.text_rewriter import TextRewriter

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


class DrawingRewriter(TextRewriter):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._begin_empty: set[str] = set()
        self._may_be_none: set[str] = set()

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
        if callee is isinstance and not hasattr(node, "allows_for_none"):
            vars(node)["allows_for_none"] = True
            return self.visit(
                self._write.expression(
                    "VALUE is not None and TEST", node, VALUE=deepcopy(arguments[0]), TEST=node
                )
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
            values = [self.visit(getattr(each, "value") if is_starred else each) for each in run]  # noqa: B009
            parts = (
                [self._call(drawings.as_a_tuple, node, each, like) for each in values]
                if is_starred
                else [self._widened(ast.copy_location(ast.Tuple(values, ast.Load()), node))]
            )
            for part in parts:
                fields = ast.BinOp(fields, ast.Add(), part) if fields else part
        return self._call(drawings.shape, node, ast.Constant(SHAPES.index(kind)), ast.Constant(form), fields)

    # Whatever asks whether a value is None must know the stand-ins for it.

    def _truth(self, test: ast.expr) -> Any:
        if not (isinstance(test, ast.Name) and self.outside.get(test.id) is None):
            return test
        return self._write.expression(
            "False if NAME is None else bool(SAME)", test, NAME=test, SAME=deepcopy(test)
        )

    def visit_If(self, node: Any) -> Any:
        node.test = self._truth(node.test)
        return self.generic_visit(node)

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

    def visit_Subscript(self, node: Any) -> Any:
        if not isinstance(node.slice, ast.Constant | ast.UnaryOp):
            node.value = self._as_a_list(node.value)
        if isinstance(node.slice, ast.Compare | ast.BoolOp | ast.Name) and isinstance(node.value, ast.List):
            node.slice = self._call(drawings.as_a_number, node, node.slice)
        elif isinstance(node.slice, ast.Tuple):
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
        node.test = self._truth(node.test)
        for empty, other in (("orelse", node.body), ("body", node.orelse)):
            if ast.unparse(getattr(node, empty)) == "[]":
                none = "[ITEM for NEVER in range(0) for ITEM in OTHER]"
                setattr(node, empty, self._write.expression(none, node, OTHER=deepcopy(other)))
                break
        return self.generic_visit(node)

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


def _is_none(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and node.value is None
