"""Gymnasium envs: with one seat, or with several in either of the two ways that people write them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Dict, Tuple

from arena.errors import InputError
from arena.sim.actions import Actions
from arena.sim.masks import MASK
from arena.sim.outside.adapters import Adapter, Parallel, Spaces, Tick, attribute, reset_values, step_values


class OneSeat(Adapter):
    api = "Gymnasium"
    AGENT = "agent"

    def spaces(self) -> Spaces:
        return {self.AGENT: (self.env.observation_space, self.env.action_space)}

    def reset(self, seed: int) -> Tick:
        return Tick({self.AGENT: self._with_mask(self.AGENT, *reset_values(self.env, seed))}, {}, {}, {})

    def step(self, actions: dict[Any, Any]) -> Tick:
        observation, reward, terminated, truncated, info = step_values(self.env, actions[self.AGENT])
        rewards = {self.AGENT: reward}
        if terminated:
            return Tick({}, rewards, {self.AGENT: info}, {})
        if truncated:
            return Tick({}, rewards, {}, {self.AGENT: (observation, info)})
        return Tick({self.AGENT: self._with_mask(self.AGENT, observation, info)}, rewards, {}, {})


class KeyedByAgent(Parallel):
    """As RLlib's are: those who get an observation move next, and `__all__` ends the match."""

    api = "Gymnasium, keyed by agent"

    def spaces(self) -> Spaces:
        env = self.env
        named = attribute(env, "possible_agents") or attribute(env, "observation_spaces")
        agents = list(named or sorted(attribute(env, "_agent_ids") or ()) or reset_values(env, 0)[0])

        def space(kind: str, agent: Any) -> Any:
            found = attribute(env, f"{kind}_spaces") or attribute(env, f"{kind}_space")
            if found is None:
                raise InputError(f"the env has neither `{kind}_spaces`, by agent, nor one `{kind}_space`.")
            return found[agent] if isinstance(found, Mapping) and agent in found.keys() else found  # noqa: SIM118

        return {agent: (space("observation", agent), space("action", agent)) for agent in agents}

    def _listed(self, observations: Any) -> Sequence[Any]:
        return [*self._playing, *self._gone, *observations]


class EntryPerAgent(Parallel):
    """As rware's and lbforaging's are: spaces, observations, actions and rewards list the agents in order."""

    api = "Gymnasium, with an entry for each agent"

    def __init__(self, env: Any) -> None:
        super().__init__(env)
        self._agents = [f"agent_{number}" for number in range(len(env.action_space))]
        if read := self._masks:
            self._masks = lambda agent: read(agent)[self._agents.index(agent)]

    def spaces(self) -> Spaces:
        both = zip(self.env.observation_space, self.env.action_space, strict=True)
        return dict(zip(self._agents, both, strict=True))

    def _reset(self, seed: int) -> Sequence[Any]:
        observations, info = reset_values(self.env, seed)
        self._actions: dict[Any, Any] = {}
        return self._by_agent(observations), self._infos(info)

    def _step(self, actions: dict[Any, Any]) -> Sequence[Any]:
        self._actions |= actions  # one that has ended still needs an entry
        observations, *others, info = step_values(self.env, tuple(map(self._actions.get, self._agents)))
        each = [entry if np.ndim(entry) else [entry] * len(self._agents) for entry in others]
        return *map(self._by_agent, (observations, *each)), self._infos(info)

    def _listed(self, observations: Any) -> Sequence[Any]:
        return self._agents

    def _by_agent(self, entries: Any) -> dict[str, Any]:
        if len(entries) != len(self._agents):
            raise InputError(f"the env gave {len(entries)} entries for its {len(self._agents)} agents")
        return dict(zip(self._agents, entries, strict=True))

    def _infos(self, info: Any) -> dict[str, Any]:
        if isinstance(info, list | tuple):
            return self._by_agent(info)
        if info and MASK in info:
            return {agent: {**info, MASK: mask} for agent, mask in self._by_agent(info[MASK]).items()}
        return dict.fromkeys(self._agents, info or {})


def adapter_for(env: Any) -> Callable[[Any], Adapter]:
    """Spaces alone cannot tell one agent's Tuple or Dict from several agents', so it may play a step."""
    if attribute(env, "possible_agents") or attribute(env, "observation_spaces"):
        return KeyedByAgent
    seen, acted = (getattr(env, f"{kind}_space", None) for kind in ("observation", "action"))
    if seen is None or acted is None:
        raise InputError("the env needs an `observation_space` and an `action_space`.")
    observation, info = reset_values(env, 0)
    if isinstance(observation, Mapping) and not (isinstance(seen, Dict) and observation.keys() & seen.keys()):
        return OneSeat if MASK in observation else KeyedByAgent
    by_position = all(isinstance(space, Tuple | list) for space in (seen, acted)) and len(seen) == len(acted)
    by_key = all(isinstance(space, Mapping) for space in (seen, acted)) and seen.keys() == acted.keys()
    if not (by_position or by_key):
        return OneSeat
    if isinstance(seen, list | dict):
        return EntryPerAgent if by_position else KeyedByAgent
    reward = step_values(env, _some_action(acted, observation, info))[1]
    return KeyedByAgent if isinstance(reward, Mapping) else EntryPerAgent if np.size(reward) > 1 else OneSeat


def _some_action(space: Any, observation: Any, info: Any) -> Any:
    actions = Actions(space)
    try:
        mask = actions.read_mask(actions.find_mask(observation, info if isinstance(info, Mapping) else None))
    except ValueError:
        mask = actions.read_mask(None)
    return actions.decode(actions.at_random(mask[None], np.zeros((1, actions.width)))[0])
