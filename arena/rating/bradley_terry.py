"""The Bradley–Terry fit, with a variance that is taken from the results themselves."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit, log_expit

Integers = NDArray[np.int64]
Numbers = NDArray[np.float64]

ELO_PER_LOGIT = 400 / math.log(10)
PRIOR_ELO = 1500  # the spread of a normal prior: just enough to keep a perfect score finite
PRIOR_PRECISION = (ELO_PER_LOGIT / PRIOR_ELO) ** 2


class Evidence(NamedTuple):
    """One entry a result. Results of one cluster, such as a seed, may be correlated."""

    first: Integers
    second: Integers
    score: Numbers
    """The first player's, from 0 to 1."""
    cluster: Integers


class Fit(NamedTuple):
    elo: Numbers
    """Relative to the pool's mean."""
    covariance: Numbers


def fit(evidence: Evidence, players: int) -> Fit:
    """The ratings that best explain P(a beats b) = 1 / (1 + 10^((b − a) / 400)), a draw counting half.

    The covariance is the sandwich H⁻¹ S H⁻¹, where S sums the residuals of each cluster before squaring
    them (Liang and Zeger, 1986). So draws narrow it, and correlated results do not count twice.
    """
    order = np.lexsort(evidence)  # sums in one order, so the order of the results changes no bit
    first, second, cluster = evidence.first[order], evidence.second[order], evidence.cluster[order]
    score = evidence.score[order]
    points = np.zeros((players, players))
    np.add.at(points, (first, second), score)
    np.add.at(points, (second, first), 1 - score)
    played = points + points.T
    strength = _most_likely(points)

    chance = expit(np.subtract.outer(strength, strength))
    information = played * chance * (1 - chance)
    residual = score - chance[first, second]
    by_cluster = sparse.csr_array(
        (np.r_[residual, -residual], (np.r_[cluster, cluster], np.r_[first, second])),
        shape=(int(cluster.max(initial=0)) + 1, players),
    )
    # The fit absorbs some scatter, and a few results can show none. One textbook result a player restores it.
    one_result = 1 / np.maximum(played.sum(1), 1)
    restored = _laplacian(information * np.minimum(np.add.outer(one_result, one_result), 1))
    prior = PRIOR_PRECISION * np.eye(players)
    scatter = (by_cluster.T @ by_cluster).toarray() + restored + prior
    inverse = np.linalg.inv(_laplacian(information) + prior)

    core = _core(points)
    centring = np.eye(players) - core / core.sum()
    spread = ELO_PER_LOGIT * centring @ inverse
    return Fit(ELO_PER_LOGIT * centring @ strength, spread @ scatter @ spread.T)


def _most_likely(points: Numbers) -> Numbers:
    """Newton's method on the log-posterior, halving any step that overshoots."""

    def log_posterior(strength: Numbers) -> float:
        likelihood = (points * log_expit(np.subtract.outer(strength, strength))).sum()
        return float(likelihood - PRIOR_PRECISION * strength @ strength / 2)

    played, strength = points + points.T, np.zeros(len(points))
    for _ in range(100):
        chance = expit(np.subtract.outer(strength, strength))
        gradient = (points - played * chance).sum(1) - PRIOR_PRECISION * strength
        curvature = _laplacian(played * chance * (1 - chance)) + PRIOR_PRECISION * np.eye(len(points))
        step, before = np.linalg.solve(curvature, gradient), log_posterior(strength)
        while np.abs(step).max() > 1e-4 and log_posterior(strength + step) < before:
            step /= 2
        strength = strength + step
        if np.abs(step).max() < 1e-8:
            break
    return strength


def _laplacian(weights: Numbers) -> Numbers:
    return np.asarray(np.diag(weights.sum(1)) - weights)


def _core(points: Numbers) -> NDArray[np.bool_]:
    """Whose mean is the reference: the largest group that all took points off one another, at some remove.

    That leaves out perfect and zero scorers, whose ratings only the prior bounds.
    """
    _, group = connected_components(sparse.csr_array(points), connection="strong")
    sizes = np.bincount(group)
    return np.asarray(group == sizes.argmax()) if sizes.max() > 1 else np.ones(len(points), np.bool_)
