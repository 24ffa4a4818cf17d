"""What estimates a search's leaves: a policy's network, or a bot's rollouts."""

import math
import time
from contextlib import closing
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.errors import InputError
from arena.nn.network import SEAT
from arena.nn.policy import Policy, PolicyCard
from arena.search.cache import EvaluationCache
from arena.search.descent import MOST_TICKS, PLAYED_OUT, roll_out
from arena.search.forest import Estimate, Leaves
from arena.search.tree import ABANDONED, BEST_ESTIMATE
from arena.sim.compiled.binding import mentions
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU, threads
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.sim.spec import GameSpec

POLICY_EXPLORATION, ROLLOUT_EXPLORATION = 1.1, 4.0
PRIOR_TEMPERATURE = 2.0  # a trained policy is so sure of itself that a search would seldom overrule it
ROLLOUT_DISCOUNT = 0.999  # so that a sooner win is a better one
MATCHES_SAMPLED, TICKS_SAMPLED = 32, 400


def why_unsearchable(spec: GameSpec) -> str | None:
    if not isinstance(spec, CompiledSpec):
        return f"{spec.id} is an outside env, whose positions cannot be copied. Search needs compiled rules."
    if any(spec.actions(role).continuous for role in spec.roles):
        return f"{spec.id} has continuous actions, and a search can only choose among Discrete ones."
    if not (spec.rules.perfect_information or spec.rules.resample):
        return (
            f"{spec.id} does not say what a seat may know, so a search could cheat. If nothing is hidden, "
            "add perfect_information=True to its Rules. Otherwise add resample=, a function that deals "
            "again what a seat cannot know."
        )
    return None


def require_searchable(spec: GameSpec) -> CompiledSpec:
    if reason := why_unsearchable(spec):
        raise InputError(reason)
    assert isinstance(spec, CompiledSpec)
    return spec


def require_memoryless(card: PolicyCard) -> None:
    if card.network.memory or card.network.frames > 1:
        raise InputError(
            "a recurrent policy, or one that stacks frames, cannot guide a search: it needs the match's past "
            "to judge a position. Train one with no memory and one frame."
        )


class PolicyGuide:
    """Its priors and values are for the seats of one role. Other roles' actions start out equally likely."""

    def __init__(self, policy: Policy, role: str, temperature: float = PRIOR_TEMPERATURE) -> None:
        require_memoryless(policy.card)
        self.policy, self._role, self.temperature = policy, role, temperature

    def settings(self, spec: CompiledSpec) -> dict[str, Any]:
        card = self.policy.card
        return {
            "guided": spec.plays(self._role),
            "by_outcome": card.values == "outcome",
            "values_tied": values_are_tied(spec, card.values == "outcome"),
            "discount": card.discount,
            "exploration": POLICY_EXPLORATION,
            "best_estimate": BEST_ESTIMATE * (1 if card.values == "outcome" else _largest_return(spec)),
            "unsearched": not card.simulations,
        }

    def attach(self, spec: CompiledSpec, leaves: Leaves) -> Estimate:
        card, network, slots = self.policy.card, self.policy.network, leaves.slots
        memory = spec.memory[card.view]
        seen = memory.zeros(slots.size)
        parts, out = memory.parts(seen), memory.for_a_kernel(seen)
        backend, head = spec.backend("cpu"), network.head
        observe = backend.launcher(spec.observe[card.view], leaves.matches, spec.tables, slots, out)
        places, forward = np.broadcast_to(spec.places, slots.shape), self.policy.executor.forward_function()
        asked_places = np.zeros(slots.size, np.int64)

        def evaluate(count: int) -> tuple[Tensor, ...]:
            state = {SEAT: torch.from_numpy(asked_places[:count])} if card.network.seats else {}
            with threads(1):  # once woken, torch's threads would spin on the cores that the kernels share
                inputs = network.preprocess([torch.from_numpy(part[:count]) for part in parts], state)
            return forward(inputs)

        cache = EvaluationCache(network, seen, evaluate)

        def estimate(count: int, deadline: float) -> None:
            seen[:count] = 0
            observe()
            if card.network.seats:
                asked_places[:count] = places[slots >= 0]
            # A timed search judges what its leaves cost by what its root did.
            is_timed_root = deadline < math.inf and leaves.trees["size"][0] == 1
            answers = cache.uncached(count) if is_timed_root else cache.answers(count, asked_places)
            logits, values = answers[:, :-1], answers[:, -1]
            if not head.gives_chances:  # only then does the value depend on the mask, which is slow to gather
                outputs, legal = torch.from_numpy(logits.T), leaves.matches["legal"][slots >= 0] != 0
                values = head.position_values(
                    outputs, torch.from_numpy(values), torch.from_numpy(legal)
                ).numpy()
                logits = head.prior_logits(outputs).numpy().T
            zero, unit = head.value_scale.tolist()
            leaves.logits[:count, : logits.shape[1]] = logits / self.temperature
            leaves.values[:count] = zero + unit * values

        return estimate


class RolloutGuide:
    """All actions start out equally likely, and a position is worth what the bot makes of it."""

    def __init__(self, bot: str) -> None:
        self._bot = bot

    def settings(self, spec: CompiledSpec) -> dict[str, Any]:
        one_side_for_outcome = spec.cooperative and spec.payoff == "outcome"
        return {
            "guided": True,
            "by_outcome": spec.has_winners,
            "outcome_first": one_side_for_outcome and mentions(spec.rules.step, "outcome"),
            "discount": ROLLOUT_DISCOUNT,
            "exploration": ROLLOUT_EXPLORATION,
            "best_estimate": BEST_ESTIMATE if spec.has_winners else math.inf,
        }

    def attach(self, spec: CompiledSpec, leaves: Leaves) -> Estimate:
        played, allowance = np.zeros(len(leaves.slots), np.int32), np.zeros(1, np.int64)
        scratch = np.zeros_like(leaves.slots), np.zeros((len(spec.seats), 1), np.int32)
        arrays = leaves.matches, spec.tables, leaves.trees, leaves.slots, leaves.values, played, allowance
        play = spec.backend("cpu").launcher(roll_out(spec, self._bot), *arrays, *scratch)

        def estimate(count: int, deadline: float) -> None:
            leaves.values[:count] = played[:] = 0
            ticks = 1 if math.isfinite(deadline) else MOST_TICKS * len(played)
            while True:
                allowance[0], began = ticks, time.perf_counter()
                play()
                if played.max() == PLAYED_OUT:
                    return
                if (now := time.perf_counter()) >= deadline:
                    leaves.slots[played != PLAYED_OUT] = ABANDONED
                    return
                # Ticks differ in cost, so the next call aims at only a part of the time that is left.
                ticks = int(ticks * min((deadline - now) / (now - began + 1e-9) / 4, 8)) + 1

        return estimate


def values_are_tied(spec: GameSpec, by_outcome: bool) -> bool:
    """Whether teammates have one value and their only rivals its opposite, so that one estimate does."""
    if max(spec.teams) > 1 or spec.general_sum:
        return False
    return by_outcome or _rewards_are_tied(spec)


def _rewards_are_tied(spec: GameSpec) -> bool:
    (rewards, _), signs = _sampled_rewards(spec), 1 - 2 * torch.tensor(spec.teams)
    return bool(rewards.any()) and torch.allclose(rewards, rewards[:, :1] * signs)


def _largest_return(spec: CompiledSpec) -> float:
    """It is known if the game pays only a fixed prize, at the end.

    A search leads a policy to positions that it has never met, where its values may be several times that.
    """
    rewards, is_last = _sampled_rewards(spec)
    prizes = rewards[rewards != 0].abs().unique()
    return (
        float(prizes) if spec.has_winners and len(prizes) == 1 and not rewards[~is_last].any() else math.inf
    )


@lru_cache(16)
def _sampled_rewards(spec: GameSpec) -> tuple[Tensor, Tensor]:
    """(ticks, seats), in random play: the rewards, and whether the seat's match was then over."""
    rewards, is_last = [], []
    with closing(make_simulator(spec, min(MATCHES_SAMPLED, spec.most_matches), CPU)) as sim:
        play = RandomPlay(sim)
        for _ in range(TICKS_SAMPLED):
            play.step()
            rewards.append(sim.rewards.clone())
            is_last.append(sim.done | sim.over[:, None])
            play.restart_finished()
    return torch.cat(rewards), torch.cat(is_last)
