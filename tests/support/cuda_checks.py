"""Checks of the CUDA back end that need no GPU. Each runs in a process of its own: see test_cuda.py."""

import threading
from unittest import mock

import torch

from arena.garbage import spare_the_collector
from arena.nn.architecture import Architecture
from arena.nn.policy import Policy, PolicyCard
from arena.search.budget import Budget
from arena.search.device_forest import DeviceForest
from arena.search.guides import PolicyGuide
from arena.sim.catalogue import open_game
from arena.sim.compiled.backends import Cuda, CudaWithoutGpu
from arena.sim.compiled.simulator import DeviceSimulator
from arena.sim.devices import CPU, trace

spare_the_collector()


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


class Simulated(Cuda):
    _device = "cpu"

    def share(self, tensor):
        return tensor.numpy()

    def stream(self):
        return 0

    def launcher(self, body, matches, tables, *arrays):
        records = ([Record(own, index) for index in range(len(own))] for own in (matches, tables))
        return super().launcher(body, *records, *arrays)


def start_and_join(thread, start=threading.Thread.start):
    """The simulator would spin while it waits, and take half of the interpreter's time."""
    start(thread)
    thread.join()


def simulate(game, options, bots=None, ticks=10, views=None):
    """Under NUMBA_ENABLE_CUDASIM the kernels run as Python, a thread a match, with every index checked."""
    spec = open_game(game, options)
    expected = trace(spec, CPU, bots or spec.bots, matches=3, ticks=ticks, views=views)
    # Each thread is one of Python's, so blocks are small. Three matches still span two.
    with (
        spec.through(Simulated),
        mock.patch.multiple("arena.sim.compiled.backends", FEWEST_BLOCKS=1, MOST_THREADS_A_BLOCK=2),
        mock.patch.object(threading.Thread, "start", start_and_join),
    ):
        actual = trace(spec, CPU, bots or spec.bots, matches=3, ticks=ticks, views=views)
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def link(game, options):
    """Take every kernel that a simulator launches to machine code. Returns how many there were."""
    spec = open_game(game, options)
    with spec.through(CudaWithoutGpu) as backend:
        trace(spec, CPU, spec.bots, matches=1, ticks=len(spec.bots))
    assert all(cubin.startswith(b"\x7fELF") for cubin in backend.linked)
    assert len(backend.linked) == 2 + len(spec.rules.views) + bool(spec.rules.state) + len(spec.bots)
    return len(backend.linked)


def link_search(game):
    """The same for a training search: the restart and the step, then its own four."""
    spec = open_game(game)
    role = spec.roles[0]
    policy = Policy.untrained(PolicyCard.for_seat(spec, role, spec.view(role), Architecture()), 0)
    guide = PolicyGuide(policy, role)
    guide.settings(spec)  # which plays the game, and remembers
    with spec.through(CudaWithoutGpu) as backend:
        DeviceForest(DeviceSimulator(spec, 2, CPU, backend, ()), guide, Budget(2))
    return len(backend.linked)
