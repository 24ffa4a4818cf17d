"""A user's function as a player: observation in, action out, as the game's env has them."""

import dis
import inspect
import traceback
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.errors import InputError
from arena.players.player import Player
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec
from arena.sim.user_code import import_named

WRITES = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "IMPORT_NAME"}
PLAIN_MODULES = {"math", "numpy", "random", "itertools", "operator", "statistics"}
LOOPHOLES = {"open", "globals", "vars", "setattr", "getattr", "exec", "eval", "__import__"}


class FunctionPlayer(Player):
    """One that may keep state plays one match at a time, with a copy of its file for each seat that it holds.

    A function with a parameter named `info` gets that too.
    """

    def __init__(self, spec: GameSpec, role: str, reference: str) -> None:
        super().__init__()
        function = import_named(reference)
        if not callable(function):
            raise InputError(f"{reference} is a {type(function).__name__}, not a function.")
        self._reference, self._copies = reference, [function]
        self._view, self._actions = spec.view(role), spec.actions(role)
        self._takes_info = inspect.isfunction(function) and "info" in inspect.signature(function).parameters
        self._stateless = keeps_no_state(function)
        self.most_matches = Player.most_matches if self._stateless else 1

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        places = (wanted & ~sim.resigned.take(rows)).nonzero().flatten()
        rows = rows[places]
        masks, chosen = sim.legal(rows).cpu().numpy(), np.zeros((len(rows), self._actions.width))
        for slot, (observation, info) in enumerate(sim.as_the_env_shows(self._view, rows)):
            chosen[slot] = numbers = self._ask(self._copy_for(int(places[slot])), observation, info)
            if not self._actions.allows(masks[slot], numbers) and not sim.spec.plays_illegal_actions:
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


def keeps_no_state(value: Any, seen: frozenset[FunctionType] = frozenset()) -> bool:
    """True only if it writes nothing outside itself, and all that it reaches is constant. In doubt, false."""
    if isinstance(value, tuple | frozenset):
        return all(keeps_no_state(item, seen) for item in value)
    if isinstance(value, ModuleType):
        return value.__name__.partition(".")[0] in PLAIN_MODULES
    if not isinstance(value, FunctionType):
        return isinstance(value, bool | int | float | str | bytes | range | None)
    if value in seen:
        return True
    instructions = list(_instructions(value.__code__))
    names = {instruction.argval for instruction in instructions if instruction.opname == "LOAD_GLOBAL"}
    if (
        value.__closure__
        or vars(value)
        or names & LOOPHOLES
        or any(instruction.opname in WRITES for instruction in instructions)
    ):
        return False
    reached = [value.__globals__[name] for name in names & value.__globals__.keys()]
    defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
    return keeps_no_state((*reached, *defaults), seen | {value})


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from dis.get_instructions(code)
    for inner in (constant for constant in code.co_consts if isinstance(constant, CodeType)):
        yield from _instructions(inner)
