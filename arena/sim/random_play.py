"""Seeded random play, for finding out how a game behaves."""

import math
from collections.abc import Collection, Iterator
from contextlib import closing, suppress
from functools import lru_cache
from itertools import chain

import torch
from torch import Tensor

from arena.accel.allocations import counting_allocations
from arena.accel.machine import HOST
from arena.errors import GameError
from arena.sim.audit import blame
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.factory import make_simulator
from arena.sim.payoffs import ZERO_SUM, Payoffs, sides_of
from arena.sim.simulator import Parts, Simulator
from arena.sim.spaces import leaves
from arena.sim.spec import GameSpec

LONGEST_OPENING = 4  # ticks
TICKS_WITHOUT_CHANCE = 32
LONGEST_MEASURED = 200


class RandomPlay:
    def __init__(self, sim: Simulator) -> None:
        self.sim = sim
        self.rows = torch.arange(sim.acting.numel())
        self._seeds = torch.arange(sim.matches)
        sim.restart(torch.ones_like(sim.over), self._seeds)

    def observations(self, only: Collection[str] | None = None) -> Iterator[tuple[str, str, Tensor, Parts]]:
        """Each role and view, which rows act in that role, and what they see."""
        sim = self.sim
        for role in sim.spec.roles:
            wanted = (sim.acting & torch.from_numpy(sim.spec.plays(role))).flatten()
            for view in (name for name in sim.spec.views(role) if only is None or name in only):
                yield role, view, wanted, sim.observe(view, self.rows, wanted)

    def evidence(self, views: Collection[str] | None = None) -> Iterator[tuple[str, Tensor]]:
        """All that a seat could notice, as (rows, ...), each with what it would mean for it to differ."""
        acting = self.sim.acting.reshape(-1, 1)
        yield "is paid differently", self.sim.rewards.reshape(-1, 1)
        yield "moves at another time", acting
        yield "has another mask", self.sim.legal(self.rows) & acting
        for *_, parts in self.observations(views):
            yield from (("observes something else", part[:, None]) for part in parts)

    def choose(self, bot: str = "random") -> None:
        sim, acting = self.sim, self.sim.acting.take(self.rows)
        sim.submit(self.rows, acting, sim.bot_actions(bot, self.rows, acting))

    def step(self, bot: str = "random") -> None:
        self.choose(bot)
        self.sim.step()

    def restart_finished(self) -> None:
        self._seeds += self.sim.over * self.sim.matches
        self.sim.restart(self.sim.over, self._seeds)


def first_difference(
    one: Simulator, other: Simulator, ticks: int, views: Collection[str] | None = None
) -> GameError | None:
    """Play the same seeds and actions in both, and name the first thing that differs."""
    plays = RandomPlay(one), RandomPlay(other)
    for _ in range(ticks):
        for (what, first), (_, second) in zip(*(play.evidence(views) for play in plays), strict=True):
            differs = (first != second).flatten(1).any(1)
            if differs.any():
                return blame(one, differs.numpy(), f"{what} when the same seed and actions are played again")
        for play in plays:
            play.step()
            play.restart_finished()
    return None


def returns_balance(spec: CompiledSpec) -> bool:
    """Whether the sides' returns add up to a fixed total, as far as random play shows.

    If the rules fail here, or do not compile, they do so again where that is reported in full.
    """
    payoffs, matches = Payoffs(len(spec.seats)), min(spec.most_matches, 256) // 2 * 2 or 2
    with suppress(GameError), closing(make_simulator(spec, matches, HOST)) as sim:
        play = RandomPlay(sim)
        while not sim.over.all():
            play.step()
        payoffs.add_returns(sim.returns.numpy().reshape(2, -1, len(spec.seats)))
    return (payoffs.imbalance(sides_of(spec.teams)) or 0) < ZERO_SUM


def usual_opening(spec: GameSpec, views: Collection[str] = ()) -> int:
    """The random ticks that rated matches begin with. Without chance, rivals learn lines by heart.

    It looks for chance in those `views` first, so that the others may never need compiling.
    """
    if not spec.head_to_head:
        return 0
    with closing(make_simulator(spec, max(min(spec.most_matches, 16), 2), HOST)) as sim:
        play = RandomPlay(sim)
        for _ in range(TICKS_WITHOUT_CHANCE):
            evidence = chain(play.evidence(views), play.evidence())
            by_match = (seen.reshape(sim.matches, -1) for _, seen in evidence)
            if any((seen != seen[0]).any() for seen in by_match):
                return 0
            play.choose()
            sim.actions[1:] = sim.actions[0].clone()
            sim.step()

        play = RandomPlay(sim)
        for _ in range(2 * LONGEST_OPENING):
            play.step()
        return int(sim.ticks.float().quantile(0.1)) // 2  # so that few matches are decided by it


def usual_length(spec: GameSpec) -> int:
    """The median ticks of a match of random play, up to `LONGEST_MEASURED`."""
    with closing(make_simulator(spec, min(spec.most_matches, 64), HOST)) as sim:
        play = RandomPlay(sim)
        while not sim.over.all() and sim.ticks.max() < LONGEST_MEASURED:
            play.step()
        return int(sim.ticks.median())


@lru_cache(16)
def allocations_a_tick(spec: GameSpec) -> float:
    """Of one match, early in random play. It tells how costly the rules are, alike on every machine."""
    if not (isinstance(spec, CompiledSpec) and spec.rules.check_indices):  # the rest were written for CUDA
        return 0
    with closing(make_simulator(spec, matches := 4, HOST)) as sim:
        play = RandomPlay(sim)
        play.step()  # which builds the constants
        with counting_allocations() as count:
            for _ in range(ticks := 4):
                play.restart_finished()
                play.step()
    return count() / (matches * ticks)


@lru_cache(16)
def cell_states(spec: GameSpec, role: str, view: str, most: int) -> list[list[float]]:
    """What the cells of a view's grid hold in random play, by plane. Nothing if there are over `most`."""
    (leaf, *others), found = leaves(spec.views(role)[view]), set[tuple[float, ...]]()
    if others or (axes := leaf.plane()) is None:
        return []
    with closing(make_simulator(spec, min(spec.most_matches, 32), HOST)) as sim:
        play, in_role = RandomPlay(sim), torch.from_numpy(spec.plays(role))
        for _ in range(LONGEST_MEASURED):
            wanted = (sim.acting & in_role).flatten()
            seen = sim.observe(view, play.rows, wanted)[0][wanted]
            cells = seen.movedim([axis + 1 for axis in axes], [1, 2]).flatten(0, 2)
            found |= set(map(tuple, cells.reshape(len(cells), math.prod(cells.shape[1:])).float().tolist()))
            if len(found) > most:
                return []
            play.step()
            play.restart_finished()
    return list(map(list, sorted(found)))
