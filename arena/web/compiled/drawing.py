"""Entries for a game's drawing and controls, which elsewhere run as ordinary Python."""

from __future__ import annotations

from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any

import numpy as np

from arena.accel.wasm.drawings import NO_SEAT, code_point, no_text, put_numbers
from arena.accel.wasm.heap import allocate
from arena.accel.wasm.memory import put, zeros
from arena.errors import GameError
from arena.sim.compiled import constants
from arena.sim.compiled.backends import ARENA, DoesNotCompile
from arena.sim.compiled.driver import with_tables
from arena.sim.compiled.rewrite.functions import rewritten
from arena.web.compiled.backend import Entries, Wasm
from arena.web.compiled.drawing_rewriter import DrawingRewriter, with_uniform_shapes
from arena.web.compiled.policy import observer
from arena.web.compiled.rules import Entry, opener

if TYPE_CHECKING:
    from arena.sim.compiled.spec import CompiledSpec

KEYS = ("up", "down", "left", "right", "fire")


class WasmDrawing(Wasm):
    cache_name = "wasm drawing"

    def module(self, entries: Entries) -> bytes:
        try:
            return super().module(entries)
        except DoesNotCompile as error:
            faults = "\n".join(map(str, error.faults))
            raise GameError(
                f"a page needs the game's drawing and controls to compile, and they do not:\n{faults}"
            ) from error

    @staticmethod
    def _constant(value: Any) -> Any:
        return constants.on_a_cpu(with_uniform_shapes(value))

    def _prepare(self, function: FunctionType) -> FunctionType:
        if Path(function.__code__.co_filename).is_relative_to(ARENA):
            return function
        record, _, flags = self._layout
        return rewritten(function, record, flags, DrawingRewriter)


def drawing_entries(spec: CompiledSpec, draws: bool, deals: bool) -> dict[str, Entry]:
    """Where it `draws` nothing, a person is shown the seat's observation. With `deals`, it can `resample`."""
    drawing, controls, opened = spec.rules.drawing, spec.rules.controls, opener(spec)
    entries: dict[str, Entry] = {"allocate": allocate}
    if drawing and draws:
        entries["draw"] = _drawing(spec, with_tables(drawing.shapes))
    else:
        entries |= {
            f"observe_{number}": _observing(spec, spec.view(role)) for number, role in enumerate(spec.roles)
        }
    area_of = drawing.action_area if drawing and draws else None
    press_key, place_of = (controls.press, controls.where) if controls else (None, None)
    deal: Any = spec.rules.resample and with_tables(spec.rules.resample)

    def area(match: int, tables: int, seat: int, action: int) -> None:
        put_numbers(area_of(opened(match, tables)[0][0], seat, action))  # type: ignore[misc]

    def press(match: int, tables: int, seat: int, key: int) -> None:
        put_numbers(press_key(opened(match, tables)[0][0], seat, KEYS[key] if key >= 0 else no_text()))  # type: ignore[misc]

    def where(match: int, tables: int, seat: int) -> None:
        put_numbers(place_of(opened(match, tables)[0][0], seat))  # type: ignore[misc]

    def resample(match: int, tables: int, seat: int) -> None:
        matches, constants = opened(match, tables)
        deal(matches[0], seat, constants[0])

    optional: dict[Entry, Any] = {area: area_of, press: press_key, where: draws and place_of, resample: deals}
    return entries | {entry.__name__: entry for entry, is_needed in optional.items() if is_needed}


def _put_text(text: str) -> None:
    put(len(text))
    for place in range(len(text)):
        put(code_point(text, place))


def _drawing(spec: CompiledSpec, shapes: Any) -> Entry:
    def for_all_alike(match: Any, seat: int, tables: Any) -> Any:
        return shapes(match, tables)

    opened, picture = opener(spec), shapes if spec.draws_seats else for_all_alike

    def draw(match: int, tables: int, seat: int) -> None:
        """For a spectator if the seat is −1. Each shape is its kind, five numbers, a text and a colour."""
        matches, constants = opened(match, tables)
        for numbers, text, colour in picture(matches[0], seat if seat >= 0 else NO_SEAT, constants[0]):
            put_numbers(numbers)
            _put_text(text)
            _put_text(colour)

    return draw


def _observing(spec: CompiledSpec, view: str) -> Entry:
    opened, fill, size = opener(spec), observer(spec, view), sum(spec.memory[view].sizes)

    def observe(match: int, tables: int, seat: int) -> None:
        (matches, constants), seen = opened(match, tables), zeros(size, np.float32)
        fill(matches[0], constants[0], seat, seen)
        for number in seen:
            put(number)

    return observe
