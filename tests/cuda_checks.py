"""Checks of the CUDA back end that need no GPU. Each runs in a process of its own: see test_cuda.py."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import torch

from arena.sim.backends import Cuda
from arena.sim.catalogue import open_game
from arena.sim.compiled import CompiledSimulator
from arena.sim.devices import CPU, trace

CAPABILITY = (9, 0)


class OnHostMemory(Cuda):
    def share(self, tensor):
        return tensor.numpy()

    def stream(self):
        return 0


class Record:
    """Fields as attributes, as in compiled code. NumPy's own records do that too, many times more slowly."""

    def __init__(self, records, index):
        columns = {name: records[name][index : index + 1] for name in records.dtype.names}
        vars(self).update(
            {name: column[0] for name, column in columns.items() if column.ndim > 1}, _columns=columns
        )

    def __getattr__(self, name):
        return self._columns[name][0]

    def __setattr__(self, name, value):
        self._columns[name][0] = value


class Simulated(OnHostMemory):
    def launcher(self, body, matches, tables, *arrays):
        records = ([Record(own, index) for index in range(len(own))] for own in (matches, tables))
        return super().launcher(body, *records, *arrays)


def through(backend_class, setup):
    backend = backend_class((setup.dtype, setup.tables.dtype))
    return mock.patch.object(
        setup, "simulator", lambda count, _: CompiledSimulator(setup, count, CPU, backend)
    )


def simulate(game, options, bots=None, ticks=10):
    """Under NUMBA_ENABLE_CUDASIM the kernels run as Python, a thread a match, with every index checked."""
    setup = open_game(game, options)
    expected = trace(setup, CPU, bots or setup.bots, matches=3, ticks=ticks)
    with through(Simulated, setup):
        actual = trace(setup, CPU, bots or setup.bots, matches=3, ticks=ticks)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def link(game):
    """Take every kernel that a simulator launches to machine code. Returns how many there were."""
    from cuda.core import Linker, LinkerOptions, ObjectCode
    from numba import cuda

    linked = []

    class Linking(OnHostMemory):
        def launcher(self, body, *arrays):
            kernel = self.kernel(body)
            signature = (kernel.typeof_pyval(tuple(map(np.asarray, arrays))),)
            ptx, _ = cuda.compile_ptx(kernel.py_func, signature, device=False, cc=CAPABILITY, abi="numba")
            linker = Linker(ObjectCode.from_ptx(ptx.encode()), options=LinkerOptions(arch="sm_90"))
            linked.append(bytes(linker.link("cubin").code))
            return lambda: None

    setup, device = open_game(game), SimpleNamespace(compute_capability=CAPABILITY)
    with mock.patch("numba.cuda.dispatcher.get_current_device", lambda: device), through(Linking, setup):
        trace(setup, CPU, setup.bots, matches=1, ticks=len(setup.bots))
    assert all(cubin.startswith(b"\x7fELF") for cubin in linked)
    assert len(linked) == 2 + len(setup.rules.views) + len(setup.bots)
    return len(linked)
