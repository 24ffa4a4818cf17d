"""The three env APIs as one: actions in, and what came of them out."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from arena.errors import InputError
from arena.sim.spaces import Space

Seen = tuple[Any, Any]
"""An agent's observation and info."""


class Tick(NamedTuple):
    """Each field is by agent. With no movers, the match is over."""

    movers: Mapping[Any, Seen]
    rewards: Mapping[Any, float]
    ended: Mapping[Any, Any]
    """The last info of each that has left for good."""
    cut_short: Mapping[Any, Seen]
    """Those that were truncated and not terminated."""


class Adapter(ABC):
    api: str

    def __init__(self, env: Any) -> None:
        self.env = env

    def spaces(self) -> dict[Any, tuple[Space, Space]]:
        """Each possible agent's observation and action spaces."""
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


class Parallel(Adapter):
    api = "PettingZoo parallel"

    def reset(self, seed: int) -> Tick:
        begun = self.env.reset(seed=seed)
        if not isinstance(begun, tuple):
            raise InputError("the env's reset must return (observations, infos).")
        self._playing: list[Any] = []
        self._gone: set[Any] = set()
        return self._tick(begun[0], {}, {}, {}, begun[1])

    def step(self, actions: dict[Any, Any]) -> Tick:
        return self._tick(*self.env.step(actions))

    def _tick(self, observations: Any, rewards: Any, terminations: Any, truncations: Any, infos: Any) -> Tick:
        listed, infos = self.env.agents, infos or {}
        movers, ended, cut_short = {}, {}, {}
        for agent in dict.fromkeys([*self._playing, *listed]):
            if agent in self._gone:
                continue
            seen = observations.get(agent), infos.get(agent, {})
            if truncations.get(agent) and not terminations.get(agent) and seen[0] is not None:
                cut_short[agent] = seen
            elif terminations.get(agent) or truncations.get(agent) or agent not in listed:
                ended[agent] = seen[1]
            else:
                movers[agent] = seen
        self._playing = list(movers)
        self._gone = {agent for agent in listed if agent not in movers}  # some envs go on listing the dead
        return Tick(movers, rewards, ended, cut_short)


class Turns(Adapter):
    """A tick is one agent's move, with the closing `step(None)` of all that leave after it."""

    api = "PettingZoo AEC"

    def reset(self, seed: int) -> Tick:
        self.env.reset(seed=seed)
        return self._until_a_move()

    def step(self, actions: dict[Any, Any]) -> Tick:
        self.env.step(actions[self._mover])
        return self._until_a_move()

    def bystanders(self) -> dict[Any, Seen]:
        return {agent: self._seen(agent) for agent in self.env.agents if agent != self._mover}

    def _until_a_move(self) -> Tick:
        env = self.env
        rewards, ended, cut_short = defaultdict[Any, float](float, env.rewards), {}, {}
        while env.agents:
            self._mover: Any = env.agent_selection
            agent = self._mover
            if agent in ended or agent in cut_short:
                raise InputError(
                    f"{agent} is still selected after its step(None). Call _was_dead_step there."
                )
            if env.terminations[agent]:
                ended[agent] = env.infos.get(agent, {})
            elif env.truncations[agent]:
                cut_short[agent] = self._seen(agent)
            else:
                return Tick({agent: self._seen(agent)}, rewards, ended, cut_short)
            env.step(None)
            for paid, reward in env.rewards.items():
                rewards[paid] += reward
        return Tick({}, rewards, ended, cut_short)

    def _seen(self, agent: Any) -> Seen:
        return self.env.observe(agent), self.env.infos.get(agent, {})


class OneSeat(Adapter):
    api = "Gymnasium"
    AGENT = "agent"

    def spaces(self) -> dict[Any, tuple[Space, Space]]:
        return {self.AGENT: (self.env.observation_space, self.env.action_space)}

    def reset(self, seed: int) -> Tick:
        observation, info = self.env.reset(seed=seed)
        return Tick({self.AGENT: (observation, info)}, {}, {}, {})

    def step(self, actions: dict[Any, Any]) -> Tick:
        observation, reward, terminated, truncated, info = self.env.step(actions[self.AGENT])
        seen, rewards = {self.AGENT: (observation, info)}, {self.AGENT: reward}
        if terminated:
            return Tick({}, rewards, {self.AGENT: info}, {})
        return Tick({}, rewards, {}, seen) if truncated else Tick(seen, rewards, {}, {})
