"""The positions of a compiled game: its records, stepped through every outcome of chance."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arena.exact.chance import Chance, Outcomes, Run, Words
from arena.exact.positions import Floats, Indices, NoExactAnswer, Positions, Successors
from arena.sim.compiled.backends import RulesBackend
from arena.sim.compiled.binding import mentions
from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

MATCHES_AT_ONCE = 4096


def starts(spec: CompiledSpec, most: int) -> Successors:
    if spec.rota == 1 and any(mentions(rule, "seed") for rule in (spec.rules.start, spec.rules.step)):
        raise NoExactAnswer(f"{spec.id} reads match.seed, and only draws by random_below can be listed.")

    def restart(backend: RulesBackend, matches: NDArray[Any], words: Words, seeds: Indices) -> Words:
        backend.launcher(spec.restart, matches, spec.tables, words, np.ones(len(seeds), np.bool_), seeds)()
        return words

    chance, blank = Chance(spec), np.zeros((spec.rota, spec.dtype.itemsize // 8), np.int64)
    origins, chances, words = _outcomes(spec, chance, restart, blank, most)
    return Successors(0 * origins, chances / spec.rota, Records(spec, chance, words))


def _outcomes(spec: CompiledSpec, chance: Chance, run: Run, records: Words, most: int) -> Outcomes:
    """The usual code runs first, since most calls draw nothing, and it is compiled already."""
    words = records.copy()
    matches = spec.records(words)
    run(spec.backend("cpu"), matches, words, np.arange(len(words)))
    (certain,), (uncertain,) = (matches["draws"] == 0).nonzero(), matches["draws"].nonzero()
    if not len(uncertain):
        return Outcomes(certain, np.ones(len(certain)), words)
    drawn = chance.outcomes(
        lambda backend, matches, words, origins: run(backend, matches, words, uncertain[origins]),
        records[uncertain],
        most - len(certain),
    )
    return Outcomes(
        np.r_[certain, uncertain[drawn.origins]],
        np.r_[np.ones(len(certain)), drawn.chances],
        np.concatenate([words[certain], drawn.rows]),
    )


class Records(Positions):
    def __init__(self, spec: CompiledSpec, chance: Chance, words: Words) -> None:
        self._spec, self._chance, self._words = spec, chance, words
        matches = spec.records(words)
        self.acting, self.legal, self.over = (matches[name] != 0 for name in ("acting", "legal", "over"))
        placings = np.sign(matches["outcome"] - matches["outcome"][:, ::-1])
        self.payoffs = (placings if spec.payoff == "outcome" else matches["total"]).astype(np.float64)

    def observe(self, view: str, seat: int, which: Indices) -> NDArray[Any]:
        return self._spec.observations(view, self._words[which], _slots(len(which), seat) >= 0)

    def after(self, which: Indices, actions: Indices, most: int) -> Successors:
        spec, chosen = self._spec, actions.astype(np.int32)[..., None]

        def step(backend: RulesBackend, matches: NDArray[Any], words: Words, moves: Indices) -> Words:
            backend.launcher(spec.step_with_chosen, matches, spec.tables, chosen[moves])()
            return words

        origins, chances, words = _outcomes(spec, self._chance, step, self._words[which], most)
        return Successors(origins, chances, Records(spec, self._chance, words))

    def bot_chances(self, bot: str, seat: int, which: Indices, most: int) -> Floats:
        """(which, actions)"""
        spec = self._spec

        def consult(backend: RulesBackend, matches: NDArray[Any], words: Words, _: Indices) -> NDArray[Any]:
            chosen = np.zeros((len(matches), 1), np.int32)
            backend.launcher(spec.consult[bot], matches, spec.tables, _slots(len(matches), seat), chosen)()
            return chosen

        origins, chances, chosen = self._chance.outcomes(consult, self._words[which], most)
        table = np.zeros((len(which), self.legal.shape[2]))
        table[origins, chosen[:, 0]] = chances
        return table

    def in_simulators(self, which: Indices) -> Iterator[CompiledSimulator]:
        """Those positions, in order, some thousands at a time."""
        for first in range(0, len(which), MATCHES_AT_ONCE):
            words = self._words[which[first : first + MATCHES_AT_ONCE]]
            with closing(make_simulator(self._spec, len(words), CPU)) as sim:
                sim.take_words(words)
                sim.seeds.copy_(torch.arange(len(words)))
                yield sim


def _slots(count: int, seat: int) -> NDArray[np.int32]:
    slots = np.full((count, 2), -1, np.int32)
    slots[:, seat] = np.arange(count)
    return slots
