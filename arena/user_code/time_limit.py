"""Interrupting a call that takes too long. It stays in its thread, to which a user's objects may be tied."""

import bdb
import ctypes
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from types import FrameType
from typing import Any

SECONDS_A_LOOK, IDLE_LOOKS = 0.02, 50
WAKING_SIGNAL = getattr(signal, "SIGURG", None)  # ignored by default, so a late one does no harm


class Overdue(BaseException):
    """It is no `Exception`, so that a player's own handlers let it pass."""


@dataclass
class _Call:
    seconds_left: float
    by_signal: bool
    interruptions: int = 0


_calls: dict[int, _Call] = {}
"""By thread."""
_lock = threading.Lock()
_watcher: threading.Thread | None = None


def call_within(seconds: float, function: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    """Its result, or `Overdue`. A call inside another keeps to the outer limit."""
    thread = threading.get_ident()
    if thread in _calls:
        return function(*arguments, **named)
    call = _Call(seconds, _listen_for_the_signal(thread))
    try:
        with _lock:
            _calls[thread] = call
            _start_watching()
        answer = function(*arguments, **named)
    finally:
        with _lock:
            del _calls[thread]
            if call.interruptions > 1 and call.by_signal:
                sys.settrace(None)
            elif call.interruptions:
                _raise_in(thread, None)
    if call.interruptions:  # it swallowed the interruption, so its answer is half made
        raise Overdue
    return answer


def _listen_for_the_signal(thread: int) -> bool:
    """Only a signal ends a sleep or a wait, and only the main thread handles signals."""
    if WAKING_SIGNAL is None or thread != threading.main_thread().ident:
        return False
    if signal.getsignal(WAKING_SIGNAL) is not _interrupt:
        signal.signal(WAKING_SIGNAL, _interrupt)
    return True


def _start_watching() -> None:
    global _watcher
    if _watcher is None or not _watcher.is_alive():
        _watcher = threading.Thread(target=_watch, daemon=True)
        _watcher.start()


def _watch() -> None:
    """It counts its own looks, so time that the process spends suspended is not held against a call."""
    global _watcher
    idle, seen = 0, dict[int, _Call]()
    while True:
        time.sleep(SECONDS_A_LOOK)
        with _lock:
            if (idle := 0 if _calls else idle + 1) > IDLE_LOOKS:
                _watcher = None
                return
            for thread, call in _calls.items():
                call.seconds_left -= SECONDS_A_LOOK * (seen.get(thread) is call)
                if call.seconds_left < 0 and call.by_signal and WAKING_SIGNAL:
                    signal.pthread_kill(thread, WAKING_SIGNAL)
                elif call.seconds_left < 0:
                    call.interruptions += 1
                    _raise_in(thread, ctypes.py_object(Overdue))
            seen = dict(_calls)


def _interrupt(_number: int, frame: FrameType | None) -> None:
    call = _calls.get(threading.get_ident())
    if call is None or call.seconds_left >= 0 or frame is None or frame.f_code.co_filename == __file__:
        return
    if isinstance(getattr(sys.gettrace(), "__self__", None), bdb.Bdb):
        call.seconds_left = float("inf")
        return
    call.interruptions += 1
    if call.interruptions > 1:  # a bare `except` has swallowed it, so it is raised inside that clause too
        while frame and frame.f_code is not call_within.__code__:
            frame.f_trace, frame = _raise_on_the_next_line, frame.f_back
        sys.settrace(lambda *_: None)
    raise Overdue


def _raise_on_the_next_line(_frame: FrameType, event: str, _argument: Any) -> Any:
    if event == "line":
        raise Overdue
    return _raise_on_the_next_line


def _raise_in(thread: int, kind: object) -> None:
    """With None, it takes back one that is still on its way."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), kind)
