"""How fast a league trains on an outside env, beside one core stepping the bare env.

python benchmarks/outside_speed.py [--seconds 40]    # needs the `bench` extra, and the machine to itself
"""

import argparse
import os
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from arena.cli.main import TORCH_ENVIRONMENT

os.environ.update(TORCH_ENVIRONMENT)  # as the command does, before torch loads

import mpe2  # noqa: F401
import numpy as np
import pettingzoo
import supersuit
from machine import describe
from peer import Stopwatch
from stable_baselines3 import PPO

import arena
from arena.config.plan import plan_league
from arena.matches.runner import Runner

CONNECT_FOUR, SPREAD = "classic/connect_four-v3", "mpe/simple_spread-v4"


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


def league_rates(game: str, seconds: float) -> tuple[float, float]:
    """Every agent's steps in training, and the learner's alone, over the whole run with its rating."""
    steps, roll_out = 0, Runner.roll_out

    def counting(runner: Runner, ticks: int) -> Any:
        step = runner.sim.step

        def counted() -> None:
            nonlocal steps
            steps += int(runner.sim.acting.sum())
            step()

        with patch.object(runner.sim, "step", counted):
            return roll_out(runner, ticks)

    with tempfile.TemporaryDirectory() as folder, patch.object(Runner, "roll_out", counting):
        ladder = arena.train(game=game, out=Path(folder, "run"), time=seconds, device="cpu")
    return steps / ladder.seconds, ladder.steps / ladder.seconds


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
    parser.add_argument("--seconds", type=float, default=40)
    flags = parser.parse_args()
    print(describe())
    for game in (CONNECT_FOUR, SPREAD):
        before = bare_rate(game)
        everyone, learner = league_rates(game, flags.seconds)
        after = bare_rate(game)
        print(
            f"{game}: bare {before:,.0f} before and {after:,.0f} after; league {everyone:,.0f} "
            f"({2 * everyone / (before + after):.2f} times), of which the learner's {learner:,.0f}",
            flush=True,
        )
    for envs, workers in ((64, 2), (64, 0)):
        print(f"Stable-Baselines3, {envs} envs, {workers} workers: {peer_rate(envs, workers):,.0f}")


if __name__ == "__main__":
    main()
