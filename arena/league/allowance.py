"""Keeping rating to its share of a run."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from arena.league.config import LeagueConfig
from arena.league.progress import Progress

KEPT_FOR_THE_FINAL = 0.5  # of the share; it also covers the last series, which may overshoot


class Allowance:
    """With a step budget it counts the matches' ticks and not seconds, so that a seed still fixes the run."""

    def __init__(self, config: LeagueConfig, progress: Progress, clock: Callable[[], float]) -> None:
        """The `clock` gives the run's seconds."""
        self._config, self._progress, self._clock = config, progress, clock

    def remains(self, in_the_final: bool = False) -> bool:
        progress, run = self._progress, self._config.run
        share = self._config.rating.share * (1 - KEPT_FOR_THE_FINAL / (2 if in_the_final else 1))
        if progress.horizon_steps is None:
            spent, whole = progress.rating_seconds, self._clock()
        else:
            spent = progress.rating_ticks
            whole = spent + progress.rollouts * run.matches * run.ticks
        return self._config.rating.share == 1 or spent < share * whole

    def count(self, ticks: int) -> None:
        self._progress.rating_ticks += ticks

    @contextmanager
    def timing(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        self._progress.rating_seconds += time.monotonic() - began
