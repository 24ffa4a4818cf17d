"""The env APIs as one: actions in, and what came of them out."""

import inspect
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from arena.errors import GameError, InputError
from arena.sim.masks import MASK, given_mask
from arena.sim.spaces import Space
from arena.sim.spec import ENDLESS_TICKS

EVERYONE = "__all__"

Seen = tuple[Any, Any]
"""An agent's observation and info."""

Spaces = dict[Any, tuple[Space, Space]]
"""Each possible agent's observation and action spaces."""


class Tick(NamedTuple):
    """Each field is by agent. With no movers, the match is over."""

    movers: Mapping[Any, Seen]
    rewards: Mapping[Any, float]
    ended: Mapping[Any, Any]
    """The last info of each that has left for good."""
    cut_short: Mapping[Any, Seen]
    """Those that were truncated and not terminated."""


def attribute(env: Any, name: str) -> Any:
    """From the env or from inside its wrappers. None if it has none."""
    if hasattr(env, "get_wrapper_attr"):
        return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
    return getattr(env, name, None) or getattr(getattr(env, "unwrapped", None), name, None)


class Adapter(ABC):
    api: str
    asks_for_masks = False
    """It has had to call the env's `action_masks`."""

    def __init__(self, env: Any) -> None:
        self.env = env
        self._masks = _mask_reader(attribute(env, "action_masks"))

    def spaces(self) -> Spaces:
        env = self.env
        if not getattr(env, "possible_agents", None):
            raise InputError("the env has no `possible_agents`, so its seats are unknown.")
        return {
            agent: (env.observation_space(agent), env.action_space(agent)) for agent in env.possible_agents
        }

    @abstractmethod
    def reset(self, seed: int) -> Tick: ...

    @abstractmethod
    def step(self, actions: dict[Any, Any]) -> Tick: ...

    def bystanders(self) -> dict[Any, Seen]:
        """Those still playing who are not movers."""
        return {}

    def _with_mask(self, agent: Any, observation: Any, info: Any) -> Seen:
        if self._masks is None or given_mask(observation, info) is not None:
            return observation, info
        self.asks_for_masks = True
        return observation, {**(info or {}), MASK: self._masks(agent)}


class Parallel(Adapter):
    """An agent that is given no observation sits that tick out."""

    api = "PettingZoo parallel"

    def reset(self, seed: int) -> Tick:
        self._playing: list[Any] = []
        self._gone: set[Any] = set()
        observations, infos = self._reset(seed)
        return self._until_a_move(self._tick(observations, {}, {}, {}, infos))

    def step(self, actions: dict[Any, Any]) -> Tick:
        return self._until_a_move(self._tick(*self._step(actions)))

    def _reset(self, seed: int) -> Sequence[Any]:
        return reset_values(self.env, seed)

    def _step(self, actions: dict[Any, Any]) -> Sequence[Any]:
        return step_values(self.env, actions)

    def _listed(self, observations: Any) -> Sequence[Any]:
        listed: Sequence[Any] = self.env.agents
        return listed

    def _until_a_move(self, tick: Tick) -> Tick:
        for _ in range(ENDLESS_TICKS):
            if tick.movers or not self._playing:
                return tick
            later, rewards = self._tick(*self._step({})), defaultdict[Any, float](float, tick.rewards)
            for agent, reward in later.rewards.items():
                rewards[agent] += reward
            ended, cut_short = {**tick.ended, **later.ended}, {**tick.cut_short, **later.cut_short}
            tick = Tick(later.movers, rewards, ended, cut_short)
        raise InputError(f"{self._playing[0]} is still playing, but no agent gets an observation any more")

    def _tick(self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any) -> Tick:
        by_agent = observations, rewards, terminations, truncations
        if not all(isinstance(values, Mapping) for values in by_agent):
            raise InputError("observations, rewards, terminations and truncations must be dicts by agent")
        listed, infos = self._listed(observations), infos or {}
        movers, ended, cut_short, playing = {}, {}, {}, []
        for agent in dict.fromkeys([*self._playing, *listed]):
            if agent in self._gone:
                continue
            seen = observations.get(agent), infos.get(agent, {})
            truncated = truncations.get(agent) or truncations.get(EVERYONE)
            # Where all are truncated, many envs also say that all are done.
            terminated = terminations.get(agent) or (terminations.get(EVERYONE) and not truncated)
            if truncated and not terminated and seen[0] is not None:
                cut_short[agent] = seen
            elif terminated or truncated or agent not in listed:
                ended[agent] = seen[1]
            else:
                playing.append(agent)
                if seen[0] is not None:
                    movers[agent] = self._with_mask(agent, *seen)
        self._playing = playing
        self._gone = set(listed).difference(playing)  # some envs go on listing the dead
        if EVERYONE in rewards:
            rewards = {agent: reward for agent, reward in rewards.items() if agent != EVERYONE}
        return Tick(movers, rewards, ended, cut_short)


class Turns(Adapter):
    """A tick is one agent's move, with the closing `step(None)` of all that leave after it.

    An agent earns what `last()` gives on its turn. That is paid as it builds up, so that a reward which
    several share falls on one tick. A reward that `last()` gives again is paid only once.
    """

    api = "PettingZoo AEC"

    def reset(self, seed: int) -> Tick:
        self.env.reset(seed=seed)
        self._paid: dict[Any, float] = {}  # since each agent's last turn
        self._listed: dict[Any, float] = defaultdict(float)  # the sum of all that has been in `rewards`
        return self._until_a_move()

    def step(self, actions: dict[Any, Any]) -> Tick:
        mover = self._mover
        before = self._total(mover)
        self.env.step(actions[mover])
        for agent, reward in getattr(self.env, "rewards", {}).items():
            self._listed[agent] += reward
        now = before and self._total(mover)
        # The env has not cleared the mover's total, so `last()` will give the whole match's rewards.
        if before and now == self._listed[mover] and now == before + self.env.rewards.get(mover, 0):
            self._paid[mover] = before
        return self._until_a_move()

    def bystanders(self) -> dict[Any, Seen]:
        return {agent: self._seen(agent) for agent in self.env.agents if agent != self._mover}

    def _until_a_move(self) -> Tick:
        env, ended, cut_short = self.env, {}, {}
        rewards: dict[Any, float] = defaultdict(float)
        while env.agents:
            self._mover: Any = env.agent_selection
            agent = self._mover
            if agent in ended or agent in cut_short:
                raise InputError(
                    f"{agent} is still selected after its step(None). Call _was_dead_step there."
                )
            _, earned, terminated, truncated, info = env.last(observe=False)
            for payee, total in {**getattr(env, "_cumulative_rewards", {}), agent: earned}.items():
                unpaid = total - self._paid.get(payee, 0)
                if unpaid and payee not in ended and payee not in cut_short and payee in env.agents:
                    rewards[payee] += unpaid
                    self._paid[payee] = total + 0  # a copy, if it is an array
            self._paid.pop(agent, None)
            if terminated:
                ended[agent] = info
            elif truncated:
                cut_short[agent] = self._seen(agent)
            else:
                return Tick({agent: self._with_mask(agent, *self._seen(agent))}, rewards, ended, cut_short)
            self._step_finished_agent()
        return Tick({}, rewards, ended, cut_short)

    def _step_finished_agent(self) -> None:
        """In that step, some envs add the last move's rewards to the totals again."""
        totals, last = self._totals(), dict(getattr(self.env, "rewards", {}))
        self.env.step(None)
        for agent, total in self._totals().items():
            if agent in self._paid and (again := last.get(agent)) and total == totals.get(agent, 0) + again:
                self._paid[agent] += again

    def _totals(self) -> dict[Any, Any]:
        return {agent: self._total(agent) for agent in getattr(self.env, "_cumulative_rewards", {})}

    def _total(self, agent: Any) -> Any:
        """A copy, if it is an array."""
        return getattr(self.env, "_cumulative_rewards", {}).get(agent, 0) + 0

    def _seen(self, agent: Any) -> Seen:
        return self.env.observe(agent), self.env.infos.get(agent, {})


def reset_values(env: Any, seed: int) -> tuple[Any, Any]:
    begun = env.reset(seed=seed)
    if not (isinstance(begun, tuple) and len(begun) == 2 and isinstance(begun[1], Mapping | list | None)):
        raise GameError("reset must return two values: the observation, and an info dict, which may be empty")
    return begun


def step_values(env: Any, action: Any) -> Sequence[Any]:
    values: Sequence[Any] = env.step(action)
    count = len(values) if isinstance(values, tuple | list) else 1
    if count != 5:
        mend = ". Split `done` into terminated, for an ending, and truncated, for a time limit" * (count == 4)
        raise GameError(
            f"step returns {count} value{'s' * (count != 1)}, and must return five: observation, reward, "
            f"terminated, truncated and info{mend}"
        )
    return values


def require_seeded_reset(env: Any) -> None:
    for layer in (env, getattr(env, "unwrapped", env)):
        try:
            inspect.signature(layer.reset).bind(seed=0)
        except TypeError:
            raise GameError(
                f"{type(layer).__name__}.reset takes no seed, and every match needs its own. "
                "Declare it as reset(self, seed=None, options=None), and seed the env's generator there."
            ) from None


def _mask_reader(method: Any) -> Callable[[Any], Any] | None:
    """An `action_masks` method may take the agent, or answer for all of them, or for the only mover."""
    if not callable(method):
        return None
    takes_agent = any(
        parameter.default is parameter.empty and parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        for parameter in inspect.signature(method).parameters.values()
    )

    def read(agent: Any) -> Any:
        masks = method(agent) if takes_agent else method()
        masks = masks[agent] if isinstance(masks, Mapping) and agent in masks else masks
        return masks.copy() if isinstance(masks, np.ndarray) else masks

    return read
