"""How the latest training matches ended for each seat, for the positions that led there."""

import torch
from torch import Tensor

from arena.nn.preprocessing import TensorSpec
from arena.sim.simulator import Simulator, end_to_end

MATCH = "match"
"""The name under which a position keeps its key."""


def match_keys(sim: Simulator, rows: Tensor) -> Tensor:
    """One for each seat of each match. Training's seeds are consecutive, so these fill a table evenly."""
    seats = len(sim.spec.seats)
    return sim.seeds[rows // seats] % 2**40 * seats + rows % seats


class Endings:
    """A table by key, in which a later match may take an earlier one's place."""

    def __init__(self, capacity: int, seen: TensorSpec, device: torch.device) -> None:
        self._capacity = capacity
        # The spare last place takes what is written for matches that go on.
        self._keys = torch.full((capacity + 1,), -1, device=device)
        self._seen = torch.zeros(capacity + 1, *seen.shape, dtype=seen.dtype, device=device)

    def add(self, sim: Simulator, view: str, rows: Tensor, ended: Tensor) -> None:
        device, keys = self._keys.device, match_keys(sim, rows)
        places = torch.where(ended, keys % self._capacity, self._capacity).to(device)
        self._keys[places] = keys.to(device)
        self._seen[places] = end_to_end(sim.observe(view, rows, ended)).to(device, self._seen.dtype)

    def of(self, keys: Tensor) -> tuple[Tensor, Tensor]:
        """Whether each is known, and the seat's last observation."""
        places = keys % self._capacity
        return self._keys[places] == keys, self._seen[places]
