"""Tiny PettingZoo and Gymnasium envs with known best play, and ones with a planted fault."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import ClassVar

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Text, Tuple
from pettingzoo import AECEnv, ParallelEnv


class Toy:
    metadata: ClassVar = {"render_modes": []}
    possible_agents = ("first", "second")
    sees, acts = Discrete(8), Discrete(2)

    def observation_space(self, agent):
        return self.sees

    def action_space(self, agent):
        return self.acts


class Together(Toy, ParallelEnv):
    """`play(actions)` gives the rewards and who ends. `see(agent)` gives an observation."""

    truncates = False

    def reset(self, seed=None, options=None):
        self.random, self.clock = np.random.default_rng(seed), 0
        self.agents = list(self.possible_agents)
        self.begin()
        return {agent: self.see(agent) for agent in self.agents}, {
            agent: self.tell(agent) for agent in self.agents
        }

    def step(self, actions):
        assert actions.keys() == set(self.agents)
        assert all(self.action_space(agent).contains(action) for agent, action in actions.items()), actions
        self.clock += 1
        rewards, leaving = self.play(actions)
        present, self.agents = self.agents, [agent for agent in self.agents if agent not in leaving]
        gone, staying = {agent: agent in leaving for agent in present}, dict.fromkeys(present, False)
        ends = (staying, gone) if self.truncates else (gone, staying)
        return {a: self.see(a) for a in present}, rewards, *ends, {a: self.tell(a) for a in present}

    def begin(self):
        pass

    def see(self, agent):
        return self.clock

    def tell(self, agent):
        return {}


class Nim(Toy, AECEnv):
    """Take 1 to 3 stones, and the last wins. Both spaces start at 1, the mask is in `info`, the first mover
    varies, and the only reward is the loser's, on the winner's turn or, if `late`, its closing turn.
    """

    metadata: ClassVar = {"render_modes": ["ansi"]}
    sees, acts = Discrete(12, start=1), Discrete(3, start=1)

    def __init__(self, render_mode=None, late=False):
        self.render_mode, self.late = render_mode, late

    def reset(self, seed=None, options=None):
        random, self.agents = np.random.default_rng(seed), list(self.possible_agents)
        self.stones, self.agent_selection = int(random.integers(1, 12)), self.agents[random.integers(2)]
        self.rewards, self._cumulative_rewards = dict.fromkeys(self.agents, 0), dict.fromkeys(self.agents, 0)
        self.terminations, self.truncations = (
            dict.fromkeys(self.agents, False),
            dict.fromkeys(self.agents, False),
        )
        self.offer()

    def offer(self):
        self.infos = {
            agent: {"action_mask": (np.arange(3) < self.stones).astype(np.int8)} for agent in self.agents
        }

    def observe(self, agent):
        return self.stones + 1

    def step(self, action):
        mover = self.agent_selection
        rival = next((agent for agent in self.agents if agent != mover), None)
        if self.terminations[mover]:
            self._was_dead_step(action)
            if self.late and rival:
                self.rewards[rival] = -1
        else:
            assert 1 <= action <= min(self.stones, 3)
            self.stones -= action
            self.rewards = {mover: 0, rival: 0}
            self.offer()
            if self.stones:
                self.agent_selection = rival
            else:
                self.terminations = dict.fromkeys(self.agents, True)
                self.rewards[rival] = 0 if self.late else -1
        self._accumulate_rewards()

    def render(self):
        return f"\x1b[1m{self.agent_selection} to move\x1b[0m\n" + "o " * self.stones


class Monologue(Nim):
    """The first seat moves three times running, and the second never. Action 2 pays the first."""

    def reset(self, seed=None, options=None):
        super().reset(seed)
        self.stones, self.agent_selection = 5, "first"
        self.offer()

    def step(self, action):
        if self.terminations[self.agent_selection]:
            return self._was_dead_step(action)
        self.stones -= 1
        self._cumulative_rewards["first"] = 0
        self.rewards = {"first": float(action == 2), "second": -float(action == 2)}
        self.terminations = dict.fromkeys(self.agents, self.stones == 2)
        return self._accumulate_rewards()


class Relay(Together):
    """The first seat plays ticks 0 to 2, and the second joins for 2 to 5. Action 1 pays 1."""

    def begin(self):
        self.agents = ["first"]

    def play(self, actions):
        self.agents += ["second"] * (self.clock == 2)
        return dict(actions), {3: ["first"], 6: ["second"]}.get(self.clock, [])


class Cliff(Together):
    """Jumping pays 1 and kills. Walking pays 0.5 on each of four ticks, so only the last should be a jump."""

    def play(self, actions):
        rewards = {agent: 1.0 if action else 0.5 for agent, action in actions.items()}
        return rewards, [agent for agent, action in actions.items() if action or self.clock == 4]

    def tell(self, agent):
        return {"walked": self.clock, "cannot be pickled": lambda: None}


class Patience(gymnasium.Env):
    """Staying pays 1, and the clock then stops the match. Cashing in pays 3 and ends it, which is worse."""

    observation_space, action_space = Box(0, 1, (1,)), Discrete(2)

    def __init__(self, truncates=True):
        self.truncates = truncates

    def reset(self, seed=None, options=None):
        return np.ones(1, np.float32), {}

    def step(self, action):
        # Cashing in sets both flags, as some games do. That is an ending.
        return np.ones(1, np.float32), 3.0 if action else 1.0, bool(action), self.truncates, {}


class Tag(Together):
    """Two hunters share a reward against a hare, who has other spaces."""

    possible_agents = ("hunter_0", "hunter_1", "hare_0")

    def action_space(self, agent):
        return Discrete(3 if agent == "hare_0" else 2)

    def observation_space(self, agent):
        return Box(0, 8, (2,)) if agent == "hare_0" else self.sees

    def see(self, agent):
        return np.full(2, self.clock, np.float32) if agent == "hare_0" else self.clock

    def play(self, actions):
        caught = actions["hunter_0"] + actions["hunter_1"] - (actions["hare_0"] == 2)
        return {"hunter_0": caught, "hunter_1": caught, "hare_0": -caught}, self.agents * (self.clock == 2)


ACTIONS = {
    "multi_discrete": MultiDiscrete([3, 4], start=[-1, 10]),
    "multi_binary": MultiBinary(3),
    "box": Box(np.float32([0, -10]), np.float32([4, -2])),
    "many": Discrete(3000),
    "text": Text(4),
}
ANSWERS = {
    "multi_discrete": [[-1, 13], [1, 10]],
    "multi_binary": [[1, 0, 1], [0, 1, 1]],
    "box": [[1, -4], [3, -8]],
    "many": [7, 2999],
}
MASKS = {
    "multi_discrete": (np.int8([1, 0, 1]), np.int8([1, 1, 0, 1])),
    "multi_binary": np.int8([2, 2, 1]),
    "many": np.isin(np.arange(3000), [7, 100, 2999]).astype(np.int8),
}


class Echo(Together):
    """A coin shows in one part of a nested observation, and each side of it has a right answer."""

    possible_agents = ("only",)
    sees = Dict(
        parts=Tuple([Discrete(2, start=5), MultiBinary(2)]),
        dice=MultiDiscrete([[2, 2]], start=[[-3, 0]]),
        level=Box(0, 1, (), np.float64),
    )

    def __init__(self, actions="multi_discrete", shown_in="parts"):
        self.kind, self.acts, self.shown_in = actions, ACTIONS[actions], shown_in

    def begin(self):
        self.coin = int(self.random.integers(2))

    def see(self, agent):
        parts, dice = (self.coin * (self.shown_in == part) for part in ("parts", "dice"))
        return {"parts": (5 + parts, np.int8([0, 1])), "dice": np.array([[dice - 3, 1]]), "level": 0.5}

    def tell(self, agent):
        return {"action_mask": MASKS[self.kind]} if self.kind in MASKS else {}

    def play(self, actions):
        action, answer = np.asarray(actions["only"]), ANSWERS[self.kind][self.coin]
        assert self.kind != "multi_discrete" or (action[0] != 0 and action[1] != 12)
        assert self.kind != "multi_binary" or action[2] == 1
        assert self.kind != "many" or MASKS["many"][action]
        miss = abs(action - answer).sum() if self.kind == "box" else (action != answer).sum()
        return {"only": -miss}, self.agents


class Blink(gymnasium.Env):
    """A square moves one step left or right in an 84×84 picture, beside a vector that may flip the answer.

    No single frame shows its direction. It draws nothing unless it renders, as some games do.
    """

    metadata: ClassVar = {"render_modes": ["rgb_array"]}
    observation_space = Dict(picture=Box(0, 255, (84, 84, 3), np.uint8), flip=Box(0, 1, (1,)))
    action_space = Discrete(2)

    def __init__(self, render_mode=None, flips=False):
        self.render_mode, self.flips = render_mode, flips

    def reset(self, seed=None, options=None):
        super().reset(seed=seed)
        self.place, self.way, flip = (int(self.np_random.integers(count)) for count in (3, 2, 2))
        self.flip, self.clock = flip * self.flips, 0
        return self.see(), {}

    def step(self, action):
        self.clock += 1
        if self.clock == 2:
            return self.see(), float(action == self.way ^ self.flip), True, False, {}
        self.place = (self.place + 2 * self.way - 1) % 3
        return self.see(), 0.0, False, False, {}

    def see(self):
        return {"picture": self.render() * (self.render_mode is not None), "flip": np.float32([self.flip])}

    def render(self):
        picture = np.zeros((84, 84, 3), np.uint8)
        picture[28:56, 28 * self.place : 28 * self.place + 28] = (250, 160, 40)
        return picture


class Faulty(Together):
    """Sound, but for the fault that is asked for, which `second` meets at step 3.

    With a `fuse`, the fault waits until that file exists. Each env notes its process in the folder `pids`.
    """

    sees = Box(0, 100, (2,))
    used = False

    def __init__(self, fault=None, fuse=None):
        self.planted, self.fuse = fault, fuse
        print("a chatty game")
        if fault == "picture":
            self.sees = Box(0, 255, (32, 32, 3), np.uint8)
        if fault == "text":
            self.sees = Dict(word=Text(4))
        if fuse and not Path("pids", str(os.getpid())).exists():
            helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(300)"])
            for pid in (os.getpid(), helper.pid):
                Path("pids", str(pid)).touch()

    def begin(self):
        self.fault = self.planted if self.fuse is None or Path(self.fuse).exists() else None
        self.luck = np.random.random() if self.fault == "unseeded" else self.random.random()
        self.luck, self.used = self.luck / (1 + (self.fault == "stale" and self.used)), True

    def strikes(self, agent, fault):
        return (self.fault, agent, self.clock) == (fault, "second", 3)

    def see(self, agent):
        if self.fault in ("picture", "constant"):
            return np.full(self.sees.shape, self.fault == "constant", self.sees.dtype)
        planted = {"nan": [np.nan, 0], "shape": [1], "outside": [0, 101]}
        found = [values for fault, values in planted.items() if self.strikes(agent, fault)]
        return np.float32(found[0] if found else [self.clock % 100, self.luck])

    def tell(self, agent):
        return {"action_mask": np.int8([1, 1]) * (not self.strikes(agent, "mask"))}

    def play(self, actions):
        if self.strikes("second", "raise"):
            raise ZeroDivisionError("the planted one")
        if self.strikes("second", "die"):
            os._exit(7)
        if self.strikes("second", "hang"):
            time.sleep(300)
        lead = np.nan if self.strikes("second", "reward") else float(actions["first"] - actions["second"])
        return {"first": 0.0 if np.isnan(lead) else lead, "second": -lead}, self.agents * (
            self.clock == 5 and self.fault != "endless"
        )


class Wage(gymnasium.Env):
    """One step, which pays 7 whatever is done."""

    observation_space, action_space = Discrete(1), Discrete(2)

    def reset(self, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, 7.0, True, False, {}
