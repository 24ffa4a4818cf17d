"""Stable-Baselines3 on CartPole and Pendulum, with the tuned settings that RL Baselines3 Zoo publishes."""

import math
import time
from typing import Any

import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

STEPS_BETWEEN_TESTS = 2048
SCREEN = 10  # matches, to spare a full test of a policy that is far off

TUNED: dict[str, tuple[Any, str, int, int, dict[str, Any]]] = {
    "cartpole": (
        *(PPO, "CartPole-v1", 8, 100_000),
        {"n_steps": 32, "batch_size": 256, "gae_lambda": 0.8, "gamma": 0.98, "n_epochs": 20}
        | {"learning_rate": lambda left: 1e-3 * left, "clip_range": lambda left: 0.2 * left},
    ),
    "cartpole-dqn": (
        *(DQN, "CartPole-v1", 1, 50_000),
        {"learning_rate": 2.3e-3, "batch_size": 64, "buffer_size": 100_000, "learning_starts": 1000}
        | {
            "target_update_interval": 10,
            "train_freq": 256,
            "gradient_steps": 128,
            "exploration_fraction": 0.16,
        }
        | {"exploration_final_eps": 0.04, "policy_kwargs": {"net_arch": [256, 256]}},
    ),
    "pendulum": (
        *(PPO, "Pendulum-v1", 4, 100_000),
        {"n_steps": 1024, "gae_lambda": 0.95, "gamma": 0.9, "n_epochs": 10, "learning_rate": 1e-3}
        | {"use_sde": True, "sde_sample_freq": 4},
    ),
}
"""By our league's name: the algorithm, the env, how many at once, the budget in steps, and the settings."""


class UntilMark(BaseCallback):
    """Tests the greedy policy between rounds of training, with the clock stopped."""

    def __init__(self, env: str, mark: float, matches: int) -> None:
        super().__init__()
        self.env, self.mark, self.matches = env, mark, matches
        self.seconds, self.reached, self.tested_at = 0.0, False, 0

    def _on_training_start(self) -> None:
        self.resumed = time.perf_counter()

    def _on_rollout_start(self) -> None:
        if self.num_timesteps - self.tested_at >= STEPS_BETWEEN_TESTS:
            self.seconds += time.perf_counter() - self.resumed
            near = self.mean_return(SCREEN) >= self.mark - abs(self.mark) / 2
            self.reached = near and self.mean_return(self.matches) >= self.mark
            self.tested_at, self.resumed = self.num_timesteps, time.perf_counter()

    def _on_step(self) -> bool:
        return not self.reached

    def mean_return(self, matches: int) -> float:
        return evaluate_policy(self.model, make_vec_env(self.env, matches, seed=10**6), matches)[0]


def seconds_to_reach(league: str, mark: float, seed: int, matches: int) -> float:
    """Infinite if its tuned budget ends first."""
    algorithm, env, envs, budget, settings = TUNED[league]
    torch.set_num_threads(1)  # networks this small train faster on one
    model = algorithm("MlpPolicy", make_vec_env(env, envs, seed=seed), seed=seed, device="cpu", **settings)
    watcher = UntilMark(env, mark, matches)
    model.learn(budget, callback=watcher)
    return watcher.seconds if watcher.reached else math.inf
