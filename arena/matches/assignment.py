"""Which player is asked for which rows, and the one loop that plays a tick."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.accel.machine import on_host
from arena.accel.transfers import upload
from arena.matches.results import Integers, players_in
from arena.players.player import Player
from arena.players.stacked import StackedPlayer, stack_key
from arena.sim.simulator import Simulator

FEWEST_STACKED = 2

Roster = Callable[[int], Player]
"""The player with a given number."""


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

    def gather(self, seated: Integers, keep_layout: bool) -> None:
        """`seated` has the present seating and the upcoming one.

        To `keep_layout` as opponents come and go, every frozen policy joins a stack that has slots to spare.
        """
        numbers = seated.reshape(2, -1)
        families: dict[Hashable, dict[int, Any]] = defaultdict(dict)
        for number in players_in(numbers):
            player = self._roster(number)
            families[stack_key(player, keep_layout) or player][number] = player
        if not keep_layout:
            for key in [key for key, members in families.items() if len(members) < FEWEST_STACKED]:
                for number, player in families.pop(key).items():
                    families[player][number] = player

        part_of = np.zeros(1 + max(map(max, families.values())), np.int64)
        for place, family in enumerate(families.values()):
            part_of[list(family)] = place
        holders, parts = part_of.take(numbers), []
        for place, (key, family) in enumerate(families.items()):
            rows = np.flatnonzero((holders == place).any(0))
            player = key if isinstance(key, Player) else self._stack(key, family)
            if isinstance(player, StackedPlayer):
                player.seat(family, numbers.take(rows, 1), keep_layout)
            parts.append((player, rows))
        upload(holders, self.holders)
        layout = tuple((player, getattr(player, "layout", 0), rows.tobytes()) for player, rows in parts)
        if layout != self.layout:
            self.layout = layout
            self.parts = [(player, torch.from_numpy(rows).to(self._seating.device)) for player, rows in parts]

    @property
    def needs_history(self) -> bool:
        return any(player.needs_history for player, _ in self.parts)

    @torch.no_grad()
    def play_tick(self, sim: Simulator, paused: Tensor | None = None) -> None:
        """Every player acts, the matches step, and every player sees what followed."""
        acting = sim.acting if paused is None else sim.acting & ~(sim.over | paused)[:, None]
        for (player, rows), wanted in zip(self.parts, self._wanted(acting), strict=True):
            player.act(sim, rows, wanted)
        sim.step(paused)
        for player, rows in self.parts:
            player.after_tick(sim, rows)

    def close(self) -> None:
        for player, _ in self.parts:
            player.close()

    def _wanted(self, acting: Tensor) -> list[Tensor]:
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

    def _stack(self, key: Hashable, family: dict[int, Any]) -> StackedPlayer:
        if key not in self._stacks:
            self._stacks[key] = StackedPlayer(next(iter(family.values())), self._seating)
        return self._stacks[key]
