"""How long a user waits: for a first league to start, and for a match.

python benchmarks/waiting.py [--earlier PYTHON]    # about 3 minutes

PYTHON has an earlier release of Arena installed. The two then take turns, as the machine's speed drifts.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from machine import arena_json, describe

TURNS, MATCH_TURNS = 3, 9


def seconds_to_start(python: str) -> float:
    """From an empty cache to the line that says that the default league is training."""
    with tempfile.TemporaryDirectory() as scratch:
        began, environment = time.perf_counter(), os.environ | {"NUMBA_CACHE_DIR": scratch}
        command = [python, "-u", "-m", "arena.league", "--steps", "1"]
        with subprocess.Popen(
            command,
            cwd=scratch,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            text=True,
        ) as league:
            next(line for line in league.stdout if line.startswith("Training"))
            seconds = time.perf_counter() - began
            league.stdout.read()
    return seconds


def seconds_of(words: list[str], folder: Path) -> float:
    began = time.perf_counter()
    subprocess.run([sys.executable, *words], cwd=folder, check=True, capture_output=True)
    return time.perf_counter() - began


def start(pythons: dict[str, str], folder: Path) -> None:
    turns = [[seconds_to_start(python) for python in pythons.values()] for _ in range(TURNS)]
    for name, seconds in zip(pythons, zip(*turns, strict=True), strict=True):
        print(
            f"{name}, from an empty cache: {median(seconds):.1f} s, of {[round(one, 1) for one in seconds]}"
        )
    arena_json("league", "--time", 5, "--out", "brief", folder=folder)
    commands = ["-m", "arena", "match", "tron", "brief", "bot:voronoi"], ["-c", "import torch, numba"]
    turns = [[seconds_of(words, folder) for words in commands] for _ in range(1 + MATCH_TURNS)][1:]
    match, imports = map(median, zip(*turns, strict=True))
    print(
        f"a warm match: {match:.2f} s, {match / imports:.2f} times the imports' {imports:.2f} s", flush=True
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--earlier", metavar="PYTHON")
    flags = parser.parse_args()
    print(describe())
    releases = {"this": sys.executable} | ({"earlier": flags.earlier} if flags.earlier else {})
    with tempfile.TemporaryDirectory() as scratch:
        start(releases, Path(scratch))
