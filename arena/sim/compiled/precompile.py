"""Compiling on all cores. Numba holds Python's lock as it compiles, so other processes fill its cache."""

import os
import pickle
import subprocess
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from numba.core.caching import FunctionCache

from arena.accel.jit import Compilation, is_pending, machine_function
from arena.garbage import spare_the_collector
from arena.sim.compiled.backends import Cpu, KernelCall
from arena.sim.compiled.driver import Body
from arena.user_code.loading import pickled

MOST_WORKERS = 7
READY = b"\n"


class Listing(Cpu):
    """Lists what a back end would compile, and runs nothing."""

    def __init__(self, backend: type[Cpu], found: list[Any], layout: object) -> None:
        super().__init__(layout)
        self._backend, self._found = backend(layout), found

    def launcher(self, body: Body, *arrays: Any) -> KernelCall:
        self._found.append(self._backend.compilation(body, arrays))
        return lambda: None


def precompile(compilations: Iterable[Compilation], cores: int) -> None:
    """This process works from the first, and the others from the last: neighbours tend to share helpers.

    It only saves time. Whatever fails here is compiled again where it is needed, and is reported there.
    """
    shareable = (work for work in compilations if isinstance(work.dispatcher._cache, FunctionCache))
    pending = {work.dispatcher: work for work in shareable if is_pending(work)}.values()
    count = min(cores - 1, len(pending) - 1, MOST_WORKERS)
    if count < 1:
        return
    try:
        queue = deque((work, pickled(work)) for work in pending)
    except Exception:  # rules may refer to anything, and each thing that cannot be pickled has its own error
        return
    with ThreadPoolExecutor(count) as threads, ExitStack() as stack:
        workers = [stack.enter_context(_worker()) for _ in range(count)]
        feeding = [threads.submit(_feed, worker, queue) for worker in workers]
        while queue:
            with suppress(Exception):  # the rules are at fault, or a worker has just taken the last
                machine_function(queue.popleft()[0])
        for thread in feeding:
            thread.exception()


@contextmanager
def _worker() -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    ) as worker:
        try:
            yield worker
        finally:
            worker.kill()


def _feed(worker: Any, queue: deque[tuple[Compilation, bytes]]) -> None:
    while worker.stdout.read(1) == READY and queue:
        pickle.dump(queue.pop()[1], worker.stdin)
        worker.stdin.flush()


def _work() -> None:
    spare_the_collector()
    answers = os.dup(1)
    os.dup2(2, 1)  # a game may print as it is imported
    while os.write(answers, READY):
        work = pickle.load(sys.stdin.buffer)
        with suppress(Exception):
            machine_function(pickle.loads(work))


if __name__ == "__main__":
    _work()
