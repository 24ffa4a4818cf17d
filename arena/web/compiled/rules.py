"""Entries for starting and stepping a match, and for asking its bots."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from arena.accel.wasm.heap import allocate
from arena.accel.wasm.memory import array_at, put, zeros

if TYPE_CHECKING:
    from arena.sim.compiled.driver import Body
    from arena.sim.compiled.spec import CompiledSpec

Entry = Callable[..., Any]


def opener(spec: CompiledSpec) -> Callable[[int, int], tuple[Any, Any]]:
    """From the addresses of a match and of the tables to the arrays that a body begins with."""
    of_a_match, of_tables = spec.dtype, spec.tables.dtype

    def opened(match: int, tables: int) -> tuple[Any, Any]:
        return array_at(match, 1, of_a_match), array_at(tables, 1, of_tables)

    return opened


def rules_entries(spec: CompiledSpec) -> dict[str, Entry]:
    opened, restart, play, width = opener(spec), spec.restart, spec.step, spec.dtype.itemsize // 8

    def start(match: int, tables: int) -> None:
        """From the seed that is in the record."""
        matches, constants = opened(match, tables)
        which, seeds = zeros(1, np.int8), zeros(1, np.int64)
        which[0], seeds[0] = 1, matches[0].seed
        restart(0, (matches, constants, array_at(match, (1, width), np.int64), which, seeds))

    def step(match: int, tables: int) -> None:
        play(0, opened(match, tables))

    return {"allocate": allocate, "start": start, "step": step}


def bot_entry(spec: CompiledSpec, consult: Body) -> Entry:
    opened, seats, actions = opener(spec), len(spec.seats), spec.dtype["action"]
    kind, numbers = actions.base, (*actions.shape, 1)[1]

    def bot(match: int, tables: int, seat: int) -> None:
        matches, constants = opened(match, tables)
        slots, chosen = zeros((1, seats), np.int32), zeros((1, numbers), kind)
        for other in range(seats):
            slots[0, other] = 0 if other == seat else -1
        consult(0, (matches, constants, slots, chosen))
        for number in range(numbers):
            put(chosen[0, number])

    return bot
