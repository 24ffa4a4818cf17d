"""A user's function as a player: observation in, action out, as the PettingZoo view has them."""

import operator
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from torch import Tensor

from arena.errors import InputError
from arena.players.player import Player
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator


class FunctionPlayer(Player):
    def __init__(self, setup: Setup, role: str, name: str, function: Callable[[Any], Any]) -> None:
        super().__init__()
        if not callable(function):
            raise InputError(f"{name} is a {type(function).__name__}, not a function.")
        self._name, self._function = name, function
        self._view, self._actions = setup.view(role), setup.actions(role)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        observations = sim.observe(self._view, rows, wanted).cpu().numpy()
        masks = sim.legal(rows)[:, : self._actions].cpu().numpy()
        actions = np.zeros(len(rows), np.int32)
        for slot in wanted.nonzero().flatten().tolist():
            seen = {"observation": observations[slot].copy(), "action_mask": masks[slot].astype(np.int8)}
            actions[slot] = action = self._ask(seen)
            if not masks[slot, action] and not sim.setup.plays_illegal_actions:
                self.forfeit(sim, int(rows[slot]), f"chose the illegal action {action}")
        sim.submit(rows, wanted, rows.new_tensor(actions))

    def _ask(self, observation: dict[str, Any]) -> int:
        try:
            answer = self._function(observation)
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise InputError(
                f"{self._name} raised {error!r} at {place.filename}, line {place.lineno}."
            ) from error
        try:
            action = operator.index(answer)
        except TypeError:
            action = -1
        if not 0 <= action < self._actions:
            raise InputError(
                f"{self._name} returned {answer!r:.60}, not an action from 0 to {self._actions - 1}."
            )
        return action
