"""How the kernels are compiled and cached."""

import hashlib
import logging
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Protocol

import numba
from numba.core.caching import FunctionCache
from numba.core.codegen import get_host_cpu_features
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys

from arena.accel.linking import LinkOnly, share_signatures

# Numba's cache would miss a change to a helper in another file.
SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
FEATURES = (
    get_host_cpu_features() if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES
).split(",")
"""Of the processor that Numba compiles for, which its settings can make a plainer one than the host."""
DIGEST = hashlib.sha256(SOURCES + repr(FEATURES).encode()).hexdigest()[:16]

# Without Numba's runtime nothing counts references, and nothing allocates: callers bring the scratch space.
OPTIONS = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract"},
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


def helper(function: Callable[..., Any]) -> Any:
    """For a function that only kernels call."""
    return share_signatures(numba.njit(function, no_cpython_wrapper=True, pipeline_class=LinkOnly, **OPTIONS))


def cached_if_possible(jit: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """With nowhere to write, as on a read-only install with a read-only home, it compiles each time."""
    try:
        return jit(cache=True, **options)(function)
    except RuntimeError:
        return jit(**options)(function)


class Compilation(Protocol):
    """A function with its arguments' types. It can be pickled, so another process can fill the cache."""

    @property
    def dispatcher(self) -> Any: ...

    @property
    def signature(self) -> Any: ...


def is_pending(work: Compilation) -> bool:
    """Neither in memory nor on the disk. A function's name has a digest of its code, so no entry is stale."""
    if work.dispatcher.overloads:
        return False
    cache = work.dispatcher._cache
    return not (isinstance(cache, FunctionCache) and cache._cache_file._load_index())


def machine_function(work: Compilation) -> Any:
    """Compiled now, or read from the cache. It does not check its arguments' types."""
    if is_pending(work):
        logging.getLogger("arena").info(
            "Compiling for this machine. It is cached, so only a first run waits."
        )
    elif not work.dispatcher.overloads:
        _load(work.dispatcher, work.signature)
    return work.dispatcher.compile(work.signature)


def _load(dispatcher: Any, signature: Any) -> None:
    """Numba's own way would first import its whole compiler, which takes most of a second."""
    with global_compiler_lock, dispatcher._cache._guard_against_spurious_io_errors():
        rtsys.initialize(dispatcher.targetctx)
        if compiled := dispatcher._cache._load_overload(signature, dispatcher.targetctx):
            dispatcher.add_overload(compiled)


class Kernel:
    """Compiled at its first call. It may add numbers up in any order."""

    def __init__(self, signature: str, function: Callable[..., None], nogil: bool = False) -> None:
        """With `nogil`, threads run it side by side, so each needs its own scratch space."""
        self.signature, self._name, self.__module__ = signature, function.__name__, function.__module__
        function.__qualname__ += f"_{DIGEST}"
        self.dispatcher = cached_if_possible(numba.njit, function, nogil=nogil, **OPTIONS)

    @cached_property
    def compiled(self) -> Any:
        machine_function(self)
        self.dispatcher.disable_compile()
        return self.dispatcher

    def __call__(self, *arguments: Any) -> None:
        self.compiled(*arguments)

    def __reduce__(self) -> str:
        return self._name


def kernel(signature: str, nogil: bool = False) -> Callable[[Callable[..., None]], Kernel]:
    return partial(Kernel, signature, nogil=nogil)
