"""What shows a seat something that `resample` deals again: a view, a mask, a bot, a drawing or a prompt."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arena.game import TextProtocol
from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.hashing import row_hashes
from arena.sim.information import resamples_idle_seats
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import end_to_end

MATCHES, TICKS, MOST_SEATS = 256, 24, 4
MATCHES_DRAWN = 8
MOST_BYTES = 2**21  # of records
DRAWING = "the drawing"

Probe = Callable[[CompiledSimulator, int], NDArray[Any]]
"""For each of the first matches, a number that stands for what it gives that seat."""
Words = NDArray[np.int64]


def leaks(spec: CompiledSpec, bots: Sequence[str], only: str | None = None) -> list[str]:
    """A fault for each that changes when the seat's unknowns are dealt again."""
    if spec.resample is None:
        return []
    matches, faults = max(min(MATCHES, MOST_BYTES // spec.dtype.itemsize), 2), dict[str, str]()
    sim, copy = (make_simulator(spec, matches, CPU) for _ in range(2))
    play, everyone = RandomPlay(sim), np.arange(matches)
    for tick in range(TICKS):
        for seat in range(min(len(spec.seats), MOST_SEATS)):
            copy.take_resampled(sim, seat, tick * MOST_SEATS + seat)
            copy.seeds.copy_(sim.seeds)  # so that a bot draws the same numbers
            real, dealt = sim.words(everyone), copy.words(everyone)
            for what, (probe, mend) in _probes(spec, seat, bots):
                if what in faults or only not in (None, what):
                    continue
                changed = _probed(probe, copy, real, seat) != _probed(probe, copy, dealt, seat)
                if changed.any():
                    match = int(changed.argmax())
                    field = _field_read(probe, copy, real[match], dealt[match], seat)
                    faults[what] = (
                        f"{spec.id}: for {spec.seats[seat].name} at step {int(sim.ticks[match])}, {what} "
                        f"depends on {field}, which resample deals again. {mend}"
                    )
        play.step()
        play.restart_finished()
    return list(faults.values())


def _probes(spec: CompiledSpec, seat: int, bots: Sequence[str]) -> Iterator[tuple[str, tuple[Probe, str]]]:
    either = "If that seat cannot know it, this is a leak. If it can, resample must keep it."
    yield "whose turn it is, or its reward", (_turn, "Resample must keep that.")
    yield "the mask", (_at_turns(lambda sim, rows, wanted: sim.legal(rows) & wanted[:, None]), either)
    for view in spec.views(spec.seats[seat].role):
        yield f"the view {view}", (_view(view), either)
    for bot in (bot for bot in bots if bot != "random"):
        yield f"bot:{bot}", (_bot(bot), "The bot cheats, so scores against it would mislead.")
    if spec.draws_seats:
        idle_too = resamples_idle_seats(spec)
        yield DRAWING, (_in_python(lambda sim, match, seat: sim.shapes(match, seat), idle_too), either)
    if isinstance(protocol := spec.protocol, TextProtocol):
        prompt = _in_python(lambda sim, match, seat: protocol.prompt(sim.record(match), seat), False)
        yield "the protocol's prompt", (prompt, either)


def _turn(sim: CompiledSimulator, seat: int) -> NDArray[Any]:
    return row_hashes(sim.acting[:, seat].numpy(), sim.rewards[:, seat].where(sim.acting[:, seat], 0).numpy())


def _at_turns(ask: Callable[[CompiledSimulator, torch.Tensor, torch.Tensor], torch.Tensor]) -> Probe:
    def probe(sim: CompiledSimulator, seat: int) -> NDArray[Any]:
        rows = torch.arange(sim.matches) * len(sim.spec.seats) + seat
        return row_hashes(ask(sim, rows, sim.acting.take(rows)).numpy())

    return probe


def _view(view: str) -> Probe:
    return _at_turns(lambda sim, rows, wanted: end_to_end(sim.observe(view, rows, wanted)))


def _bot(bot: str) -> Probe:
    return _at_turns(lambda sim, rows, wanted: sim.bot_actions(bot, rows, wanted))


def _in_python(ask: Callable[[CompiledSimulator, int, int], object], idle_too: bool) -> Probe:
    def probe(sim: CompiledSimulator, seat: int) -> NDArray[Any]:
        shown = (~sim.over if idle_too else sim.acting[:, seat])[:MATCHES_DRAWN].tolist()
        return np.array(
            [hash(repr(ask(sim, match, seat))) if asked else 0 for match, asked in enumerate(shown)]
        )

    return probe


def _probed(probe: Probe, sim: CompiledSimulator, words: Words, seat: int) -> NDArray[Any]:
    sim.take_words(words)
    return probe(sim, seat)


def _field_read(probe: Probe, sim: CompiledSimulator, real: Words, dealt: Words, seat: int) -> str:
    """The first number that is enough to change the answer, of those that were dealt again."""
    before, after = (words.view(sim.spec.dtype) for words in (real, dealt))
    usual = _probed(probe, sim, np.tile(real, (sim.matches, 1)), seat)[0]
    for name in (*sim.spec.rules.fields, "action"):
        for index in np.argwhere(before[name][0] != after[name][0])[:MATCHES].tolist():
            mixed = before.copy()
            mixed[name][0, *index] = after[name][0, *index]
            with suppress(Exception):  # half a deal need not be a position that the game's code can take
                if _probed(probe, sim, np.tile(mixed.view(np.int64), (sim.matches, 1)), seat)[0] != usual:
                    return f"match.{name}{index or ''}"
    return "something"
