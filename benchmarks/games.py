"""Pong and Explore: how fast they simulate, and what their ready leagues reach on seeds they have not met.

python benchmarks/games.py [simulation] [LEAGUE ...] [--out DIR]    # all of it takes about 35 minutes
"""

import argparse
import tempfile
from pathlib import Path

import torch
from machine import arena_json, describe, simulation_rate

SIMULATED = [
    ("pong", "vector-v1", "predictor", 4096),
    ("pong", "pixels-v1", "predictor", 256),
    ("explore", "local-v1", "frontier", 1024),
    ("explore", "map-v1", "frontier", 256),
]
LEAGUES = ["pong", "pong-continuous", "explore", "explore-independent", "explore-goal"]
MATCHES = 1000


def simulate() -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for game, view, bot, matches in SIMULATED:
        rate = simulation_rate(game, view, bot, matches)
        print(f"{game}, {view}, {matches} matches: {rate:,.0f} agent-steps/s")
    torch.set_num_threads(threads)


def train_and_play(league: str, folder: Path) -> None:
    ladder = arena_json("league", league, "--device", "cpu", "--out", league, folder=folder)
    rating = ladder["rating_seconds"] / ladder["seconds"]
    print(f"{league}: {ladder['steps']:,} steps in {ladder['seconds']:.0f} s, {rating:.1%} of it rating")
    match = [
        "match",
        f"{league}/league.toml",
        "--matches",
        MATCHES,
        *["--greedy"] * (league == "explore-goal"),
    ]
    if league.startswith("pong"):
        for rival in ("bot:tracker", "bot:predictor"):
            own = arena_json(*match, league, rival, folder=folder)["players"][0]
            print(
                f"  against {rival}: {own['score']:.3f} ({own['low']:.3f} to {own['high']:.3f})", flush=True
            )
        return
    for own in arena_json(*match, league, "bot:frontier", "bot:coordinated", "bot:random", folder=folder)[
        "players"
    ]:
        metrics = ", ".join(f"{name} {value:.4g}" for name, value in own["metrics"].items())
        print(f"  {own['name']}: return {own['mean_return']:.3f}, {metrics}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--out", type=Path, help="keep the runs here")
    flags = parser.parse_args()
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        folder = flags.out or Path(scratch)
        folder.mkdir(exist_ok=True)
        for part in flags.parts or ["simulation", *LEAGUES]:
            simulate() if part == "simulation" else train_and_play(part, folder)


if __name__ == "__main__":
    main()
