"""Scores between two players, without any model of skill."""

import numpy as np
from scipy.special import stdtrit

from arena.rating.bradley_terry import Evidence, Integers, Numbers
from arena.rating.elo import Z_95

Z_CYCLE = 3.0  # strict, because a ladder holds many triples


def score_interval(scores: Numbers, clusters: Integers, z: float = Z_95) -> tuple[float, float]:
    """An interval for the mean score that counts each cluster once.

    As in Agresti and Coull's interval, z²/2 wins and as many losses are added, so a clean sweep has a width.
    """
    _, cluster = np.unique(clusters, return_inverse=True)
    means = np.bincount(cluster, scores) / np.bincount(cluster)
    count = len(means) + z**2
    centre = (means.sum() + z**2 / 2) / count
    variance = (np.square(means).sum() + z**2 / 2) / count - centre**2
    margin = z * np.sqrt(variance / count)
    return max(float(centre - margin), 0.0), min(float(centre + margin), 1.0)


def mean_interval(values: Numbers, clusters: Integers) -> tuple[float, float] | tuple[None, None]:
    """Student's 95% interval for a mean, counting each cluster once. One cluster gives none."""
    _, cluster = np.unique(clusters, return_inverse=True)
    means = np.bincount(cluster, values) / np.bincount(cluster)
    if len(means) < 2:
        return None, None
    margin = stdtrit(len(means) - 1, 0.975) * means.std(ddof=1) / np.sqrt(len(means))
    return float(means.mean() - margin), float(means.mean() + margin)


def cycles(evidence: Evidence) -> list[tuple[int, int, int]]:
    """Every a, b, c where a clearly beats b, b clearly beats c, and c clearly beats a."""
    swap = evidence.first > evidence.second
    lower, higher = np.sort([evidence.first, evidence.second], axis=0)
    scores = np.where(swap, 1 - evidence.score, evidence.score)
    order = np.lexsort((higher, lower))
    boundaries = np.flatnonzero(np.diff(lower[order]) | np.diff(higher[order])) + 1
    beats: dict[int, set[int]] = {}
    for pair in np.split(order, boundaries) if len(order) else []:
        low, high = score_interval(scores[pair], evidence.cluster[pair], Z_CYCLE)
        one, other = int(lower[pair[0]]), int(higher[pair[0]])
        if low > 0.5:
            beats.setdefault(one, set()).add(other)
        elif high < 0.5:
            beats.setdefault(other, set()).add(one)
    return sorted(
        (a, b, c)
        for a in beats
        for b in beats[a]
        for c in beats.get(b, ())
        if a < min(b, c) and a in beats.get(c, ())
    )
