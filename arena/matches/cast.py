"""Who is asked for which rows, between one change of seating and the next."""

from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.players.ensemble import Ensemble, kinship
from arena.players.player import Player
from arena.sim.graphs import on_host

FEWEST_IN_AN_ENSEMBLE = 2  # on the host. On a GPU even one joins, so that its successor can take its shelves

Roster = Callable[[int], Player]
"""The player with a given number."""


class Cast:
    """Each part is a player with a fixed list of rows, which covers its present and upcoming seats."""

    def __init__(self, roster: Roster, seating: Tensor) -> None:
        self._roster, self._seating = roster, seating
        self._ensembles: dict[Hashable, Ensemble] = {}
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
            families[kinship(player) or player][number] = player
        if on_host(self._seating.device):
            for kin in [kin for kin, own in families.items() if len(own) < FEWEST_IN_AN_ENSEMBLE]:
                for number, player in families.pop(kin).items():
                    families[player][number] = player

        holders, parts = np.empty_like(numbers), []
        for place, (kin, family) in enumerate(families.items()):
            held = np.isin(numbers, list(family))
            holders[held], rows = place, np.flatnonzero(held.any(0))
            parts.append(
                (kin if isinstance(kin, Player) else self._ensemble(kin, family, numbers[:, rows]), rows)
            )
        self.holders.copy_(torch.from_numpy(holders).view_as(self.holders))
        layout = tuple((player, getattr(player, "layout", 0), rows.tobytes()) for player, rows in parts)
        if layout != self.layout:
            self.layout = layout
            self.parts = [(player, torch.from_numpy(rows).to(self._seating.device)) for player, rows in parts]

    def _ensemble(self, kin: Hashable, family: dict[int, Any], numbers: Any) -> Ensemble:
        if kin not in self._ensembles:
            self._ensembles[kin] = Ensemble(next(iter(family.values())), self._seating)
        self._ensembles[kin].seat(family, numbers)
        return self._ensembles[kin]
