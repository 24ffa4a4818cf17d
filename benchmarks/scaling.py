"""How the Tron league's speed holds up: with more cores, beside other work, with more players and matches.

python benchmarks/scaling.py [cores] [ceiling] [crowded] [opponents] [learners] [matches] [ranks]

All of it takes 20 minutes, and needs Linux.
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from machine import Footprint, arena_json, describe, league_rate, profile

from arena.config.plan import plan_league

SECONDS, TURNS, PAIRS = 20, 2, 5  # the cases take turns, as the machine's speed drifts
MOMENTS = 0.2 + np.arange(501) / 100  # seconds from now, about a minibatch apart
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


def under_torchrun(ranks: int, folder: Path, *words: object) -> Any:
    """On loopback, with a thread for each rank."""
    launch = ["torch.distributed.run", "--nproc-per-node", ranks, "--rdzv-backend", "c10d"]
    launch += ["--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1", "-m", "arena.league"]
    command = [sys.executable, "-m", *map(str, [*launch, "--device", "cpu", *words, "--json"])]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
    return json.loads(
        subprocess.check_output(command, cwd=folder, env=environment, stderr=subprocess.DEVNULL)
    )


def cores(folder: Path) -> None:
    """The run on one core lies between the two that it is paired with."""
    gains = []
    for _ in range(PAIRS):
        with on_cores(2):
            own_ranks, _ = run("2 cores", folder)
        with on_cores(1):
            one, _ = run("1 core", folder)
        with on_cores(2):
            ladder = under_torchrun(2, folder, "--time", SECONDS, "--out", f"run-{next(NUMBERS)}")
        print(f"2 ranks under torchrun: {league_rate(ladder):,.0f} steps/s ({profile(ladder)})", flush=True)
        gains.append((own_ranks / one, league_rate(ladder) / one))
    for name, ratios in zip(("two cores", "under torchrun"), np.array(gains).T, strict=True):
        print(f"  {name}: {np.median(ratios):.2f} times one, the median of {ratios.round(2).tolist()}")


def products_done(core: int, moments: Any) -> Any:
    """How many small matrix products one core finishes between each two of the moments."""
    os.sched_setaffinity(0, [core])
    torch.set_num_threads(1)
    matrix, finished = torch.ones(128, 128), [0.0]
    while finished[-1] < moments[-1]:
        torch.mm(matrix, matrix)
        finished.append(time.monotonic())
    return np.histogram(finished, moments)[0]


def ceiling(folder: Path) -> None:
    """What the machine allows: two processes that exchange nothing, and go at the slower one's pace."""
    cores, gains = sorted(os.sched_getaffinity(0))[:2], []
    with ProcessPoolExecutor(2) as processes:
        for _ in range(PAIRS):
            alone, both = (
                np.array(list(processes.map(products_done, used, [time.monotonic() + MOMENTS] * 2)))
                for used in (cores[:1], cores)
            )
            by_second = both.reshape(2, -1, 100).sum(2)
            gains.append(
                np.array([both.sum(), 2 * by_second.min(0).sum(), 2 * both.min(0).sum()]) / alone.sum()
            )
    for pace, ratios in zip(("never", "each second", "each 10 ms"), np.array(gains).T, strict=True):
        print(
            f"  waiting {pace}: {np.median(ratios):.2f} times one, the median of {ratios.round(2).tolist()}"
        )


def crowded(folder: Path) -> None:
    def beside_a_busy_process() -> tuple[float, int]:
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival, ExitStack() as stack:
            stack.callback(rival.kill)
            return run("beside a busy process", folder)

    with on_cores(2):
        (alone, beside), _ = in_turns(partial(run, "2 cores", folder), beside_a_busy_process)
    print(f"  it keeps {beside / alone:.0%}")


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
        ladder = under_torchrun(count, folder, "--steps", "5M", "--seed", seed, "--out", out)
        played = arena_json("match", "tron", f"{out}:latest", "bot:voronoi", "--matches", 2000, folder=folder)
        score = played["players"][0]["score"]
        print(f"{count} ranks, seed {seed}: {score:.3f} after {ladder['steps']:,} steps", flush=True)


if __name__ == "__main__":
    print(describe())
    parts = {part.__name__: part for part in (cores, ceiling, crowded, opponents, learners, matches, ranks)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
