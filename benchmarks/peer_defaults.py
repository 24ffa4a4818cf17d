"""Stable-Baselines3's PPO with every setting at its default, for a fixed time."""

import time
from typing import Any

import gymnasium
import mpe2  # noqa: F401
import numpy as np
import pettingzoo
import supersuit
import torch
from gymnasium.wrappers import FilterObservation, FlattenObservation, TimeLimit
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

MOST_TICKS = 10_000  # Arena's own limit, for an env that has none
FIRST_TEST_SEED = 10**6


class UntilTime(BaseCallback):
    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.deadline = time.perf_counter() + seconds

    def _on_step(self) -> bool:
        return time.perf_counter() < self.deadline


def one_seat_env(game: str) -> gymnasium.Env[Any, Any]:
    """With only the wrappers that it cannot run without."""
    env = TimeLimit(gymnasium.make(game.removeprefix("gym:")), MOST_TICKS)
    if isinstance(env.observation_space, gymnasium.spaces.Dict):
        return FlattenObservation(FilterObservation(env, ["image", "direction"]))
    return FlattenObservation(env) if isinstance(env.observation_space, gymnasium.spaces.Tuple) else env


def team_return(model: PPO, game: str, seed: int) -> float:
    env, total = pettingzoo.make("parallel", game), 0.0
    observations, _ = env.reset(seed=seed)
    while env.agents:
        actions, _ = model.predict(np.stack([observations[agent] for agent in env.agents]))
        observations, rewards, *_ = env.step(dict(zip(env.agents, actions, strict=True)))
        total += np.mean(list(rewards.values()))
    return total


def mean_return(game: str, seconds: float, seed: int, matches: int) -> tuple[float, int]:
    """Of the trained policy, sampling its actions, and the steps that it trained on."""
    torch.set_num_threads(1)  # networks this small train faster on one
    if game.startswith("gym:"):
        model = PPO("MlpPolicy", one_seat_env(game), seed=seed, device="cpu")
    else:
        seats = supersuit.pettingzoo_env_to_vec_env_v1(pettingzoo.make("parallel", game))
        torch.manual_seed(seed)  # SuperSuit's vector env cannot be seeded through the model
        model = PPO("MlpPolicy", supersuit.concat_vec_envs_v1(seats, 1, 0, "stable_baselines3"), device="cpu")
    model.learn(10**9, callback=UntilTime(seconds))
    if game.startswith("gym:"):
        tests = make_vec_env(lambda: one_seat_env(game), min(matches, 50), seed=FIRST_TEST_SEED)
        return evaluate_policy(model, tests, matches, deterministic=False)[0], model.num_timesteps
    returns = [team_return(model, game, FIRST_TEST_SEED + match) for match in range(matches)]
    return float(np.mean(returns)), model.num_timesteps
