"""A scored series between named players: the work of `arena match`."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from arena.matches.recording import Recording
from arena.matches.replay import SUFFIX, replay_name
from arena.matches.results import Results
from arena.matches.seating import on_shared_seeds, rotations
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.matches.series import play_series
from arena.rating.head_to_head import score_interval
from arena.runs.resolve import Manner, resolve_player
from arena.sim.devices import CPU
from arena.sim.setup import Setup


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
    metrics: dict[str, float]
    forfeits: dict[str, int]
    """How many matches it gave up, by reason."""


def contest(
    setup: Setup,
    names: Sequence[str],
    matches: int,
    seed: int = 0,
    greedy: bool = False,
    move_seconds: float = 1.0,
    record: Path | None = None,
) -> list[Tally]:
    """Play with seats rotated. Tallies come in the order of `names`."""
    random = stream(seed, Purpose.EVALUATION)
    manner = Manner(torch.Generator().manual_seed(draw_seed(random)), greedy, move_seconds)
    entrants, seeds = on_shared_seeds(rotations(setup, len(names)), matches, draw_seed(random))

    # An entrant that holds seats of several roles is a line-up, with a player for each.
    roles = len(setup.roles)
    seating = entrants * roles + np.array(setup.role_numbers, np.int64)
    players = {
        number: resolve_player(names[number // roles], setup, setup.roles[number % roles], manner)
        for number in np.unique(seating).tolist()
    }
    first_number = _next_number(record) if record else 0

    def keep(index: int, recording: Recording) -> None:
        assert record is not None
        seated = [names[entrant] for entrant in entrants[index]]
        recording.replay(seated).save(record / replay_name(first_number + index, seated))

    played = play_series(
        setup, CPU, players.__getitem__, seating, seeds, range(matches if record else 0), keep
    )
    results = replace(played, seating=entrants)
    return [
        _tally(
            setup,
            results,
            entrant,
            name,
            [
                why
                for number, player in players.items()
                if number // roles == entrant
                for why in player.forfeits
            ],
        )
        for entrant, name in enumerate(names)
    ]


def _tally(setup: Setup, results: Results, entrant: int, name: str, forfeits: list[str]) -> Tally:
    """An entrant wins a match by placing above every rival, and draws by sharing the top place with one."""
    duels, held = results.duels(setup.teams), results.seating == entrant
    own = duels.player == entrant
    scores, contested = duels.score[own], np.unique(duels.match[own])
    best = np.where(held, results.outcomes, -np.inf).max(1)[contested]
    best_rival = np.where(held, -np.inf, results.outcomes).max(1)[contested]
    low, high = score_interval(scores, results.seeds[duels.match[own]]) if own.any() else (None, None)
    return Tally(
        name=name,
        wins=int((best > best_rival).sum()),
        draws=int((best == best_rival).sum()),
        losses=int((best < best_rival).sum()),
        score=float(scores.mean()) if own.any() else None,
        low=low,
        high=high,
        mean_return=float(results.returns[held].mean()),
        metrics=dict(zip(setup.metrics, results.metrics[held].mean(0).tolist(), strict=True)),
        forfeits=dict(Counter(forfeits)),
    )


def _next_number(folder: Path) -> int:
    """Past every replay already there, so that none is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = [path.name.partition("-")[0] for path in folder.glob(f"*{SUFFIX}")]
    return max((int(number) for number in numbers if number.isdecimal()), default=0) + 1
