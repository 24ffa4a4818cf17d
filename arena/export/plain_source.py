"""A function of a game's rules, with all that it reaches, as the source of one flat module."""

import ast
import itertools
import sys
from collections.abc import Collection
from enum import Enum
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError
from arena.sim.compiled.constants import fields_of, plain
from arena.user_code.source import definition, is_a_library, outside_values


class PlainSource:
    """Each function and constant goes by the name that it is read by: `board.scan` becomes `board_scan`."""

    def __init__(self, reserved: Collection[str]) -> None:
        """The module must have `np`, and the `arrays` as ARRAYS. It has those `reserved` names for itself."""
        self.arrays: dict[str, NDArray[Any]] = {}
        self.constants: list[str] = []
        self.functions: list[str] = []
        self._named: dict[str, Any] = dict.fromkeys(reserved, object()) | {"np": np}

    def name_for(self, wanted: str, value: Any, avoided: Collection[str] = ()) -> str:
        value = getattr(value, "py_func", value)  # a helper that its author decorated for Numba
        for name in (wanted + f"_{number}" * (number > 1) for number in itertools.count(1)):
            if name in avoided:
                continue
            if name not in self._named:
                self._named[name] = value
                self._define(name, value)
            if self._named[name] is value:
                return name
        raise AssertionError

    def _define(self, name: str, value: Any) -> None:
        home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
        if isinstance(value, ModuleType) and is_a_library(home):
            self.constants.append(f"import {home}" + f" as {name}" * (name != home))
        elif isinstance(value, FunctionType) and not is_a_library(home):
            self.functions.append(self._function(name, value))
        elif isinstance(value, np.ufunc) or (callable(value) and is_a_library(home)):
            self.constants.append(f"from {home or 'numpy'} import {value.__name__} as {name}")
        else:
            self.constants.append(f"{name} = {self._literal(value)}")

    def _function(self, name: str, function: FunctionType) -> str:
        if (found := definition(function)) is None:
            raise InputError(f"the source of {function.__name__} cannot be read")
        found.name = name
        node = _Renamer(self, function).visit(found)
        defaults = map(self._literal, function.__defaults__ or ())
        node.args.defaults = [ast.parse(default, mode="eval").body for default in defaults]
        return ast.unparse(ast.fix_missing_locations(node))

    def _literal(self, value: Any) -> str:
        if isinstance(value, Enum):
            return self._literal(value.value)
        if isinstance(value, np.ndarray | np.generic):
            self.arrays[key := f"constant.{len(self.arrays)}"] = widened(np.asarray(value))
            return f"ARRAYS[{key!r}]" + "[()]" * isinstance(value, np.generic)
        if isinstance(value, type) and hasattr(value, "_fields"):
            maker = self.name_for("collections", sys.modules["collections"])
            defaults = self._literal(tuple(getattr(value, "_field_defaults", {}).values()))
            return f"{maker}.namedtuple({value.__name__!r}, {value._fields!r}, defaults={defaults})"
        if isinstance(value, tuple):
            items = ", ".join(map(self._literal, value))
            if hasattr(value, "_fields"):
                return f"{self.name_for(type(value).__name__, type(value))}({items})"
            return f"({items}{',' * (len(value) == 1)})"
        if isinstance(value, dict):
            return f"dict({self._literal(list(value.items()))})"
        if isinstance(value, set | frozenset):
            return f"set({self._literal(sorted(value))})"
        if isinstance(value, list):
            return f"[{', '.join(map(self._literal, value))}]"
        if fields_of(value):
            return self._literal(plain(value))
        if isinstance(value, float) and not np.isfinite(value):
            return f"float('{value}')"
        if isinstance(value, bool | int | float | str | range | None):
            return repr(value)
        raise InputError(f"it reads {value!r:.60}, which cannot be written as plain Python")


class _Renamer(ast.NodeTransformer):
    """It also drops annotations, whose names the module lacks."""

    def __init__(self, source: PlainSource, function: FunctionType) -> None:
        self._source, code = source, function.__code__
        self._outside = outside_values(function)
        self._locals = {*code.co_varnames, *code.co_cellvars}

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return self._renamed(node) or node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return self._renamed(node) or self.generic_visit(node)

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.returns, node.decorator_list = None, []
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return self.visit(ast.Assign([node.target], node.value)) if node.value else ast.Pass()

    def _renamed(self, node: ast.expr) -> ast.Name | None:
        found = self._resolve(node)
        return found and ast.Name(self._source.name_for(*found, self._locals), ast.Load())

    def _resolve(self, node: ast.expr) -> tuple[str, Any] | None:
        """What a name stands for, or an attribute of one of the game's own modules, classes or objects."""
        if isinstance(node, ast.Name) and node.id in self._outside and node.id not in self._locals:
            return node.id, self._outside[node.id]
        if isinstance(node, ast.Attribute) and (found := self._resolve(node.value)):
            name, owner = found
            home = (
                owner.__name__ if isinstance(owner, ModuleType) else getattr(owner, "__module__", "builtins")
            )
            if not (is_a_library(home) or isinstance(owner, tuple | Enum)):
                return f"{name}_{node.attr}", getattr(owner, node.attr)
        return None


def widened(array: NDArray[Any]) -> NDArray[Any]:
    return array.astype(widened_dtype(array.dtype))


def widened_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Compiled code computes with 64-bit integers, where NumPy's small ones would overflow."""
    return np.dtype(np.int64) if dtype.kind in "iu" and dtype.itemsize < 8 else dtype
