"""An OpenSpiel game as a PettingZoo env. Chance is drawn from the match's seed."""

import textwrap
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
import pyspiel
from gymnasium.spaces import Box, Dict, Discrete
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from arena.errors import InputError, unknown
from arena.sim.masks import MASK

Kind = pyspiel.GameType
COLUMNS = 44


def load(name: str, parameters: Mapping[str, Any]) -> Any:
    """The game, if Arena can play it."""
    known = {kind.short_name: kind for kind in pyspiel.registered_games()}
    if name not in known:
        mend = " Give its parameters with --option." * ("(" in name)
        raise InputError(f"{unknown('OpenSpiel game', name, sorted(known))}{mend}")
    usual = known[name].parameter_specification
    for key in parameters.keys() - usual.keys():
        raise unknown("option", key, sorted(usual))
    typed = {
        key: float(value) if isinstance(usual[key], float) and type(value) is int else value
        for key, value in parameters.items()
    }
    if not (parameters or known[name].default_loadable):
        raise InputError(f"it has no default form. Give it options, from: {', '.join(sorted(usual))}.")
    try:
        game = pyspiel.load_game(name, typed)
    except (pyspiel.SpielError, TypeError, IndexError) as error:
        raise InputError(f"OpenSpiel cannot load it with these options: {error}") from None
    kind = game.get_type()
    if kind.dynamics == Kind.Dynamics.MEAN_FIELD:
        raise InputError("it is a mean-field game, whose players are a distribution and not seats.")
    if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
        raise InputError("it shows its positions only as text, and a network needs a tensor.")
    if kind.chance_mode == Kind.ChanceMode.SAMPLED_STOCHASTIC:
        raise InputError("it draws its chance from a generator of its own, so no seed could fix a match.")
    return game


def play(state: Any, actions: Mapping[int, int]) -> None:
    """Apply the movers' `actions`, which are keyed by seat."""
    if state.is_simultaneous_node():
        seats = range(state.num_players())
        state.apply_actions([actions.get(seat, pyspiel.INVALID_ACTION) for seat in seats])
    else:
        state.apply_action(actions[state.current_player()])


def pass_chance(state: Any, random: np.random.Generator) -> None:
    while state.is_chance_node():
        state.apply_action(pyspiel.sample_action(state.chance_outcomes(), random.random())[0])


_FIRST_DRAWS: dict[str, tuple[tuple[int, ...], NDArray[np.float64]]] = {}


def _first_draw(name: str, game: Any) -> tuple[tuple[int, ...], NDArray[np.float64]]:
    """Its outcomes, and the running total of their chances. Some games take long to list them."""
    if name not in _FIRST_DRAWS:
        outcomes, chances = zip(*game.new_initial_state().chance_outcomes(), strict=True)
        _FIRST_DRAWS[name] = outcomes, np.cumsum(chances)
    return _FIRST_DRAWS[name]


def _wrapped(text: str) -> str:
    """Many games give a position as one long line. Those with several lines have laid them out."""
    return text if "\n" in text.strip() else textwrap.fill(text.replace("][", "] ["), COLUMNS)


class SpielEnv(ParallelEnv):  # type: ignore[misc]
    """Only the seats that move are given an observation."""

    metadata: ClassVar[dict[str, Any]] = {"render_modes": ["ansi"]}

    def __init__(self, name: str, /, render_mode: str | None = None, **parameters: Any) -> None:
        self.game, self.render_mode = load(name, parameters), render_mode
        game, kind, self._name = self.game, self.game.get_type(), str(self.game)
        self.hides = kind.information == Kind.Information.IMPERFECT_INFORMATION
        needs_recall = self.hides or not kind.provides_observation_tensor
        self._recalls = kind.provides_information_state_tensor and needs_recall
        shape_of = game.information_state_tensor_shape if self._recalls else game.observation_tensor_shape
        try:
            shape = shape_of()
        except pyspiel.SpielError:
            raise InputError("it declares a tensor, which a network needs, but has none.") from None
        self._shape, self._actions = tuple(shape), game.num_distinct_actions()
        self._seats = {f"player_{seat}": seat for seat in range(game.num_players())}
        self.possible_agents = list(self._seats)
        self._space = Dict(
            observation=Box(-np.inf, np.inf, self._shape, np.float32),
            action_mask=Box(0, 1, (self._actions,), np.int8),
        )
        self._action_space: Discrete[Any] = Discrete(self._actions)

    def observation_space(self, agent: str) -> Dict:
        return self._space

    def action_space(self, agent: str) -> Any:
        return self._action_space

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        self._random = np.random.default_rng(seed)
        self._state = self.deal(self._random)
        self.agents, self._paid = list(self._seats), [0.0] * len(self._seats)
        return self._observations(), {}

    def step(self, actions: Mapping[str, int]) -> tuple[dict[str, Any], ...]:
        state: Any = self._state
        play(state, {self._seats[agent]: action for agent, action in actions.items()})
        pass_chance(state, self._random)
        before, self._paid = self._paid, state.returns()
        rewards = {agent: self._paid[seat] - before[seat] for agent, seat in self._seats.items()}
        if state.is_terminal():
            self.agents = []
            return {}, rewards, dict.fromkeys(self._seats, True), {}, {}
        return self._observations(), rewards, {}, {}, {}

    def deal(self, random: np.random.Generator) -> Any:
        """A match's state at its first move. One that chance alone would end is dealt again."""
        while True:
            state = self.game.new_initial_state()
            if state.is_chance_node():
                outcomes, totals = _first_draw(self._name, self.game)
                state.apply_action(outcomes[totals.searchsorted(random.random() * totals[-1], "right")])
            pass_chance(state, random)
            if not state.is_terminal():
                return state

    def render(self) -> str:
        return _wrapped(str(self._state))

    def render_for(self, agent: str) -> str:
        """What that seat knows, in words."""
        recalls = self.game.get_type().provides_information_state_string
        describe = self._state.information_state_string if recalls else self._state.observation_string
        return _wrapped(describe(self._seats[agent]))

    def action_names(self, agent: str) -> dict[int, str]:
        """The names of the agent's legal moves, as they read in this position."""
        state, seat = self._state, self._seats[agent]
        return {action: state.action_to_string(seat, action) for action in state.legal_actions(seat)}

    def tensor(self, state: Any, seat: int) -> NDArray[np.float32]:
        numbers = state.information_state_tensor(seat) if self._recalls else state.observation_tensor(seat)
        return np.array(numbers, np.float32).reshape(self._shape)

    def _observations(self) -> dict[str, Any]:
        state: Any = self._state
        found = {}
        for seat in range(len(self._seats)) if state.is_simultaneous_node() else [state.current_player()]:
            if legal := state.legal_actions(seat):
                mask = np.zeros(self._actions, np.int8)
                mask[legal] = 1
                found[self.possible_agents[seat]] = {"observation": self.tensor(state, seat), MASK: mask}
        return found
