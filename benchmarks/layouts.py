"""What the defaults reach on games with a layout, at the size that they trained on and at a larger one.

python benchmarks/layouts.py hex battle [--time 5m] [--seed 0]    # needs the machine to itself
python benchmarks/layouts.py cells                               # the network's time, by the board's size
"""

import argparse
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import torch
from machine import arena_json, describe

from arena.accel.kernels import board
from arena.nn.encoders.board import Board
from arena.nn.keys import NetworkKeys

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


class Trial(NamedTuple):
    game: str
    algorithm: str
    sizes: tuple[str, ...]
    """It trains on the first."""
    player: str
    rival: str
    flags: tuple[str, ...]


TRIALS = {
    "hex": Trial(
        f"{EXAMPLES}/hex.py:game",
        "alphazero",
        ("size=7", "size=9"),
        "search:100:run",
        "search:10000:bot:random",
        ("--opening=1", "--matches=60"),
    ),
    "battle": Trial(
        f"{EXAMPLES}/battle.py:battle", "ppo", ("units=5", "units=8"), "run", "bot:focus", ("--matches=1000",)
    ),
}


def train_and_play(name: str, flags: argparse.Namespace, folder: Path) -> None:
    game, algorithm, sizes, player, rival, match_flags = TRIALS[name]
    keys = [f"--set={key}" for key in (f"learners.main.algorithm={algorithm}", *flags.set)]
    words = ["--game", game, "--option", sizes[0], "--time", flags.time, "--seed", flags.seed, *keys]
    ladder = arena_json("league", *words, "--out", "run", folder=folder)
    print(f"{name}: {ladder['steps']:,} steps in {ladder['seconds']:.0f} s", flush=True)
    for size in sizes:
        own = arena_json("match", game, player, rival, "--option", size, *match_flags, folder=folder)[
            "players"
        ][0]
        print(
            f"  {size}, against {rival}: {own['score']:.3f} [{own['low']:.2f}, {own['high']:.2f}]", flush=True
        )


def time_by_cells() -> None:
    weights = Board(6, NetworkKeys()).requires_grad_(False)
    weights.initialise(torch.Generator().manual_seed(0))
    for side in (9, 13, 19):
        grids = torch.rand(2000, side, side, 6)
        board.encode(grids, weights)
        began = time.perf_counter()
        board.encode(grids, weights)
        microseconds = (time.perf_counter() - began) / len(grids) * 1e6
        print(f"{side}×{side}: {microseconds:.0f} µs a position, {microseconds / side**2:.2f} a cell")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*TRIALS, "cells"])
    parser.add_argument("--time", default="5m")
    parser.add_argument("--seed", default=0)
    parser.add_argument("--set", action="append", default=[], help="as for arena league")
    parser.add_argument("--keep", type=Path, help="a folder for the runs")
    flags = parser.parse_args()
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        for name in flags.names:
            (folder := (flags.keep or Path(scratch)) / name).mkdir(parents=True)
            time_by_cells() if name == "cells" else train_and_play(name, flags, folder)


if __name__ == "__main__":
    main()
