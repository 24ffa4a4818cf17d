"""Whether a long run stays flat, and whether one that is killed at random always resumes.

python benchmarks/endurance.py flat [--league tron] [--out RUN]    # 30 minutes
python benchmarks/endurance.py kills                               # 6 to 12 minutes
"""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil
from machine import Footprint, arena_json, describe, league_rate, profile
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from arena.runs.folder import Run

STRETCHES, KILLS = 6, 50
# A checkpoint after every update and a snapshot after a few, so that many kills fall in a write.
RESTLESS = ["run.checkpoint_every=0.001", "learners.main.snapshot.every=20000", "run.matches=256"]
RESTLESS += ["run.processes=2", "rating={matches=4, bots=[]}"]


def flat(league: str, run: Path) -> None:
    with Footprint() as memory:
        ladder = arena_json(
            "league", league, "--time", "30m", "--device", "cpu", "--out", run, folder=run.parent
        )
    print(f"{ladder['steps']:,} steps at {league_rate(ladder):,.0f} a second ({profile(ladder)})")
    points = EventAccumulator(str(run / "tensorboard")).Reload().Scalars("speed/steps_per_second")
    seconds, steps = np.array([(point.wall_time, point.step) for point in points]).T
    edges = np.linspace(seconds[0], seconds[-1], STRETCHES + 1)
    rates = np.diff(np.interp(edges, seconds, steps)) / np.diff(edges)
    for rate, samples in zip(rates, np.array_split(memory.samples, STRETCHES), strict=True):
        print(f"  {rate:,.0f} steps/s in {np.median(samples) / 1e9:.3f} GB")


def kills(path: Path) -> None:
    """The leader or its follower, up to 1.5 seconds after the run has shown that it resumed."""
    chance, run = random.Random(0), Run(path)
    arena_json(
        "league", "--out", path, "--steps", 1, *(f"--set={key}" for key in RESTLESS), folder=path.parent
    )
    for _ in range(KILLS):
        before = run.database.progress()[0]
        command = [sys.executable, "-m", "arena.league", "--resume", str(path), "--time", "1h"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as leader:
            while run.database.progress()[0] <= before:
                if leader.poll() is not None:
                    sys.exit(f"It did not resume: {leader.communicate()[1].decode()}")
                time.sleep(0.05)
            time.sleep(chance.uniform(0, 1.5))
            chance.choice([leader, leader, *psutil.Process(leader.pid).children()]).kill()
            leader.communicate()
    steps = run.database.progress()[0] + 50_000
    ladder = arena_json("league", "--resume", path, "--steps", steps, folder=path.parent)
    print(f"{KILLS} kills, {KILLS} resumptions: {ladder['steps']:,} steps, {len(ladder['players'])} players.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["flat", "kills"])
    parser.add_argument("--league", default="tron")
    parser.add_argument("--out", type=Path, help="keep the run here")
    flags = parser.parse_args()
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        out = (flags.out or Path(scratch, "run")).resolve()
        flat(flags.league, out) if flags.part == "flat" else kills(out)
