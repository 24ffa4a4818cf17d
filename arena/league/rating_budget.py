"""Keeping rating to its share of a run, and a run to its time."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arena.config.schema import LeagueConfig
from arena.league.progress import Progress

KEPT_FOR_THE_FINAL = 0.5  # of the share; it also covers the last series, which may overshoot
OVERTIME_SHARE, OVERTIME_SECONDS = 0.2, 6.0  # past its time, for the last update and the final
OPENING_SHARE, SHORTEST = 0.1, 2.0  # for the first round of rating; and the seconds for it or a first rollout

# How far into that overtime each kind of work may go.
A_ROUND, THE_FINAL, THE_HIGHLIGHTS = 0.4, 0.7, 1.0


class RatingBudget:
    """With a step budget it counts the matches' ticks and not seconds, so that a seed still fixes the run."""

    def __init__(self, config: LeagueConfig, progress: Progress, clock: Callable[[], float]) -> None:
        """The `clock` gives the run's seconds."""
        self._config, self._progress, self._clock = config, progress, clock
        self._time = config.run.time or math.inf
        self._end = max(self._time, progress.seconds)

    def remains(self, in_the_final: bool = False) -> bool:
        progress, run = self._progress, self._config.run
        share = self._config.rating.share * (1 - KEPT_FOR_THE_FINAL / (2 if in_the_final else 1))
        if progress.horizon_steps is None:
            spent, whole = progress.rating_seconds, self._clock()
        else:
            spent = progress.rating_ticks
            whole = spent + progress.rollouts * run.matches * run.ticks
        return self._config.rating.share == 1 or spent < share * whole

    def seconds_until(self, overtime: float) -> float:
        """Until that share of the overtime is spent. Without a time budget there is no limit."""
        return self._end + overtime * (OVERTIME_SHARE * self._time + OVERTIME_SECONDS) - self._clock()

    def seconds_for_the_opening(self) -> float:
        return max(OPENING_SHARE * self._time, SHORTEST)

    def seconds_for_a_rollout(self) -> tuple[float, float]:
        """Until it plays no further tick, and until it gives up the tick in hand."""
        seconds = max(self._end - self._clock(), SHORTEST)
        return seconds, max(self.seconds_until(A_ROUND), seconds + SHORTEST)

    def count(self, ticks: int) -> None:
        self._progress.rating_ticks += ticks

    @contextmanager
    def timing(self) -> Iterator[None]:
        began = time.monotonic()
        try:
            yield
        finally:
            self._progress.rating_seconds += time.monotonic() - began
