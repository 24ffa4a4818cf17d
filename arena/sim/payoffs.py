"""How the seats' rewards move together, measured on pairs of matches.

A *gap* is what a seat is paid in one match of a pair, less what it is paid in the other. Whatever both pay
alike, such as a cost for each step, leaves no gap.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

ZERO_SUM = 0.01  # the most imbalance
FEWEST_RETURNS = 8  # pairs of matches: with fewer, returns can cancel by chance

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]


class Payoffs:
    def __init__(self, seats: int) -> None:
        self.unequal = np.zeros((seats, seats), np.bool_)
        """Which two were ever paid differently while both were playing."""
        self.least = self.most = 0.0
        """Of any reward."""
        self._stakes, self._on_the_way = np.zeros((seats, seats)), 0.0
        self.forget_gaps()

    def forget_gaps(self) -> None:
        self._agreeing, self._weights, self._by_tick, self._by_match = np.zeros((4, *self.unequal.shape))
        self.ticks = self.matches = 0
        """How many pairs of each have had a gap."""

    def add_ticks(self, rewards: Floats, playing: Flags) -> None:
        """Each is (2, ticks, seats). A seat is `playing` if it had not left before that tick."""
        self.least = min(self.least, rewards.min(initial=0))
        self.most = max(self.most, rewards.max(initial=0))
        for seat in np.flatnonzero(~(self.unequal | np.eye(len(self.unequal), dtype=np.bool_)).all(1)):
            differs = ~np.isclose(rewards, rewards[..., seat, None]) & playing & playing[..., seat, None]
            self.unequal[seat] |= differs.any((0, 1))
        both = playing.all(0)
        gaps = (rewards[0] - rewards[1]).astype(np.float64) * both
        roots = np.sign(gaps) * np.sqrt(abs(gaps))
        self._agreeing += roots.T @ roots
        self._weights += abs(gaps).T @ both
        self._by_tick += gaps.T @ gaps
        self.ticks += int(gaps.any(1).sum())

    def add_returns(self, returns: Floats) -> None:
        """(2, matches, seats), of whole matches."""
        gaps = (returns[0] - returns[1]).astype(np.float64)
        self._by_match += gaps.T @ gaps
        self.matches += int(gaps.any(1).sum())

    def add_stakes(self, rewards: Floats, ended: Flags) -> None:
        """(matches, seats) of one tick, and the (matches,) that it ended."""
        last = rewards[ended]
        won_and_lost = np.minimum(last[:, :, None], -last[:, None, :]).max(0, initial=0)
        self._stakes = np.maximum(self._stakes, np.maximum(won_and_lost, won_and_lost.T))
        self._on_the_way = max(self._on_the_way, abs(rewards[~ended]).max(initial=0))

    def beaten(self) -> Flags:
        """(seats, seats): a match ended with a prize and a penalty, each above any earlier reward."""
        return np.asarray(self._stakes > self._on_the_way)

    def agreement(self, kinds: Sequence[object] | None = None) -> Floats:
        """(seats, seats): 1 where two always gain together, −1 where one's gain is the other's loss.

        It is the sum of ±√|a · b| over that of (|a| + |b|) / 2, for their gaps a and b. So a large gap
        beside a small one counts for little. Seats of one of the `kinds` pool their evidence.
        """
        others = 1 - np.eye(len(self.unequal))
        alike = np.eye(len(others)) if kinds is None else np.equal.outer(np.array(kinds), np.array(kinds))
        agreeing, weights = (alike @ (sums * others) @ alike for sums in (self._agreeing, self._weights))
        weights = (weights + weights.T) / 2
        return np.asarray(agreeing / np.where(weights, weights, 1))

    def shared(self) -> Flags:
        """(seats, seats): always paid alike, and by amounts that vary."""
        varies = (self._by_tick.diagonal() + self._by_match.diagonal()) > 0
        return np.asarray(~self.unequal & np.outer(varies, varies))

    def imbalance(self, sides: Sequence[Sequence[int]]) -> float | None:
        """The variance of the sides' total over the sum of their variances, or None if nothing varies.

        It is 0 where the total is fixed, and 1 where the sides are independent. A side's reward may be
        its seats' mean or their sum, and may balance on each tick or only over a match.
        """
        members = np.array([np.isin(np.arange(len(self.unequal)), side) for side in sides], np.float64)
        covariances = [
            weights @ products @ weights.T
            for products in (self._by_tick, self._by_match * (self.matches >= FEWEST_RETURNS))
            for weights in (members, members / members.sum(1, keepdims=True))
        ]
        return min((float(each.sum() / each.trace()) for each in covariances if each.trace()), default=None)


def sides_of(teams: Sequence[object]) -> list[list[int]]:
    """The seats' numbers, grouped by team, in the order in which the teams first appear."""
    return [[seat for seat, own in enumerate(teams) if own == team] for team in dict.fromkeys(teams)]
