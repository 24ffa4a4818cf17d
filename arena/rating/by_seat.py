"""Results by seat, whoever sat there: whether moving first is an advantage."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from arena.matches.results import Duels, Results
from arena.rating.head_to_head import score_interval
from arena.sim.spec import GameSpec


@dataclass(frozen=True)
class SeatFigures:
    name: str
    role: str
    team: int
    score: float | None
    """The share of rivals beaten. None in a game with one side, or a general-sum one."""
    low: float | None
    high: float | None
    mean_return: float
    metrics: dict[str, float]


def seat_duels(spec: GameSpec, results: Results) -> Duels:
    """With each seat as a player of its own. There are none unless matches have winners."""
    seats = np.broadcast_to(np.arange(len(spec.seats)), results.seating.shape)
    return replace(results, seating=seats).take(slice(None if spec.head_to_head else 0)).duels(spec.teams)


def by_seat(spec: GameSpec, results: Results, clusters: NDArray[np.int64]) -> list[SeatFigures]:
    """Matches in one of the `clusters`, such as those on one seed, count as one piece of evidence."""
    duels, figures = seat_duels(spec, results), []
    for number, (seat, team) in enumerate(zip(spec.seats, spec.teams, strict=True)):
        scores, matches = (column[duels.player == number] for column in (duels.score, duels.match))
        low, high = score_interval(scores, clusters[matches]) if len(scores) else (None, None)
        score = float(scores.mean()) if len(scores) else None
        mean_return = float(results.returns[:, number].mean())
        metrics = dict(zip(spec.metrics, results.metrics[:, number].mean(0).tolist(), strict=True))
        figures.append(SeatFigures(seat.name, seat.role, team, score, low, high, mean_return, metrics))
    return figures
