"""The back end that compiles entries to a WebAssembly module, each module in a process of its own."""

import linecache
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

from arena.accel.linking import LinkOnly
from arena.accel.wasm.libraries import keep_code_portable
from arena.accel.wasm.linker import link
from arena.errors import GameError, InputError
from arena.garbage import spare_the_collector
from arena.sim.compiled.backends import ARENA, UNWRAPPED, Cpu
from arena.user_code.loading import pickled

Entries = Mapping[str, Callable[..., Any]]
UNCHECKED = ARENA / "accel" / "wasm", Path(__file__).parent


class Wasm(Cpu):
    cache_name = "wasm"

    def __init__(self, layout: Any, checks_indices: bool) -> None:
        super().__init__(layout)
        self._checks_indices = checks_indices

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._layout, self._checks_indices)

    def module(self, entries: Entries) -> bytes:
        """Only after `keep_code_portable`."""
        return link(entries, self._compiled)

    def _compiled(self, function: Any, arguments: tuple[Any, ...]) -> Any:
        dispatcher = self._binder.bind(function).value
        try:
            dispatcher.compile(arguments)
        except numba.core.errors.NumbaError as error:
            raise self.refusal(function, error) from error
        return dispatcher.overloads[arguments]

    def _helper(self, function: FunctionType) -> Any:
        if Path(function.__code__.co_filename).parent not in UNCHECKED:
            return super()._helper(function)
        return numba.njit(function, pipeline_class=LinkOnly, **UNWRAPPED, **self._options)


def compile_module(backend: Wasm, entries: Entries) -> Future[bytes]:
    """It begins at once. The source of a notebook's cells goes along, since that is in no file."""
    cells = {name: entry for name, entry in linecache.cache.items() if entry[1:2] == (None,)}
    return ThreadPoolExecutor(1).submit(_in_a_new_process, pickled((cells, backend, entries)))


def _in_a_new_process(request: bytes) -> bytes:
    """This one holds code that Numba has fitted to the host, and would use it again."""
    settings = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": "", "PYTHONHASHSEED": "0"}
    settings["PYTHONPATH"] = os.pathsep.join(map(str, sys.path))
    done = subprocess.run(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        input=request,
        capture_output=True,
        env=os.environ | settings,
    )
    if done.returncode:
        raise GameError(f"compiling to WebAssembly failed:\n{done.stderr.decode(errors='replace')[-4000:]}")
    answer: bytes | Exception = pickle.loads(done.stdout)
    if isinstance(answer, Exception):
        raise answer
    return answer


def serve() -> None:
    spare_the_collector()
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # a game may print as it is imported
    keep_code_portable()
    cells, backend, entries = pickle.load(sys.stdin.buffer)
    linecache.cache.update(cells)
    try:
        answer = backend.module(entries)
    except InputError as error:
        answer = error
    with answers:
        pickle.dump(answer, answers)
    os._exit(0)  # freeing all that Numba has made would take a second
