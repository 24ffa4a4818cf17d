"""A short league, with `--game ID` alone, on every classic, butterfly, sisl and mpe2 game. Prints a table.

python benchmarks/outside_games.py [--time 5s] [ID ...]    # needs the `bench` extra
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import suppress
from pathlib import Path

import mpe2  # noqa: F401
import pettingzoo
import psutil
from machine import describe

FAMILIES = ("classic/", "butterfly/", "sisl/", "mpe/")


def memory(process: psutil.Process) -> int:
    """Of the run and its workers, with shared pages counted once."""
    with suppress(psutil.Error):
        return sum(own.memory_full_info().pss for own in (process, *process.children(recursive=True)))
    return 0


def row(game: str, budget: str, folder: Path) -> str:
    run, printed, errors = folder / "run", folder / "ladder.json", folder / "errors.txt"
    command = [sys.executable, "-m", "arena.league", "--game", game, "--time", budget, "--out", run, "--json"]
    with printed.open("w") as out, errors.open("w") as err:
        process, peak = subprocess.Popen(command, cwd=folder, stdout=out, stderr=err), 0
        while process.poll() is None:
            peak = max(peak, memory(psutil.Process(process.pid)))
            time.sleep(1)
    if process.returncode:
        return f"| `{game}` | failed: {errors.read_text().strip()[-300:]} |"
    for line in errors.read_text().splitlines():
        if line.startswith("warning:") or "no pictures" in line or "used env" in line:
            print(f"{game}: {line.strip()}", file=sys.stderr)
    ladder, inferred = (
        json.loads(printed.read_text()),
        tomllib.loads((run / "league.toml").read_text())["game"],
    )
    assert ladder["steps"], "untrained"
    sides = [str(len(seats)) for seats in inferred["teams"].values()]
    teams = " v ".join(sides) if len(sides) > 1 else f"{sides[0]} together" if sides != ["1"] else "1"
    cells = [
        teams + ", own return" * (inferred["outcome"] == "own_return" and len(sides) > 1),
        len(inferred["roles"]),
        f"{ladder['steps']:,}",
        round(ladder["seconds"]),
        "yes" if all(player["matches"] for player in ladder["players"]) else "no",
        f"{peak / 1e9:.1f}",
    ]
    return f"| `{game}` | {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*")
    parser.add_argument("--time", default="5s")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    flags = parser.parse_args()
    print(describe())
    print("| game | teams | roles | steps | seconds | all rated | peak GB |\n|---|---|---|---|---|---|---|")
    for game in flags.games or [
        name for family in FAMILIES for name in pettingzoo.aec_registry if name.startswith(family)
    ]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = flags.out.resolve() / game if flags.out else Path(scratch)
            folder.mkdir(parents=True, exist_ok=True)
            print(row(game, flags.time, folder), flush=True)


if __name__ == "__main__":
    main()
