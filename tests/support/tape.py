"""A stand-in for a GPU: the CPU, held to a GPU's rules, with graphs that are tapes of tensor operations.

Like a CUDA graph, a tape keeps the tensors and the Python values that it was recorded with, and refuses
whatever would make the host wait for the device.
"""

from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from arena.accel import graphs, machine
from arena.sim import backends

aten = torch.ops.aten
READS = {torch.Tensor.item, torch.Tensor.tolist, torch.Tensor.numpy, torch.Tensor.cpu, torch.Tensor.__array__}
INDEXING = {aten.index.Tensor, aten.index_put_.default, aten._index_put_impl_.default}


class HostRead(Exception):
    pass


class NoReads(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), named=None):
        if function in READS:
            raise HostRead(function.__name__)
        return function(*arguments, **(named or {}))


class Tape(TorchDispatchMode):
    recording = None
    replays = 0

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        named = named or {}
        if operation in INDEXING:  # only a mask makes the shape depend on the data
            waits = any(index is not None and index.dtype == torch.bool for index in arguments[1])
        else:
            waits = {torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(operation.tags)
        if waits or (operation is aten.lift_fresh.default and arguments[0].dim()):
            raise HostRead(str(operation))
        outputs = operation(*arguments, **named)
        if not (operation.is_view or torch.Tag.inplace_view in operation.tags):
            shaped_as_now = tree_map_only(torch.Tensor, torch.Tensor.detach, (arguments, named, outputs))
            self.steps.append(partial(again, operation, *shaped_as_now))
        return outputs

    @staticmethod
    def rehearse(work):
        return work()

    @classmethod
    def record(cls, work, generator):
        Tape.recording = tape = Tape()
        try:
            with NoReads(), tape:
                outputs = work()
        finally:
            Tape.recording = None
        turns = iter([[]])  # recording has run it once, which CUDA's does not

        @torch.no_grad()
        def replay():
            Tape.replays += 1
            for step in next(turns, tape.steps):
                step()

        return replay, outputs


def again(operation, arguments, named, outputs):
    for old, new in zip(tree_leaves(outputs), tree_leaves(operation(*arguments, **named)), strict=True):
        if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
            old.data.copy_(new)


@contextmanager
def like_a_gpu(recorder=None):
    launcher = backends.Cpu.launcher

    def taped(*arguments):
        launch = launcher(*arguments)

        def both():
            if Tape.recording:
                Tape.recording.steps.append(launch)
            launch()

        return both

    with (
        patch.object(machine, "HOST", torch.device("meta")),
        patch.dict(graphs.RECORDERS, {"cpu": recorder} if recorder else {}),
        patch.object(backends.Cpu, "launcher", taped),
    ):
        yield
