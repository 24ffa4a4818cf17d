"""The machine that a benchmark runs on, its raw rates, and running `arena` as a user would."""

import json
import platform
import subprocess
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
import torch

from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

SIMULATED_SECONDS = 5


def describe() -> str:
    info = Path("/proc/cpuinfo")
    models = [
        line for line in (info.read_text() if info.exists() else "").splitlines() if "model name" in line
    ]
    processor = models[0].partition(": ")[2] if models else platform.processor()
    threads = torch.get_num_threads()
    return f"{processor}, {threads} threads, Python {platform.python_version()}, torch {torch.__version__}"


def simulation_rate(
    game: str, view: str, bot: str, matches: int = 1024, seconds: float = SIMULATED_SECONDS
) -> float:
    """Agent-steps a second: observation, mask, step and restart.

    The bot plays, off the clock, so that matches are as long and boards as full as in real play.
    """
    sim = make_simulator(open_game(game), matches, CPU)
    rows, seeds = torch.arange(sim.acting.numel()), torch.arange(matches)
    everyone, steps, elapsed = torch.ones(len(rows), dtype=torch.bool), 0, 0.0
    sim.restart(sim.over, seeds)
    sim.observe(view, rows, everyone)
    while elapsed < seconds:
        actions = sim.bot_actions(bot, rows, everyone)
        began = time.perf_counter()
        sim.submit(rows, everyone, actions)
        sim.step()
        sim.restart(sim.over, seeds.add_(matches))
        sim.observe(view, rows, everyone)
        sim.legal(rows)
        elapsed += time.perf_counter() - began
        steps += len(rows)
    return steps / elapsed


class Footprint(threading.Thread):
    """The memory of this process's descendants together, sampled once a second."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.samples: list[int] = []
        self._over = threading.Event()

    def __enter__(self) -> "Footprint":
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self.join()

    def run(self) -> None:
        while not self._over.wait(1):
            with suppress(psutil.NoSuchProcess):
                family = psutil.Process().children(recursive=True)
                self.samples.append(sum(own.memory_info().rss for own in family))


def arena_json(*words: object, folder: Path, python: str = sys.executable) -> Any:
    command = [python, "-m", "arena", *map(str, words), "--json"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def league_rate(ladder: Any) -> float:
    return ladder["steps"] / ladder["seconds"]


def profile(ladder: Any) -> str:
    return ", ".join(f"{phase} {own / ladder['seconds']:.0%}" for phase, own in ladder["phases"].items())
