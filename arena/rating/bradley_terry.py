"""The Bradley–Terry fit, with a variance that is taken from the results themselves."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from arena.rating.evidence import Evidence, Integers, Numbers

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_ELO = 1500  # the spread of a normal prior: just enough to keep a perfect score finite
PRIOR_PRECISION = (ELO_PER_LOGIT / PRIOR_ELO) ** 2
Z_SEAT = 3.0


class Fit(NamedTuple):
    elo: Numbers
    """Relative to the pool's mean."""
    covariance: Numbers
    seats: dict[int, float]
    """What each is worth, in Elo. Empty unless some seat is clearly worth more than another."""


def fit(evidence: Evidence, players: int) -> Fit:
    """The ratings that best explain P(a beats b) = 1 / (1 + 10^((b − a) / 400)), a draw counting half.

    The covariance is the sandwich H⁻¹ S H⁻¹, where S sums the residuals of each cluster before squaring
    them (Liang and Zeger, 1986). So draws narrow it, and correlated results do not count twice.
    """
    evidence = evidence.in_order()
    model = _Model(evidence, players, seats=0)
    if evidence.first_seat is not None and evidence.second_seat is not None and len(evidence.score):
        seats = _contrasts(evidence.first_seat, evidence.second_seat)[:, 1:]
        by_cluster = model.residuals_by_cluster @ seats
        # A score test: do the plain fit's errors lean towards some seat?
        if (abs(by_cluster.sum(0)) > Z_SEAT * np.sqrt((by_cluster**2).sum(0) + 0.25)).any():
            model = _Model(evidence, players, seats.shape[1])

    # Groups that never meet, as the roles of a cooperative game do, are each measured from their own mean.
    _, groups = scipy.sparse.csgraph.connected_components(
        scipy.sparse.csr_array(model.points), directed=False
    )
    cores = np.tile(_core(model.points), (players, 1))
    for group in np.flatnonzero(np.bincount(groups) > 1):
        in_group = groups == group
        cores[in_group] = False
        cores[np.ix_(in_group, in_group)] = _core(model.points[np.ix_(in_group, in_group)])
    centring = ELO_PER_LOGIT * (np.eye(players) - cores / cores.sum(1, keepdims=True))
    return Fit(
        centring @ model.strength[:players],
        centring @ model.covariance()[:players, :players] @ centring.T,
        dict(enumerate((ELO_PER_LOGIT * model.strength[players:]).tolist(), start=1)),
    )


class _Model:
    """A logistic regression on the players and that many seats. Like results are pooled into cells."""

    def __init__(self, evidence: Evidence, players: int, seats: int) -> None:
        first, second, score, cluster = evidence[:4]
        weight, key = evidence.weights(), first * players + second
        self._design = _contrasts(first, second, players)
        if seats and evidence.first_seat is not None and evidence.second_seat is not None:
            places = _contrasts(evidence.first_seat, evidence.second_seat)[:, 1:]
            self._design = scipy.sparse.hstack([self._design, places], format="csr")
            key = (key * (seats + 1) + evidence.first_seat) * (seats + 1) + evidence.second_seat
        _, example, cell = np.unique(key, return_index=True, return_inverse=True)
        self._cells, self._pairs = self._design[example], (first[example], second[example])
        self._won, self._played = np.bincount(cell, weight * score), np.bincount(cell, weight)
        self._prior = PRIOR_PRECISION * np.eye(players + seats)

        self.points = np.zeros((players, players))
        np.add.at(self.points, self._pairs, self._won)
        np.add.at(self.points, self._pairs[::-1], self._played - self._won)
        self.strength = self._most_likely()
        residual = weight * (score - scipy.special.expit(self._cells @ self.strength)[cell])
        self.residuals_by_cluster = scipy.sparse.csr_array(
            (residual, (cluster, np.arange(len(score)))), shape=(int(cluster.max(initial=0)) + 1, len(score))
        )

    def covariance(self) -> Numbers:
        information, by_cluster = self._information(self.strength), self.residuals_by_cluster @ self._design
        # The fit absorbs some scatter, and a few results can show none. One result a player restores it.
        one_result = 1 / np.maximum((self.points + self.points.T).sum(1), 1)
        restored = information * np.minimum(one_result[self._pairs[0]] + one_result[self._pairs[1]], 1)
        scatter = (by_cluster.T @ by_cluster).toarray() + self._curvature(restored)
        inverse = np.linalg.inv(self._curvature(information))
        return np.asarray(inverse @ scatter @ inverse)

    def _most_likely(self) -> Numbers:
        """Newton's method on the log-posterior, halving any step that overshoots."""

        def log_posterior(strength: Numbers) -> float:
            lead = self._cells @ strength
            likelihood = self._won @ scipy.special.log_expit(lead) + (
                self._played - self._won
            ) @ scipy.special.log_expit(-lead)
            return float(likelihood - PRIOR_PRECISION * strength @ strength / 2)

        strength = np.zeros(len(self._prior))
        for _ in range(100):
            surplus = self._won - self._played * scipy.special.expit(self._cells @ strength)
            gradient = self._cells.T @ surplus - PRIOR_PRECISION * strength
            step = np.linalg.solve(self._curvature(self._information(strength)), gradient)
            before = log_posterior(strength)
            while np.abs(step).max() > 1e-4 and log_posterior(strength + step) < before:
                step /= 2
            strength = strength + step
            if np.abs(step).max() < 1e-8:
                break
        return strength

    def _information(self, strength: Numbers) -> Numbers:
        chance = scipy.special.expit(self._cells @ strength)
        return np.asarray(self._played * chance * (1 - chance))

    def _curvature(self, information: Numbers) -> Numbers:
        return np.asarray((self._cells.T @ (self._cells * information[:, None])).toarray() + self._prior)


def _contrasts(plus: Integers, minus: Integers, columns: int | None = None) -> Any:
    """(results, columns): 1 at the first index, and −1 at the second."""
    rows = np.arange(len(plus))
    shape = len(plus), columns or int(max(plus.max(), minus.max())) + 1
    return scipy.sparse.csr_array(
        (np.repeat([1.0, -1.0], len(plus)), (np.r_[rows, rows], np.r_[plus, minus])), shape
    )


def _core(points: Numbers) -> NDArray[np.bool_]:
    """Whose mean is the reference: the largest group that all took points off one another, at some remove.

    That leaves out perfect and zero scorers, whose ratings only the prior bounds.
    """
    _, group = scipy.sparse.csgraph.connected_components(scipy.sparse.csr_array(points), connection="strong")
    sizes = np.bincount(group)
    return np.asarray(group == sizes.argmax()) if sizes.max() > 1 else np.ones(len(points), np.bool_)
