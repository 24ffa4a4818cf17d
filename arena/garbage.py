"""Python's garbage collector, in processes that are Arena's own."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager

ALLOCATIONS_A_COLLECTION = 100_000


def spare_the_collector() -> None:
    """Torch and Numba load a million objects that never die, and each full collection looks at them all."""
    gc.set_threshold(ALLOCATIONS_A_COLLECTION)
    atexit.register(gc.freeze)


@contextmanager
def paused_collector() -> Iterator[None]:
    was_running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_running:
            gc.enable()
