"""Tron's speed, all in one run: simulation, the PettingZoo view, the default league, and a peer.

pip install -e ".[bench]" && python benchmarks/speed.py    # about 5 minutes; needs the machine to itself
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from machine import arena_json, describe, matrix_rate, simulation_rate
from peer import peer_rate

import arena
from arena.cli.main import TORCH_ENVIRONMENT
from arena.league.plan import plan_league
from arena.players.policy import Policy

SECONDS = 5
PEER_SECONDS = 12
PEER_SHAPES = [(64, 0), (256, 0), (1024, 0), (256, 2)]  # envs, worker processes


def pettingzoo_rate() -> float:
    """Agent-steps a second of one env with the default view, resets included, driving straight on."""
    env, steps, began = arena.make("tron"), 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < SECONDS:
        env.reset()
        while env.agents:
            steps += len(env.agents)
            env.step(dict.fromkeys(env.agents, 0))
    return steps / elapsed


def main() -> None:
    print(describe())
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for view in ("local-v1", "territory-v1"):
        print(f"simulation, one core, {view}: {simulation_rate('tron', view, 'hugger'):,.0f} agent-steps/s")
    torch.set_num_threads(threads)
    print(f"PettingZoo view, one core: {pettingzoo_rate():,.0f} agent-steps/s")

    settings = plan_league("tron", {}).config.learners["main"].settings
    with tempfile.TemporaryDirectory() as folder:
        before = matrix_rate()
        ladder = arena_json("league", "--device", "cpu", "--out", "run", folder=Path(folder))
        operations = (before + matrix_rate()) / 2
        network = Policy.load(Path(folder, "run/policies/main-0.safetensors")).network
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    parameters = sum(parameter.numel() for parameter in network.parameters())
    floor, ours = (
        operations / (2 * parameters * (1 + 3 * settings.epochs)),
        ladder["steps"] / ladder["seconds"],
    )
    print(f"floor: {floor:,.0f} steps/s, from {operations / 1e9:.0f} GFLOP/s and {parameters:,} parameters")
    print(f"league: {ours:,.0f} steps/s, {ours / floor:.1%} of the floor, peak memory {peak / 1e9:.2f} GB")

    best = 0.0
    for envs, workers in PEER_SHAPES:
        rate, size = peer_rate(envs, workers, settings.minibatch, PEER_SECONDS)
        print(f"Stable-Baselines3, {envs} envs, {workers} workers, {size:,} parameters: {rate:,.0f} steps/s")
        best = max(best, rate)
    print(f"league over the peer's best: {ours / best:.1f} times")


if __name__ == "__main__":
    if TORCH_ENVIRONMENT.keys() <= os.environ.keys():
        main()
    else:  # start again, so that the floor and the peer get the settings that the league does
        sys.exit(subprocess.call([sys.executable, __file__], env=TORCH_ENVIRONMENT | dict(os.environ)))
