"""Refusing a league that cannot fit in memory, before it starts."""

import math
import os
from collections import Counter
from collections.abc import Iterable

from arena.errors import InputError
from arena.league.plan import Plan
from arena.league.recruits import precision
from arena.learn.buffer import bytes_a_decision
from arena.learn.settings import DQNSettings
from arena.players.senses import Form
from arena.sim.devices import Devices
from arena.sim.machine import free_bytes

BYTES_A_PROCESS = 400_000_000  # with torch and Numba loaded
BYTES_BESIDE_INPUTS = 64  # of a decision: its action, value, reward and advantage, and its match's result
COPIES_OF_WEIGHTS = 6  # with the gradient, Adam's two moments, a checkpoint and a snapshot
COPIES_OF_A_TICK = 3  # the observation, as numbers, and normalised


def require_room(plan: Plan, devices: Devices) -> None:
    needed, free = bytes_needed(plan, devices), free_bytes(devices.learning)
    if needed > free:
        where = " on the GPU" * (devices.learning.type == "cuda")
        fewer = ", or the number of processes" * (_sharing(devices) > 1)
        raise InputError(
            f"this league needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is "
            f"free{where}. Lower {bytes_by_setting(plan, devices).most_common(1)[0][0]}{fewer}."
        )


def bytes_needed(plan: Plan, devices: Devices) -> int:
    """By all the ranks that share this one's memory."""
    return _sharing(devices) * (bytes_by_setting(plan, devices).total() + BYTES_A_PROCESS) - BYTES_A_PROCESS


def _sharing(devices: Devices) -> int:
    return (
        1 if devices.learning.type == "cuda" else int(os.environ.get("LOCAL_WORLD_SIZE", devices.processes))
    )


def bytes_by_setting(plan: Plan, devices: Devices) -> Counter[str]:
    """One rank's. It errs low, so that no league that would fit is refused."""
    config, setup, needs = plan.config, plan.setup, Counter[str]()
    matches = config.run.matches // devices.processes
    needs["run.matches"] = matches * setup.bytes_a_match
    for name, learner in config.learners.items():
        network, settings = plan.policies[name].network, learner.settings
        peers = sum(other.role == learner.role for other in config.learners.values())
        # It holds all its role's seats against itself, and at least a side's against the others.
        alone = learner.opponents.get("self", 0) / sum(learner.opponents.values())
        share = alone + (1 - alone) / (max(setup.teams) + 1)
        rows = int(matches * setup.plays(str(learner.role)).sum() * share / peers)
        vector, *grids = network.senses.forms
        kept = _bytes(
            [vector._replace(dtype=precision(learner, setup, config.run, devices.learning)), *grids]
        )
        needs["run.matches"] += COPIES_OF_A_TICK * rows * kept
        weights = sum(own.nbytes for own in network.parameters())
        needs[f"learners.{name}.network.hidden"] = COPIES_OF_WEIGHTS * weights
        batch = settings.minibatch // devices.processes
        if isinstance(settings, DQNSettings):
            whole = settings.buffer * bytes_a_decision(network.senses.forms, 0)
            needs[f"learners.{name}.settings.buffer_megabytes"] = min(whole, settings.buffer_megabytes << 20)
        else:
            batch = min(batch, rows * config.run.ticks)
            needs["run.matches or run.ticks"] += rows * config.run.ticks * (kept + BYTES_BESIDE_INPUTS)
        numbers = sum(math.prod(form.shape) for form in network.senses.forms) + sum(learner.network.hidden)
        needs[f"learners.{name}.settings.minibatch"] = 4 * batch * numbers
    return needs


def _bytes(forms: Iterable[Form]) -> int:
    return sum(math.prod(shape) * dtype.itemsize for shape, dtype in forms)
