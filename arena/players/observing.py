"""A policy that is handed observations, one or a batch at a time, as an env gives them."""

from contextlib import suppress
from typing import Any, NamedTuple
from warnings import warn

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.errors import InputError
from arena.nn.network import SEAT, PolicyOutput, State
from arena.nn.policy import Policy
from arena.sim.actions import Actions
from arena.sim.masks import LEGAL_MOVES, given_mask, require_mask
from arena.sim.spaces import one_of, without_mask


class Considered(NamedTuple):
    output: PolicyOutput
    legal: Tensor
    is_batch: bool


class ObservingPolicy:
    def __init__(self, policy: Policy, generator: torch.Generator) -> None:
        self.policy, self._generator = policy, generator
        self._actions = Actions(policy.card.actions.build())
        self._state: State = {}

    def reset(self, rows: Any = None) -> None:
        if rows is None:
            self._state = {}
        for part in self._state.values():
            part[torch.as_tensor(rows)] = 0

    def act(self, observation: Any, greedy: bool, info: Any, agent: Any) -> Any:
        output, legal, is_batch = self._consider(observation, info, agent, to_move=True)
        self._state = output.state
        numbers = self.policy.pick(output, legal, None if greedy else self._generator).numpy()
        return self._actions.decode_batch(numbers) if is_batch else self._actions.decode(numbers[0])

    def probabilities(self, observation: Any, info: Any, agent: Any) -> NDArray[np.float64]:
        if not self._actions.flags:
            raise InputError(
                "continuous actions have no list of probabilities. act(greedy=True) gives the mean."
            )
        output, legal, is_batch = self._consider(observation, info, agent, to_move=True)
        given = self.policy.distribution.parameters_from(output.outputs, legal).double()
        chances = torch.cat([given[span].softmax(0) for span in self._actions.spans]).T.numpy()
        return chances if is_batch else chances[0]

    def value(self, observation: Any, info: Any, agent: Any) -> Any:
        if not self.policy.network.head.has_values:
            raise InputError("this policy has learned no value.")
        output, legal, is_batch = self._consider(observation, info, agent, to_move=False)
        values = self.policy.estimates(output, legal)
        return values.numpy() if is_batch else float(values)

    @torch.no_grad()
    def _consider(self, observation: Any, info: Any, agent: Any, to_move: bool) -> Considered:
        network, card = self.policy.network, self.policy.card
        seen = without_mask(observation)
        count = self._batch_size(seen)
        mask = self._mask(observation, info, count, needed=to_move or not network.head.gives_chances)
        # A network that flattens takes floats, whatever type its space has.
        leaves = [
            leaf._replace(
                dtype=np.dtype(np.float32), shape=leaf.shape if count is None else (count, *leaf.shape)
            )
            for leaf in network.preprocessor.leaves
        ]
        try:
            parts = [torch.tensor(leaf.read(seen)) for leaf in leaves]
            legal = self._actions.read_mask(mask)[None] if count is None else self._masks(mask, count)
        except ValueError as fault:
            raise InputError(
                f"this policy observes {card.view}, and what it was given {fault}. "
                "Pass one agent's observation "
                f"or a batch of them, from an env like its own (for arena.make, view='{card.view}')."
            ) from None
        if to_move and count is None and self._actions.stuck(legal)[0]:
            raise InputError("the mask must allow an action. Is it this agent's turn?")
        if agent is None and network.tells_seats_apart:
            warn(f"this policy plays best when told its seat, as in agent='{card.agents[0]}'.", stacklevel=5)
        state = self._state or network.blank_state(len(legal))
        if any(len(part) != len(legal) for part in state.values()):
            raise InputError(
                "this policy remembers each row, so call reset() before a batch of another size."
            )
        agents = agent if isinstance(agent, list | tuple | np.ndarray) else [agent]
        places = torch.tensor([card.place_of(each) for each in agents]).expand(len(legal))
        output = self.policy(
            [part[None] if count is None else part for part in parts], {**state, SEAT: places}
        )
        return Considered(output, torch.from_numpy(legal), count is not None)

    def _mask(self, observation: Any, info: Any, count: int | None, needed: bool) -> Any:
        """A batch's info is a list of infos, or a dict with a first axis on each value."""
        try:
            mask = given_mask(observation, None if isinstance(info, list) else info)
            if mask is None and count is None:
                mask = self._actions.find_mask(observation, info)
            elif mask is None and count is not None and info:
                infos = (
                    info
                    if isinstance(info, list)
                    else [{key: info[key][row] for key in LEGAL_MOVES if key in info} for row in range(count)]
                )
                found = [self._actions.find_mask(None, each) for each in infos]
                if any(each is not None for each in found):
                    mask = np.stack(list(map(self._actions.read_mask, found)))
            require_mask(self.policy.card.mask_source if needed else None, mask, info)
        except ValueError as fault:
            raise InputError(str(fault)) from None
        return mask

    def _batch_size(self, seen: Any) -> int | None:
        leaf = self.policy.network.preprocessor.leaves[0]
        with suppress(LookupError, TypeError, ValueError):
            for key in leaf.path:
                seen = seen[key]
            if (shape := tuple(np.shape(seen))) and shape[1:] == leaf.shape:
                return int(shape[0])
        return None

    def _masks(self, mask: Any, count: int) -> NDArray[np.bool_]:
        if mask is None:
            return np.ones((count, self._actions.flags), np.bool_)
        if getattr(mask, "shape", None) == (count, self._actions.flags):
            return np.asarray(mask) != 0  # type: ignore[no-any-return]
        return np.stack([self._actions.read_mask(one_of(mask, row)) for row in range(count)])
