"""Moving numbers between the host and a GPU. Each plain copy would make the host wait for all queued work."""

from collections.abc import Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor


def to_host(tensors: Sequence[Tensor]) -> list[Tensor]:
    """With one wait for them all. Those that are on the host already are not copied."""
    copies = [tensor.to("cpu", non_blocking=tensor.is_cuda) for tensor in tensors]
    if any(tensor.is_cuda for tensor in tensors):
        torch.cuda.synchronize()
    return copies


def upload(array: NDArray[Any], into: Tensor) -> Tensor:
    """With no wait."""
    source = torch.from_numpy(array).view_as(into)
    return into.copy_(source.pin_memory(), non_blocking=True) if into.is_cuda else into.copy_(source)


def flagged_first(flags: Tensor) -> Tensor:
    """The places of the set flags, in order, then the others. Unlike `nonzero`, it needs no wait."""
    return (~flags).to(torch.uint8).argsort(stable=True)
