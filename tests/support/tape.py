"""A stand-in for CUDA graphs: tapes of tensor operations.

Like a graph, a tape keeps the tensors and the Python values that it was recorded with, and refuses whatever
would make the host wait for the device.
"""

from functools import partial

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten
READS = {torch.Tensor.item, torch.Tensor.tolist, torch.Tensor.numpy, torch.Tensor.cpu, torch.Tensor.__array__}
INDEXING = {aten.index.Tensor, aten.index_put_.default, aten._index_put_impl_.default}


class HostRead(Exception):
    pass


def reads_back(operation, arguments):
    """Its result, or that result's shape, depends on numbers that only the device has."""
    if operation in INDEXING:
        return any(index is not None and index.dtype == torch.bool for index in arguments[1])
    return bool({torch.Tag.dynamic_output_shape, torch.Tag.data_dependent_output} & set(operation.tags))


class NoReads(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), named=None):
        if function in READS:
            raise HostRead(function.__name__)
        return function(*arguments, **(named or {}))


class Tape(TorchDispatchMode):
    recording = None

    def __init__(self):
        super().__init__()
        self.steps = []

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        named = named or {}
        if reads_back(operation, arguments) or (operation is aten.lift_fresh.default and arguments[0].dim()):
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

        def replay():
            with torch.no_grad(), torch._C.DisableTorchFunction():
                for step in next(turns, tape.steps):
                    step()

        return replay, outputs


def again(operation, arguments, named, outputs):
    for old, new in zip(tree_leaves(outputs), tree_leaves(operation(*arguments, **named)), strict=True):
        if isinstance(old, torch.Tensor) and old.data_ptr() != new.data_ptr():
            old.data.copy_(new)
