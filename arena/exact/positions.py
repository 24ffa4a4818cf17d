"""What walking a game's tree asks of the game."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError

Indices = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]


class NoExactAnswer(InputError):
    """The game is too large to walk, or of the wrong kind, or the player's chances cannot be read."""


class TooLarge(Exception):
    """The tree has more positions than were allowed for."""


class Successors(NamedTuple):
    origins: Indices
    """For each position, which of the moves that were asked about led to it."""
    chances: Floats
    """Of the position, given that move."""
    positions: "Positions"


class Positions(ABC):
    """Many positions of one game of two seats."""

    acting: Flags
    """(positions, seats)"""
    legal: Flags
    """(positions, seats, actions)"""
    over: Flags
    payoffs: Floats
    """(positions, seats): in the game's own payoff, wherever the match is over."""

    @abstractmethod
    def observe(self, view: str, seat: int, which: Indices) -> NDArray[Any]: ...

    @abstractmethod
    def after(self, which: Indices, actions: Indices, most: int) -> Successors:
        """All that can follow those (moves, seats) actions. `TooLarge` if that is over `most` positions."""
