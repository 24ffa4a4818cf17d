"""The one place where players meet a simulator. Training, rating and recording all go through it."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor

from arena.matches.results import Results
from arena.players.player import Player
from arena.players.tensor_file import under, within
from arena.sim.simulator import Simulator

Roster = Callable[[int], Player]
"""The player with a given number."""


class Runner:
    """Seats change only between matches: a new seating waits in `upcoming` until its match restarts.

    Each player is handed a fixed list of rows, covering its present and upcoming seats, with a mask for
    those that it should play now. So shapes do not change from tick to tick.
    """

    def __init__(self, sim: Simulator, roster: Roster, seating: Tensor, seeds: Tensor) -> None:
        self.sim = sim
        self._roster = roster
        self.seating = seating.to(sim.device, copy=True)
        self.upcoming = self.seating.clone()
        self.seeds = seeds.to(sim.device, copy=True)
        self._seated: list[tuple[int, Player, Tensor]] = []
        sim.restart(torch.ones_like(sim.over), self.seeds)

    def gather_players(self) -> None:
        """Call after changing `upcoming`, and before the first tick."""
        both = torch.stack([self.seating, self.upcoming]).flatten(1)
        self._seated = [
            (number, self._roster(number), (both == number).any(0).nonzero().flatten())
            for number in both.unique().tolist()
        ]

    @torch.no_grad()
    def tick(self) -> None:
        movers = torch.where(self.sim.acting, self.seating, -1)
        for number, player, rows in self._seated:
            player.act(self.sim, rows, movers.take(rows) == number)
        self.sim.step()
        for _, player, rows in self._seated:
            player.after_tick(self.sim, rows)

    def roll_out(self, ticks: int) -> Results:
        """Play on, starting a new match on a new seed wherever one ends. Returns those that ended."""
        self.gather_players()
        sim, log = self.sim, []
        for _ in range(ticks):
            self.tick()
            log.append(self._standing())
            self.seeds += sim.over * sim.matches
            torch.where(sim.over[:, None], self.upcoming, self.seating, out=self.seating)
            sim.restart(sim.over, self.seeds)
        return self._ended([torch.cat(column) for column in zip(*log, strict=True)])

    def results(self) -> Results:
        """The matches that are over."""
        return self._ended(self._standing())

    def close(self) -> None:
        for _, player, _ in self._seated:
            player.close()
        self.sim.close()

    def save(self) -> dict[str, Tensor]:
        matches = self.sim.save()
        notes = under("notes", self.sim.notes) if matches else {}
        return {"seating": self.seating, "upcoming": self.upcoming, "seeds": self.seeds, **matches, **notes}

    def restore(self, saved: Mapping[str, Tensor]) -> bool:
        """False if the matches in progress had to start again."""
        self.seating.copy_(saved["seating"])
        self.upcoming.copy_(saved["upcoming"])
        self.seeds.copy_(saved["seeds"])
        self.sim.restart(torch.ones_like(self.sim.over), self.seeds)
        restored = self.sim.restore(saved)
        if restored:
            self.sim.notes = within("notes", saved)
        return restored

    def _standing(self) -> list[Tensor]:
        sim = self.sim
        parts = (
            sim.over,
            sim.seeds,
            sim.ticks,
            self.seating,
            sim.outcomes,
            sim.returns,
            *sim.metrics.values(),
        )
        return [part.clone() for part in parts]

    def _ended(self, standing: list[Tensor]) -> Results:
        ended = standing[0].nonzero().flatten()
        seeds, ticks, seating, *numbers = (part[ended].cpu() for part in standing[1:])
        by_seat = torch.stack([part.double() for part in numbers], dim=-1).numpy()
        outcomes, returns, metrics = by_seat[..., 0], by_seat[..., 1], by_seat[..., 2:]
        return Results(seeds.numpy(), ticks.long().numpy(), seating.numpy(), outcomes, returns, metrics)
