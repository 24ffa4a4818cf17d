"""The Bradley–Terry fit, with a variance that is taken from the results themselves."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy
from numpy.typing import NDArray

from arena.rating.evidence import Evidence, Integers, Numbers

ELO_PER_LOGIT = 400 / math.log(10)
UNKNOWN_ELO = 1500  # the spread of what no result bears on, such as a player that has yet to play
UNKNOWN_PRECISION = (ELO_PER_LOGIT / UNKNOWN_ELO) ** 2
LEAST_DISPERSION = 0.25
TOLERANCE = 1e-4  # logits
Z_SEAT = 3.0


class Fit(NamedTuple):
    elo: Numbers
    """Relative to the pool's mean."""
    covariance: Numbers
    seats: dict[int, float]
    """What each is worth, in Elo. Empty unless some seat is clearly worth more than another."""
    groups: Integers
    """Equal for players that have met, directly or through others. Only their ratings can be compared."""


def fit(evidence: Evidence, players: int) -> Fit:
    """The ratings that best explain P(a beats b) = 1 / (1 + 10^((b − a) / 400)), a draw counting half.

    Firth's (1993) correction keeps a perfect score finite. It also removes the bias of each gap, which would
    add up along a chain of generations, as the pull of a prior on the ratings would.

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
    groups = model.groups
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
        groups,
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

        self.points = np.zeros((players, players))
        np.add.at(self.points, self._pairs, self._won)
        np.add.at(self.points, self._pairs[::-1], self._played - self._won)
        graph = scipy.sparse.csr_array(self.points)
        self.groups = scipy.sparse.csgraph.connected_components(graph, directed=False)[1].astype(np.int64)
        # Results fix only the gaps within a group. This prior holds its mean, and bends no gap.
        group_means = np.equal.outer(self.groups, self.groups) / np.bincount(self.groups)[self.groups]
        self._prior = UNKNOWN_PRECISION * scipy.linalg.block_diag(group_means, np.eye(seats))
        self._dispersion = _dispersion(cell, cluster, weight, score)
        self.strength, self._added = self._estimate()
        residual = weight * (score - scipy.special.expit(self._cells @ self.strength)[cell])
        self.residuals_by_cluster = scipy.sparse.csr_array(
            (residual, (cluster, np.arange(len(score)))), shape=(int(cluster.max(initial=0)) + 1, len(score))
        )

    def covariance(self) -> Numbers:
        chance, by_cluster = self._chances(self.strength), self.residuals_by_cluster @ self._design
        # The added results scatter too, so a few real ones that happen to agree do not look certain.
        added = self._added / self._dispersion * max(self._dispersion, 1) ** 2 * (0.5 - chance * (1 - chance))
        # The residuals of one or two clusters cancel, so there the model's own variance stands in.
        added += self._played * chance * (1 - chance) * min(2 / max(by_cluster.shape[0], 1), 1) ** 2
        scatter = (by_cluster.T @ by_cluster).toarray() + self._curvature(added)
        inverse = np.linalg.inv(self._curvature(self._played * chance * (1 - chance)))
        return np.asarray(inverse @ scatter @ inverse)

    def _estimate(self) -> tuple[Numbers, Numbers]:
        """The strengths, and the drawn results that Firth's correction adds to each cell.

        A cell gets its leverage: one result if it alone joins two players, and next to none if others
        already settle their gap. So routs of a weak anchor do not drag the top of a ladder down.
        """
        strength, (one, other) = np.zeros(len(self._prior)), self._pairs
        for _ in range(200):
            chance = self._chances(strength)
            information = self._played * chance * (1 - chance)
            inverse = np.linalg.inv(self._curvature(information))
            gap_variance = inverse[one, one] + inverse[other, other] - 2 * inverse[one, other]
            added = self._dispersion * information * gap_variance
            step = self._newton_step(strength, self._won + added / 2, self._played + added)
            strength = strength + step
            if np.abs(step).max() < TOLERANCE:
                break
        return strength, added

    def _newton_step(self, strength: Numbers, won: Numbers, played: Numbers) -> Numbers:
        """Up the log-posterior, and halved for as long as it overshoots."""

        def log_posterior(strength: Numbers) -> float:
            lead = self._cells @ strength
            likelihood = won @ scipy.special.log_expit(lead) + (played - won) @ scipy.special.log_expit(-lead)
            return float(likelihood - strength @ self._prior @ strength / 2)

        chance, before = self._chances(strength), log_posterior(strength)
        gradient = self._cells.T @ (won - played * chance) - self._prior @ strength
        step = np.linalg.solve(self._curvature(played * chance * (1 - chance)), gradient)
        while np.abs(step).max() > TOLERANCE and log_posterior(strength + step) < before:
            step /= 2
        return np.asarray(step)

    def _chances(self, strength: Numbers) -> Numbers:
        return np.asarray(scipy.special.expit(self._cells @ strength))

    def _curvature(self, information: Numbers) -> Numbers:
        return np.asarray((self._cells.T @ (self._cells * information[:, None])).toarray() + self._prior)


def _dispersion(cell: Integers, cluster: Integers, weight: Numbers, score: Numbers) -> float:
    """The scatter within cells, over that of independent wins and losses. The bias is in proportion to it."""
    played = np.bincount(cell, weight)
    mean = np.bincount(cell, weight * score) / np.where(played, played, 1)
    _, together = np.unique(cell * (cluster.max(initial=0) + 1) + cluster, return_inverse=True)
    scatter = np.square(np.bincount(together, weight * (score - mean[cell]))).sum()
    return max(float((scatter + 1) / (played @ (mean * (1 - mean)) + 1)), LEAST_DISPERSION)


def _contrasts(plus: Integers, minus: Integers, columns: int | None = None) -> Any:
    """(results, columns): 1 at the first index, and −1 at the second."""
    rows = np.arange(len(plus))
    shape = len(plus), columns or int(max(plus.max(), minus.max())) + 1
    return scipy.sparse.csr_array(
        (np.repeat([1.0, -1.0], len(plus)), (np.r_[rows, rows], np.r_[plus, minus])), shape
    )


def _core(points: Numbers) -> NDArray[np.bool_]:
    """Whose mean is the reference: the largest group that all took points off one another, at some remove.

    That leaves out perfect and zero scorers, whose ratings the results bound on one side only.
    """
    _, group = scipy.sparse.csgraph.connected_components(scipy.sparse.csr_array(points), connection="strong")
    sizes = np.bincount(group)
    return np.asarray(group == sizes.argmax()) if sizes.max() > 1 else np.ones(len(points), np.bool_)
