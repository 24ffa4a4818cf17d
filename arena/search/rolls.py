"""Finding out whether a game rolls dice for the next turn, and which of a view's numbers show them.

With those hidden, the view after a turn is an afterstate: what a position is worth whatever is rolled.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.sim.compiled.spec import CompiledSpec
from arena.sim.compiled.views import ViewMemory
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import Parts

HIDDEN = 0.5  # what stands for each of the roll's numbers
MATCHES, TICKS = 32, 150
SHARED_ROLLS, ROLLS = 3, 5  # the first are alike for every step, and the others show all the dice's faces
FEWEST_ROLLS_A_TICK = 1 / 8  # with fewer, depth matters more
FEWEST_ALIKE = 2 / 3  # of the rolls from one seed. In the others, a seat that could not move rolled again
MOST_CONFLICTS = 0.02  # of the afterstates that are met again


@lru_cache(16)
def rolled_numbers(spec: CompiledSpec, view: str) -> list[int]:
    """Places in the view, with its parts end to end. Nothing if an afterstate would not tell the position."""
    if not (spec.rules.perfect_information and spec.has_winners and len(spec.roles) == 1):
        return []
    ticks, samples, seats = 0, [], []
    for words, movers in _random_moves(spec):
        if (movers.sum(1) > 1).any():
            return []
        ticks += len(words)
        after, their_movers = _seen_after(spec, view, words, movers, ticks)
        samples.append(after)
        seats.append(their_movers)
    seen, by = np.concatenate(samples, 1), np.concatenate(seats)
    rolled = (seen != seen[0]).any((0, 1))
    if seen.shape[1] < FEWEST_ROLLS_A_TICK * ticks or not rolled.any():
        return []
    if any(_remembers(each[:, rolled], by) or _loses_something(each, rolled) for each in seen[:SHARED_ROLLS]):
        return []
    return np.flatnonzero(rolled).tolist()


def afterstates(seen: Tensor, rolled: Sequence[int] | Tensor, memory: ViewMemory) -> Parts:
    """From (rows, numbers), which it may overwrite."""
    seen = seen.float().index_fill_(1, torch.as_tensor(rolled), HIDDEN)
    return memory.split(seen)


def _random_moves(spec: CompiledSpec) -> Iterator[tuple[NDArray[np.int64], NDArray[np.bool_]]]:
    """Records with their next actions written in, and who acts. Each comes twice, to meet like outcomes."""
    with closing(make_simulator(spec, min(MATCHES, spec.most_matches), CPU)) as sim:
        play, random = RandomPlay(sim), np.random.default_rng(0)
        for _ in range(TICKS):
            words = np.repeat(sim.words(np.arange(sim.matches)), 2, 0)
            records = spec.records(words)
            records["action"] = (random.random(records["legal"].shape) * records["legal"]).argmax(2)
            yield words, records["acting"] != 0
            play.step()
            play.restart_finished()


def _seen_after(
    spec: CompiledSpec, view: str, words: NDArray[np.int64], movers: NDArray[np.bool_], first_seed: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Of the steps that drew chance and did not end the match: (rolls, steps, numbers), and who moved."""
    has_a_mover = np.flatnonzero(movers.any(1))
    seen, rolls = [], np.ones(len(has_a_mover), bool)
    for seed in range(ROLLS):
        after = words[has_a_mover]
        records = spec.records(after)
        own_seeds = (first_seed + np.arange(len(after))) * ROLLS
        records["seed"], records["draws"] = seed + own_seeds * (seed >= SHARED_ROLLS), 0
        spec.run(spec.step, after)
        rolls &= (records["draws"] > 0) & (records["over"] == 0)
        parts = spec.parts(view, spec.observations(view, after, movers[has_a_mover]))
        sizes = spec.memory[view].sizes
        seen.append(
            np.concatenate([part.reshape(-1, size) for part, size in zip(parts, sizes, strict=True)], 1)
        )
    return np.stack(seen)[:, rolls], movers[has_a_mover].argmax(1)[rolls]


def _remembers(numbers: NDArray[Any], movers: NDArray[Any]) -> bool:
    """After one seed, dice are the same in every position. A score or a health that chance adds to is not."""
    usual = (
        np.unique(numbers[movers == seat], axis=0, return_counts=True)[1].max() for seat in np.unique(movers)
    )
    return bool(sum(usual) < FEWEST_ALIKE * len(numbers))


def _loses_something(seen: NDArray[Any], rolled: NDArray[np.bool_]) -> bool:
    """Whether views that differ after the same roll look alike with it hidden, as where dice are kept."""
    firsts: dict[bytes, bytes] = {}
    conflicts = sum(firsts.setdefault(row[~rolled].tobytes(), row.tobytes()) != row.tobytes() for row in seen)
    return conflicts > MOST_CONFLICTS * (len(seen) - len(firsts))
