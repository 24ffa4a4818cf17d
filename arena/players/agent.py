"""A policy for one seat of a PettingZoo env: what `arena.load` returns."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from arena.errors import InputError
from arena.players.policy import Policy


class Agent:
    """An observation is the env's `{"observation", "action_mask"}`, or with no mask the bare array."""

    def __init__(self, policy: Policy, seed: int | None) -> None:
        self._policy = policy
        self._random = np.random.default_rng(seed)

    @property
    def view(self) -> str:
        """The view to ask `arena.make` for."""
        return self._policy.card.view

    def reset(self) -> None:
        """Call before each match. A policy without memory has nothing to forget."""

    def act(self, observation: Any, greedy: bool = False) -> int:
        chances = self.probabilities(observation)
        return int(chances.argmax() if greedy else self._random.choice(len(chances), p=chances))

    def probabilities(self, observation: Any) -> NDArray[np.float64]:
        """One for each action; 0 where the mask forbids it."""
        card, network = self._policy.card, self._policy.network
        parts = observation if isinstance(observation, Mapping) else {"observation": observation}
        seen = np.array(parts.get("observation"), np.float32)
        legal = np.array(parts.get("action_mask", np.ones(card.actions.n)), np.bool_)
        if seen.shape != card.observation.shape:
            raise InputError(
                f"this policy observes {card.view}, of shape {card.observation.shape}, not {seen.shape}. "
                f"Pass one agent's observation, from an env made with view='{card.view}'."
            )
        if legal.shape != (card.actions.n,) or not legal.any():
            raise InputError(f"the mask must allow one of {card.actions.n} actions. Is it this agent's turn?")
        features = network.normaliser(torch.from_numpy(seen)[None])
        log_probabilities, _ = network(features, torch.from_numpy(legal)[None])
        chances: NDArray[np.float64] = log_probabilities[:, 0].double().softmax(0).numpy()
        return chances
