"""Finished matches, and who beat whom in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Numbers = NDArray[np.float64]


class Duels(NamedTuple):
    """One entry for each ordered pair of rival seats: in different teams, and held by different players."""

    match: Integers
    player: Integers
    rival: Integers
    score: Numbers
    """The player's: 1, 0.5 or 0."""


@dataclass(frozen=True)
class Results:
    seeds: Integers
    """(matches,)"""
    ticks: Integers
    """(matches,)"""
    seating: Integers
    """(matches, seats): the number of the player in each seat."""
    outcomes: Numbers
    """(matches, seats)"""
    returns: Numbers
    """(matches, seats)"""
    metrics: Numbers
    """(matches, seats, metrics)"""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    def first(self, matches: int) -> Self:
        return type(self)(*(column[:matches] for column in vars(self).values()))

    def duels(self, teams: Sequence[int]) -> Duels:
        opposed = np.not_equal.outer(teams, teams)
        match, seat, other = np.nonzero(opposed & (self.seating[:, :, None] != self.seating[:, None, :]))
        score = (np.sign(self.outcomes[match, seat] - self.outcomes[match, other]) + 1) / 2
        return Duels(match, self.seating[match, seat], self.seating[match, other], score)
