"""Sharing a kernel's batch among threads."""

import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from itertools import pairwise

SECONDS_A_THREAD = 150e-6  # of work, below which waking one costs more than it saves


class Sharing:
    """Of one kind of work, among as many threads as its last call shows it to be worth."""

    def __init__(self) -> None:
        self._seconds_an_item = 0.0

    def __call__(self, run: Callable[[int, int, int], None], items: int, most_threads: int) -> None:
        """It calls `run(part, first, last)` for ranges of the items. The parts are numbered from 0."""
        count = max(min(int(self._seconds_an_item * items / SECONDS_A_THREAD), most_threads, items), 1)
        ends = [-(-items * number // count) for number in range(1, count + 1)]
        others = [_threads().submit(run, part, *pair) for part, pair in enumerate(pairwise(ends), start=1)]
        began = time.perf_counter()
        try:
            run(0, 0, ends[0])
        finally:
            self._seconds_an_item = (time.perf_counter() - began) / max(ends[0], 1)
            if others:
                wait(others)
        for other in others:
            other.result()


@cache
def _threads() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(os.cpu_count(), "kernel")
