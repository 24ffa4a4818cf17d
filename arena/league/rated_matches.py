"""Playing rating matches and putting them on record: frozen players only, with seats swapped on each seed."""

import time

import numpy as np

from arena.league.pool import LineUp
from arena.league.rank_group import RankGroup
from arena.league.rating_budget import RatingBudget
from arena.matches.recording import Recording
from arena.matches.results import Results
from arena.matches.seating import both_sides, on_shared_seeds, on_whole_seeds
from arena.matches.seeds import draw_seed
from arena.runs.folder import Run
from arena.runs.ladder import zeros
from arena.runs.ledger import Ledger
from arena.sim.spec import GameSpec

Pairing = tuple[LineUp, LineUp]


class RatedMatches:
    def __init__(
        self, spec: GameSpec, ranks: RankGroup, run: Run, budget: RatingBudget, opening: int
    ) -> None:
        self._spec, self._ranks, self._run, self._budget = spec, ranks, run, budget
        self._opening = opening
        self._ledger: Ledger | None = None
        self.endless: str | None = None
        """In words, once some matches have been found not to end."""

    def begin(self, round_number: int, random: np.random.Generator, seconds: float) -> None:
        self._round, self._random, self._ledger = round_number, random, None
        self.allow(seconds)

    def allow(self, seconds: float) -> None:
        """After that long from now, `play` raises `OutOfTime`."""
        self._deadline = time.monotonic() + seconds

    @property
    def ledger(self) -> Ledger:
        if self._ledger is None:
            with self._budget.timing():
                self._ledger = self._run.database.ledger()
                self._ledger.order  # noqa: B018  # the fit is made now, on rating's clock
        return self._ledger

    def play(self, pairings: list[Pairing], matches: int, shown: list[Pairing] | None = None) -> Results:
        """Rate the `pairings`, and record one more match, which is not counted, of each that is `shown`."""
        spec, random = self._spec, self._random
        tables = [both_sides(spec, *pairing) for pairing in pairings]
        if spec.cooperative and tables:  # all play the same seeds, so each match serves every comparison
            tables = [list(dict.fromkeys(seating for table in tables for seating in table))]
            matches *= len(tables[0])
        rated = [on_whole_seeds(table, matches, draw_seed(random)) for table in tables]
        films = [on_shared_seeds(both_sides(spec, *pairing), 1, draw_seed(random)) for pairing in shown or ()]
        seating, seeds = map(np.concatenate, zip(*rated, *films, strict=True))
        counted = len(seeds) - len(films)
        with self._budget.timing():
            seconds = self._deadline - time.monotonic()
            results, recordings = self._ranks.play(
                seating, seeds, range(counted, len(seeds)), opening=self._opening, seconds=seconds
            )
            self._run.database.add_results(self._round, results.take(slice(counted)), spec)
            self._budget.count(int(results.ticks.sum()))
        self.endless = self.endless or spec.endless_matches(results.ticks)
        self._ledger = None if counted else self._ledger
        for index, recording in sorted(recordings.items()):
            self._keep(recording, seating[index].tolist())
        return results.take(slice(counted))

    def award_title(self, member: int) -> None:
        self._run.database.add_title(self._round, member)
        self._ledger = None

    def _keep(self, recording: Recording, seated: list[int]) -> None:
        ledger, zero = self.ledger, zeros(self.ledger)
        names = [ledger.members[number].name for number in seated]
        ratings = [float(ledger.fit.elo[number]) - zero[ledger.members[number].role] for number in seated]
        with self._budget.timing():
            self._run.add_replay(self._round, recording.replay(names, ratings, ledger.facts.id))
