"""Holding Ctrl-C and SIGTERM back until the work is saved."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferred_signals() -> Iterator[Callable[[], bool]]:
    """Yields a test for whether a signal has come. It is delivered on leaving; a second is not held."""
    received: list[int] = []
    # Only the main thread may handle signals.
    held = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in held}

    def release() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def hold(number: int, _frame: object) -> None:
        received.append(number)
        release()

    for number in held:
        signal.signal(number, hold)
    try:
        yield lambda: bool(received)
    finally:
        release()
    if received:
        signal.raise_signal(received[0])
