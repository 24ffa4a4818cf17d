"""How well players do as strangers on one team."""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from arena.errors import InputError
from arena.evaluation.entrants import Entrants
from arena.matches.seating import on_shared_seeds
from arena.rating.head_to_head import mean_interval
from arena.sim.spec import GameSpec


@dataclass(frozen=True)
class Partnership:
    players: tuple[str, str]
    mean_return: float
    low: float | None
    high: float | None
    """None after a single seed."""
    metrics: dict[str, float]


def has_partners(spec: GameSpec) -> bool:
    return spec.cooperative and len(spec.seats) > 1


def require_partners(spec: GameSpec) -> None:
    if not has_partners(spec):
        kind = "one seat" if spec.cooperative else "rival sides"
        raise InputError(f"cross-play is for one team of several seats, and {spec.id} has {kind} here.")


def cross_play(entrants: Entrants, matches: int) -> list[Partnership]:
    """Every two, and each with itself, on the same seeds. They take alternate seats, and then swap."""
    spec, names, table = entrants.spec, entrants.names, []
    alternate = np.arange(len(spec.seats)) % 2
    for pair in combinations_with_replacement(range(len(names)), 2):
        seatings = np.unique(np.array(pair)[[alternate, 1 - alternate]], axis=0)
        results = entrants.play(*on_shared_seeds(seatings, matches * len(seatings), entrants.first_seed))
        returns = results.returns.mean(1)
        low, high = mean_interval(returns, results.seeds)
        metrics = dict(zip(spec.metrics, results.metrics.mean((0, 1)).tolist(), strict=True))
        table.append(Partnership((names[pair[0]], names[pair[1]]), float(returns.mean()), low, high, metrics))
    return table
