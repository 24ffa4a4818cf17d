"""From a learner's table in the league file to a learner."""

from pathlib import Path

import torch

from arena.errors import InputError
from arena.league.config import LearnerConfig
from arena.league.settle import card_of
from arena.learn.dqn import DQN
from arena.learn.learner import Learner
from arena.learn.ppo import PPO
from arena.learn.settings import DQNSettings
from arena.players.policy import Policy
from arena.sim.setup import Setup


def first_policy(config: LearnerConfig, setup: Setup, seed: int, origin: Path | None) -> Policy:
    """New weights, or those in the file that it starts from."""
    policy = Policy.untrained(card_of(config, setup), seed)
    if origin:
        earlier = Policy.load(origin, [config.network.encoder])
        earlier.require_fit(setup, policy.card.role, str(config.start_from))
        shapes = [{name: own.shape for name, own in one.tensors().items()} for one in (policy, earlier)]
        if (earlier.card.algorithm, earlier.card.view, shapes[1]) != (
            config.algorithm,
            config.view,
            shapes[0],
        ):
            raise InputError(
                f"{config.start_from} is a {earlier.card.algorithm} policy on {earlier.card.view} with "
                f"the network {earlier.card.network.model_dump(exclude_defaults=True)}. "
                "Give the learner that algorithm, and leave out its view and network."
            )
        policy.take_tensors(earlier.tensors())
    return policy


def recruit(
    config: LearnerConfig, policy: Policy, setup: Setup, ticks: int, generator: torch.Generator, seed: int
) -> Learner:
    if isinstance(config.settings, DQNSettings):
        return DQN(policy, config.settings, setup, ticks, generator)
    return PPO(policy, config.settings, config.critic, setup, ticks, generator, seed)
