"""Compiling and linking a kernel for CUDA on a machine with no GPU. It leans on numba-cuda's internals."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

import numpy as np

from arena.patching import replaced

CAPABILITY = (9, 0)


def machine_code(make_kernel: Callable[[], Any], arrays: Sequence[Any]) -> bytes:
    """Of the kernel that takes those arrays as one tuple."""
    from cuda.core import Linker, LinkerOptions, ObjectCode
    from numba import cuda
    from numba.cuda import dispatcher

    device = SimpleNamespace(compute_capability=CAPABILITY)
    with replaced(vars(dispatcher), "get_current_device", lambda: device):
        kernel = make_kernel()
        signature = (kernel.typeof_pyval(tuple(map(np.asarray, arrays))),)
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, device=False, cc=CAPABILITY, abi="numba")
    options = LinkerOptions(arch="sm_{}{}".format(*CAPABILITY))
    return bytes(Linker(ObjectCode.from_ptx(ptx.encode()), options=options).link("cubin").code)
