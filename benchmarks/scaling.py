"""How the Tron league's speed holds up: with more cores, beside other work, with more players and matches.

python benchmarks/scaling.py [cores] [opponents] [learners] [matches] [ranks]    # about 9 minutes, on Linux
"""

import itertools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from machine import Footprint, arena_json, describe, league_rate, profile

from arena.league.plan import plan_league

SECONDS = 30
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


def cores(folder: Path) -> None:
    with on_cores(1):
        one, _ = run("one core", folder)
    with on_cores(2):
        two, _ = run("two cores", folder)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            try:
                beside, _ = run("two cores, beside a busy process", folder)
            finally:
                busy.kill()
    print(f"  two give {two / one:.2f} times one, and keep {beside / two:.0%} beside the busy process")


def opponents(folder: Path) -> None:
    """Every match is against a frozen policy. Rating is cut to the least, as it grows with the pool."""
    rates = []
    for seed in range(32):
        plan_league("tron", {"run.seed": seed}).policies["main"].save(folder / f"rival-{seed}.safetensors")
    for count in (1, 32):
        rivals = ", ".join(f'"policy:rival-{seed}.safetensors" = 1' for seed in range(count))
        keys = [f"learners.main.opponents={{{rivals}}}", "rating={matches=1, bots=[], finalists=0}"]
        rates.append(run(f"{count} frozen opponents", folder, *keys)[0])
    print(f"  32 cost {rates[0] / rates[1] - 1:.0%} more than one")


def learners(folder: Path) -> None:
    one, _ = run("one learner", folder)
    eight, _ = run("eight learners", folder, league="tron-population")
    print(f"  eight run at {eight / one:.0%} of one's rate")


def matches(folder: Path) -> None:
    (rate, peak), (its_rate, its_peak) = (
        run(f"{count:,} matches", folder, f"run.matches={count}") for count in (2048, 20_480)
    )
    print(f"  {its_peak / peak:.1f} times the memory, and {its_rate / rate - 1:+.0%} steps a second")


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
