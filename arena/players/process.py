"""A child process that answers a prompt with a line, and can never block its parent."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, cast

from arena.orphans import OrphanGuard

MAX_LINE = 1024
KEPT_STDERR = 300


class NoAnswer(Exception):
    """The message says what the program did instead."""


class Conversation:
    def __init__(self, command: list[str], is_answer: Callable[[bytes], bool]) -> None:
        """Lines that are no answer are passed over."""
        self._is_answer, pipe = is_answer, subprocess.PIPE
        # A session of its own, so that one signal reaches whatever it starts.
        self._process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
        )
        self._guard = OrphanGuard(self._process.pid)
        self._prompts: SimpleQueue[bytes | None] = SimpleQueue()
        self._answers: SimpleQueue[bytes] = SimpleQueue()
        self._stderr_tail = b""
        self._listener = Thread(target=self._drain_stderr, daemon=True)
        self._listener.start()
        Thread(target=self._exchange, daemon=True).start()

    def ask(self, prompt: str, seconds: float) -> str:
        self._prompts.put(prompt.encode())
        try:
            answer = self._answers.get(timeout=seconds)
        except Empty:
            raise NoAnswer(f"passed its time limit of {seconds:g} s (is its output flushed?)") from None
        if not answer:
            self._listener.join(timeout=0.5)
            last_words = self._stderr_tail.decode(errors="replace").strip().rpartition("\n")[2]
            raise NoAnswer("ended before the match did" + (f", saying {last_words!r}" if last_words else ""))
        return answer.decode(errors="replace").strip()

    def end(self) -> None:
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._process.pid)], capture_output=True)
        else:
            # The leader has not been waited for, so its number cannot have passed to another process.
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._guard.close()
        self._process.wait()
        self._prompts.put(None)

    def _exchange(self) -> None:
        """Writing can block as well as reading, so both happen here, and `ask` only waits."""
        stdin, stdout = cast(IO[bytes], self._process.stdin), cast(IO[bytes], self._process.stdout)
        with suppress(OSError), stdin, stdout:
            while (prompt := self._prompts.get()) is not None:
                stdin.write(prompt)
                stdin.flush()
                lines = iter(lambda: stdout.readline(MAX_LINE), b"")
                self._answers.put(next(filter(self._is_answer, lines), b""))
        self._answers.put(b"")

    def _drain_stderr(self) -> None:
        with cast(IO[bytes], self._process.stderr) as stderr:
            while chunk := os.read(stderr.fileno(), 1 << 16):
                self._stderr_tail = (self._stderr_tail + chunk)[-KEPT_STDERR:]
