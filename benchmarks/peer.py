"""Stable-Baselines3 with SuperSuit on a game's PettingZoo view: one shared policy in mirror self-play."""

import time
from itertools import pairwise
from typing import Any

import supersuit
import torch
from pettingzoo.utils.wrappers import BaseParallelWrapper
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

import arena


class WithoutMask(BaseParallelWrapper):
    """Its PPO takes no masks, and plain arrays are its fastest path."""

    def observation_space(self, agent: str) -> Any:
        return self.env.observation_space(agent)["observation"]

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        observations, infos = self.env.reset(seed)
        return {agent: seen["observation"] for agent, seen in observations.items()}, infos

    def step(self, actions: Any) -> Any:
        observations, *rest = self.env.step(actions)
        return {agent: seen["observation"] for agent, seen in observations.items()}, *rest


class SharedBody(BaseFeaturesExtractor):
    """Arena's network. The default, a body each for policy and value, would double the peer's work."""

    def __init__(self, space: Any, hidden: list[int]) -> None:
        super().__init__(space, hidden[-1])
        layers = ((nn.Linear(*pair), nn.ReLU()) for pair in pairwise([space.shape[0], *hidden]))
        self.layers = nn.Sequential(*(part for layer in layers for part in layer))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return self.layers(observations)


class Stopwatch(BaseCallback):
    """Times whole rounds of collecting and training, from the second on."""

    def __init__(self, seconds: float) -> None:
        super().__init__()
        self.seconds, self.marks = seconds, []

    def _on_rollout_start(self) -> None:
        self.marks.append((time.perf_counter(), self.num_timesteps))

    def _on_step(self) -> bool:
        return len(self.marks) < 3 or self.marks[-1][0] - self.marks[1][0] < self.seconds

    def rate(self) -> float:
        (began, first), (ended, last) = self.marks[1], self.marks[-1]
        return (last - first) / (ended - began)


def peer_rate(game: str, hidden: list[int], envs: int, workers: int, minibatch: int, seconds: float) -> float:
    """Steps a second. With no workers, the envs step in this process."""
    single = supersuit.pettingzoo_env_to_vec_env_v1(WithoutMask(arena.make(game)))
    batch = supersuit.concat_vec_envs_v1(single, envs, num_cpus=workers, base_class="stable_baselines3")
    model = PPO(
        "MlpPolicy",
        batch,
        n_steps=16_384 // (2 * envs),
        batch_size=minibatch,
        n_epochs=1,
        policy_kwargs={
            "features_extractor_class": SharedBody,
            "features_extractor_kwargs": {"hidden": hidden},
            "net_arch": [],
        },
        device="cpu",
    )
    stopwatch = Stopwatch(seconds)
    model.learn(10**9, callback=stopwatch)
    batch.close()
    return stopwatch.rate()
