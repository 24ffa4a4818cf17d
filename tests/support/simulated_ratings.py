"""Leagues of players whose true strength is known, to see how often the intervals cover it."""

from itertools import combinations

import numpy as np
from scipy.special import expit

import arena
from arena.rating.bradley_terry import ELO_PER_LOGIT, fit
from arena.rating.elo import Z_95
from arena.rating.evidence import Evidence
from arena.rating.promotion import sequential_test

CASES = {
    "plain": {},
    "half drawn": {"draws": 0.5, "spread": 150},
    "correlated pairs": {"copied": 0.8},
    "an anchor that never wins": {"hopeless": True},
    "all three": {"draws": 0.5, "spread": 150, "copied": 0.8, "hopeless": True},
}


def coverage(trials, draws=0.0, copied=0.0, hopeless=False, spread=500, players=6, pairs=16):
    """The share of 95% intervals that hold the true distance from the pool's mean."""
    random, covered = np.random.default_rng(0), []
    for _ in range(trials):
        truth, results = random.uniform(0, spread, players), []
        for first, second in combinations(range(players), 2):
            expected = 1 / (1 + 10 ** ((truth[second] - truth[first]) / 400))
            luck = random.random((pairs, 2))
            luck[:, 1] = np.where(random.random(pairs) < copied, luck[:, 0], luck[:, 1])
            scores = ((luck < expected - draws / 2) * 1.0 + (luck < expected + draws / 2)) / 2
            results += [
                (first, second, score, (first, second, seed)) for (seed, _), score in np.ndenumerate(scores)
            ]
        if hopeless:
            results += [(player, "anchor", 1) for player in range(players) for _ in range(2 * pairs)]
        ratings = arena.rate(results, anchor="anchor" if hopeless else 0)
        shift = np.mean([ratings[player].elo for player in range(players)]) - truth.mean()
        covered += [
            ratings[player].low <= truth[player] + shift <= ratings[player].high for player in range(players)
        ]
    return np.mean(covered)


CHAINS = {
    "plain": {},
    "half drawn": {"draws": 0.5},
    "each also routs the first": {"routs": 8},
}


def chain(generations, random, draws=0.0, routs=0, matches=40, score=0.65):
    """Each generation meets its forerunner. Returns the fitted and the true ratings, and the errors."""
    truth = np.arange(generations + 1) * 400 * np.log10(score / (1 - score))
    later = np.arange(1, generations + 1)
    first = np.r_[later.repeat(matches), later.repeat(routs)]
    second = np.r_[later.repeat(matches) - 1, 0 * later.repeat(routs)]
    expected, luck = expit((truth[first] - truth[second]) / ELO_PER_LOGIT), random.random(len(first))
    scores = ((luck < expected - draws / 2) * 1.0 + (luck < expected + draws / 2)) / 2
    fitted = fit(Evidence(first, second, scores, np.arange(len(first))), len(truth))
    return fitted.elo, truth - truth.mean() + fitted.elo.mean(), np.sqrt(fitted.covariance.diagonal())


def chain_figures(trials, generations, **case):
    """The mean span as a share of the true one, and the share of 95% intervals that hold the truth."""
    random = np.random.default_rng(0)
    fitted, truth, errors = np.stack([chain(generations, random, **case) for _ in range(trials)], 1)
    spans = (fitted[:, -1] - fitted[:, 0]) / (truth[:, -1] - truth[:, 0])
    return spans.mean(), (abs(fitted - truth) <= Z_95 * errors).mean()


PAIRED_PLAY = {"plain": {}, "half drawn": {"draws": 0.5}, "correlated pairs": {"copied": 0.8}}


def promotion_rate(trials, score, draws=0.0, copied=0.0, margin=0.05, first_seeds=32):
    """How often a challenger with that true score takes the title, and the mean number of seeds played."""
    random, verdicts, lengths = np.random.default_rng(0), [], []
    for _ in range(trials):
        leads = []

        def play(seeds, leads=leads):
            luck = random.random((seeds, 2))
            luck[:, 1] = np.where(random.random(seeds) < copied, luck[:, 0], luck[:, 1])
            leads += list(((luck < score - draws / 2) * 1.0 + (luck < score + draws / 2)).mean(1) / 2 - 0.5)
            return np.array(leads)

        verdicts.append(sequential_test(play, first_seeds, margin, lambda batch: True))
        lengths.append(len(leads))
    return np.mean(verdicts), np.mean(lengths)


if __name__ == "__main__":
    for name, case in CASES.items():
        print(f"{name}: {coverage(1000, **case):.1%}")
    for name, case in CHAINS.items():
        for generations, trials in {10: 1000, 100: 500, 1000: 200}.items():
            span, covered = chain_figures(trials, generations, **case)
            print(f"{name}, {generations:,} generations: {span:.1%} of the span, {covered:.1%} covered")
    for name, case in PAIRED_PLAY.items():
        (equal, seeds), (better, _) = (promotion_rate(4000, score, **case) for score in (0.5, 0.55))
        print(f"{name}: promotes {equal:.1%} of equals in {seeds:.0f} seeds; misses {1 - better:.1%} at 0.55")
