import hashlib
import json
import time
from pathlib import Path

import numpy as np
import torch

from arena.matches.series import play_series
from arena.players.bot import Bot
from arena.sim.devices import CPU

DATA = Path(__file__).parent / "data"
TOYS = Path(__file__).parent / "toys.py"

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


def toy(name):
    return f"{TOYS}:{name}"


def started(setup, matches, first_seed=0):
    """A simulator at the start of its matches, and all its rows."""
    sim = setup.simulator(matches, CPU)
    sim.restart(sim.over, first_seed + torch.arange(matches))
    return sim, torch.arange(matches * len(setup.seats))


def bots_play(setup, bots, matches):
    players = [Bot(setup, bot) for bot in bots]
    seating = np.tile(np.arange(len(bots)), (matches, 1))
    return play_series(setup, CPU, players.__getitem__, seating, np.arange(matches))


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
