"""How the kernels are compiled."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba

from arena.sim.backends import cached_if_possible

# Numba's cache would miss a change to a helper in another file.
SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
DIGEST = hashlib.sha256(SOURCES).hexdigest()[:16]

OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}

helper: Callable[[Callable[..., Any]], Any] = numba.njit(no_cpython_wrapper=True, **OPTIONS)


def kernel(signature: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Compiled on import, or read from the cache. It may add numbers up in any order."""

    def compiled(function: Callable[..., None]) -> Any:
        function.__qualname__ += f"_{DIGEST}"
        return cached_if_possible(partial(numba.njit, signature), function, **OPTIONS)

    return compiled
