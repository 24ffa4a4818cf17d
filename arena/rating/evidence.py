"""Results between pairs of players, as the fits and tests take them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[np.int64]
Numbers = NDArray[np.float64]


class Evidence(NamedTuple):
    """One entry a result. Results of one cluster, such as a seed, may be correlated."""

    first: Integers
    second: Integers
    score: Numbers
    """The first player's, from 0 to 1."""
    cluster: Integers
    stake: Numbers | None = None
    """Where the payoff is the return: how much changed hands."""
    first_seat: Integers | None = None
    second_seat: Integers | None = None
    """Where seats may differ in worth. Each role's first seat is 0, and the others are measured from it."""

    def payoffs(self) -> Numbers:
        """The first player's: the stake won or lost or, with no stakes, 1 for a win and −1 for a loss."""
        return (2 * self.score - 1) * (1 if self.stake is None else self.stake)

    def usual_stake(self) -> float:
        return 1.0 if self.stake is None or not self.stake.any() else float(self.stake.mean())

    def weights(self) -> Numbers:
        """Weighted by these, a mean score is the share of the stakes that was won."""
        return np.ones_like(self.score) if self.stake is None else self.stake / self.usual_stake()

    def in_order(self) -> "Evidence":
        """So that sums run in one order, and the order of the results changes no bit of them."""
        order = np.lexsort([column for column in self if column is not None])
        columns: list[Any] = [None if column is None else column[order] for column in self]
        return Evidence(*columns)
