"""Faults that no learner could survive, found in a whole batch at once."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arena.errors import GameError

if TYPE_CHECKING:
    from arena.sim.simulator import Simulator


def blame(sim: Simulator, faulty: NDArray[np.bool_], what: str) -> GameError:
    """The error for the first of the faulty rows."""
    match, seat = divmod(int(faulty.argmax()), len(sim.spec.seats))
    who = sim.spec.seats[seat].name
    return GameError.at(sim.spec.id, f"{who} {what}", int(sim.ticks[match]), int(sim.seeds[match]))


def audit(sim: Simulator, parts: Iterable[NDArray[Any]], masks: NDArray[np.bool_]) -> None:
    """Each of the observations' `parts`, and the `masks`, covers all the rows of a simulator on the CPU."""
    rewards = sim.rewards.numpy().reshape(-1)
    for what, values in [("is paid", rewards), *(("observes", part) for part in parts)]:
        if values.dtype.kind == "f" and not np.isfinite(values).all():
            faulty = ~np.isfinite(values).reshape(len(values), -1).all(1)
            raise blame(sim, faulty, f"{what} {'NaN' if np.isnan(values[faulty][0]).any() else 'infinity'}")
    spec, acting = sim.spec, sim.acting.numpy()
    for role in spec.roles:
        stuck = (spec.actions(role).stuck(masks).reshape(acting.shape) & acting) & spec.plays(role)
        if stuck.any():
            raise blame(sim, stuck, "must act, but its action mask is empty")
