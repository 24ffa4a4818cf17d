"""The positions of an OpenSpiel game: its own states."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.exact.positions import Indices, NoExactAnswer, Positions, Successors, TooLarge
from arena.sim.outside.spiel_env import play
from arena.sim.outside.spiel_spec import SpielSpec


def starts(spec: SpielSpec, most: int) -> Successors:
    if spec.arrangement.get("wrappers"):
        raise NoExactAnswer(f"{spec.id} has wrappers here, and a wrapped env's tree cannot be walked.")
    return _successors(spec, [spec.env.game.new_initial_state()], most)


def _successors(spec: SpielSpec, states: Iterable[Any], most: int) -> Successors:
    """The positions that those states lead to, once every chance node has been passed through."""
    found: list[tuple[int, float, Any]] = []
    for origin, first in enumerate(states):
        waiting = [(1.0, first)]
        while waiting:
            chance, state = waiting.pop()
            if state.is_chance_node():
                waiting += [(chance * share, state.child(drawn)) for drawn, share in state.chance_outcomes()]
            else:
                found.append((origin, chance, state))
            if len(found) > most:
                raise TooLarge
    origins, chances, reached = zip(*found, strict=True)
    return Successors(np.array(origins), np.array(chances), States(spec, reached))


class States(Positions):
    def __init__(self, spec: SpielSpec, states: tuple[Any, ...]) -> None:
        self._spec, self._states = spec, states
        self.over = np.array([state.is_terminal() for state in states])
        self.legal = np.zeros((len(states), 2, spec.most_flags), np.bool_)
        for place in np.flatnonzero(~self.over).tolist():
            for seat in range(2):
                self.legal[place, seat, states[place].legal_actions(seat)] = True
        self.acting = np.asarray(self.legal.any(2))
        returns = np.array([state.returns() for state in states])
        self.payoffs = np.sign(returns - returns[:, ::-1]) if spec.has_winners else returns

    def observe(self, view: str, seat: int, which: Indices) -> NDArray[Any]:
        return np.array([self._spec.env.tensor(self._states[place], seat) for place in which.tolist()])

    def after(self, which: Indices, actions: Indices, most: int) -> Successors:
        def played(place: int, chosen: list[int], acting: list[bool]) -> Any:
            state = self._states[place].clone()
            play(state, {seat: action for seat, action in enumerate(chosen) if acting[seat]})
            return state

        moves = which.tolist(), actions.tolist(), self.acting[which].tolist()
        return _successors(self._spec, map(played, *moves), most)
