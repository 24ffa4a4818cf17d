"""Sharing a batch of matches among threads. Beside a GPU, one process has all the host's cores."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise

SECONDS_A_THREAD = 150e-6  # of work, below which waking one costs more than it saves


class SharedCall:
    """Calls `run(first, last)` for ranges of the matches, on as many threads as its last call was worth."""

    def __init__(self, run: Callable[[int, int], None], matches: int, most_threads: int) -> None:
        self._run, self._matches, self._most_threads, self._seconds = run, matches, most_threads, 0.0

    def __call__(self) -> None:
        count = max(min(int(self._seconds / SECONDS_A_THREAD), self._most_threads, self._matches), 1)
        ends = [self._matches * number // count for number in range(1, count + 1)]
        others = [_threads().submit(self._run, *pair) for pair in pairwise(ends)]
        began = time.perf_counter()
        try:
            self._run(0, ends[0])
        finally:
            self._seconds = (time.perf_counter() - began) * count
            if others:
                wait(others)
        for other in others:
            other.result()


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "simulate")
