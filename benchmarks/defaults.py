"""What `--game` alone reaches on envs that have no ready league, beside Stable-Baselines3's default PPO.

python benchmarks/defaults.py [--time 60] [--seeds 3] [--no-peer] [GAME ...]

It needs the `bench` extra, and Linux. Two runs train at a time, each pinned to a core of its own.
Prints a table of mean returns.
"""

import argparse
import multiprocessing
import os
import tempfile
import tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import fmean

import peer_defaults
from machine import arena_json, describe

WITH_A_PEER = [
    "gym:Acrobot-v1",
    "gym:MountainCar-v0",
    "gym:MountainCarContinuous-v0",
    "gym:FrozenLake-v1",
    "gym:Taxi-v4",
    "gym:CliffWalking-v1",
    "gym:Blackjack-v1",
    "gym:minigrid:MiniGrid-DoorKey-5x5-v0",
    "mpe/simple_reference-v3",
]
# Their seats have spaces of their own, or come as one Tuple.
WITHOUT = ["gym:lbforaging:Foraging-8x8-2p-2f-v3", "mpe/simple_speaker_listener-v4", "mpe/simple_push-v3"]
MATCHES = 200
RANDOM_MATCHES = {"gym:CliffWalking-v1": 20}  # each lasts thousands of ticks


def ours(game: str, seconds: float, seed: int) -> tuple[list[float], int, float]:
    """The champion's return, the run's steps, and its seconds.

    With several sides, it is the return of each in turn, beside random players in the others.
    """
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run = arena_json(
            "league", "--game", game, "--time", seconds, "--seed", seed, "--out", "run", folder=folder
        )
        teams = len(tomllib.loads((folder / "run/league.toml").read_text())["game"]["teams"])
        line_ups = [["run"]]
        if teams > 1:
            line_ups = [["run", "bot:random"], ["bot:random", "run"]][: len(run["champions"])]
        played = [
            arena_json("match", game, *players, "--matches", MATCHES, folder=folder)["players"][
                players.index("run")
            ]
            for players in line_ups
        ]
    return [player["mean_return"] for player in played], run["steps"], run["seconds"]


def at_random(game: str) -> list[float]:
    """For each side, if they differ."""
    words = ["--matches", RANDOM_MATCHES.get(game, MATCHES)]
    players = ["bot:random"] * (2 if game == "mpe/simple_push-v3" else 1)
    return [
        own["mean_return"] for own in arena_json("match", game, *players, *words, folder=Path())["players"]
    ]


def pin(cores: "multiprocessing.Queue[int]") -> None:
    os.sched_setaffinity(0, {cores.get()})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*")
    parser.add_argument("--time", type=float, default=60)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    flags = parser.parse_args()
    context, seeds = multiprocessing.get_context("spawn"), range(flags.seeds)
    cores = context.Queue()
    for core in sorted(os.sched_getaffinity(0))[:2]:
        cores.put(core)
    print(describe())
    print(
        "| game | random | Arena, by seed | steps | most seconds | peer, by seed | steps |\n"
        + "|---" * 7
        + "|"
    )
    with ProcessPoolExecutor(2, context, pin, (cores,)) as pool:
        jobs = {}
        for game in flags.games or [*WITH_A_PEER, *WITHOUT]:
            jobs[game] = pool.submit(at_random, game), [], []
            for seed in seeds:
                jobs[game][1].append(pool.submit(ours, game, flags.time, seed))
                if flags.peer and game in WITH_A_PEER:
                    jobs[game][2].append(
                        pool.submit(peer_defaults.mean_return, game, flags.time, seed, MATCHES)
                    )
        for game, (random, runs, peers) in jobs.items():
            returns, steps, seconds = zip(*(run.result() for run in runs), strict=True)
            cells = [
                sides(random.result()),
                ", ".join(map(sides, returns)),
                f"{fmean(steps):,.0f}",
                f"{max(seconds):.0f}",
            ]
            if peers:
                returns, steps = zip(*(peer.result() for peer in peers), strict=True)
                cells += [", ".join(f"{own:.3g}" for own in returns), f"{fmean(steps):,.0f}"]
            print(f"| `{game}` | {' | '.join(cells)} |", flush=True)


def sides(returns: list[float]) -> str:
    return " / ".join(f"{own:.3g}" for own in returns)


if __name__ == "__main__":
    main()
