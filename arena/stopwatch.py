"""Where a run's time goes."""

import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager


class Stopwatch:
    """Seconds by phase. A phase within another counts for the inner one alone."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._counted = 0.0

    @contextmanager
    def timing(self, phase: str) -> Iterator[None]:
        began, counted = time.perf_counter(), self._counted
        yield
        self.add(phase, time.perf_counter() - began - (self._counted - counted))

    def add(self, phase: str, seconds: float) -> None:
        self.seconds[phase] += seconds
        self._counted += seconds
