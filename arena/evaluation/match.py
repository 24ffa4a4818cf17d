"""A scored series between named players: the work of `arena match`."""

from contextlib import closing
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from arena.evaluation.entrants import Entrants
from arena.evaluation.tables import with_metrics, write_rows
from arena.matches.results import Duels, Results
from arena.matches.seating import on_shared_seeds, rotations, substitutions
from arena.matches.series import Observer
from arena.rating.by_seat import SeatFigures, by_seat, seat_duels
from arena.rating.head_to_head import mean_interval, score_interval
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.sim.record import LAST_PLACE
from arena.sim.spec import GameSpec

STARTS_COMPARED = 8
SEAT_COLUMNS = ("match", "seed", "ticks", "seat", "role", "team", "player", "score", "outcome", "return")


@dataclass(frozen=True)
class Tally:
    name: str
    wins: int
    draws: int
    losses: int
    score: float | None
    """The share of rivals beaten, a tie counting half. None with no rival."""
    low: float | None
    high: float | None
    mean_return: float
    return_low: float | None
    return_high: float | None
    """None if there was only one seed."""
    metrics: dict[str, float]
    forfeits: dict[str, int]
    """How many matches it gave up, by reason."""


@dataclass(frozen=True)
class Contest:
    tallies: list[Tally]
    """In the order that the players were named."""
    seats: list[SeatFigures]
    results: Results
    repetitive: bool
    """Every seed gave the same match, so the intervals count one."""


def contest(
    entrants: Entrants, matches: int, record: Path | None = None, observer: Observer | None = None
) -> Contest:
    """Play with seats rotated. In a game with one side, every player plays each match's seed."""
    spec = entrants.spec
    turns = rotations(spec, len(entrants.names))
    count = matches * len(turns) if spec.cooperative else matches
    seating, seeds = on_shared_seeds(turns, count, entrants.first_seed)
    results = entrants.play(seating, seeds, record, observer)
    repetitive = is_repetitive(spec, results, len(turns))
    duels = _against_substitutes(entrants, results, turns) if spec.general_sum else results.duels(spec.teams)
    evidence = np.zeros_like(seeds) if repetitive else seeds
    tallies = [_tally(entrants, entrant, results, duels, evidence) for entrant in range(len(entrants.names))]
    return Contest(tallies, by_seat(spec, results, evidence), results, repetitive)


def write_seats(path: Path, entrants: Entrants, results: Results) -> None:
    """As CSV: a row for each seat of each match."""
    spec, duels = entrants.spec, seat_duels(entrants.spec, results)
    places = duels.match * len(spec.seats) + duels.player
    points, rivals = (np.bincount(places, each, results.seating.size) for each in (duels.score, None))
    scores = np.where(rivals, points / np.maximum(rivals, 1), None).reshape(results.seating.shape)  # type: ignore[call-overload]
    outcomes = np.where(results.outcomes > LAST_PLACE / 2, results.outcomes.astype(object), "forfeit")
    names = np.array(entrants.names, object)[results.seating]
    columns = names, scores, outcomes, results.returns, results.metrics
    rows = (
        [match + 1, seed, ticks, seat.name, seat.role, team, *figures, *metrics]
        for match, (seed, ticks) in enumerate(zip(results.seeds, results.ticks, strict=True))
        for seat, team, *figures, metrics in zip(
            spec.seats, spec.teams, *(column[match].tolist() for column in columns), strict=True
        )
    )
    write_rows(path, chain([with_metrics(SEAT_COLUMNS, spec.metrics)], rows))


def _against_substitutes(entrants: Entrants, results: Results, turns: np.ndarray) -> Duels:
    """Each player's results against what the others get in its place, with the same seed and company."""
    spec, played = entrants.spec, len(results.seeds)
    others = list(filter(entrants.can_sit, substitutions(spec, turns, len(entrants.names))))
    if others:
        count = len(np.unique(results.seeds)) * len(others)
        substituted = entrants.play(*on_shared_seeds(others, count, entrants.first_seed))
        results = Results.joined([results, substituted])
    duels = results.duels(*spec.scoring)
    return Duels._make(column[duels.match < played] for column in duels)


def is_repetitive(spec: GameSpec, results: Results, turns: int) -> bool:
    """Whether each seating's matches were all played alike, from starts that all look alike."""
    assert results.plays is not None
    endings = np.column_stack([results.plays.round(9), results.ticks, results.outcomes, results.returns])
    if len(endings) < STARTS_COMPARED * turns or (endings[turns:] != endings[:-turns]).any():
        return False
    with closing(make_simulator(spec, STARTS_COMPARED, CPU)) as sim:
        starts = (seen.reshape(STARTS_COMPARED, -1) for _, seen in RandomPlay(sim).evidence())
        return all(bool((seen == seen[0]).all()) for seen in starts)


def _tally(entrants: Entrants, entrant: int, results: Results, duels: Duels, evidence: np.ndarray) -> Tally:
    """An entrant wins a match by placing above every rival, and draws by sharing the top place with one."""
    spec = entrants.spec
    held, its_duels = results.seating == entrant, duels.player == entrant
    scores, contested = duels.score[its_duels], np.unique(duels.match[its_duels])
    if not spec.head_to_head:
        worst = np.ones(len(held))
        np.minimum.at(worst, duels.match[its_duels], scores)
        lead = worst[contested] - 0.5
    else:
        best = np.where(held, results.outcomes, -np.inf).max(1)[contested]
        best_rival = np.where(held, -np.inf, results.outcomes).max(1)[contested]
        lead = best - best_rival
    low, high = score_interval(scores, evidence[duels.match[its_duels]]) if its_duels.any() else (None, None)
    return_low, return_high = mean_interval(results.returns[held], evidence[held.nonzero()[0]])
    return Tally(
        name=entrants.names[entrant],
        wins=int((lead > 0).sum()),
        draws=int((lead == 0).sum()),
        losses=int((lead < 0).sum()),
        score=float(scores.mean()) if its_duels.any() else None,
        low=low,
        high=high,
        mean_return=float(results.returns[held].mean()),
        return_low=return_low,
        return_high=return_high,
        metrics=dict(zip(spec.metrics, results.metrics[held].mean(0).tolist(), strict=True)),
        forfeits=dict(entrants.forfeits(entrant)),
    )
