"""From a learner's table in the league file to a learner."""

import torch

from arena.errors import InputError
from arena.league.config import LearnerConfig, RunConfig
from arena.league.settle import card_of
from arena.learn.dqn import DQN
from arena.learn.learner import Learner
from arena.learn.ppo import PPO
from arena.learn.settings import DQNSettings
from arena.players.distributions import Categorical
from arena.players.policy import Policy, PolicyFile
from arena.sim.graphs import on_host
from arena.sim.machine import has_bfloat16
from arena.sim.setup import Setup

FEWEST_SEATS_FOR_BFLOAT16 = 1024  # at once. With fewer, converting costs what the products save
# The kernels use one thread. Torch overtakes them with more than a few, or with several on a large network.
FEW_THREADS, FEW_PARAMETERS = 4, 300_000


def first_policy(config: LearnerConfig, setup: Setup, seed: int, origin: PolicyFile | None) -> Policy:
    """New weights, or those in the file that it starts from."""
    policy = Policy.untrained(card_of(config, setup), seed)
    if origin:
        earlier = Policy.assemble(origin, [config.network.encoder])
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
    config: LearnerConfig, policy: Policy, setup: Setup, run: RunConfig, generator: torch.Generator, seed: int
) -> Learner:
    policy, kind = quickest(policy, setup, run, generator.device), PPO
    if isinstance(config.settings, DQNSettings):
        return DQN(policy, config.settings, setup, run.ticks, generator)
    if not policy.network.compiled:
        policy.network.precision = precision(config, setup, run, generator.device)
    elif (
        isinstance(policy.distribution, Categorical)
        and config.critic == "shared"
        and not config.settings.magnet
    ):
        from arena.learn.compiled import CompiledPPO

        kind = CompiledPPO
    return kind(policy, config.settings, config.critic, setup, run.ticks, generator, seed)


def quickest(policy: Policy, setup: Setup, run: RunConfig, device: torch.device) -> Policy:
    """On the CPU's kernels, if they can run it and pay. An outside env's time goes on the env."""
    small = sum(own.numel() for own in policy.network.parameters()) < FEW_PARAMETERS
    pays = setup.compiled and on_host(device) and torch.get_num_threads() <= (FEW_THREADS if small else 1)
    fits = policy.network.is_perceptron and policy.card.network.activation == "relu"
    if not (pays and fits) or run.precision == "bfloat16":
        return policy
    from arena.players.compiled import on_kernels

    return on_kernels(policy)


def precision(config: LearnerConfig, setup: Setup, run: RunConfig, device: torch.device) -> torch.dtype:
    """DQN keeps float32: its choices rest on small differences between large values."""
    pays = setup.compiled and run.matches * len(setup.seats) >= FEWEST_SEATS_FOR_BFLOAT16
    suits = pays and not config.network.code and has_bfloat16(device)
    lowered = suits if run.precision == "auto" else run.precision == "bfloat16"
    return torch.bfloat16 if lowered and config.algorithm == "ppo" else torch.float32
