"""Equilibria of a zero-sum payoff table."""

import numpy as np
import scipy  # its modules load on first use, and only a ladder needs the slow one

from arena.rating.evidence import Numbers

TOLERANCE = 1e-7
MOST_EVENED = 64  # rows; the search for the most even mixture is cubic in them


def equilibrium(payoffs: Numbers) -> tuple[Numbers, Numbers]:
    """The rows' mixture with the best worst case, and the columns'. The payoffs are the rows'.

    Where several are as good, each is the most even, as in Nash averaging (Balduzzi et al., 2018). So copies
    of a player share its weight.
    """
    payoffs = payoffs / (np.abs(payoffs).max() or 1)
    rows, columns = payoffs.shape
    solved = scipy.optimize.linprog(
        c=np.r_[np.zeros(rows), -1],
        A_ub=np.c_[-payoffs.T, np.ones(columns)],
        b_ub=np.zeros(columns),
        A_eq=np.r_[np.ones(rows), 0][None],
        b_eq=[1],
        bounds=[(0, None)] * rows + [(None, None)],
    )
    weights, others = np.asarray(solved.x)[:-1], -solved.ineqlin.marginals
    return _most_even(payoffs, weights, others), _most_even(-payoffs.T, others, weights)


def _most_even(payoffs: Numbers, mixture: Numbers, reply: Numbers) -> Numbers:
    """Of the mixtures that are as safe as this one, that of most entropy. All use only best replies."""
    value = (mixture @ payoffs).min()
    usable = np.flatnonzero((payoffs @ reply >= value - 10 * TOLERANCE) | (mixture > 0))
    table, weights = payoffs[usable], np.full(len(usable), 1 / len(usable))
    if (weights @ table).min() < value - TOLERANCE and len(usable) <= MOST_EVENED:
        weights = scipy.optimize.minimize(
            _negative_entropy,
            mixture[usable],
            jac=True,
            method="SLSQP",
            bounds=[(0, 1)] * len(usable),
            constraints=[
                scipy.optimize.LinearConstraint(np.ones((1, len(usable))), 1, 1),
                scipy.optimize.LinearConstraint(table.T, value - TOLERANCE / 2),
            ],
        ).x
    best = np.zeros(len(payoffs))
    best[usable] = weights if (weights @ table).min() >= value - 10 * TOLERANCE else mixture[usable]
    best[best < 100 * TOLERANCE] = 0
    return np.asarray(best / best.sum())


def _negative_entropy(weights: Numbers) -> tuple[float, Numbers]:
    """With its gradient."""
    return float(scipy.special.xlogy(weights, weights).sum()), np.log(weights.clip(1e-12)) + 1
