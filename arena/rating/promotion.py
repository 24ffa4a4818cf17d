"""Whether a challenger is better than the champion: a sequential test."""

import math
from collections.abc import Callable

import numpy as np

from arena.rating.bradley_terry import Fit
from arena.rating.elo import clearly_above
from arena.rating.evidence import Numbers
from arena.rating.head_to_head import HeadToHead

ERROR = 0.05  # of promoting one that is no better, and of passing over one that is better by the margin
MOST_SEEDS = 4096
Z_ONE_SIDED = 1.645


def log_likelihood_ratio(leads: Numbers, margin: float) -> float:
    """Of a mean lead of `margin` over none, for normal leads whose variance is estimated.

    A lead is the challenger's score on one seed, less a half. One win and one loss are added to the
    variance, so that a few like results do not look certain.

    ratio = n · margin · (mean − margin / 2) / variance
    """
    variance = (np.square(leads - leads.mean()).sum() + 2 * 0.5**2) / len(leads)
    return float(len(leads) * margin * (leads.mean() - margin / 2) / variance)


def sequential_test(
    play: Callable[[int], Numbers], first_seeds: int, margin: float, may_play: Callable[[int], bool]
) -> bool | None:
    """Wald's test, on batches that double in size. `play(seeds)` returns the leads on all seeds so far.

    None if it is cut short: `may_play(batch)`, counting from 0, is asked before each.
    """
    bound, played, batch = math.log((1 - ERROR) / ERROR), 0, 0
    while played < MOST_SEEDS:
        if not may_play(batch):
            return None
        leads = play(min(first_seeds << batch, MOST_SEEDS - played))
        ratio, played, batch = log_likelihood_ratio(leads, margin), len(leads), batch + 1
        if abs(ratio) >= bound:
            return ratio > 0
    return False


def is_clearly_behind(fitted: Fit, table: HeadToHead, player: int, rival: int) -> bool:
    """With 95% confidence: in their own results or, unless it leads in those, in the ratings."""
    if table.interval(Z_ONE_SIDED)[1][player, rival] < 0:
        return True
    return bool(clearly_above(fitted, Z_ONE_SIDED)[rival, player] and table.payoff[player, rival] <= 0)
