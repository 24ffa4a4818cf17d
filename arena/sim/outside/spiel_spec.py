"""An OpenSpiel game's sides and stakes, from what it declares and from its returns under random play."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError
from arena.sim.arrangement import OWN_RETURN, Arrangement
from arena.sim.outside.sources import Source
from arena.sim.outside.spec import OutsideSpec
from arena.sim.outside.spiel_env import Kind, SpielEnv, pass_chance, play
from arena.sim.spec import ENDLESS_TICKS

MOST_PLAYOUTS, FEWEST_PLAYOUTS, MOVES_SAMPLED = 400, 12, 8000


class SpielSpec(OutsideSpec):
    can_be_walked = names_moves = True

    def __init__(self, source: Source, options: Mapping[str, Any], wanted: Arrangement) -> None:
        try:
            self.env: SpielEnv = source.factory(**options)
        except InputError as error:
            raise InputError(f"{source.id}: {error}") from None
        kind, returns = self.env.game.get_type(), _random_returns(self.env)
        self.hides_information = self.env.hides
        in_words = kind.provides_observation_string or kind.provides_information_state_string
        self.draws_seats = self.env.hides and in_words
        general_sum = kind.utility == Kind.Utility.GENERAL_SUM
        # A win, a draw and a loss are three. With more, it matters how much a match is won by.
        self.payoff = "return" if not general_sum and len(np.unique(returns)) > 3 else "outcome"
        declared = {
            "teams": wanted.teams or _teams(self.env.possible_agents, kind, returns),
            "outcome": wanted.outcome or (OWN_RETURN if general_sum else "return"),
        }
        super().__init__(source, options, wanted.model_copy(update=declared))


def _teams(seats: list[str], kind: Any, returns: NDArray[np.float64]) -> dict[str, list[str]]:
    """Seats that are always paid alike, and not always the same, are a team."""
    if kind.utility == Kind.Utility.IDENTICAL or len(seats) == 1:
        return {"team": seats}
    teams: dict[str, list[str]] = {}
    for seat, paid in enumerate(returns.T):
        first = (returns == paid[:, None]).all(0).argmax() if paid.std() else seat
        teams.setdefault(seats[first], []).append(seats[seat])
    return teams


def _random_returns(env: SpielEnv) -> NDArray[np.float64]:
    """The returns of random play, as (matches, seats)."""
    random, returns, moves = np.random.default_rng(0), list[list[float]](), 0
    while len(returns) < (MOST_PLAYOUTS if moves < MOVES_SAMPLED else FEWEST_PLAYOUTS):
        state = env.deal(random)
        for _ in range(ENDLESS_TICKS):
            if state.is_terminal():
                break
            choices = {seat: state.legal_actions(seat) for seat in range(len(env.possible_agents))}
            chosen = {seat: legal[random.integers(len(legal))] for seat, legal in choices.items() if legal}
            play(state, chosen)
            pass_chance(state, random)
            moves += 1
        returns.append(state.returns())
    return np.array(returns).round(6)
