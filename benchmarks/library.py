"""Arena as a library: its vector env, a batched opponent, imitation, data sets and exported files.

python benchmarks/library.py vector|opponent|taught|sooner|dataset|export   # each needs the machine to itself
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from machine import Footprint, arena_json, describe, simulation_rate

import arena

GAMES = {"tron": ("territory-v1", "voronoi"), "pong": ("vector-v1", "tracker")}
MODEL = """
import torch
torch.manual_seed(0)
from torch import nn
model = nn.Sequential(nn.Linear(156, 128), nn.ReLU(), nn.Linear(128, 128), nn.ReLU(), nn.Linear(128, 4))

def act(observations):
    seen = torch.from_numpy(observations["observation"])
    is_free = seen[:, -28::7]
    return (model(seen) + 100 * is_free).argmax(1)

act.batched = True
"""


def vector_rate(game, view, bot, matches):
    """As `simulation_rate`: agent-steps a second, with the bot off the clock."""
    envs, steps, elapsed = arena.make_vec(game, matches, view=view), 0, 0.0
    envs.reset(seed=0)
    sim, rows = envs._matches.sim, envs._matches.rows
    envs.step(torch.zeros_like(sim.acting, dtype=torch.int64))
    while elapsed < 1:
        actions = sim.bot_actions(bot, rows, rows >= 0).view(matches, -1).long()
        began = time.perf_counter()
        envs.step(actions)
        elapsed, steps = elapsed + time.perf_counter() - began, steps + len(rows)
    return steps / elapsed


def vector(flags, folder):
    torch.set_num_threads(1)
    for game, (view, bot) in GAMES.items():
        for matches in (1024, 4096):
            pairs = [
                (vector_rate(game, view, bot, matches), simulation_rate(game, view, bot, matches, 1))
                for _ in range(3)
            ]
            ours, share = (
                statistics.median(each for each, _ in pairs),
                statistics.median(a / b for a, b in pairs),
            )
            print(f"{game}, {matches:,} envs: {ours:,.0f} steps/s, {share:.0%} of the bare simulator's")


def opponent(flags, folder):
    """The default league's snapshots give way to a torch model of the same size."""
    (folder / "model.py").write_text(MODEL)
    leagues = {"self": 0.75, "snapshots": 0.25}, {"self": 0.75, f"{folder}/model.py:act": 0.25}
    for seed in range(flags.seeds):
        runs = [
            arena.train(
                "tron",
                out=folder / f"{seed}-{number}",
                time=15,
                seed=seed,
                overrides={"learners.main.opponents": each},
            )
            for number, each in enumerate(leagues)
        ]
        usual, with_model = (run.steps / run.seconds for run in runs)
        print(f"{with_model:,.0f} against {usual:,.0f} steps/s: {with_model / usual:.0%}", flush=True)


def against_voronoi(player, matches=2000):
    return arena.match("tron", [player, "bot:voronoi"], matches=matches).players[0]


def taught(flags, folder):
    keys = {"learners.main.imitate": "bot:voronoi", "learners.main.imitation.share": 1}
    for seed in range(flags.seeds):
        run = arena.train("tron", out=folder / str(seed), time=30, seed=seed, overrides=keys)
        tally = against_voronoi(f"{run.run}:latest")
        print(
            f"{run.steps:,} steps in {run.seconds:.0f} s: "
            f"{tally.score:.3f} ({tally.low:.3f} to {tally.high:.3f})"
        )


def sooner(flags, folder):
    """Each snapshot's score against bot:voronoi, from local-v1. They are played once training is over."""

    class Times(arena.Callback):
        def on_snapshot(self, status):
            snapshots[status.snapshot] = status.seconds

    for seed in range(flags.seeds):
        for name, teacher in {
            "PPO alone": {},
            "taught first": {"learners.main.imitate": "bot:voronoi"},
        }.items():
            snapshots, keys = {}, {"learners.main.view": "local-v1"} | teacher
            run = arena.train(
                "tron",
                out=folder / f"{name}{seed}",
                time=flags.time,
                seed=seed,
                overrides=keys,
                callbacks=[Times()],
            )
            scores = {
                seconds: against_voronoi(f"{run.run}:{each}", 1000).score
                for each, seconds in snapshots.items()
            }
            print(
                f"{name}:",
                ", ".join(f"{seconds:.0f} s {score:.2f}" for seconds, score in scores.items()),
                flush=True,
            )


def dataset(flags, folder):
    """Memory is that of the whole process tree, at its peak."""
    for matches in (8000, 80_000):
        path, began = folder / f"{matches}.npz", time.perf_counter()
        with Footprint() as writing:
            found = arena_json(
                "match", "tron", "bot:voronoi", "--matches", matches, "--dataset", path, folder=folder
            )
        (rows,), seconds = found["datasets"].values(), time.perf_counter() - began
        keys = "--set", f"learners.main.imitate={path}", "--set", "learners.main.imitation.share=1"
        with Footprint() as learning:
            run = arena_json("league", "--steps", rows, *keys, folder=folder)
        score = against_voronoi(f"{folder / run['run']}:latest").score
        print(
            f"{rows:,} decisions, {path.stat().st_size / 1e6:,.0f} MB: "
            f"written in {seconds:.0f} s and {max(writing.samples) / 1e6:,.0f} MB"
        )
        print(
            f"  learned in {run['seconds']:.0f} s and {max(learning.samples) / 1e6:,.0f} MB, "
            f"to a score of {score:.3f}",
            flush=True,
        )


def export(flags, folder):
    """From the start of Python to the first move."""
    networks = {"perceptron": {}, "recurrent": {"memory": True}}
    leagues = {name: ("tron", network) for name, network in networks.items()}
    leagues["convolutional"] = (
        f"{Path(__file__).parents[1]}/examples/connect_four.py:connect_four",
        {"encoder": "conv"},
    )
    for name, (game, network) in leagues.items():
        keys = {"learners.main.network": network, "run.matches": 64, "rating.matches": 1}
        arena.train(game=game, out=folder / name, steps=1, overrides=keys)
        arena_json("export", name, "--python", f"{name}.py", "--game", game, folder=folder)
        seconds = []
        for _ in range(9):
            began = time.perf_counter()
            subprocess.run(
                [sys.executable, "-B", "-c", f"from {name} import *; move(example_position())"],
                cwd=folder,
                check=True,
            )
            seconds.append(time.perf_counter() - began)
        print(
            f"{name}: {(folder / f'{name}.py').stat().st_size / 1e6:.2f} MB, "
            f"{statistics.median(seconds):.2f} s"
        )


def main():
    parts = {part.__name__: part for part in (vector, opponent, taught, sooner, dataset, export)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--time", default="2m")
    flags = parser.parse_args()
    print(describe())
    with tempfile.TemporaryDirectory() as folder:
        parts[flags.part](flags, Path(folder))


if __name__ == "__main__":
    main()
