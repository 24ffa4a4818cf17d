"""Telling from its bytecode that a function keeps no state, so that one copy can play in many seats."""

import dis
from collections.abc import Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

WRITES = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_NAME"}
PLAIN_MODULES = {"math", "numpy", "random", "itertools", "operator", "statistics"}
SETTINGS = {"view", "role", "batched"}  # attributes that say how a function plays
LOOPHOLES = {"open", "globals", "vars", "setattr", "getattr", "exec", "eval", "__import__"}


def keeps_no_state(value: Any, seen: frozenset[FunctionType] = frozenset()) -> bool:
    """True only if it writes nothing outside itself, and all that it reaches is constant. In doubt, false."""
    if isinstance(value, tuple | frozenset):
        return all(keeps_no_state(item, seen) for item in value)
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in PLAIN_MODULES
    if not isinstance(value, FunctionType):
        return isinstance(value, bool | int | float | str | bytes | range | None)
    if value in seen:
        return True
    instructions = list(_instructions(value.__code__))
    names = {instruction.argval for instruction in instructions if instruction.opname == "LOAD_GLOBAL"}
    if (
        value.__closure__
        or vars(value).keys() - SETTINGS
        or names & LOOPHOLES
        or any(instruction.opname in WRITES for instruction in instructions)
    ):
        return False
    reached = [value.__globals__[name] for name in names & value.__globals__.keys()]
    defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
    return keeps_no_state((*reached, *defaults), seen | {value})


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        yield from _instructions(inner)
