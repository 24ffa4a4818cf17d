"""Speed: simulation, the leagues beside other trainers, and the kernels beside torch.

python benchmarks/speed.py [simulation] [leagues] [kernels] [indices] [--puffer PYTHON]    # about 15 minutes

It needs the `bench` extra, and the machine to itself. PufferLib pins a torch of its own, so PYTHON is that of
another environment, in which you have run `pip install pufferlib-core==3.0.23`.
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from machine import Footprint, arena_json, describe, league_rate, profile, simulation_rate
from peer import peer_rate

import arena
from arena.accel.machine import HOST, has_bfloat16
from arena.cli.main import TORCH_ENVIRONMENT
from arena.config.plan import plan_league

SECONDS, PEER_SECONDS, BEST_PEERS_SECONDS, BACKEND_SECONDS = 5, 3, 10, 15
LEAGUE_SECONDS, GAMES = 30, ("tron", "pong")
PRECISIONS = ["float32", *["bfloat16"] * has_bfloat16(HOST)]
BASELINES_SHAPES = [(256, 0), (64, 2), (256, 2)]  # envs, worker processes
# Agents, minibatch, and whether torch.compile is on.
PUFFER_SHAPES = [(4096, 4096, 0), (4096, 8192, 0), (8192, 16_384, 0), (16_384, 32_768, 0), (8192, 16_384, 1)]
CHECKED_GAMES, CHECKED_SECONDS = ("tron", "snake"), 8
SWITCHED = f"""
import sys
from dataclasses import replace

sys.path.append({str(Path(__file__).parents[1] / "examples")!r})
from arena_games.tron import tron
from snake import snake

def switched(game, check):
    return replace(game, rules=lambda options: replace(game.rules(options), check_indices=check))

checked_tron, unchecked_tron = switched(tron, True), switched(tron, False)
checked_snake, unchecked_snake = switched(snake, True), switched(snake, False)
"""


def simulation() -> None:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    for view in ("local-v1", "territory-v1"):
        print(f"simulation, one core, {view}: {simulation_rate('tron', view, 'hugger'):,.0f} agent-steps/s")
    torch.set_num_threads(threads)
    env, steps, began = arena.make("tron"), 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < SECONDS:
        env.reset()
        while env.agents:  # driving straight on
            steps += len(env.agents)
            env.step(dict.fromkeys(env.agents, 0))
    print(f"PettingZoo view, one core: {steps / elapsed:,.0f} agent-steps/s")


def puffer_rate(python: str, network: Any, settings: tuple[Any, ...], seconds: int) -> float:
    words = [*settings, seconds, *network.trunk.widths, network.head.outputs]
    command = [python, Path(__file__).with_name("puffer_side.py"), *map(str, words)]
    found = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert found["parameters"] == network.parameter_count
    print(f"  PufferLib, {settings}: {found['rate']:,.0f} steps/s", flush=True)
    return found["rate"]


def league_beside_others(game: str, precision: str, puffer: str | None, folder: Path) -> float:
    """The machine's speed drifts, so PufferLib's best settings run just before the league and just after."""
    plan = plan_league(game, {"run.device": "cpu"})
    settings, network = plan.settings("main"), plan.policies["main"].network
    print(
        f"{game} in {precision}: {network.parameter_count:,} parameters, learning from {settings.sampled:.0%}"
    )
    if puffer:
        choices = [(precision, *shape) for shape in PUFFER_SHAPES]
        best = max(choices, key=lambda choice: puffer_rate(puffer, network, choice, PEER_SECONDS))
        puffer_before = puffer_rate(puffer, network, best, BEST_PEERS_SECONDS)
    with Footprint() as memory:
        words = game, "--device", "cpu", "--time", LEAGUE_SECONDS, f"--set=run.precision={precision}"
        ladder = arena_json("league", *words, folder=folder)
    league = league_rate(ladder)
    print(f"  The league: {league:,.0f} steps/s in {max(memory.samples) / 1e9:.2f} GB ({profile(ladder)})")
    if puffer:
        rate = fmean([puffer_before, puffer_rate(puffer, network, best, BEST_PEERS_SECONDS)])
        print(f"  PufferLib's best: {rate:,.0f}; the league is {league / rate:.2f} times as fast")
    return league


def leagues(puffer: str | None, folder: Path) -> None:
    for game in GAMES:
        *_, league = (league_beside_others(game, precision, puffer, folder) for precision in PRECISIONS)
        learner = plan_league(game, {"run.device": "cpu"}).config.learners["main"]
        hidden, minibatch = learner.network.hidden, learner.settings.minibatch
        rate = max(peer_rate(game, hidden, *shape, minibatch, PEER_SECONDS) for shape in BASELINES_SHAPES)
        print(f"  Stable-Baselines3's best: {rate:,.0f}; the league is {league / rate:.1f} times as fast")


def kernels(folder: Path) -> None:
    """Steps a second of training alone, as rating would be much of so short a run."""
    for game, backend, precision in itertools.product(GAMES, ("torch", "kernels"), PRECISIONS):
        keys = f"--set=run.backend={backend}", f"--set=run.precision={precision}"
        ladder = arena_json(
            "league", game, "--device", "cpu", "--time", BACKEND_SECONDS, *keys, folder=folder
        )
        seconds = sum(ladder["phases"][phase] for phase in ("simulate", "act", "learn"))
        print(f"{game}, {backend}, {precision}: {ladder['steps'] / seconds:,.0f} steps/s", flush=True)


def indices(folder: Path) -> None:
    """What checked indices cost a league. Runs with and without take turns, as the machine's speed drifts."""
    (folder / "switched.py").write_text(SWITCHED)
    for game in CHECKED_GAMES:
        rates: dict[str, list[Any]] = {"checked": [], "unchecked": []}
        for name in ("checked", "unchecked", "unchecked", "checked"):
            flags = "--game", f"switched.py:{name}_{game}", "--device", "cpu", "--time", CHECKED_SECONDS
            ladder = arena_json("league", *flags, folder=folder)
            seconds = [ladder["phases"][phase] for phase in ("simulate", "act", "learn")]
            rates[name].append(ladder["steps"] / np.array([seconds[0], sum(seconds)]))
        simulating, training = np.mean(rates["checked"], 0) / np.mean(rates["unchecked"], 0)
        print(f"{game}: checked, it simulates at {simulating:.0%} and trains at {training:.0%}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", default=["simulation", "leagues", "kernels", "indices"])
    parser.add_argument("--puffer", metavar="PYTHON")
    flags = parser.parse_args()
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        if "simulation" in flags.parts:
            simulation()
        if "leagues" in flags.parts:
            leagues(flags.puffer, Path(scratch))
        if "kernels" in flags.parts:
            kernels(Path(scratch))
        if "indices" in flags.parts:
            indices(Path(scratch))


if __name__ == "__main__":
    if TORCH_ENVIRONMENT.keys() <= os.environ.keys():
        main()
    else:  # start again, so that the floor and the peers get the settings that the league does
        sys.exit(subprocess.call([sys.executable, *sys.argv], env=TORCH_ENVIRONMENT | dict(os.environ)))
