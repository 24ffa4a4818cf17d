"""Finished matches, and who beat whom in them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Numbers = NDArray[np.float64]


def players_in(seating: Integers) -> list[int]:
    """In order, for small numbers. Over a GPU's many seats it is ten times as fast as `np.unique`."""
    return np.bincount(seating.ravel()).nonzero()[0].tolist()


class Duels(NamedTuple):
    """One entry for each ordered pair of rival seats, held by different players.

    Rivals are in different teams of one match. In a game with one side, or a general-sum one, they are in the
    same seat of two matches that have the same seed and the same players in every other team.
    """

    match: Integers
    player: Integers
    rival: Integers
    score: Numbers
    """The player's: 1, 0.5 or 0."""
    stake: Numbers
    """Where the game has stakes, half the gap between their returns. Otherwise 1."""

    def payoffs(self) -> Numbers:
        return (2 * self.score - 1) * self.stake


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
    plays: Numbers | None = None
    """(matches,), for an imprinted series: equal where the same actions were played."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*map(np.concatenate, zip(*(part._columns() for part in parts), strict=True)))

    def take(self, matches: slice | Integers) -> Self:
        return type(self)(*(column[matches] for column in self._columns()))

    def _columns(self) -> list[NDArray[Any]]:
        return [column for column in vars(self).values() if column is not None]

    def duels(self, teams: Sequence[int], has_stakes: bool = False, general_sum: bool = False) -> Duels:
        if general_sum or max(teams) == 0:
            return self._duplicate_duels(np.array(teams))
        opposed = np.not_equal.outer(teams, teams)
        match, seat, other = np.nonzero(opposed & (self.seating[:, :, None] != self.seating[:, None, :]))
        score = (np.sign(self.outcomes[match, seat] - self.outcomes[match, other]) + 1) / 2
        stake = np.ones_like(score)
        if has_stakes:
            stake = abs(self.returns[match, seat] - self.returns[match, other]) / 2
        return Duels(match, self.seating[match, seat], self.seating[match, other], score, stake)

    def _duplicate_duels(self, teams: Integers) -> Duels:
        """As in duplicate bridge: the better team outcome wins, and then the better team return."""
        order = np.argsort(self.seeds, kind="stable")
        tables = np.split(order, np.flatnonzero(np.diff(self.seeds[order])) + 1)
        pairs = [pair for table in tables if len(table) > 1 for pair in permutations(table.tolist(), 2)]
        one, other = np.array(pairs, np.int64).reshape(-1, 2).T
        differs, mates = self.seating[one] != self.seating[other], np.equal.outer(teams, teams)
        team = mates[differs.argmax(1)]
        differs &= ~(differs & ~team).any(1, keepdims=True)
        by_outcome, by_return = (
            np.sign((figure[one] * team).sum(1) - (figure[other] * team).sum(1))
            for figure in (self.outcomes, self.returns)
        )
        # A player in several seats has one result, not one for each.
        first_seat = ~np.triu((self.seating[:, :, None] == self.seating[:, None, :]) & mates, 1).any(1)
        pair, seat = np.nonzero(first_seat[one] & differs)
        score = (np.where(by_outcome, by_outcome, by_return)[pair] + 1) / 2
        player, rival = self.seating[one[pair], seat], self.seating[other[pair], seat]
        return Duels(one[pair], player, rival, score, np.ones_like(score))
