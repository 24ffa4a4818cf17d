"""The moves of a match so far, for the players that follow it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Tick = tuple[tuple[int, tuple[float, ...]], ...]
"""Each seat that moved, with the numbers of its action."""

History = list[Tick]


def tick_of(moved: NDArray[Any], actions: NDArray[Any]) -> Tick:
    """From one match's (seats,) flags and its actions by seat."""
    return tuple((seat, tuple(actions[seat].ravel().tolist())) for seat in np.flatnonzero(moved).tolist())


def extends(history: History, earlier: History) -> bool:
    """False after a move has been taken back."""
    return history[: len(earlier)] == earlier
