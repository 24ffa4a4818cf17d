"""A figure for each ready league: its champion beside a bot, on seeds that it has not met.

python benchmarks/leagues.py [LEAGUE ...] [--time 1m] [--out DIR]    # with no time, each has its own budget
"""

import argparse
import tempfile
from importlib.resources import files
from pathlib import Path

from machine import arena_json, describe

RIVALS = {"tron": "voronoi", "pong": "tracker", "explore": "frontier", "rail": "shortest"}
"""By the first word of a league's name. The others meet `random`."""
MATCHES, MATCHES_OF_A_SLOW_GAME = 200, 20


def train_and_play(league: str, time: str | None, folder: Path) -> str:
    """A run that is in the folder already is only played."""
    budget = ["--time", time] if time else []
    words = ["ladder", league] if (folder / league).exists() else ["league", league, "--out", league, *budget]
    ladder, rival = arena_json(*words, folder=folder), RIVALS.get(league.partition("-")[0], "random")
    slow, greedy = league.startswith("car-racing"), league.startswith(("rail", "car-racing"))
    players = [league] if slow else [league, f"bot:{rival}"]
    flags = ["--matches", MATCHES_OF_A_SLOW_GAME if slow else MATCHES, *["--greedy"] * greedy]
    own, *others = arena_json("match", f"{league}/league.toml", *players, *flags, folder=folder)["players"]
    figures = [
        f"{ladder['steps']:,} steps in {ladder['seconds']:.0f} s",
        f"return {own['mean_return']:.4g} ({own['return_low']:.4g} to {own['return_high']:.4g})",
    ]
    for other in others:
        figures.append(f"{rival}'s {other['mean_return']:.4g}")
        figures.append(f"score {own['score']:.3f} ({own['low']:.3f} to {own['high']:.3f})")
        if "arrived" in own["metrics"]:
            figures.append(f"{own['metrics']['arrived']:.1%} arrive beside {other['metrics']['arrived']:.1%}")
    return f"{league}: {'; '.join(figures)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("leagues", nargs="*")
    parser.add_argument("--time", help="in place of each league's own budget")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    flags = parser.parse_args()
    print(describe())
    ready = sorted(file.stem for file in Path(str(files("arena_leagues"))).glob("*.toml"))
    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.out or Path(scratch)
        folder.mkdir(exist_ok=True)
        for league in flags.leagues or ready:
            print(train_and_play(league, flags.time, folder), flush=True)


if __name__ == "__main__":
    main()
