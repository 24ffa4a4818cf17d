"""A user's function as a player: observation in, action out, as the game's env has them."""

import inspect
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.errors import InputError
from arena.players.player import Player
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator


class FunctionPlayer(Player):
    """A function with a parameter named `info` gets that too."""

    def __init__(self, setup: Setup, role: str, name: str, function: Callable[..., Any]) -> None:
        super().__init__()
        if not callable(function):
            raise InputError(f"{name} is a {type(function).__name__}, not a function.")
        self._name, self._function = name, function
        self._view, self._actions = setup.view(role), setup.actions(role)
        self._takes_info = inspect.isfunction(function) and "info" in inspect.signature(function).parameters

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rows = rows[wanted]
        masks, chosen = sim.legal(rows).cpu().numpy(), np.zeros((len(rows), self._actions.width))
        for slot, (observation, info) in enumerate(sim.as_the_env_shows(self._view, rows)):
            chosen[slot] = numbers = self._ask(observation, info)
            if not self._actions.allows(masks[slot], numbers) and not sim.setup.plays_illegal_actions:
                self.forfeit(
                    sim, int(rows[slot]), f"chose the illegal action {self._actions.decode(numbers)}"
                )
        sim.submit(rows, wanted[wanted], torch.from_numpy(chosen))

    def _ask(self, observation: Any, info: Any) -> np.ndarray:
        try:
            answer = self._function(observation, **({"info": info} if self._takes_info else {}))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise InputError(
                f"{self._name} raised {error!r} at {place.filename}, line {place.lineno}."
            ) from error
        numbers = self._actions.encode(answer)
        if numbers is None:
            raise InputError(f"{self._name} returned {answer!r:.60}, not an action in {self._actions.space}.")
        return numbers
