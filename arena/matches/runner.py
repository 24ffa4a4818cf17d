"""The one place where players meet a simulator. Training, rating and recording all go through it."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.accel.graphs import Graphed
from arena.accel.machine import on_host
from arena.matches.results import Results
from arena.nn.tensor_file import under, within
from arena.players.player import Player
from arena.players.stacked import StackedPlayer, stack_key
from arena.sim.simulator import Simulator

FEWEST_STACKED = 2  # on the host. On a GPU even one joins, so that its successor can take its slots

Roster = Callable[[int], Player]
"""The player with a given number."""


class Runner:
    """Seats change only between matches: a new seating waits in `upcoming` until its match restarts.

    Each player is handed a fixed list of rows, with a mask for those that it should play now. So shapes do
    not change from tick to tick.
    """

    def __init__(
        self,
        sim: Simulator,
        roster: Roster,
        seating: Tensor,
        seeds: Tensor,
        generator: torch.Generator | None = None,
    ) -> None:
        """Given the `generator` that all its players draw from, it may replay rollouts as a graph."""
        self.sim = sim
        self.seating = seating.to(sim.device, copy=True)
        self.upcoming = self.seating.clone()
        self.seeds = seeds.to(sim.device, copy=True)
        self._assignment = Assignment(roster, self.seating)
        self.graph = Graphed(
            self._play_on, generator if generator and generator.device.type == sim.device.type else None
        )
        sim.restart(torch.ones_like(sim.over), self.seeds)

    def gather_players(self) -> None:
        """Call after changing `upcoming`, and before the first tick."""
        self._assignment.gather(self.upcoming)

    @torch.no_grad()
    def tick(self) -> None:
        for (player, rows), wanted in zip(
            self._assignment.parts, self._assignment.wanted(self.sim.acting), strict=True
        ):
            player.act(self.sim, rows, wanted)
        self.sim.step()
        for player, rows in self._assignment.parts:
            player.after_tick(self.sim, rows)

    def roll_out(self, ticks: int, deadline: float = math.inf) -> Results:
        """Play on, starting a new match on a new seed wherever one ends. Returns those that ended.

        In an outside env, or beside a slow player, nobody moves on the ticks left at the `deadline`.
        """
        self.gather_players()
        slow = self.sim.spec.pace or any(player.is_slow for player, _ in self._assignment.parts)
        self._ticks, self._deadline = ticks, deadline if slow else math.inf
        if not all(player.can_be_recorded for player, _ in self._assignment.parts):
            return self._ended(self._play_on())
        return self._ended(self.graph((ticks, self._assignment.layout)))

    @torch.no_grad()
    def _play_on(self) -> list[Tensor]:
        sim, log, (holders, next_holders) = self.sim, list[list[Tensor]](), self._assignment.holders
        for player, _ in self._assignment.parts:
            player.before_rollout()
        for _ in range(self._ticks):
            if log and time.monotonic() > self._deadline:
                self._stand_still()
                continue
            self.tick()
            log.append(self._standing())
            self.seeds += sim.over * sim.matches
            torch.where(sim.over[:, None], self.upcoming, self.seating, out=self.seating)
            torch.where(sim.over[:, None], next_holders, holders, out=holders)
            sim.restart(sim.over, self.seeds)
        for player, _ in self._assignment.parts:
            player.after_rollout()
        return [torch.cat(column) for column in zip(*log, strict=True)]

    def _stand_still(self) -> None:
        self.sim.rewards.zero_()
        for player, rows in self._assignment.parts:
            player.act(self.sim, rows, torch.zeros_like(rows, dtype=torch.bool))
            player.after_tick(self.sim, rows)

    def results(self) -> Results:
        """The matches that are over."""
        return self._ended(self._standing())

    def close(self) -> None:
        for player, _ in self._assignment.parts:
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
            sim.whole(),
            sim.seeds,
            sim.ticks,
            self.seating,
            sim.outcomes,
            sim.returns,
            *sim.metrics.values(),
        )
        return [part.clone() for part in parts]

    def _ended(self, standing: Sequence[Tensor]) -> Results:
        ended = standing[0].nonzero().flatten()
        seeds, ticks, seating, *numbers = (part[ended].cpu() for part in standing[1:])
        by_seat = torch.stack([part.double() for part in numbers], dim=-1).numpy()
        outcomes, returns, metrics = by_seat[..., 0], by_seat[..., 1], by_seat[..., 2:]
        return Results(seeds.numpy(), ticks.long().numpy(), seating.numpy(), outcomes, returns, metrics)


class Assignment:
    """Who is asked for which rows. Each part is a player, with rows for its present and upcoming seats."""

    def __init__(self, roster: Roster, seating: Tensor) -> None:
        self._roster, self._seating = roster, seating
        self._stacks: dict[Hashable, StackedPlayer] = {}
        self.parts: list[tuple[Player, Tensor]] = []
        self.holders = torch.zeros(2, *seating.shape, dtype=torch.int64, device=seating.device)
        """Which part holds each seat, and which will in its next match."""
        self.layout: Hashable = None
        """While it stays the same, so do all the tensors that the parts use."""

    def gather(self, upcoming: Tensor) -> None:
        numbers = torch.stack([self._seating, upcoming]).flatten(1).cpu().numpy()
        families: dict[Hashable, dict[int, Any]] = defaultdict(dict)
        for number in np.unique(numbers).tolist():
            player = self._roster(number)
            families[stack_key(player) or player][number] = player
        if on_host(self._seating.device):
            for key in [key for key, members in families.items() if len(members) < FEWEST_STACKED]:
                for number, player in families.pop(key).items():
                    families[player][number] = player

        holders, parts = np.empty_like(numbers), []
        for place, (key, family) in enumerate(families.items()):
            held = np.isin(numbers, list(family))
            holders[held], rows = place, np.flatnonzero(held.any(0))
            parts.append(
                (key if isinstance(key, Player) else self._stack(key, family, numbers[:, rows]), rows)
            )
        self.holders.copy_(torch.from_numpy(holders).view_as(self.holders))
        layout = tuple((player, getattr(player, "layout", 0), rows.tobytes()) for player, rows in parts)
        if layout != self.layout:
            self.layout = layout
            self.parts = [(player, torch.from_numpy(rows).to(self._seating.device)) for player, rows in parts]

    def wanted(self, acting: Tensor) -> list[Tensor]:
        """For each part, which of its rows it is to play now."""
        if not on_host(acting.device):
            movers = torch.where(acting, self.holders[0], -1)
            return [movers.take(rows) == place for place, (_, rows) in enumerate(self.parts)]
        # NumPy takes a quarter of torch's time over so few numbers.
        numbers = np.where(acting.numpy().ravel(), self.holders.numpy()[0].ravel(), -1)
        return [
            torch.from_numpy(numbers.take(rows.numpy()) == place)
            for place, (_, rows) in enumerate(self.parts)
        ]

    def _stack(self, key: Hashable, family: dict[int, Any], numbers: Any) -> StackedPlayer:
        if key not in self._stacks:
            self._stacks[key] = StackedPlayer(next(iter(family.values())), self._seating)
        self._stacks[key].seat(family, numbers)
        return self._stacks[key]
