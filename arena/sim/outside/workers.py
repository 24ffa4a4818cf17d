"""Processes that hold envs. One that dies or hangs is reported, and none outlives the run."""

import atexit
import faulthandler
import multiprocessing
import multiprocessing.connection
import os
import pickle
import shutil
import signal
import sys
import tempfile
import threading
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any, cast

from arena.errors import GameError, InputError
from arena.orphans import OrphanGuard
from arena.patching import replaced
from arena.sim.outside.host import BEATS, Host, failure
from arena.sim.outside.recipe import Recipe
from arena.user_code.pickling import dumps

MOST_BY_DEFAULT = 16
START_UP_SECONDS = 120.0  # for imports and the first env, however short the limit for a step
SECONDS_TO_CLOSE = 2.0

Request = tuple[Any, ...]
"""The name of one of `Host`'s methods, and its arguments."""


def usual_count(ranks: int | None = None) -> int:
    """For each of the ranks on this machine. If they are not given, their launcher says how many."""
    from arena.accel.machine import within_quota  # here, so that a worker does not load torch

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    ranks = ranks or int(os.environ.get("LOCAL_WORLD_SIZE", 1))
    return min(-(-within_quota(cores or 1) // ranks), MOST_BY_DEFAULT)


class Workers:
    """With a count of 0, one host runs in this process, where a hang or a crash cannot be caught."""

    def __init__(
        self, game: str, recipe: Recipe, count: int, step_timeout: float, hash_seed: int = 0
    ) -> None:
        """They hash text alike in every run, so an env that goes through a set still follows its seed."""
        self.count = max(count, 1)
        self.folder = Path(tempfile.mkdtemp(prefix="arena-")) if count else None
        self._timeout = step_timeout
        self._local = None if count else Host(game, recipe, [0, 0, 0])
        self._workers: list[_Worker] = []
        self.close = weakref.finalize(self, _stop, self._workers, self._local, self.folder)
        if self.folder:
            with replaced(os.environ, "PYTHONHASHSEED", str(hash_seed)):
                logs = [self.folder / f"{number}.log" for number in range(count)]
                self._workers += [_Worker(game, recipe, log) for log in logs]
        atexit.register(self.close)  # ahead of multiprocessing's own hook, which would wait for them

    def ask(self, requests: Sequence[Request | None]) -> list[Any]:
        """One request, or none, for each worker. They all work at once."""
        if self._local:
            return [self._local.serve(*request) for request in requests if request]
        asked = [(self._workers[number], request) for number, request in enumerate(requests) if request]
        try:
            for worker, request in asked:
                worker.send(request)
            return [
                worker.answer(max(self._timeout, START_UP_SECONDS * (request[0] in ("survey", "open"))))
                for worker, request in asked
            ]
        except BaseException:
            self.close()  # the others' answers are still on their way, so none can be asked again
            raise

    def ask_all(self, *request: Any) -> list[Any]:
        return self.ask([request] * self.count)


class _Worker:
    def __init__(self, game: str, recipe: Recipe, log: Path) -> None:
        context = multiprocessing.get_context("spawn")
        self._game, self._log = game, log
        self._pulse = context.RawArray("q", [0, -1, 0])
        self._pipe, theirs = context.Pipe()
        arguments = theirs, game, dumps(recipe), self._pulse, log
        self._process = context.Process(target=_work, args=arguments, daemon=True)
        # Spawn would run the user's script again in the worker, and the league in it.
        with replaced(sys.modules, "__main__", ModuleType("__main__")):
            self._process.start()
        theirs.close()
        self._guard = OrphanGuard(cast(int, self._process.pid), patience=SECONDS_TO_CLOSE)

    def send(self, request: Request) -> None:
        with suppress(OSError):  # `answer` reports a death
            self._pipe.send(request)

    def answer(self, timeout: float) -> Any:
        beats, silent = self._pulse[BEATS], 0.0
        try:
            while not self._pipe.poll(0.25):
                if not self._process.is_alive():
                    raise EOFError
                silent = silent + 0.25 if beats == self._pulse[BEATS] else 0
                beats = self._pulse[BEATS]
                if silent >= timeout:
                    self._process.terminate()  # it only writes its stack
                    time.sleep(0.3)
                    raise self._failure(f"the game hung for {timeout:g} s (game.step_timeout)")
            answer = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join(1)
            raise self._failure(f"the game's process died with exit code {self._process.exitcode}") from None
        if isinstance(answer, InputError):
            raise answer
        return answer

    def hang_up(self) -> None:
        self._pipe.close()

    def end(self, deadline: float) -> None:
        multiprocessing.connection.wait([self._process.sentinel], max(deadline - time.monotonic(), 0))
        if hasattr(os, "killpg") and self._process.pid:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)  # with whatever the game started
        self._guard.close()
        self._process.kill()
        self._process.join()

    def _failure(self, what: str) -> GameError:
        stack = self._log.read_text(errors="replace").splitlines() if self._log.exists() else []
        ours = next((line for line, text in enumerate(stack) if str(Path(__file__).parent) in text), None)
        return failure(self._game, self._pulse, what, "\n".join(stack[:ours]))


def _stop(workers: list[_Worker], local: Host | None, folder: Path | None) -> None:
    if local:
        local.close()
    for worker in workers:
        worker.hang_up()
    deadline = time.monotonic() + SECONDS_TO_CLOSE
    for worker in workers:
        worker.end(deadline)
    if folder:
        shutil.rmtree(folder, ignore_errors=True)


def _work(pipe: Any, game: str, recipe: bytes, pulse: Any, log: Path) -> None:
    _detach(log)
    host = Host(game, pickle.loads(recipe), memoryview(pulse).cast("B").cast("q"))
    with suppress(EOFError, OSError):
        while True:
            request = pipe.recv()
            try:
                answer = host.serve(*request)
            except InputError as error:
                answer = error
            pipe.send(answer)
    host.close()
    _vanish(log.parent)


def _detach(log: Path) -> None:
    """Leave signals to the parent, which saves first, and die when it does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    stacks = os.open(log, os.O_WRONLY | os.O_CREAT)
    faulthandler.enable(stacks, all_threads=False)
    if sys.platform != "win32":
        os.setsid()
        faulthandler.register(signal.SIGTERM, stacks, all_threads=False)
    if hasattr(os, "SCHED_BATCH"):
        # Otherwise a worker that wakes takes the league's core, before the league has woken the others.
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    os.dup2(2, 1)  # a game's prints must not get into JSON
    sys.stdout = sys.stderr
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")
    multiprocessing.current_process().daemon = False  # a game may start processes of its own

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        _vanish(log.parent)

    threading.Thread(target=follow_parent, daemon=True).start()


def _vanish(folder: Path) -> None:
    """Remove the workers' folder, and end this process with all that it started."""
    shutil.rmtree(folder, ignore_errors=True)
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(0)
