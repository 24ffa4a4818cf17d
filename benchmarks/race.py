"""A race to a score: how soon a league is as strong as an earlier release's, and as PufferLib's policy.

python benchmarks/race.py [tron] [pong] [--earlier PYTHON] [--puffer PYTHON] [--ablate]    # 70 minutes in all

Each PYTHON is that of another environment: one with an earlier Arena, and one in which you have run
`pip install pufferlib-core==3.0.23 heavyball==1.7.2 .`. All take turns, as the machine's speed drifts.
Schedules follow the budget, so each time is a run of its own. Starting and compiling are off the clock.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import median

import numpy as np
from machine import arena_json, describe

import arena
from arena.cli.main import TORCH_ENVIRONMENT

BUDGETS, EARLIER_SECONDS, PUFFER_SECONDS = (10, 30, 60), 60, 180
MATCHES = 2000
RIVALS = {"tron": ["voronoi", "search"], "pong": ["tracker", "predictor"]}
ABLATIONS = ("symmetric=false", "optimiser=adam", "sampled=1")
# The best of eight or more set-ups that were tried for 25 seconds on each game, with its own defaults.
PUFFER = {
    "precision": "bfloat16", "agents": 4096, "minibatch": 4096, "optimizer": "adam", "learning_rate": 0.004,
    "adam_beta1": 0.9, "vf_coef": 0.5, "ent_coef": 0.03,
}  # fmt: skip
PUFFERS_DISCOUNTS = {"tron": 0.997, "pong": 0.97}


def league(python: str, game: str, seconds: float, seed: int, out: Path, *keys: str) -> tuple[int, float]:
    words = [game, "--device", "cpu", "--time", seconds, "--seed", seed, "--out", out]
    words += [f"--set=learners.main.settings.{key}" for key in keys]
    ladder = arena_json("league", *words, folder=out.parent, python=python)
    return ladder["steps"], ladder["seconds"]


def puffer(python: str, game: str, seconds: float, seed: int, out: Path) -> tuple[int, float]:
    settings = json.dumps(PUFFER | {"gamma": PUFFERS_DISCOUNTS[game]})
    words = Path(__file__).with_name("puffer_league.py"), game, seconds, seed, out, settings
    printed = subprocess.check_output([python, *map(str, words)], env=TORCH_ENVIRONMENT | dict(os.environ))
    return json.loads(printed)["steps"], seconds


def race(game: str, flags: argparse.Namespace, folder: Path) -> None:
    ours = {f"this, {seconds} s": (league, sys.executable, seconds) for seconds in flags.budgets}
    others = {
        f"earlier, {EARLIER_SECONDS} s": (league, flags.earlier, EARLIER_SECONDS),
        f"PufferLib, {PUFFER_SECONDS} s": (puffer, flags.puffer, PUFFER_SECONDS),
    }
    others = {name: entry for name, entry in others.items() if entry[1]}
    briefest = league, sys.executable, min(flags.budgets)
    ablated = {f"this, {briefest[2]} s, {key}": (*briefest, key) for key in ABLATIONS if flags.ablate}
    scores = defaultdict(list)
    for seed in range(flags.seeds):
        for number, (name, (train, python, budget, *keys)) in enumerate((ours | ablated | others).items()):
            out = folder / f"{game}-{seed}-{number}{'.safetensors' * (train is puffer)}"
            steps, seconds = train(python, game, budget, seed, out, *keys)
            series = (arena.match(game, [out, f"bot:{bot}"], matches=MATCHES) for bot in RIVALS[game])
            scores[name].append([round(each.players[0].score, 3) for each in series])
            print(
                f"{game}, {name}, seed {seed}: {scores[name][-1]}, {steps:,} steps in {seconds:.1f} s",
                flush=True,
            )

    medians = {
        name: np.array([median(column) for column in zip(*rows, strict=True)])
        for name, rows in scores.items()
    }
    for name, own in medians.items():
        line = ", ".join(f"{bot} {score:.3f}" for bot, score in zip(RIVALS[game], own, strict=True))
        if name in others:
            soonest = next((each for each in ours if (medians[each] >= own).all()), "none of these")
            line += f". Both are reached by {soonest}"
        print(f"  {name}: {line}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("games", nargs="*", default=list(RIVALS))
    parser.add_argument("--earlier", metavar="PYTHON")
    parser.add_argument("--puffer", metavar="PYTHON")
    parser.add_argument("--ablate", action="store_true", help="also turn off each of three settings")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--budgets", type=int, nargs="+", default=BUDGETS, metavar="SECONDS")
    flags = parser.parse_args()
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        for game in flags.games:
            race(game, flags, Path(scratch))
