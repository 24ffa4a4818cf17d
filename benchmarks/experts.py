"""What the defaults reach on boards, dice and units, when only the game, algorithm, size and time are named.

python benchmarks/experts.py go7 go9 backgammon hex battle [--time 5m] [--seed 0] [--keep FOLDER]
python benchmarks/experts.py cells    # the board network's time, by the board's size

It needs the machine to itself, GNU Go, and `pip install gnubg-nn`.
"""

import argparse
import shlex
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from machine import arena_json, describe, profile
from scipy.stats import binomtest

from arena.accel.kernels import board
from arena.nn.encoders.board import Board
from arena.nn.keys import NetworkKeys

HERE = Path(__file__).resolve().parent
GNU_GO = [shutil.which("gnugo") or "/usr/games/gnugo", "--mode", "gtp", "--level", "10", "--chinese-rules"]
AT_LEVEL_10 = "cmd:" + shlex.join([*GNU_GO, "--positional-superko", "--capture-all-dead"])
GNU_BACKGAMMON = f"{HERE}/gnubg_player.py:GnuBackgammon"
SERIES_AT_ONCE = 2  # each keeps one core busy


class Trial(NamedTuple):
    game: str
    algorithm: str
    time: str
    options: list[str]
    """It trains under the first."""
    players: tuple[str, str]
    matches: int
    opening: int = 0


TRIALS = {
    "go7": Trial("go.py:go", "alphazero", "30m", ["size=7 komi=8.5"], ("search:100ms:run", AT_LEVEL_10), 200),
    "go9": Trial("go.py:go", "alphazero", "90m", ["size=9"], ("search:300ms:run", AT_LEVEL_10), 100),
    "backgammon": Trial(
        "backgammon.py:backgammon", "alphazero", "30m", [""], ("search:8000:run", GNU_BACKGAMMON), 2000
    ),
    "hex": Trial(
        "hex.py:game",
        "alphazero",
        "5m",
        ["size=7", "size=9"],
        ("search:100:run", "search:10000:bot:random"),
        60,
        1,
    ),
    "battle": Trial("battle.py:battle", "ppo", "5m", ["units=5", "units=8"], ("run", "bot:focus"), 1000),
}


def train_and_play(name: str, flags: argparse.Namespace, folder: Path) -> None:
    trial = TRIALS[name]
    game = HERE.parent / "examples" / trial.game
    keys = [f"--set={key}" for key in (f"learners.main.algorithm={trial.algorithm}", *flags.set)]
    words = [*option_flags(trial.options[0]), "--time", flags.time or trial.time, "--seed", flags.seed, *keys]
    ladder = arena_json("league", "--game", game, *words, "--out", "run", folder=folder)
    print(f"{name}: {ladder['steps']:,} steps in {ladder['seconds']:.0f} s ({profile(ladder)})", flush=True)
    for options in trial.options:
        words = ["match", game, *trial.players, *option_flags(options), "--opening", trial.opening]
        play = partial(
            arena_json, *words, "--matches", trial.matches // SERIES_AT_ONCE, "--seed", folder=folder
        )
        with ThreadPoolExecutor(SERIES_AT_ONCE) as pool:
            series = [each["players"] for each in pool.map(play, range(SERIES_AT_ONCE))]
        won, drawn, lost = (sum(own[key] for own, _ in series) for key in ("wins", "draws", "losses"))
        low, high = binomtest(won + drawn // 2, trial.matches).proportion_ci(method="wilson")
        score = f"{(won + drawn / 2) / trial.matches:.3f} [{low:.3f}, {high:.3f}]"
        forfeits = [player["forfeits"] for players in series for player in players if player["forfeits"]]
        print(
            f"  {options}: {score}; {won} won, {drawn} drawn, {lost} lost. Forfeits: {forfeits}", flush=True
        )


def option_flags(options: str) -> list[str]:
    return [f"--option={each}" for each in options.split()]


def time_by_cells() -> None:
    weights = Board(8, NetworkKeys()).requires_grad_(False)
    weights.initialise(torch.Generator().manual_seed(0))
    for side in (9, 13, 19):
        grids = torch.rand(2000, side, side, 8)
        encode = partial(board.SharedEncoder(list(weights.parameters()), torch.int8), grids, most_threads=1)
        encode()
        began = time.perf_counter()
        encode()
        microseconds = (time.perf_counter() - began) / len(grids) * 1e6
        print(f"{side}×{side}: {microseconds:.0f} µs a position, {microseconds / side**2:.2f} a cell")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*TRIALS, "cells"])
    parser.add_argument("--time", help="in place of each trial's own")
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
