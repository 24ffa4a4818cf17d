"""How fast a league trains on an outside env, beside one core stepping the bare env.

python benchmarks/outside_speed.py [GAME ...] [--seconds 60] [--seeds 3] [--earlier PYTHON]

It needs the `bench` extra, and the machine to itself. PYTHON has an earlier Arena, to compare with.
"""

import argparse
import os
import tempfile
import time
import tomllib
from itertools import product
from pathlib import Path
from typing import Any
from unittest.mock import patch

from arena.cli.main import TORCH_ENVIRONMENT

os.environ.update(TORCH_ENVIRONMENT)  # as the command does, before torch loads

import mpe2  # noqa: F401
import numpy as np
import pettingzoo
import supersuit
from machine import arena_json, describe
from peer import Stopwatch
from stable_baselines3 import PPO

import arena
from arena.config.plan import plan_league
from arena.matches.runner import Runner

CONNECT_FOUR, SPREAD = "classic/connect_four-v3", "mpe/simple_spread-v4"
MATCHES = 1000


def bare_rate(game: str, seconds: float = 8) -> float:
    """Every agent's steps a second, in the library's own loop, with the cheapest random actions."""
    parallel, random = game in pettingzoo.parallel_registry, np.random.default_rng(0)
    env, steps, began = pettingzoo.make("parallel" if parallel else "aec", game), 0, time.perf_counter()
    while (elapsed := time.perf_counter() - began) < seconds:
        env.reset(seed=steps)
        while env.agents and parallel:
            steps += len(env.agents)
            env.step({agent: int(random.random() * env.action_space(agent).n) for agent in env.agents})
        while env.agents:
            seen, _, terminated, truncated, _ = env.last()
            legal = [None] if terminated or truncated else np.flatnonzero(seen["action_mask"]).tolist()
            steps += legal[0] is not None
            env.step(legal[int(random.random() * len(legal))])
    return steps / elapsed


def league_rates(game: str, seconds: float, seed: int, out: Path) -> tuple[float, float]:
    """Every agent's steps in training, and the learner's alone, over the whole run with its rating."""
    steps, roll_out = 0.0, Runner.roll_out

    def counting(runner: Runner, *arguments: Any) -> Any:
        step = runner.sim.step

        def counted(paused: Any = None) -> None:
            nonlocal steps
            steps += int(runner.sim.acting.sum()) / runner.sim.matches  # the other ranks' are alike
            step(paused)

        with patch.object(runner.sim, "step", counted):
            return roll_out(runner, *arguments)

    with patch.object(Runner, "roll_out", counting):
        ladder = arena.train(game=game, out=out, time=seconds, seed=seed, device="cpu")
    matches = tomllib.loads((out / "league.toml").read_text())["run"]["matches"]
    return steps * matches / ladder.seconds, ladder.steps / ladder.seconds


def beside_an_earlier_one(game: str, python: str, seconds: float, seed: int, run: Path) -> None:
    earlier = run.with_name("earlier")
    words = ["league", "--game", game, "--time", seconds, "--seed", seed, "--out", earlier]
    arena_json(*words, folder=run.parent, python=python)
    if game == SPREAD:
        ours, theirs = (arena.match(game, [each], matches=MATCHES).players[0] for each in (run, earlier))
        print(f"  Its return is {ours.mean_return:.2f}, and the earlier champion's {theirs.mean_return:.2f}")
    else:
        own = arena.match(game, [run, earlier], matches=MATCHES, opening=2).players[0]
        print(f"  It scores {own.score:.3f} ({own.low:.3f} to {own.high:.3f}) against the earlier champion")


def peer_rate(envs: int, workers: int, seconds: float = 12) -> float:
    """Stable-Baselines3 on simple_spread, with the league's networks, rollout, minibatch and epochs."""
    plan = plan_league(None, {"game.id": SPREAD})
    plan.close()
    learner = plan.config.learners["main"]
    single = supersuit.pettingzoo_env_to_vec_env_v1(pettingzoo.make("parallel", SPREAD))
    batch = supersuit.concat_vec_envs_v1(single, envs, num_cpus=workers, base_class="stable_baselines3")
    model = PPO(
        "MlpPolicy",
        batch,
        n_steps=plan.config.run.matches * plan.config.run.ticks // envs,
        batch_size=learner.settings.minibatch,
        n_epochs=learner.settings.epochs,
        policy_kwargs={"net_arch": learner.network.hidden},
        device="cpu",
    )
    stopwatch = Stopwatch(seconds)
    model.learn(10**9, callback=stopwatch)
    batch.close()
    return stopwatch.rate()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("games", nargs="*", default=[CONNECT_FOUR, SPREAD])
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--earlier", metavar="PYTHON")
    flags = parser.parse_args()
    print(describe())
    for game, seed in product(flags.games, range(flags.seeds)):
        with tempfile.TemporaryDirectory() as folder:
            before, run = bare_rate(game), Path(folder, "run")
            everyone, learner = league_rates(game, flags.seconds, seed, run)
            after = bare_rate(game)
            print(
                f"{game}, seed {seed}: bare {before:,.0f} before and {after:,.0f} after; "
                f"league {everyone:,.0f} ({2 * everyone / (before + after):.2f} times), "
                f"of which the learner's {learner:,.0f}",
                flush=True,
            )
            if flags.earlier:
                beside_an_earlier_one(game, flags.earlier, flags.seconds, seed, run)
    if SPREAD in flags.games:
        for workers in (2, 0):
            print(f"Stable-Baselines3, 64 envs, {workers} workers: {peer_rate(64, workers):,.0f}")


if __name__ == "__main__":
    main()
