"""Rewriting the ways in which a drawing makes texts, as calls of `texts`."""

import ast
import itertools
import re
import string
from copy import deepcopy
from typing import Any

from arena.accel.compile_errors import Fault
from arena.accel.wasm import texts
from arena.sim.compiled.rewrite.functions import Rewriter
from arena.sim.compiled.rewrite.templates import MARK
from arena.user_code.source import value_of

NESTED = "\0"  # in a format, in place of a number that is in braces
FORMAT = re.compile(r"(?:(.)?([<>^=]))?([+ ]?)(0?)(\d*|\0)([,_]?)(?:\.(\d+|\0))?([dfgsxX%]?)", re.DOTALL)
PERCENT = re.compile(r"%(-?)([+0]*\d*(?:\.\d+)?)([dsfgxX%])")
IN_AN_F_STRING = (
    "this way to format a text does not compile. Use an f-string, with a type among d, f, g, x and %."
)


class TextRewriter(Rewriter):
    def _call(self, helper: Any, place: ast.AST, *arguments: Any) -> Any:
        self.outside[name := helper.__name__ + MARK] = helper
        call = ast.Call(ast.Name(name, ast.Load()), list(arguments), [])
        return ast.fix_missing_locations(ast.copy_location(call, place))

    def _refuse(self, node: Any) -> Any:
        self.refusals.append(Fault(self._file, node.lineno, IN_AN_F_STRING))
        return ast.copy_location(ast.Constant(""), node)

    def visit_Call(self, node: Any) -> Any:
        callee, arguments = value_of(node.func, self.outside), node.args
        if callee is str and len(arguments) == 1:
            return self._call(texts.text_of, node, self.visit(arguments[0]))
        if callee is int and len(arguments) == 2:
            return self._call(texts.parsed, node, *map(self.visit, arguments))
        if getattr(node.func, "attr", "") == "format" and _is_a_text(node.func.value):
            return self._filled(node.func.value.value, node, arguments, node.keywords)
        return super().visit_Call(node)

    def visit_BinOp(self, node: Any) -> Any:
        if not (isinstance(node.op, ast.Mod) and _is_a_text(node.left)):
            return self.generic_visit(node)
        template = node.left.value.replace("{", "{{").replace("}", "}}")
        if "%" in PERCENT.sub("", template):
            return self._refuse(node)
        return self._filled(
            PERCENT.sub(_in_braces, template), node, getattr(node.right, "elts", [node.right]), []
        )

    def _filled(self, template: str, place: ast.AST, arguments: list[Any], keywords: list[Any]) -> Any:
        """`template.format(…)` as an f-string."""
        values = {str(number): each for number, each in enumerate(arguments)} | {
            each.arg: each.value for each in keywords
        }
        parts, numbers = list[ast.expr](), itertools.count()
        for words, name, form, _ in string.Formatter().parse(template):
            parts.append(ast.Constant(words))
            if name is not None:
                value = values.get(name or str(next(numbers)))
                if value is None or isinstance(value, ast.Starred):
                    return self._refuse(place)
                parts.append(
                    ast.FormattedValue(
                        deepcopy(value), -1, ast.JoinedStr([ast.Constant(form)]) if form else None
                    )
                )
        return self.visit(ast.fix_missing_locations(ast.copy_location(ast.JoinedStr(parts), place)))

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        joined: Any = None
        for part in node.values:
            text = self._formatted(part) if isinstance(part, ast.FormattedValue) else part
            joined = ast.copy_location(ast.BinOp(joined, ast.Add(), text), node) if joined else text
        return joined or ast.copy_location(ast.Constant(""), node)

    def _formatted(self, part: ast.FormattedValue) -> Any:
        pieces = [each.value for each in getattr(part.format_spec, "values", ())]
        form = FORMAT.fullmatch("".join(each if isinstance(each, str) else NESTED for each in pieces))
        if not form or NESTED in (form[1] or "") or part.conversion not in (-1, ord("s")):
            return self._refuse(part)
        if not form[0]:
            return self._call(texts.text_of, part, self.visit(part.value))
        fill, alignment, sign, zero, width, separator, precision, kind = form.groups("")
        nested = (self.visit(each) for each in pieces if not isinstance(each, str))
        sizes = [
            next(nested) if size == NESTED else ast.Constant(int(size or -1)) for size in (width, precision)
        ]
        words = [
            ast.Constant(each)
            for each in (fill or zero or " ", alignment or "=" * len(zero), sign, separator, kind)
        ]
        fields = ast.Tuple([*words[:3], sizes[0], words[3], sizes[1], words[4]], ast.Load())
        return self._call(
            texts.formatted, part, self.visit(part.value), self._widened(ast.copy_location(fields, part))
        )


def _is_a_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, str)


def _in_braces(field: re.Match[str]) -> str:
    is_left, size, kind = field.groups()
    alignment = "<" if is_left else ">" if size and kind == "s" else ""
    return "%" if kind == "%" else f"{{:{alignment}{size}{kind.strip('s')}}}"
