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
from arena.players.purity import keeps_no_state
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator
from arena.sim.user_code import import_named


class FunctionPlayer(Player):
    """One that may keep state plays one match at a time, with a copy of its file for each seat that it holds.

    A function with a parameter named `info` gets that too.
    """

    def __init__(self, setup: Setup, role: str, reference: str) -> None:
        super().__init__()
        function = import_named(reference)
        if not callable(function):
            raise InputError(f"{reference} is a {type(function).__name__}, not a function.")
        self._reference, self._copies = reference, [function]
        self._view, self._actions = setup.view(role), setup.actions(role)
        self._takes_info = inspect.isfunction(function) and "info" in inspect.signature(function).parameters
        self._stateless = keeps_no_state(function)
        self.most_matches = Player.most_matches if self._stateless else 1

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        places = (wanted & ~sim.resigned.take(rows)).nonzero().flatten()
        rows = rows[places]
        masks, chosen = sim.legal(rows).cpu().numpy(), np.zeros((len(rows), self._actions.width))
        for slot, (observation, info) in enumerate(sim.as_the_env_shows(self._view, rows)):
            chosen[slot] = numbers = self._ask(self._copy_for(int(places[slot])), observation, info)
            if not self._actions.allows(masks[slot], numbers) and not sim.setup.plays_illegal_actions:
                self.forfeit(
                    sim, int(rows[slot]), f"chose the illegal action {self._actions.decode(numbers)}"
                )
        sim.submit(rows, wanted[places], torch.from_numpy(chosen))

    def _copy_for(self, place: int) -> Callable[..., Any]:
        while not self._stateless and len(self._copies) <= place:
            self._copies.append(import_named(self._reference))
        function: Callable[..., Any] = self._copies[0 if self._stateless else place]
        return function

    def _ask(self, function: Callable[..., Any], observation: Any, info: Any) -> np.ndarray:
        name = self._reference
        try:
            answer = function(observation, **({"info": info} if self._takes_info else {}))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            raise InputError(f"{name} raised {error!r} at {place.filename}, line {place.lineno}.") from error
        numbers = self._actions.encode(answer)
        if numbers is None:
            raise InputError(f"{name} returned {answer!r:.60}, not an action in {self._actions.space}.")
        return numbers
