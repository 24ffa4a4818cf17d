import hashlib
import json
import os
import re
import shutil
import time
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import tomli_w
import torch

import arena
from arena.matches.series import play_series
from arena.players.player import Bot
from arena.sim.arrangement import Arrangement
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.record import match_dtype

SUPPORT, ROOT = Path(__file__).parent, Path(__file__).parents[2]
DATA, EXAMPLES, TOYS = ROOT / "tests/data", ROOT / "examples", SUPPORT / "toys.py"

SMALL = {
    "run.device": "cpu",
    "run.matches": 64,
    "run.ticks": 8,
    "rating.matches": 4,
    "rating.bots": ["hugger"],
    "learners.main.network.hidden": [16],
    "learners.main.snapshot.every": 4000,
}
SMALL_FLAGS = [word for key, value in SMALL.items() for word in ("--set", f"{key}={json.dumps(value)}")]

needs_cuda_extra = pytest.mark.skipif(
    find_spec("numba_cuda") is None and "CI" not in os.environ, reason="the cuda extra is not installed"
)


def needs_programs(*names):
    missing = [name for name in names if not shutil.which(name)]
    return pytest.mark.skipif(
        bool(missing) and "CI" not in os.environ, reason=f"it needs {', '.join(missing)}"
    )


def toy(name):
    return f"{TOYS}:{name}"


def search_toy(name):
    return f"{TOYS.with_name('search_toys.py')}:{name}"


def card_toy(name):
    return f"{TOYS.with_name('card_toys.py')}:{name}"


def outside(name):
    return f"{TOYS.with_name('outside_toys.py')}:{name}"


def styled(name):
    return f"{TOYS.with_name('env_styles.py')}:{name}"


def opened(game, options=None, **arrangement):
    return closing(open_game(game, options, arrangement=Arrangement(workers=0, **arrangement)))


def league_file(game, **keys):
    """Its name, for a command that takes a GAME. The envs stay in this process."""
    Path("game.toml").write_text(tomli_w.dumps({"game": {"id": game, "workers": 0, **keys}}))
    return "game.toml"


def example(name, variable=None):
    return f"{EXAMPLES / name}.py:{variable or name}"


def train_toy(game, steps, out="run", options=None, callbacks=(), **overrides):
    """A small league, in this process. Keys are given with __ for their dots, and `main` is learners.main."""
    small = {
        "run.device": "cpu",
        "run.matches": 64,
        "run.ticks": 8,
        "rating.matches": 2,
        "rating.finalists": 1,
    }
    compiled = (
        str(TOYS),
        search_toy(""),
        card_toy(""),
        *(str(SUPPORT / name) for name in ("awkward", "layout_toys", "dice_toys")),
        str(EXAMPLES),
        "tron",
        "pong",
        "explore",
    )
    small |= {} if game.startswith(compiled) else {"game.workers": 0}
    given = {
        re.sub("^main", "learners.main", key.replace("__", ".")): value for key, value in overrides.items()
    }
    return arena.train(
        game=game, out=out, steps=steps, options=options, overrides=small | given, callbacks=callbacks
    )


def newest(run="run", learner="main"):
    """The last snapshot, as PLAYER. On toys that a few matches cannot rank, it need not be the champion."""
    return f"{run}:{learner}-{len(list(Path(run, 'policies').glob(f'{learner}-*'))) - 1}"


def decisions(path):
    """What a stored policy makes of three fixed observations in a row, as one list of numbers."""
    agent, numbers = arena.load(path), []
    for turn in range(1, 4):
        picture = (np.arange(84 * 84 * 3) * turn % 251).astype(np.uint8).reshape(84, 84, 3)
        seen = {"pixels": {"picture": picture, "flip": [turn % 2]}, "dqn": turn}.get(
            path.stem.rpartition("-")[2], [0.6, -0.8, turn]
        )
        numbers += [] if isinstance(seen, list) else agent.probabilities(seen).tolist()
        numbers += np.ravel(agent.act(seen, greedy=True)).tolist()
    return numbers


def started(spec, matches, first_seed=0):
    """A simulator at the start of its matches, and all its rows."""
    sim = make_simulator(spec, matches, CPU)
    sim.restart(sim.over, first_seed + torch.arange(matches))
    return sim, torch.arange(matches * len(spec.seats))


class PlainMatch:
    """A match of discrete actions, with its rules run by Python, so that nothing is compiled."""

    def __init__(self, rules, seed=0):
        dtype = match_dtype(rules, rules.seats[0].actions.n, None)
        self.rules, self.record = rules, np.zeros(1, dtype).view(np.recarray)[0]
        self.record.seed = seed
        self.record.acting[:] = self.record.legal[:] = True
        rules.start(self.record)

    @property
    def mover(self):
        return int(self.record.acting.argmax())

    def legal(self):
        """The mover's actions, by name."""
        names = self.rules.seats[self.mover].action_names
        return {names[action]: int(action) for action in np.flatnonzero(self.record.legal[self.mover])}

    def play(self, *names):
        for name in names:
            assert not self.record.over
            self.record.action[self.mover] = self.legal()[name]
            self.rules.step(self.record)
            self.record.tick += 1

    def observe(self, seat):
        view = next(iter(self.rules.views.values()))
        out = np.zeros(view.space.shape, view.space.dtype)
        view.observe(self.record, seat, out)
        return out

    def clicked(self, x, y):
        """The names of the legal actions whose areas hold that point of the drawing."""
        area_of = self.rules.drawing.action_area
        areas = {name: area_of(self.record, self.mover, action) for name, action in self.legal().items()}
        return [
            name
            for name, (left, top, width, height) in areas.items()
            if left <= x < left + width and top <= y < top + height
        ]


def bots_play(spec, bots, matches):
    players = [Bot(spec, bot) for bot in bots]
    seating = np.tile(np.arange(len(bots)), (matches, 1))
    return play_series(spec, CPU, players.__getitem__, seating, np.arange(matches))


def policy_digests(run):
    return {
        path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in (run / "policies").glob("[!.]*")
    }


def files_under(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


class Listener(arena.Callback):
    def __init__(self, **handlers):
        vars(self).update(handlers)


def perfect_nim(observation):
    """For one observation, or a batch."""
    return np.maximum(observation["observation"].argmax(-1) % 4, 1) - 1


def nim_accuracy(player):
    """How likely it is to play the winning move, where there is one."""
    stones = np.array([count for count in range(1, 12) if count % 4])
    seen = {"observation": np.eye(12)[stones], "action_mask": np.arange(3) < stones[:, None]}
    return arena.load(player).probabilities(seen)[np.arange(len(stones)), stones % 4 - 1].mean()
