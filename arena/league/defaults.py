"""Defaults that suit the game at hand. Whatever the league file or a flag says comes first."""

import math
from collections.abc import Iterator
from typing import Any

import torch

from arena.league.config import LeagueConfig, LearnerConfig
from arena.players.architecture import USUAL_PICTURE
from arena.players.policy import PolicyCard
from arena.sim.random_play import usual_opening
from arena.sim.setup import Pace, Setup
from arena.sim.spaces import leaves

Key = tuple[str, ...]

LARGEST_UNRESIZED = 96
DECISIONS_AN_UPDATE = 2048
MOST_TRAINING_MATCHES = 64  # with more, a rollout is too few ticks for a late reward to reach its cause
FEWEST_A_PAIRING, MOST_A_PAIRING, SHARE_A_PAIRING = 500, 16_000, 0.02  # decisions, and of the run's
SEATS_ON_A_GPU = 32_768  # at once. Fewer leave most of its threads idle

# An outside env is a thousand times slower than compiled rules, so each step is made to teach more.
FOR_SLOW_GAMES: dict[str, dict[str, Any]] = {
    "ppo": {
        "learning_rate": [2e-3, 1e-4],
        "entropy": [0.01, 0.0],
        "gae_lambda": 0.9,
        "epochs": 4,
        "minibatch": 512,
        "scale_returns": True,
    },
    "dqn": {"minibatch": 256, "replays": 8.0},
}


def suggestions(config: LeagueConfig, setup: Setup, origins: dict[str, PolicyCard]) -> dict[Key, Any]:
    """For a settled league. `origins` has the policy that each learner starts from, if it has one."""
    found = dict(_sizes(config, setup, setup.pace)) if setup.pace else {}
    for_a_gpu = setup.compiled and "matches" not in config.run.model_fields_set
    for_a_gpu &= config.run.device in ("auto", "cuda") and torch.cuda.is_available()
    if config.rating.opening is None:
        found["rating", "opening"] = usual_opening(setup)
    larger = max(SEATS_ON_A_GPU // (config.run.matches * len(setup.seats)), 1) if for_a_gpu else 1
    found |= {("run", "matches"): larger * config.run.matches} if larger > 1 else {}
    for name, learner in config.learners.items():
        own = dict(_learner(learner, setup))
        own |= {("settings", "minibatch"): larger * learner.settings.minibatch} if larger > 1 else {}
        if name in origins:
            own |= {("network", key): value for key, value in origins[name].network.model_dump().items()}
            own[("view",)] = origins[name].view
        found |= {("learners", name, *key): value for key, value in own.items()}
    return found


def _sizes(config: LeagueConfig, setup: Setup, pace: Pace) -> Iterator[tuple[Key, Any]]:
    usual = min(setup.most_matches, MOST_TRAINING_MATCHES)
    matches = config.run.matches if "matches" in config.run.model_fields_set else usual
    yield ("run", "matches"), max(matches, config.pairings())
    yield ("run", "ticks"), max(8, min(128, math.ceil(DECISIONS_AN_UPDATE / matches / pace.movers_a_tick)))
    steps = min(config.run.steps or math.inf, (config.run.time or math.inf) * pace.decisions_a_second)
    rated = min(max(SHARE_A_PAIRING * steps, FEWEST_A_PAIRING), MOST_A_PAIRING) / pace.decisions_a_match
    yield ("rating", "matches"), max(1, min(32, round(rated)))
    yield ("rating", "rivals"), 4 if rated >= 8 else 2
    yield ("rating", "finalists"), 4 if rated >= 16 else 2 if rated >= 4 else 1


def _learner(learner: LearnerConfig, setup: Setup) -> Iterator[tuple[Key, Any]]:
    role, network = str(learner.role), learner.network
    pictures = [leaf for leaf in leaves(setup.views(role)[str(learner.view)]) if leaf.is_picture()]
    encoder = network.encoder if "encoder" in network.model_fields_set or not pictures else "conv"
    yield ("network", "encoder"), encoder
    if encoder == "conv" and any(
        leaf.shape[axis] > LARGEST_UNRESIZED for leaf in pictures for axis in leaf.plane() or ()
    ):
        yield ("network", "resize"), USUAL_PICTURE
    if not setup.compiled and (seats := int(setup.plays(role).sum())) > 1:
        yield ("network", "seats"), seats
    if setup.pace:
        yield from ((("settings", key), value) for key, value in FOR_SLOW_GAMES[learner.algorithm].items())
    if learner.algorithm == "ppo":
        if setup.pace and encoder == "flat":
            yield ("critic",), "separate"
            # A rectified critic extrapolates: where every step costs, it takes what is new to be worse than
            # what is known, and the policy learns to keep still.
            yield ("settings", "critic_activation"), "tanh"
        if not setup.actions(role).flags:
            yield ("settings", "entropy"), 0.0
