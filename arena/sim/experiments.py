"""Experiments in seeded random play, to find out what seats cannot see of one another."""

from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache

import numpy as np
import torch
from numpy.typing import NDArray

from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.hashing import Hashes, row_hashes
from arena.sim.payoffs import Flags
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

MATCHES, SLOW_MATCHES = 512, 64
TICKS, SLOW_TICKS = 48, 16
GROUPS = 2

Sides = tuple[int, ...]
"""A number for each seat. Those with different numbers count as rivals."""


@lru_cache(16)
def moves_at_once(spec: GameSpec) -> bool:
    with closing(make_simulator(spec, min(spec.most_matches, spec.affordable(16, 2)), CPU)) as sim:
        play = RandomPlay(sim)
        for _ in range(spec.affordable(4 * TICKS, TICKS)):
            if (sim.acting.numpy() & _of_rivals(tuple(spec.teams), sim.acting.numpy())).any():
                return True
            play.step()
            play.restart_finished()
    return False


def _of_rivals(sides: Sides, flags: Flags) -> Flags:
    """(matches, seats): whether any of each seat's rivals has the flag."""
    return np.asarray(flags @ np.not_equal.outer(sides, sides))


def _sights(sim: Simulator, idle_too: bool = False) -> Hashes:
    """(matches, seats): what each mover sees in its first view, with its mask. 0 for the others."""
    spec, rows = sim.spec, torch.arange(sim.acting.numel())
    shown = ~(sim.over[:, None] | sim.done) if idle_too else sim.acting
    parts = [sim.legal(rows) & sim.acting.reshape(-1, 1)]
    for role in spec.roles:
        wanted = (shown & torch.from_numpy(spec.plays(role))).flatten()
        parts += [part.clone() for part in sim.observe(spec.view(role), rows, wanted)]
    return np.where(shown.numpy(), row_hashes(*(part.numpy() for part in parts)).reshape(shown.shape), 0)


def _sample(spec: GameSpec) -> tuple[int, int]:
    """Matches and ticks."""
    matches, ticks = spec.affordable(MATCHES, SLOW_MATCHES), spec.affordable(TICKS, SLOW_TICKS)
    return max(min(matches, spec.most_matches) // 2 * 2, 2), ticks


def effects_of_resample(spec: CompiledSpec, sides: Sides, idle: bool) -> Iterator[tuple[bool, bool]]:
    """For movers or for idle seats in turn: whether it changes their own sight, and whether a rival's."""
    matches = min(_sample(spec)[0], 64)
    sim, copy = (make_simulator(spec, matches, CPU) for _ in range(2))
    play = RandomPlay(sim)
    for tick in range(TICKS):
        before, playing = _sights(sim, idle_too=True), ~(sim.over[:, None] | sim.done)
        for seat, chosen in enumerate(((sim.acting != idle) & playing).numpy().T):
            copy.take_resampled(sim, seat, tick)
            changed = (_sights(copy, idle_too=True) != before)[chosen]
            yield bool(changed[:, seat].any()), bool(_of_rivals(sides, changed)[:, seat].any())
        play.step()
        play.restart_finished()


def has_unseen_draws(spec: GameSpec, sides: Sides) -> bool:
    """Whether matches that have looked alike to a mover look different to a rival.

    Where an idle seat is shown nothing, only each seat's first sight is compared. The moves between two
    sights must then not count as a difference, so each group of matches shares its random choices.
    """
    (matches, ticks), seats, random = _sample(spec), len(spec.seats), np.random.default_rng(0)
    groups = np.arange(matches) if spec.shows_idle_seats else np.arange(matches) % GROUPS
    with closing(make_simulator(spec, matches, CPU)) as sim:
        play, histories = RandomPlay(sim), np.zeros(sim.acting.shape, np.uint64)
        for _ in range(ticks if spec.shows_idle_seats else 2 * seats):
            sights, acting = _sights(sim, idle_too=spec.shows_idle_seats), sim.acting.numpy()
            asked = acting & (spec.shows_idle_seats | (histories == 0))
            longer = row_hashes(histories.ravel(), sights.ravel()).reshape(sights.shape)
            histories = np.where(asked, longer, histories)
            for seat, team in enumerate(sides):
                rivals = (sights if spec.shows_idle_seats else histories)[:, np.not_equal(sides, team)]
                own = histories[:, seat] if spec.shows_idle_seats else row_hashes(histories[:, seat], groups)
                own, theirs = own[asked[:, seat]], row_hashes(rivals[asked[:, seat]])
                if len(np.unique(row_hashes(own, theirs))) > len(np.unique(own)):
                    return True
            draws = random.random((matches, seats, sim.actions.shape[2]))[groups].reshape(matches * seats, -1)
            wanted = sim.acting.flatten()
            sim.submit(play.rows, wanted, sim.random_actions(play.rows, wanted, draws))
            sim.step()
    return False


def has_unseen_deal(spec: GameSpec, sides: Sides) -> bool:
    """For deals so large that no two matches look alike: whether a number in one shows to some seats only.

    An outside env's numbers cannot be tried, so there any such deal is presumed to be hidden.
    """
    matches = _sample(spec)[0]
    with closing(make_simulator(spec, matches, CPU)) as sim:
        RandomPlay(sim)
        before = _sights(sim, idle_too=spec.shows_idle_seats)
        if len(np.unique(row_hashes(before))) <= matches // 2:
            return False
        if not isinstance(sim, CompiledSimulator):
            return True
        words = sim.words(np.arange(matches))
        records = sim.spec.records(words)
        dealt = [
            (name, tuple(index))
            for name in sim.spec.rules.fields
            for index in np.argwhere((records[name] != records[name][0]).any(0))
        ]
        for match in range(matches if dealt else 0):  # each takes one number from the match before
            name, index = dealt[match * max(len(dealt) // matches, 1) % len(dealt)]
            records[name][match, *index] = sim.record(match - 1)[name][index]
        sim.take_words(words)
        changed = _sights(sim, idle_too=True) != before
        return bool((sim.acting.numpy() & ~changed & _of_rivals(sides, changed)).any())


def share_of_clashes(spec: GameSpec) -> float:
    """Of ticks on which two rivals move at once: those after which some number depends on both moves.

    Triplets share a seed and all their random choices, until the second changes one's move and the third
    the other's.
    """
    (matches, ticks), seats, random = _sample(spec), len(spec.seats), np.random.default_rng(0)
    count, clashes = max(matches // 3, 1), list[bool]()
    with closing(make_simulator(spec, 3 * count, CPU)) as sim:
        play, acting = RandomPlay(sim), sim.acting.numpy()[:count]
        for round_number in range(4):
            sim.restart(torch.ones_like(sim.over), round_number * count + torch.arange(3 * count) % count)
            partings = random.geometric(0.3, count) - 1
            for tick in range(min(partings.max() + 1, ticks)):
                draws = np.stack([random.random((count, seats, sim.actions.shape[2]))] * 3)
                one = (acting * random.random(acting.shape)).argmax(1)
                rivals = acting & np.not_equal.outer(spec.teams, spec.teams)[one]
                (parting,) = ((partings == tick) & rivals.any(1)).nonzero()
                for copy, seat in ((1, one[parting]), (2, rivals.argmax(1)[parting])):
                    draws[copy, parting, seat] = random.random((len(parting), draws.shape[3]))
                wanted = sim.acting.flatten()
                chosen = sim.random_actions(play.rows, wanted, draws.reshape(len(wanted), -1))
                sim.submit(play.rows, wanted, chosen)
                sim.step()
                usual, second, third = _numbers(play).reshape(3, count, -1)[:, parting]
                goes_on = ~sim.done.numpy().reshape(3, count, seats)[:, parting].any((0, 2))
                tried = goes_on & (usual != second).any(1) & (usual != third).any(1)
                clashes += ((usual != second) & (usual != third)).any(1)[tried].tolist()
    return float(np.mean(clashes)) if clashes else 1.0


def _numbers(play: RandomPlay) -> NDArray[np.float64]:
    """(matches, numbers): the rewards, with the game's own fields or else with what seats observe."""
    sim = play.sim
    fields = sim.own_fields()
    if fields is None:
        parts = [seen.numpy() for _, seen in play.evidence()]
    else:
        parts = [sim.rewards.numpy(), *fields.values()]
    return np.concatenate([part.reshape(sim.matches, -1) for part in parts], 1, dtype=np.float64)


@lru_cache(16)
def moves_noticed(spec: GameSpec, sides: Sides) -> NDArray[np.int64]:
    """(2, flags): how often rivals noticed each action, and how often one missed it though it mattered.

    Twin matches share a seed and all their random choices but one. A rival has missed that move if its next
    turn looks the same in both, and the move mattered if anything differs afterwards.
    """
    (matches, ticks), seats, random = _sample(spec), len(spec.seats), np.random.default_rng(0)
    counts, pairs = np.zeros((2, max(spec.most_flags, 1)), np.int64), matches // 2
    with closing(make_simulator(spec, matches, CPU)) as sim:
        rows, acting = torch.arange(matches * seats), sim.acting.numpy().reshape(2, pairs, seats)
        for round_number in range(spec.affordable(16, 2)):
            sim.restart(torch.ones_like(sim.over), round_number * pairs + torch.arange(matches) % pairs)
            partings = random.geometric(ticks ** -random.random(pairs)) - 1  # to suit short matches and long
            moves = np.zeros((2, pairs), np.int64)
            awaited = np.zeros((pairs, seats), np.bool_)
            noticed, missed, mattered = np.zeros((3, pairs), np.bool_)
            for tick in range(ticks):
                one, other = _sights(sim).reshape(2, pairs, seats)
                missed |= (awaited & acting[0] & (one == other)).any(1)
                noticed |= (awaited & acting[0] & (one != other)).any(1)
                awaited &= ~acting.any(0)
                mattered |= (one != other).any(1)

                draws = np.stack([random.random((pairs, seats, sim.actions.shape[2]))] * 2)
                (parting,) = ((partings == tick) & acting[0].any(1)).nonzero()
                movers = (acting[0] * random.random((pairs, seats))).argmax(1)[parting]
                draws[1, parting, movers] = random.random((len(parting), draws.shape[3]))
                chosen = sim.random_actions(rows, sim.acting.flatten(), draws.reshape(len(rows), -1))
                played = chosen.numpy().reshape(draws.shape)[:, parting, movers]
                differs, moves[:, parting] = (played[0] != played[1]).any(1), played[..., 0]
                awaited[parting] = np.not_equal.outer(sides, sides)[movers] & differs[:, None]
                sim.submit(rows, sim.acting.flatten(), chosen)
                sim.step()
                mattered |= (sim.rewards[:pairs] != sim.rewards[pairs:]).any(1).numpy()
            unseen = missed & mattered
            for count, which in zip(counts, (noticed & ~unseen, unseen), strict=True):
                np.add.at(count, moves[:, which].clip(0, len(count) - 1).ravel(), 1)
    return counts
