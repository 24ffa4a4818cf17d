"""One guessing game, written in each way that people write envs, and paid in each way that they pay."""

from pathlib import Path

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Graph, MultiBinary, Sequence, Text, Tuple
from outside_toys import Nim, Together

LARGEST = float(np.finfo(np.float32).max)


class Guess(Together):
    """Each seat sees a coin, and calling it is a hit. A team that always hits earns 4, and chance 2."""

    sees, length = Discrete(2), 4

    def __init__(self, agents=("a_0", "a_1")):
        self.possible_agents = list(agents)

    def begin(self):
        self.coins = {agent: int(self.random.integers(2)) for agent in self.possible_agents}

    def see(self, agent):
        return self.coins[agent]

    def hit(self, agent, action):
        return float(action == self.coins[agent])

    def pay(self, hits):
        return dict.fromkeys(hits, np.mean(list(hits.values())))

    def leaving(self):
        return self.agents * (self.clock == self.length)

    def play(self, actions):
        rewards = self.pay({agent: self.hit(agent, action) for agent, action in actions.items()})
        self.begin()
        return rewards, self.leaving()


# How seats are paid.


class Helpers(Guess):
    """Each is paid mostly for the other's hit."""

    def pay(self, hits):
        one, other = hits.values()
        return dict(zip(hits, (one / 4 + other, one + other / 4), strict=True))


class Mortals(Guess):
    """The living share a reward, and die at random."""

    def leaving(self):
        return [agent for agent in self.agents if self.clock == 8 or self.random.random() < 0.2]


class Soloists(Guess):
    def pay(self, hits):
        return hits


class Armies(Guess):
    """Each has a cost of its own, so no two are paid alike."""

    def pay(self, hits):
        return {agent: hit - 0.5 for agent, hit in hits.items()}


class Market(Guess):
    """Luck pays both far more than anything that they do, and what one takes is the other's loss."""

    def pay(self, hits):
        (one, other), luck = hits.values(), self.random.normal(0, 10)
        return dict(zip(hits, (luck + one - other, luck + other - one), strict=True))


class Chase(Guess):
    """Both are paid alike on the way, and then one wins."""

    length = 12

    def pay(self, hits):
        one, other = hits.values()
        prize = 2 * (one - other) * (self.clock == self.length)
        return dict(zip(hits, (one + other + 3 * prize, one + other - 3 * prize), strict=True))


class Dilemma(Guess):
    """Action 1 gains 1, and costs the other 3."""

    length = 1

    def play(self, actions):
        one, other = actions.values()
        return dict(zip(actions, (one - 3 * other, other - 3 * one), strict=True)), self.agents


class Favour(Guess):
    """Action 1 earns 1, so it is right. But the first seat's earns the second 3, which outscores it."""

    def play(self, actions):
        one, other = actions.values()
        return dict(zip(actions, (one - 0.5 * other, other + 3 * one), strict=True)), self.agents


class Sprint(Guess):
    """A cost for each step, and a win that takes a run of hits too long for chance."""

    length = 30

    def pay(self, hits):
        self.runs = {agent: hit * (1 + (self.clock > 1 and self.runs[agent])) for agent, hit in hits.items()}
        one, other = (run >= 25 for run in self.runs.values())
        return dict(zip(hits, (one - other - 0.01, other - one - 0.01), strict=True))


class Turncoats(Guess):
    """Teammates until the file `turned` exists, and rivals after, or the reverse."""

    def __init__(self, begin_as="team"):
        super().__init__()
        self.begin_as = begin_as

    def pay(self, hits):
        one, other = hits.values()
        if Path("turned").exists() == (self.begin_as == "team"):
            return dict(zip(hits, (one - other, other - one), strict=True))
        return super().pay(hits)


class Jobs(Guess):
    """The second seat must call the other side of its coin, and nothing that it sees says so."""

    def hit(self, agent, action):
        return float((action == self.coins[agent]) == (agent == self.possible_agents[0]))


class Unpaid(Guess):
    def pay(self, hits):
        return dict.fromkeys(hits, 0.0)


# How envs are written.


class Uncleared(Nim):
    """Each seat moves twice, and action 2 pays it 1. `rewards` keeps old values, and `last()` is right."""

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.stones = 8
        self.offer()

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        self.stones -= 1
        self.rewards[mover] = self._cumulative_rewards[mover] = float(action == 2)
        self.agent_selection = self.agents[1 - self.agents.index(mover)]
        self.terminations = dict.fromkeys(self.agents, self.stones == 4)
        return None


class Mixed(Guess):
    acts = Dict(call=Discrete(2, start=3), more=Tuple([Box(0, 10, (1,)), MultiBinary(1)]))

    def hit(self, agent, action):
        force, bit = action["more"]
        assert bit[0] == 1
        return (action["call"] - 3 == self.coins[agent]) - abs(force[0] - 7) / 10

    def tell(self, agent):
        return {"action_mask": {"call": None, "more": (None, np.int8([1]))}}


class Paired(Guess):
    acts = Tuple([Discrete(2), Discrete(3)])

    def hit(self, agent, action):
        return float(action == (self.coins[agent], 2))


class Boundless(Guess):
    sees, acts = Box(-LARGEST, LARGEST, (1,)), Box(-LARGEST, LARGEST, (1,))

    def see(self, agent):
        return np.float32([self.coins[agent]])

    def hit(self, agent, action):
        return 1 - abs(action[0] - self.coins[agent])


class Captioned(Guess):
    sees = Dict(task=Text(9), parts=Tuple([Text(3), Discrete(2)]))

    def see(self, agent):
        return {"task": "call it", "parts": ("a", self.coins[agent])}


class Resting(Guess):
    """Nobody gets an observation after the first tick, and the second seat none after the second."""

    def step(self, actions):
        assert list(actions) == {1: [], 2: ["a_0"]}.get(self.clock, self.agents)
        seen, *rest = super().step(self.coins | actions)
        return {1: {}, 2: {"a_0": seen["a_0"], "a_1": None}}.get(self.clock, seen), *rest


class EndedForAll(Guess):
    def step(self, actions):
        seen, rewards, _, _, infos = super().step(actions)
        self.agents = self.possible_agents
        return seen, rewards, {"__all__": self.clock == self.length}, {"__all__": False}, infos


class Keyed(gymnasium.Env):
    """One space for every agent, and no list of them."""

    observation_space = action_space = Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.inner = EndedForAll()
        return self.inner.reset(seed)

    def step(self, actions):
        return self.inner.step(actions)


class KeyedSpaces(Keyed):
    observation_space = action_space = Dict(a_0=Discrete(2), a_1=Discrete(2))


class Listed(Keyed):
    observation_space = action_space = Tuple([Discrete(2)] * 2)

    def reset(self, *, seed=None, options=None):
        return tuple(super().reset(seed=seed)[0].values()), {}

    def step(self, actions):
        seen, rewards, ended, *_ = super().step(dict(zip(self.inner.agents, actions, strict=True)))
        return tuple(seen.values()), list(rewards.values()), ended["__all__"], False, {}


class TwoHanded(Listed):
    """The same spaces, but one reward: it is one agent."""

    def step(self, actions):
        seen, rewards, *rest = super().step(actions)
        return seen, rewards[0], *rest


class MaskedByMethod(gymnasium.Env):
    observation_space, action_space = Discrete(1), Discrete(3)

    def reset(self, *, seed=None, options=None):
        self.allowed = seed % 3
        return 0, {}

    def action_masks(self):
        return [action == self.allowed for action in range(3)]

    def step(self, action):
        assert action == self.allowed
        return 0, 4.0, True, False, {}


def wrapped():
    return gymnasium.wrappers.TimeLimit(MaskedByMethod(), 5)


class OldStep(Guess):
    def step(self, actions):
        seen, rewards, ended, _, infos = super().step(actions)
        return seen, rewards, ended, infos


class OldReset(MaskedByMethod):
    def reset(self, *, seed=None, options=None):
        return super().reset(seed=seed)[0]


class Seedless(Guess):
    def reset(self):
        return super().reset()


class SharedCoins(Guess):
    coins = {}  # noqa: RUF012

    def begin(self):
        self.coins.update({agent: int(self.random.integers(2)) for agent in self.possible_agents})


class GlobalChance(Guess):
    def reset(self, seed=None, options=None):
        np.random.seed(seed)
        return super().reset(seed)

    def begin(self):
        self.coins = {agent: np.random.randint(2) for agent in self.possible_agents}


class Listing(Guess):
    sees = Sequence(Discrete(2))


class Networked(Guess):
    sees = Graph(Discrete(2), None)


class SetOrder(Guess):
    def begin(self):
        self.coins = {agent: int(self.random.integers(2)) for agent in set(self.possible_agents)}


class Long(Guess):
    length = 1500


class ListsMoves(MaskedByMethod):
    """Its info has the only legal action, in the `form` that is asked for. Actions start at 5."""

    action_space, action_masks = Discrete(3, start=5), None

    def __init__(self, key="valid_actions", form="list"):
        self.key, self.form = key, form

    def reset(self, *, seed=None, options=None):
        self.allowed = 5 + seed % 3
        forms = {"list": [self.allowed], "set": {self.allowed}, "flags": np.arange(5, 8) == self.allowed}
        return 0, {self.key: forms[self.form]}


class PaysAgain(Nim):
    """Its closing steps do not clear `rewards`, and add them to the totals once more."""

    def step(self, action):
        if not self.terminations[self.agent_selection]:
            return super().step(action)
        last = dict(self.rewards)
        self._was_dead_step(action)
        self.rewards = {agent: last[agent] for agent in self.agents}
        return self._accumulate_rewards()


class KeepsTotals(Uncleared):
    """Every move pays 1, and the mover's total is never cleared."""

    def step(self, action):
        mover = self.agent_selection
        if self.terminations[mover]:
            return self._was_dead_step(action)
        self.stones -= 1
        self.rewards = {agent: float(agent == mover) for agent in self.agents}
        self.agent_selection = self.agents[1 - self.agents.index(mover)]
        self.terminations = dict.fromkeys(self.agents, self.stones == 4)
        return self._accumulate_rewards()


class Shaped(gymnasium.Env):
    """It has the actions of that name, and pays nothing."""

    observation_space = Box(0, 1, (2,), np.float32)

    def __init__(self, actions):
        self.action_space = {
            "dict": Dict({"move": Discrete(3), "aim": Discrete(2)}),
            "bits": gymnasium.spaces.MultiBinary(3),
            "tuple": Tuple([Discrete(2), Discrete(3), Box(-1, 1, (1,))]),
            "whole numbers": Box(0, 9, (2,), np.int32),
        }[actions]

    def reset(self, *, seed=None, options=None):
        return np.zeros(2, np.float32), {}

    def step(self, action):
        return np.zeros(2, np.float32), 0.0, True, False, {}
