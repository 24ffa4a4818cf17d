"""How the kernels are compiled."""

import hashlib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numba

# Numba's cache would miss a change to a helper in another file.
SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
DIGEST = hashlib.sha256(SOURCES).hexdigest()[:16]

OPTIONS = {"error_model": "numpy", "fastmath": {"reassoc", "contract"}, "no_cfunc_wrapper": True}

helper: Callable[[Callable[..., Any]], Any] = numba.njit(no_cpython_wrapper=True, **OPTIONS)


def cached_if_possible(jit: Callable[..., Any], function: Callable[..., Any], **options: Any) -> Any:
    """With nowhere to write, as on a read-only install with a read-only home, it compiles each time."""
    try:
        return jit(cache=True, **options)(function)
    except RuntimeError:
        return jit(**options)(function)


def kernel(signature: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Compiled on import, or read from the cache. It may add numbers up in any order."""

    def compiled(function: Callable[..., None]) -> Any:
        function.__qualname__ += f"_{DIGEST}"
        return cached_if_possible(partial(numba.njit, signature), function, **OPTIONS)

    return compiled
