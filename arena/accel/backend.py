"""The one place that chooses how a run's networks are computed."""

from collections.abc import Sequence
from enum import StrEnum

import torch

from arena.accel.graphs import RECORDERS
from arena.accel.machine import on_host
from arena.errors import InputError

# The kernels use one thread. Torch overtakes them with more than a few, or with several on a large network.
FEW_THREADS, FEW_PARAMETERS = 4, 300_000


class Backend(StrEnum):
    """Whatever the kernels or the graphs cannot compute exactly as its own code says is left to torch."""

    TORCH = "torch"
    KERNELS = "kernels"
    GRAPHS = "graphs"

    def describe(self) -> str:
        return {"torch": "torch", "kernels": "the CPU kernels", "graphs": "CUDA graphs"}[self]

    def for_graphs(self, generator: torch.Generator) -> torch.Generator | None:
        """What `Graphed` takes. With None, it records nothing."""
        return generator if self is Backend.GRAPHS else None


def select_backend(
    wanted: str, device: torch.device, threads: int, few_steps: bool, kernel_sizes: Sequence[int]
) -> Backend:
    """`kernel_sizes` has the weights in the layers of each network that the kernels could run.

    A league with `few_steps` a second would gain less from them than the wait for their compiling.
    """
    obstacles = {
        Backend.TORCH: None,
        Backend.GRAPHS: None if device.type in RECORDERS else "need an NVIDIA GPU",
        Backend.KERNELS: _kernels_obstacle(device, kernel_sizes),
    }
    if wanted != "auto":
        if obstacle := obstacles[backend := Backend(wanted)]:
            raise InputError(f"run.backend: {backend.describe()} {obstacle}.")
        return backend
    if not obstacles[Backend.GRAPHS]:
        return Backend.GRAPHS
    if obstacles[Backend.KERNELS] or few_steps:
        return Backend.TORCH
    most_threads = FEW_THREADS if max(kernel_sizes) < FEW_PARAMETERS else 1
    return Backend.KERNELS if threads <= most_threads else Backend.TORCH


def _kernels_obstacle(device: torch.device, kernel_sizes: Sequence[int]) -> str | None:
    if not on_host(device):
        return "need --device cpu"
    return None if kernel_sizes else "run only relu perceptrons and patterns, with no memory or frames"
