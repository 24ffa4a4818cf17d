"""The one place that chooses how a run's networks are computed."""

from collections.abc import Sequence
from enum import StrEnum

from arena.accel.graphs import RECORDERS
from arena.errors import InputError
from arena.sim.devices import Devices
from arena.sim.machine import on_host

# The kernels use one thread. Torch overtakes them with more than a few, or with several on a large network.
FEW_THREADS, FEW_PARAMETERS = 4, 300_000


class Backend(StrEnum):
    """Whatever the kernels or the graphs cannot compute exactly as its own code says is left to torch."""

    TORCH = "torch"
    KERNELS = "kernels"
    GRAPHS = "graphs"

    def describe(self) -> str:
        return {"torch": "torch", "kernels": "the CPU kernels", "graphs": "CUDA graphs"}[self]


def select_backend(
    wanted: str, devices: Devices, precision: str, compiled_game: bool, kernel_sizes: Sequence[int]
) -> Backend:
    """`kernel_sizes` has the parameter count of each network that the kernels could run."""
    obstacles = {
        Backend.TORCH: None,
        Backend.GRAPHS: None if devices.learning.type in RECORDERS else "need an NVIDIA GPU",
        Backend.KERNELS: _kernels_obstacle(devices, precision, kernel_sizes),
    }
    if wanted != "auto":
        if obstacle := obstacles[backend := Backend(wanted)]:
            raise InputError(f"run.backend: {backend.describe()} {obstacle}.")
        return backend
    if not obstacles[Backend.GRAPHS]:
        return Backend.GRAPHS
    if obstacles[Backend.KERNELS] or not compiled_game:  # an outside env's time goes on the env
        return Backend.TORCH
    most_threads = FEW_THREADS if max(kernel_sizes) < FEW_PARAMETERS else 1
    return Backend.KERNELS if devices.threads <= most_threads else Backend.TORCH


def _kernels_obstacle(devices: Devices, precision: str, kernel_sizes: Sequence[int]) -> str | None:
    if not on_host(devices.learning):
        return "need --device cpu"
    if precision == "bfloat16":
        return "compute in float32 only"
    return None if kernel_sizes else "run only relu perceptrons, with no encoder, memory or frames"
