"""Compiling and linking rules for CUDA on a machine with no GPU. It leans on numba-cuda's internals."""

from types import SimpleNamespace
from typing import Any

import numpy as np
from torch import Tensor

from arena.patching import replaced
from arena.sim.backends import Cuda, KernelCall
from arena.sim.driver import Body


class CudaWithoutGpu(Cuda):
    """Takes each kernel to machine code, which it keeps in `linked`, and runs nothing."""

    CAPABILITY = (9, 0)

    def __init__(self, layout: object) -> None:
        super().__init__(layout)
        self.linked: list[bytes] = []

    def share(self, tensor: Tensor) -> Any:
        return tensor.numpy()

    def launcher(self, body: Body, *arrays: Any) -> KernelCall:
        from cuda.core import Linker, LinkerOptions, ObjectCode
        from numba.cuda import dispatcher

        device = SimpleNamespace(compute_capability=self.CAPABILITY)
        with replaced(vars(dispatcher), "get_current_device", lambda: device):
            kernel = self.kernel(body)
            signature = (kernel.typeof_pyval(tuple(map(np.asarray, arrays))),)
            ptx, _ = self._cuda.compile_ptx(
                kernel.py_func, signature, device=False, cc=self.CAPABILITY, abi="numba"
            )
        options = LinkerOptions(arch="sm_{}{}".format(*self.CAPABILITY))
        self.linked.append(
            bytes(Linker(ObjectCode.from_ptx(ptx.encode()), options=options).link("cubin").code)
        )
        return lambda: None
