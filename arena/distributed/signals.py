"""Holding Ctrl-C and SIGTERM back until the work is saved."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def deferred_signals() -> Iterator[Callable[[], bool]]:
    """Yields a test for whether a signal has come. It is delivered on leaving."""
    received: list[int] = []
    first_at = 0.0
    # Only the main thread may handle signals.
    held = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    usual = {number: signal.getsignal(number) for number in held}

    def release() -> None:
        for number, handler in usual.items():
            signal.signal(number, handler)

    def hold(number: int, _frame: object) -> None:
        nonlocal first_at
        if not received:
            first_at = time.monotonic()
        received.append(number)
        # `timeout` and `make` pass one signal on twice. Only a later one means "do not wait".
        if time.monotonic() - first_at > 1:
            release()
            signal.raise_signal(number)

    for number in held:
        signal.signal(number, hold)
    try:
        yield lambda: bool(received)
    finally:
        release()
    if received:
        signal.raise_signal(received[0])
