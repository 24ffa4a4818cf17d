"""How the Tron league's speed holds up: with more cores, beside other work, with more players and matches.

python benchmarks/scaling.py [cores] [opponents] [learners] [matches] [ranks]    # about 12 minutes, on Linux
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from machine import Footprint, arena_json, describe, league_rate, profile

from arena.config.plan import plan_league

SECONDS, TURNS = 20, 2  # the cases take turns, as the machine's speed drifts
NUMBERS = itertools.count()


def run(label: str, folder: Path, *keys: str, league: str = "tron") -> tuple[float, int]:
    """Steps a second, and the peak of memory."""
    words = [league, "--device", "cpu", "--time", SECONDS, "--out", f"run-{next(NUMBERS)}"]
    with Footprint() as memory:
        ladder = arena_json("league", *words, *(f"--set={key}" for key in keys), folder=folder)
    rate, peak = league_rate(ladder), max(memory.samples)
    print(f"{label}: {rate:,.0f} steps/s in {peak / 1e9:.2f} GB ({profile(ladder)})", flush=True)
    return rate, peak


@contextmanager
def on_cores(count: int) -> Iterator[None]:
    usual = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(usual)[:count])
    yield
    os.sched_setaffinity(0, usual)


def in_turns(*cases: Callable[[], tuple[float, int]]) -> Any:
    """Each case's mean rate, and then each one's mean peak."""
    found = np.array([[case() for case in cases] for _ in range(TURNS)]).mean(0).T
    print(f"  means: {', '.join(f'{rate:,.0f}' for rate in found[0])}")
    return found


def cores(folder: Path) -> None:
    def on(count: int, busy: int = 0) -> tuple[float, int]:
        with on_cores(count), ExitStack() as stack:
            for _ in range(busy):
                rival = stack.enter_context(subprocess.Popen([sys.executable, "-c", "while True: pass"]))
                stack.callback(rival.kill)
            return run(f"{count} cores, {busy} busy", folder)

    (one, two, beside), _ = in_turns(partial(on, 1), partial(on, 2), partial(on, 2, busy=1))
    print(f"  two give {two / one:.2f} times one, and keep {beside / two:.0%} beside the busy process")


def opponents(folder: Path) -> None:
    """Every match is against a frozen policy. Rating is cut to the least, as it grows with the pool."""

    def against(count: int) -> tuple[float, int]:
        rivals = ", ".join(f'"policy:rival-{seed}.safetensors" = 1' for seed in range(count))
        keys = [f"learners.main.opponents={{{rivals}}}", "rating={matches=1, bots=[], finalists=0}"]
        return run(f"{count} frozen opponents", folder, *keys)

    for seed in range(32):
        plan_league("tron", {"run.seed": seed}).policies["main"].save(folder / f"rival-{seed}.safetensors")
    (one, many), _ = in_turns(partial(against, 1), partial(against, 32))
    print(f"  32 cost {one / many - 1:.0%} more than one")


def learners(folder: Path) -> None:
    (one, eight), _ = in_turns(
        *(partial(run, own, folder, league=own) for own in ("tron", "tron-population"))
    )
    print(f"  eight learners run at {eight / one:.0%} of one's rate")


def matches(folder: Path) -> None:
    rates, peaks = in_turns(
        *(partial(run, f"{own:,} matches", folder, f"run.matches={own}") for own in (4096, 40_960))
    )
    print(f"  {peaks[1] / peaks[0]:.1f} times the memory, and {rates[1] / rates[0] - 1:+.0%} steps a second")


def ranks(folder: Path) -> None:
    """Strength after the same steps, under torchrun on loopback."""
    for count, seed in itertools.product((1, 2), range(3)):
        out = f"ranks-{count}-{seed}"
        launch = ["torch.distributed.run", "--nproc-per-node", count, "--rdzv-backend", "c10d"]
        launch += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", "-m", "arena.league"]
        words = [*launch, "--device", "cpu", "--steps", "5M", "--seed", seed, "--out", out, "--json"]
        command = [sys.executable, "-m", *map(str, words)]
        environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
        ladder: Any = json.loads(subprocess.check_output(command, cwd=folder, env=environment))
        played = arena_json("match", "tron", f"{out}:latest", "bot:voronoi", "--matches", 2000, folder=folder)
        score = played["players"][0]["score"]
        print(f"{count} ranks, seed {seed}: {score:.3f} after {ladder['steps']:,} steps", flush=True)


if __name__ == "__main__":
    print(describe())
    parts = {part.__name__: part for part in (cores, opponents, learners, matches, ranks)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
