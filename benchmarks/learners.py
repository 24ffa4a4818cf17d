"""What each ready league reaches, over 100 greedy matches on seeds that it has not met.

python benchmarks/learners.py [--peer] [LEAGUE ...]    # needs the `bench` extra, and the machine to itself
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from machine import arena_json, describe
from peer_control import TUNED, seconds_to_reach

SHORT = {"cartpole": 475, "cartpole-dqn": 475, "pendulum": -200}
"""With the mean return that each is to reach. They run on three seeds."""
LONG = ["lunar-lander", "car-racing", "spread", "spread-independent", "spread-central", "tron-dqn"]


def train_and_play(league: str, seed: int, settings: list[str], matches: int) -> tuple[float, float]:
    """The run's seconds when it took the snapshot that met its target, and that snapshot's mean return.

    For a league with no target, or that misses it: the whole run's seconds, and its champion.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        ladder = arena_json("league", league, "--seed", seed, "--out", "run", *settings, folder=folder)
        end, players = ladder["reached"] or ladder, ["run"]
        print(
            f"{league}, seed {seed}: {end['steps']:,} steps in {end['seconds']:.1f} s "
            f"of {ladder['seconds']:.1f}"
        )
        if "player" in end and end["player"] not in ladder["champions"].values():
            players.append(f"run:{end['player']}")
        for player in ["run:dqn", "run:ppo"] if league == "tron-dqn" else players:
            rivals = [] if league in SHORT else ["bot:random"]
            words = ["match", "run/league.toml", player, *rivals, "--greedy", "--matches", matches]
            own, *others = arena_json(*words, folder=folder)["players"]
            beside = [f"random's {other['mean_return']:.1f}, score {own['score']:.3f}" for other in others]
            print(f"  {player}: return {own['mean_return']:.1f}", *beside, sep="; ", flush=True)
    return end["seconds"], own["mean_return"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("leagues", nargs="*")
    parser.add_argument("--peer", action="store_true", help="also time Stable-Baselines3 to the same marks")
    parser.add_argument("--set", action="append", default=[], help="as for arena league")
    parser.add_argument("--matches", type=int, default=100, help="each of CarRacing's takes over 10 s")
    flags = parser.parse_args()
    print(describe())
    for league in flags.leagues or [*SHORT, *LONG]:
        seeds = range(3 if league in SHORT else 1)
        runs = [
            train_and_play(league, seed, [f"--set={key}" for key in flags.set], flags.matches)
            for seed in seeds
        ]
        if league in SHORT:
            seconds, returns = map(median, zip(*runs, strict=True))
            print(f"{league}: median {seconds:.1f} s, return {returns:.1f}")
        if flags.peer and league in TUNED:
            times = [seconds_to_reach(league, SHORT[league], seed, flags.matches) for seed in seeds]
            listed = ", ".join(f"{own:.1f}" for own in times)
            print(f"{league}: Stable-Baselines3 takes {listed} s, median {median(times):.1f}", flush=True)


if __name__ == "__main__":
    main()
