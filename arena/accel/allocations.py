"""Counting what compiled code allocates, and timing one allocation. It leans on Numba's internals."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
import numpy as np
from numba.core.runtime import _nrt_python as runtime

from arena.accel.jit import cached_if_possible

TIMED = 200_000


@contextmanager
def counting_allocations() -> Iterator[Callable[[], int]]:
    """Once it is over, what it gave returns the count."""
    was_on, counts = runtime.memsys_stats_enabled(), []
    runtime.memsys_enable_stats()
    counts.append(runtime.memsys_get_stats_alloc())
    try:
        yield lambda: int(counts[1] - counts[0])
    finally:
        counts.append(runtime.memsys_get_stats_alloc())
        if not was_on:
            runtime.memsys_disable_stats()


def _allocate(times: int) -> Any:
    for number in range(times):
        kept = np.empty(1 + number % 16)
    return kept


def seconds_an_allocation() -> float:
    """With freeing it."""
    allocate = cached_if_possible(numba.njit, _allocate)
    allocate(1)
    began = time.perf_counter()
    allocate(TIMED)
    return (time.perf_counter() - began) / TIMED
