"""Speed, all in one run: Tron's simulation, and the Tron and Pong leagues beside the floor and a peer.

pip install -e ".[bench]" && python benchmarks/speed.py    # about 7 minutes; needs the machine to itself
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from machine import Footprint, arena_json, describe, league_rate, matrix_rate, profile, simulation_rate
from peer import peer_rate

import arena
from arena.cli.main import TORCH_ENVIRONMENT
from arena.config.plan import plan_league

SECONDS, PEER_SECONDS = 5, 6
LEAGUE_SECONDS = {"tron": 60, "pong": 180}  # as long as each has for its target of strength
PEER_SHAPES = [(256, 0), (64, 2), (256, 2)]  # envs, worker processes
RIVALS = {"tron": ["hugger", "flood", "voronoi", "search"], "pong": ["tracker", "predictor"]}


def pettingzoo_rate() -> float:
    """Agent-steps a second of one env with the default view, resets included, driving straight on."""
    env, steps, began = arena.make("tron"), 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < SECONDS:
        env.reset()
        while env.agents:
            steps += len(env.agents)
            env.step(dict.fromkeys(env.agents, 0))
    return steps / elapsed


def league_beside_others(game: str, folder: Path) -> None:
    plan = plan_league(game, {"run.device": "cpu"})
    settings = plan.config.learners["main"].settings
    parameters = sum(own.numel() for own in plan.policies["main"].network.parameters())
    operations = 2 * parameters * (1 + 3 * settings.epochs)
    before = matrix_rate()
    with Footprint() as memory:
        ladder = arena_json(
            "league", game, "--device", "cpu", "--time", LEAGUE_SECONDS[game], "--out", game, folder=folder
        )
    league, products = league_rate(ladder), (before + matrix_rate()) / 2
    print(f"{game}: {league:,.0f} steps/s in {max(memory.samples) / 1e9:.2f} GB")
    print(f"  {ladder['seconds']:.1f} s: {profile(ladder)}; rating {ladder['rating_seconds']:.1f} s")
    floor = products / operations
    print(f"  floor, from {products / 1e9:.0f} GFLOP/s: {floor:,.0f} steps/s; league {league / floor:.1%}")
    for bot in RIVALS[game]:
        own = arena_json("match", game, game, f"bot:{bot}", "--matches", 1000, folder=folder)["players"][0]
        print(f"  against {bot}: {own['score']:.3f} ({own['low']:.3f} to {own['high']:.3f})", flush=True)
    for envs, workers in PEER_SHAPES:
        rate, size = peer_rate(game, envs, workers, settings.minibatch, PEER_SECONDS)
        print(f"  Stable-Baselines3, {envs} envs, {workers} workers, {size:,} of {parameters:,} parameters:")
        print(f"    {rate:,.0f} steps/s; the league is {league / rate:.1f} times as fast", flush=True)


def main() -> None:
    print(describe())
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for view in ("local-v1", "territory-v1"):
        print(f"simulation, one core, {view}: {simulation_rate('tron', view, 'hugger'):,.0f} agent-steps/s")
    torch.set_num_threads(threads)
    print(f"PettingZoo view, one core: {pettingzoo_rate():,.0f} agent-steps/s")
    with tempfile.TemporaryDirectory() as folder:
        for game in RIVALS:
            league_beside_others(game, Path(folder))


if __name__ == "__main__":
    if TORCH_ENVIRONMENT.keys() <= os.environ.keys():
        main()
    else:  # start again, so that the floor and the peer get the settings that the league does
        sys.exit(subprocess.call([sys.executable, __file__], env=TORCH_ENVIRONMENT | dict(os.environ)))
