"""What a person is shown of a match: nothing that their seat may not know."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arena.draw.frames import Printout, Shown
from arena.errors import RulesFailed
from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.information import has_secrets, is_in_real_time, resamples_idle_seats
from arena.sim.simulator import Simulator
from arena.sim.spaces import leaves
from arena.sim.spec import GameSpec

TEXT_CANVAS = (4.0, 3.0)
DEALS, DEALS_WHILE_ALL_AGREE = 48, 3
COLUMNS, MOST_OBSERVED_LINES, MOST_MOVES = 48, 16, 8
FEWEST_LINES = 14  # blank ones keep the letters one size


class SeatView:
    """The game's own picture, for one match."""

    note = ""
    """Why the picture is not the game's own."""
    is_private = False
    """Seats are shown different pictures."""

    def __init__(self, spec: GameSpec) -> None:
        self.canvas = spec.canvas

    def shapes(self, sim: Simulator, seat: int, moves: Sequence[str]) -> list[Shown]:
        """It is called on every tick. `moves` are those so far, as the seat knows them."""
        return list(sim.shapes(0))


class DrawnForTheSeat(SeatView):
    is_private = True

    def shapes(self, sim: Simulator, seat: int, moves: Sequence[str]) -> list[Shown]:
        return list(sim.shapes(0, seat))


class WhatAllDealsShow(SeatView):
    """The shapes that stay the same, however `resample` deals. The match itself is never drawn."""

    def __init__(self, spec: CompiledSpec) -> None:
        super().__init__(spec)
        self._deals: Any = make_simulator(spec, DEALS, CPU)
        self._idle_too, self.is_private = resamples_idle_seats(spec), _is_private(spec)
        self._deals_differ, self._last = False, dict[int, list[Shown]]()

    def shapes(self, sim: Simulator, seat: int, moves: Sequence[str]) -> list[Shown]:
        assert isinstance(sim, CompiledSimulator)
        if sim.acting[0, seat] or self._idle_too:
            with suppress(RulesFailed):  # as it may once the match is over
                self._deals.take_words(sim.words(np.zeros(DEALS, np.int64)))
                self._deals.resample(seat, torch.arange(DEALS))
                self._last[seat] = self._shared_shapes(in_full=self.is_private or not self._last)
        return self._last.get(seat, [])

    def _shared_shapes(self, in_full: bool) -> list[Shown]:
        shared: list[Shown] = self._deals.shapes(0)
        for deal in range(1, DEALS):
            if deal >= DEALS_WHILE_ALL_AGREE and not (in_full or self._deals_differ):
                break
            drawn = set(self._deals.shapes(deal))
            self._deals_differ |= drawn != set(shared)
            shared = [shape for shape in shared if shape in drawn]
        return shared


class InWords(SeatView):
    """The seat's observation at its latest turn, and the moves so far."""

    def __init__(self, spec: GameSpec) -> None:
        self.canvas, self.is_private, self._seen = TEXT_CANVAS, _is_private(spec), dict[int, list[str]]()
        if spec.canvas:
            self.note = "The game's drawing might show what you may not know. --face-up shows it anyway."

    def shapes(self, sim: Simulator, seat: int, moves: Sequence[str]) -> list[Shown]:
        spec, role = sim.spec, sim.spec.seats[seat].role
        if sim.acting[0, seat]:
            parts = sim.observe(view := spec.view(role), torch.tensor([seat]), torch.tensor([True]))
            self._seen[seat] = [f"Your observation at tick {int(sim.ticks[0])} ({view})"]
            for leaf, part in zip(leaves(spec.views(role)[view]), parts, strict=True):
                self._seen[seat] += [leaf.name] * (len(parts) > 1) + _in_lines(part[0].numpy())
        seen = self._seen.get(seat, ["You have yet to see anything."])
        seen = seen[:MOST_OBSERVED_LINES] + ["…"] * (len(seen) > MOST_OBSERVED_LINES)
        played = ["…"] * (len(moves) > MOST_MOVES) + [*moves[-MOST_MOVES:]]
        lines = [*seen, "", "Moves so far", *(f"  {move}" for move in played or ["none"])]
        lines += [""] * (FEWEST_LINES - len(lines))
        return [Printout("\n".join(line.ljust(COLUMNS + 2) for line in lines))]


def _is_private(spec: GameSpec) -> bool:
    """People who steer by keys at the same time cannot take turns at the screen."""
    return spec.controls is None and has_secrets(spec, from_teammates_too=True)


def _in_lines(numbers: NDArray[Any]) -> list[str]:
    """A small table in full. Otherwise each number that is not 0, after its place."""
    if numbers.ndim == 2 and numbers.shape[1] <= COLUMNS // 6 and len(numbers) < MOST_OBSERVED_LINES:
        return ["".join(f"{number:6.3g}" for number in row) for row in numbers.astype(float)]
    listed = [
        f"[{','.join(map(str, place))}]={numbers[*place]:.3g}" if place else f"{numbers:.3g}"
        for place in np.argwhere(numbers)[: COLUMNS * MOST_OBSERVED_LINES].tolist()
    ]
    text = " ".join(listed) or "all zeros"
    return textwrap.wrap(text, COLUMNS, initial_indent="  ", subsequent_indent="  ")


def seat_view(spec: GameSpec, face_up: bool) -> SeatView:
    if spec.canvas is None:
        return InWords(spec)
    if face_up:
        return SeatView(spec)
    if spec.draws_seats:
        return DrawnForTheSeat(spec)
    if isinstance(spec, CompiledSpec) and spec.resample:
        return WhatAllDealsShow(spec)
    is_open = spec.hides_information is None and is_in_real_time(spec)
    return InWords(spec) if not is_open and has_secrets(spec, from_teammates_too=True) else SeatView(spec)
