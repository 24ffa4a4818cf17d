"""Scores between two players, without any model of skill."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtrit

from arena.rating.elo import Z_95
from arena.rating.evidence import Evidence, Integers, Numbers

Z_CYCLE = 3.0  # strict, because a ladder holds many triples


def cluster_means(values: Numbers, clusters: Integers) -> Numbers:
    _, cluster = np.unique(clusters, return_inverse=True)
    return np.asarray(np.bincount(cluster, values) / np.bincount(cluster))


def score_interval(scores: Numbers, clusters: Integers) -> tuple[float, float]:
    """An interval for the mean score that counts each cluster once.

    As in Agresti and Coull's interval, z²/2 wins and as many losses are added, so a clean sweep has a width.
    """
    means, z = cluster_means(scores, clusters), Z_95
    count = len(means) + z**2
    centre = (means.sum() + z**2 / 2) / count
    variance = (np.square(means).sum() + z**2 / 2) / count - centre**2
    margin = z * np.sqrt(variance / count)
    return max(float(centre - margin), 0.0), min(float(centre + margin), 1.0)


def mean_interval(values: Numbers, clusters: Integers) -> tuple[float, float] | tuple[None, None]:
    """Student's 95% interval for a mean, counting each cluster once. One cluster gives none."""
    means = cluster_means(values, clusters)
    if len(means) < 2:
        return None, None
    margin = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
    return float(means.mean() - margin), float(means.mean() + margin)


class HeadToHead:
    """Each table is (players, players), for the row's player against the column's, and 0 where none met."""

    def __init__(self, evidence: Evidence, players: int) -> None:
        first, second = evidence.first, evidence.second
        pair = np.minimum(first, second) * players + np.maximum(first, second)
        clusters = int(evidence.cluster.max(initial=0)) + 1
        keys, group = np.unique(pair * clusters + evidence.cluster, return_inverse=True)

        def table(values: Any, sign: int) -> Numbers:
            """Summed over each pair's clusters, and mirrored."""
            upper = np.bincount(keys // clusters, values, players**2).reshape(players, players)
            return np.asarray(upper + sign * upper.T, np.float64)

        sizes, sides = np.bincount(group), np.where(first > second, -1, 1)
        payoffs = np.bincount(group, sides * evidence.payoffs()) / sizes
        self.results, self._clusters = table(sizes, 1), table(None, 1)
        self._sum, self._squares = table(payoffs, -1), table(payoffs**2, 1)
        self._stake = evidence.usual_stake()
        self.met = self.results > 0
        self.payoff = self._sum / np.maximum(self._clusters, 1)
        leads = table(np.bincount(group, sides * (evidence.score - 0.5)), -1)
        self.score = self.met * (0.5 + leads / np.maximum(self.results, 1))

    def interval(self, z: float = Z_95) -> tuple[Numbers, Numbers]:
        """For the payoff, widened as in `score_interval`."""
        count = self._clusters + z**2
        centre = self._sum / count
        margin = z * np.sqrt(((self._squares + (z * self._stake) ** 2) / count - centre**2) / count)
        return centre - margin, centre + margin

    def beats(self, among: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Clear wins in those cells. The more of them were played, the clearer each must be (Bonferroni)."""
        z = -ndtri(0.025 / max((among & self.met).sum(), 1))
        return among & (self.interval(max(z, Z_CYCLE))[0] > 0)

    def cycles(self) -> list[tuple[int, int, int]]:
        """Every a, b, c where a clearly beats b, b clearly beats c, and c clearly beats a."""
        beats = self.interval(Z_CYCLE)[0] > 0
        closed = beats & ((beats.astype(np.float32) @ beats).T > 0)
        return [
            (a, b, c)
            for a, b in np.argwhere(np.triu(closed)).tolist()
            for c in np.flatnonzero(beats[b] & beats[:, a]).tolist()
            if a < c
        ]
