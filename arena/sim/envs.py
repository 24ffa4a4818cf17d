"""Any compiled game as a PettingZoo env, parallel or AEC."""

import operator
from copy import deepcopy
from typing import Any, Self

import cloudpickle
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.wrappers import OrderEnforcingWrapper

from arena.errors import InputError, unknown
from arena.game import Game
from arena.sim.catalogue import absolute, find_game
from arena.sim.compiled.single import SingleMatch
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.history import History, tick_of
from arena.sim.spaces import leaves, with_mask
from arena.user_code.pickling import dumps

RENDER_MODES = ["human", "rgb_array"]
RENDER_PIXELS = 480
SHARED_BY_COPIES = ("_spec", "_game", "observation_spaces", "action_spaces", "state_space")


def make(
    game: str | Game,
    *,
    api: str = "parallel",
    view: str | None = None,
    render_mode: str | None = None,
    **options: Any,
) -> Any:
    """A game as a PettingZoo env. `api` is "parallel" or "aec"; other keywords are the game's options."""
    if api == "parallel":
        return Parallel(game, view, render_mode, options)
    if api == "aec":
        return OrderEnforcingWrapper(TurnByTurn(game, view, render_mode, options))
    raise unknown("api", api, ["parallel", "aec"])


class CompiledEnv:
    """What the two APIs share. A copy, or a pickle, keeps the position."""

    def __init__(
        self, game: str | Game, view: str | None, render_mode: str | None, options: dict[str, Any]
    ) -> None:
        found = find_game(game) if isinstance(game, str) else game
        if not isinstance(found, Game):
            raise InputError(f"{game} is an env already. Make it with its own library, or call its factory.")
        self._spec = spec = CompiledSpec(found, options)
        self._game = absolute(game) if isinstance(game, str) else game
        modes = RENDER_MODES if spec.canvas else []
        if render_mode is not None and render_mode not in modes:
            raise unknown("render mode", render_mode, modes)
        if view is not None and view not in spec.rules.views:
            raise unknown("view", view, spec.rules.views)
        views = [view if view in spec.views(seat.role) else None for seat in spec.seats]
        own_views = [
            spec.view(seat.role, view_name) for seat, view_name in zip(spec.seats, views, strict=True)
        ]

        self.metadata = {"name": spec.id, "render_modes": modes, "render_fps": spec.ticks_per_second}
        self.render_mode = render_mode
        self.possible_agents = [seat.name for seat in spec.seats]
        self.agents: list[str] = []
        self.action_spaces = {seat.name: deepcopy(seat.actions) for seat in spec.seats}
        self._seat = {name: seat for seat, name in enumerate(self.possible_agents)}
        self._action_counts = [spec.actions(seat.role).flags for seat in spec.seats]
        boxes = [deepcopy(spec.rules.views[view_name].space) for view_name in own_views]
        self.observation_spaces = {
            name: spaces.Dict(observation=box, action_mask=spaces.Box(0, 1, (count,), np.int8))
            if count
            else box
            for name, box, count in zip(self.possible_agents, boxes, self._action_counts, strict=True)
        }
        lows, highs = zip(*(leaf.bounds() for box in boxes for leaf in leaves(box)), strict=True)
        low, high = (
            np.concatenate(list(map(np.ravel, bounds)), dtype=np.float32) for bounds in (lows, highs)
        )
        self.state_space = spec.state_space or spaces.Box(low, high)
        self._views = own_views
        self._match = SingleMatch(spec, own_views)
        self._fields = self._match.fields
        self._chosen: dict[int, Any] = {}
        """By seat. They wait outside the record, so that nothing can read a rival's move on the same tick."""
        self._moved, self._played = bytearray(), bytearray()
        """Each tick's `acting` and `action`. Bytes are the cheapest to add to and to copy."""
        self._seeds = np.random.default_rng()
        self._turn = -1
        self._window: Any = None

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """The compiled rules and the spaces are shared, so that a search of your own can afford many."""
        copy = memo[id(self)] = object.__new__(type(self))
        shared = {name: vars(self)[name] for name in SHARED_BY_COPIES}
        vars(copy).update(shared | deepcopy(self._own_attributes(), memo))
        copy._take_position(self._match.words)
        return copy

    def __getstate__(self) -> dict[str, Any]:
        shared = {name: vars(self)[name] for name in SHARED_BY_COPIES}
        portable = {
            "_spec": self._spec.options,
            "_game": dumps(self._game),
            "words": self._match.words,
        }
        return shared | self._own_attributes() | portable

    def __setstate__(self, state: dict[str, Any]) -> None:
        words, game = state.pop("words"), cloudpickle.loads(state["_game"])
        found: Any = find_game(game) if isinstance(game, str) else game
        vars(self).update(state, _game=game, _spec=CompiledSpec(found, state["_spec"]))
        self._take_position(words)

    def _own_attributes(self) -> dict[str, Any]:
        apart = (*SHARED_BY_COPIES, "_match", "_fields", "_window")
        return {name: value for name, value in vars(self).items() if name not in apart}

    def _take_position(self, words: NDArray[np.int64]) -> None:
        self._match, self._window = SingleMatch(self._spec, self._views, words), None
        self._fields = self._match.fields

    def position(self) -> tuple[CompiledSpec, NDArray[np.int64]]:
        """The game, and the match's record, for a player to choose in."""
        return self._spec, self._match.words

    def history(self) -> History:
        """The match's moves, for a player that follows it."""
        acting, action = self._fields["acting"], self._fields["action"]
        moved = np.frombuffer(bytes(self._moved), acting.dtype).reshape(-1, *acting.shape)
        played = np.frombuffer(bytes(self._played), action.dtype).reshape(-1, *action.shape)
        return list(map(tick_of, moved, played))

    def observation_space(self, agent: str) -> spaces.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self.action_spaces[agent]

    def observe(self, agent: str) -> Any:
        """The mask is all zeros for an agent that does not move on this tick."""
        seat = self._seat[agent]
        legal = self._fields["legal"][seat, : self._action_counts[seat]]
        seen = self._match.observations[seat]
        copy = {key: part.copy() for key, part in seen.items()} if isinstance(seen, dict) else seen.copy()
        return with_mask(copy, np.minimum(legal, self._fields["acting"][seat]))

    def state(self) -> Any:
        return self._match.state()

    def render(self) -> NDArray[np.uint8] | None:
        if self.render_mode is None or self._spec.canvas is None:
            return None
        from arena.draw.picture import paint, pixels
        from arena.draw.screen import Screen

        picture = paint(self._spec.shapes(self._match.record()), self._spec.canvas, (RENDER_PIXELS,) * 2)
        if self.render_mode == "rgb_array":
            return pixels(picture)
        self._window = self._window or Screen(self._spec.id, picture.get_size())
        self._window.show(picture, self._spec.ticks_per_second)
        return None

    def close(self) -> None:
        if self._window is not None:
            self._window.close()
        self._window = None

    def _begin(self, seed: int | None) -> None:
        """A seed is the match's own, as in a replay, and also fixes the unseeded matches after it."""
        if seed is not None:
            self._seeds = np.random.default_rng(seed)
            self._turn = seed
        else:
            rota, self._turn = self._spec.rota, self._turn + 1
            seed = int(self._seeds.integers(2**62)) // rota * rota + self._turn % rota
        self._match.restart(int(seed) % 2**63)
        self.agents, self._chosen = [], {}
        self._moved, self._played = bytearray(), bytearray()
        self._entered: set[str] = set()
        self._after_change()

    def _choose(self, agent: str, action: Any) -> None:
        seat = self._seat[agent]
        if not self._action_counts[seat]:
            numbers = self._spec.actions(self._spec.seats[seat].role).encode(action)
            if numbers is None:
                raise self._no_action(agent, action)
            self._chosen[seat] = numbers
            return
        try:
            index = operator.index(action)
        except TypeError:
            index = -1
        if not 0 <= index < self._action_counts[seat]:
            raise self._no_action(agent, action)
        self._chosen[seat] = index

    def _no_action(self, agent: str, action: Any) -> InputError:
        return InputError(f"{agent} must act with one of {self.action_spaces[agent]}, not {action!r}.")

    def _play_tick(self) -> tuple[dict[str, float], dict[str, bool], dict[str, bool], dict[str, Any]]:
        """Rewards, terminations, truncations and infos of the agents, new ones included."""
        while self._chosen:
            seat, action = self._chosen.popitem()
            if not self._action_counts[seat]:
                self._fields["action"][seat, : len(action)] = action
                continue
            self._fields["action"][seat] = action
            if not self._spec.plays_illegal_actions:
                self._fields["resigned"][seat] = not self._fields["legal"][seat, action]
        self._moved += self._fields["acting"].tobytes()
        self._match.step()
        self._played += self._fields["action"].tobytes()
        self._after_change()
        reward = self._fields["reward"].tolist()
        done = (self._fields["done"] | self._fields["resigned"]).tolist()
        over = bool(self._fields["over"])
        seats = [(agent, self._seat[agent]) for agent in self.agents]
        return (
            {agent: reward[seat] for agent, seat in seats},
            {agent: bool(done[seat]) for agent, seat in seats},
            {agent: over and not done[seat] for agent, seat in seats},
            {agent: self._final_info(seat) if over or done[seat] else {} for agent, seat in seats},
        )

    def _final_info(self, seat: int) -> dict[str, float]:
        values = {name: self._fields[name] for name in ("outcome", *self._spec.metrics)}
        return {name: float(value[seat] if value.ndim else value) for name, value in values.items()}

    def _after_change(self) -> None:
        if len(self._entered) < len(self.possible_agents):
            present = [agent for agent, seat in self._seat.items() if not self._fields["absent"][seat]]
            self.agents = self.agents + [agent for agent in present if agent not in self._entered]
            self._entered.update(present)
        if self.render_mode == "human":
            self.render()

    def _movers(self) -> list[str]:
        acting = self._fields["acting"].tolist()
        return [agent for agent in self.agents if acting[self._seat[agent]]]


class Parallel(CompiledEnv, ParallelEnv):  # type: ignore[misc]
    """Actions from agents that do not move on this tick are ignored."""

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict[str, Any], dict[str, Any]]:
        self._begin(seed)
        return {agent: self.observe(agent) for agent in self.agents}, {agent: {} for agent in self.agents}

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        for agent in self._movers():
            self._choose(agent, actions.get(agent))
        rewards, terminations, truncations, infos = self._play_tick()
        observations = {agent: self.observe(agent) for agent in self.agents}
        self.agents = [agent for agent in self.agents if not (terminations[agent] or truncations[agent])]
        return observations, rewards, terminations, truncations, infos


class TurnByTurn(CompiledEnv, AECEnv):  # type: ignore[misc]
    """Agents that move on one tick choose in turn, and none sees another's choice."""

    def reset(self, seed: int | None = None, options: Any = None) -> None:
        self._begin(seed)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos: dict[str, Any] = {agent: {} for agent in self.agents}
        self._yet_to_choose = self._movers()
        self._select_next()

    def step(self, action: Any) -> None:
        agent = self.agent_selection
        if self._leaving(agent):
            self._was_dead_step(action)
        else:
            self._choose(agent, action)
            self._yet_to_choose.remove(agent)
            self._cumulative_rewards[agent] = 0.0
            self._clear_rewards()
        self._select_next()

    def _leaving(self, agent: str) -> bool:
        return self.terminations[agent] or self.truncations[agent]

    def _select_next(self) -> None:
        """Play ticks until somebody has to leave or to choose."""
        while not (self._yet_to_choose or self._fields["over"] or any(map(self._leaving, self.agents))):
            rewards, self.terminations, self.truncations, self.infos = self._play_tick()
            for agent, reward in rewards.items():
                self.rewards[agent] = self.rewards.get(agent, 0.0) + reward
                self._cumulative_rewards[agent] = self._cumulative_rewards.get(agent, 0.0) + reward
            self._yet_to_choose = self._movers()
        waiting = [*filter(self._leaving, self.agents), *self._yet_to_choose]
        if waiting:
            self.agent_selection: str = waiting[0]
