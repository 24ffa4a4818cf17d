"""What numba-cuda has no public way to do: check indices, and link a kernel on a machine with no GPU."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

from arena.patching import replaced

CAPABILITY = (9, 0)


@contextmanager
def checking_indices() -> Iterator[None]:
    """In a kernel that is compiled meanwhile, a thread stops at a bad index."""
    from numba.cuda.target import CUDATargetContext

    usual, CUDATargetContext.enable_boundscheck = CUDATargetContext.enable_boundscheck, True
    try:
        yield
    finally:
        CUDATargetContext.enable_boundscheck = usual


def machine_code(make_kernel: Callable[[], Any], arguments: Sequence[Any]) -> bytes:
    from cuda.core import Linker, LinkerOptions, ObjectCode
    from numba import cuda
    from numba.cuda import dispatcher

    device = SimpleNamespace(compute_capability=CAPABILITY)
    with replaced(vars(dispatcher), "get_current_device", lambda: device):
        kernel = make_kernel()
        signature = tuple(map(kernel.typeof_pyval, arguments))
        ptx, _ = cuda.compile_ptx(kernel.py_func, signature, device=False, cc=CAPABILITY, abi="numba")
    options = LinkerOptions(arch="sm_{}{}".format(*CAPABILITY))
    return bytes(Linker(ObjectCode.from_ptx(ptx.encode()), options=options).link("cubin").code)
