"""What this process may use of the machine."""

import math
from pathlib import Path

import psutil
import torch

CONTAINER = Path("/sys/fs/cgroup")
HOST = torch.device("cpu")


def on_host(device: torch.device) -> bool:
    """Only there is it free to read a tensor, and so to let shapes and branches depend on one."""
    return device == HOST


def cores() -> int:
    """Torch's count follows the process's affinity and OMP_NUM_THREADS, but not a container's quota."""
    return within_quota(torch.get_num_threads())


def within_quota(count: int) -> int:
    """Of those cores, as many as a container lets it keep busy."""
    quota, period = _limit("cpu.max") or (math.inf, 1)
    return math.ceil(min(count, quota / period))


def free_bytes(device: torch.device) -> int:
    if device.type == "cuda":
        return torch.cuda.mem_get_info()[0]
    return min([psutil.virtual_memory().available, *_limit("memory.max")])


def has_bfloat16(device: torch.device) -> bool:
    """In its own instructions. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    from arena.accel.jit import FEATURES  # here, so that an outside env does not wait for Numba to load

    return device.type == "cpu" and "+avx512bf16" in FEATURES


def _limit(name: str) -> list[int]:
    words = (CONTAINER / name).read_text().split() if (CONTAINER / name).exists() else []
    return [] if "max" in words else list(map(int, words))
