"""Seeded random play, for finding out how a game behaves."""

from collections.abc import Iterator

import torch
from torch import Tensor

from arena.errors import GameError
from arena.sim.audit import blame
from arena.sim.simulator import Parts, Simulator


class RandomPlay:
    def __init__(self, sim: Simulator) -> None:
        self.sim = sim
        self.rows = torch.arange(sim.acting.numel())
        self._seeds = torch.arange(sim.matches)
        sim.restart(torch.ones_like(sim.over), self._seeds)

    def observations(self) -> Iterator[tuple[str, str, Tensor, Parts]]:
        """Each role and view, which rows act in that role, and what they see."""
        sim = self.sim
        for role in sim.setup.roles:
            wanted = (sim.acting & torch.from_numpy(sim.setup.plays(role))).flatten()
            for view in sim.setup.views(role):
                yield role, view, wanted, sim.observe(view, self.rows, wanted)

    def evidence(self) -> Iterator[tuple[str, Tensor]]:
        """All that a seat could notice, as (rows, ...), each with what it would mean for it to differ."""
        acting = self.sim.acting.reshape(-1, 1)
        yield "is paid differently", self.sim.rewards.reshape(-1, 1)
        yield "moves at another time", acting
        yield "has another mask", self.sim.legal(self.rows) & acting
        for *_, parts in self.observations():
            yield from (("observes something else", part[:, None]) for part in parts)

    def step(self, bot: str = "random") -> None:
        sim, acting = self.sim, self.sim.acting.take(self.rows)
        sim.submit(self.rows, acting, sim.bot_actions(bot, self.rows, acting))
        sim.step()

    def restart_finished(self) -> None:
        self._seeds += self.sim.over * self.sim.matches
        self.sim.restart(self.sim.over, self._seeds)


def first_difference(one: Simulator, other: Simulator, ticks: int) -> GameError | None:
    """Play the same seeds and actions in both, and name the first thing that differs."""
    plays = RandomPlay(one), RandomPlay(other)
    for _ in range(ticks):
        for (what, first), (_, second) in zip(*(play.evidence() for play in plays), strict=True):
            differs = (first != second).flatten(1).any(1)
            if differs.any():
                return blame(one, differs.numpy(), f"{what} when the same seed and actions are played again")
        for play in plays:
            play.step()
            play.restart_finished()
    return None
