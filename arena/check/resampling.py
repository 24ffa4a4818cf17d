"""Whether a game's `resample` deals again all that is hidden."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.hashing import row_hashes
from arena.sim.random_play import RandomPlay

MATCHES, TICKS, MOST_SEATS = 512, 16, 3
MOST_BYTES = 2**22  # of records
FEWEST_WITNESSES = 24  # matches in which a number is unknown to the seat, and yet is kept


def resample_fault(spec: CompiledSpec) -> str | None:
    """It must keep nothing that the seat's views have never shown."""
    if spec.resample is None:
        return None
    matches = max(min(MATCHES, MOST_BYTES // spec.dtype.itemsize), 2)
    sim, copy = (make_simulator(spec, matches, CPU) for _ in range(2))
    play = RandomPlay(sim)
    histories = np.zeros((matches, len(spec.seats)), np.int64)
    for tick in range(TICKS):
        before = sim.copy_records()
        histories = _with(histories, [seen.clone() for _, seen in play.evidence()])
        for seat in sim.acting.any(0).nonzero().flatten().tolist()[:MOST_SEATS]:
            copy.take_resampled(sim, seat, tick * len(spec.seats) + seat)
            moving, name = sim.acting[:, seat].numpy(), spec.seats[seat].name
            kept = _kept_unknown(spec, before[moving], copy.copy_records()[moving], histories[moving, seat])
            if field := next(kept, None):
                return (
                    f"{spec.id}: at step {tick}, {name} has had no way to know match.{field}, but "
                    "resample keeps it, so a search would cheat. Deal it again too."
                )
        play.step()
        histories = _with(histories, [sim.actions])
    return None


def _with(histories: NDArray[np.int64], news: list[Tensor]) -> NDArray[np.int64]:
    """(matches, seats): numbers that are equal where a seat has been shown the same all along."""
    shown = (part.reshape(histories.size, -1).numpy() for part in news)
    return row_hashes(histories.ravel(), *shown).view(np.int64).reshape(histories.shape)


def _kept_unknown(
    spec: CompiledSpec, before: NDArray[Any], after: NDArray[Any], histories: NDArray[np.int64]
) -> Iterator[str]:
    """The numbers that differ between matches which look alike to the seat, and that were never changed."""
    order = np.argsort(histories, kind="stable")
    alike = histories[order[1:]] == histories[order[:-1]]
    ones, others = order[1:][alike], order[:-1][alike]
    for name in spec.rules.fields:
        unknown = (before[name][ones] != before[name][others]).sum(0) >= FEWEST_WITNESSES
        for index in np.argwhere(unknown & (before[name] == after[name]).all(0)).tolist():
            yield f"{name}{index or ''}"
