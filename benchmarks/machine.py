"""The machine that a benchmark runs on, and running `arena` as a user would."""

import json
import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import torch


def describe() -> str:
    info = Path("/proc/cpuinfo")
    models = [
        line for line in (info.read_text() if info.exists() else "").splitlines() if "model name" in line
    ]
    processor = models[0].partition(": ")[2] if models else platform.processor()
    return (
        f"{processor}, {os.cpu_count()} cores, Python {platform.python_version()}, torch {torch.__version__}"
    )


def matrix_rate() -> float:
    """Float32 operations a second on all cores: the best of three sizes, each timed for a second."""
    rates = []
    for side in (512, 1024, 2048):
        factor, product = torch.randn(side, side), torch.empty(side, side)
        torch.mm(factor, factor, out=product)
        began, count = time.perf_counter(), 0
        while (elapsed := time.perf_counter() - began) < 1:
            torch.mm(factor, factor, out=product)
            count += 1
        rates.append(2 * side**3 * count / elapsed)
    return max(rates)


def arena_json(*words: object, folder: Path) -> Any:
    command = [sys.executable, "-m", "arena", *map(str, words), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)
