"""How well players do as strangers on one team."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from arena.errors import InputError
from arena.matches.seating import on_shared_seeds
from arena.rating.head_to_head import mean_interval
from arena.runs.entrants import Entrants
from arena.sim.setup import Setup


@dataclass(frozen=True)
class Partnership:
    players: tuple[str, str]
    mean_return: float
    low: float | None
    high: float | None
    """None after a single seed."""
    metrics: dict[str, float]


def has_partners(setup: Setup) -> bool:
    return setup.cooperative and len(setup.seats) > 1


def require_partners(setup: Setup) -> None:
    if not has_partners(setup):
        kind = "one seat" if setup.cooperative else "rival sides"
        raise InputError(f"cross-play is for one team of several seats, and {setup.id} has {kind} here.")


def cross_play(entrants: Entrants, matches: int) -> list[Partnership]:
    """Every two, and each with itself, on the same seeds. They take alternate seats, and then swap."""
    setup, names, table = entrants.setup, entrants.names, []
    alternate = np.arange(len(setup.seats)) % 2
    for pair in combinations_with_replacement(range(len(names)), 2):
        seatings = np.unique(np.array(pair)[[alternate, 1 - alternate]], axis=0)
        results = entrants.play(*on_shared_seeds(seatings, matches * len(seatings), entrants.first_seed))
        returns = results.returns.mean(1)
        low, high = mean_interval(returns, results.seeds)
        table.append(
            Partnership(
                (names[pair[0]], names[pair[1]]),
                float(returns.mean()),
                low,
                high,
                dict(zip(setup.metrics, results.metrics.mean((0, 1)).tolist(), strict=True)),
            )
        )
    return table
