"""Several players as one, of whom one is drawn for each match."""

from collections.abc import Sequence

import torch
from torch import Tensor

from arena.players.player import Player
from arena.sim.simulator import Simulator

# Multiples of an irrational number are spread evenly, so consecutive seeds follow the weights closely.
GOLDEN = 1.618033988749895
SEEDS = 2**24  # few enough that the products keep their fractions


class Mixture(Player):
    """The draw is a function of the match's seed and the team, so it holds for the whole match."""

    def __init__(self, players: Sequence[Player], weights: Sequence[float]) -> None:
        super().__init__()
        self._players, self.most_matches = players, min(player.most_matches for player in players)
        self._edges = torch.tensor(weights, dtype=torch.float64).cumsum(0)[:-1] / sum(weights)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        teams = torch.tensor(sim.spec.teams, dtype=torch.float64, device=sim.device)
        draws = ((sim.seeds % SEEDS).double()[:, None] * GOLDEN * (teams + 1).sqrt()).frac().take(rows)
        drawn = torch.bucketize(draws, self._edges.to(sim.device), right=True)
        for number, player in enumerate(self._players):
            player.act(sim, rows, wanted & (drawn == number))
