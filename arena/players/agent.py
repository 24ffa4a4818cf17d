"""A policy for one seat of a PettingZoo or Gymnasium env: what `arena.load` returns."""

from typing import Any
from warnings import warn

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.errors import InputError
from arena.nn.network import SEAT, State
from arena.nn.policy import Policy
from arena.sim.actions import Actions
from arena.sim.spaces import find_mask, without_mask


class Agent:
    """An observation is one agent's, as its env gives it. The mask is read from there, or from `info`."""

    def __init__(self, policy: Policy, seed: int | None) -> None:
        self._policy = policy
        self._actions = Actions(policy.card.actions.build())
        self._random = np.random.default_rng(seed)
        self.reset()

    @property
    def view(self) -> str:
        """The view to ask `arena.make` for."""
        return self._policy.card.view

    def reset(self) -> None:
        """Call before each match. A policy with memory or stacked frames can play only one seat at a time."""
        self._state: State = self._policy.network.blank_state(1)

    def act(self, observation: Any, greedy: bool = False, info: Any = None, agent: Any = None) -> Any:
        """`agent` names the seat. Without it, a shared policy plays what suits all its seats together."""
        given, self._state = self._consider(observation, info, agent)
        distribution = self._policy.distribution
        if greedy or self._actions.continuous:
            generator = None if greedy else torch.Generator().manual_seed(int(self._random.integers(2**62)))
            return self._actions.decode(
                distribution.for_the_game(distribution.choose(given, generator))[0].numpy()
            )
        return self._actions.decode(
            [self._random.choice(len(chances), p=chances) for chances in self._chances(given)]
        )

    def probabilities(self, observation: Any, info: Any = None, agent: Any = None) -> NDArray[np.float64]:
        """One for each flag of the mask, and 0 where it forbids. The policy's memory does not move on."""
        if not self._actions.flags:
            raise InputError(
                "continuous actions have no list of probabilities. act(greedy=True) gives the mean."
            )
        return np.concatenate(self._chances(self._consider(observation, info, agent)[0]))

    def _chances(self, given: Tensor) -> list[NDArray[np.float64]]:
        return [given[span, 0].double().softmax(0).numpy() for span in self._actions.spans]

    def _consider(self, observation: Any, info: Any, agent: Any) -> tuple[Tensor, State]:
        network, view, seen = self._policy.network, self.view, without_mask(observation)
        try:
            # A network that flattens takes floats, whatever type its space has.
            parts = [
                torch.tensor(leaf._replace(dtype=np.dtype(np.float32)).read(seen))[None]
                for leaf in network.preprocessor.leaves
            ]
            legal = self._actions.read_mask(find_mask(observation, info))
        except ValueError as fault:
            raise InputError(
                f"this policy observes {view}, and what it was given {fault}. "
                f"Pass one agent's observation, from an env like its own (for arena.make, view='{view}')."
            ) from None
        if self._actions.stuck(legal[None])[0]:
            raise InputError("the mask must allow an action. Is it this agent's turn?")
        if agent is None and network.tells_seats_apart:
            warn(
                f"this policy plays best when told its seat, as in agent='{self._policy.card.agents[0]}'.",
                stacklevel=3,
            )
        state = {**self._state, SEAT: torch.tensor([self._policy.card.place_of(agent)])}
        output = self._policy(parts, state)
        return self._policy.distribution.parameters_from(
            output.outputs, torch.from_numpy(legal)[None]
        ), output.state
