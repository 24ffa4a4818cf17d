"""The best response to a strategy, by dynamic programming over the responder's information sets."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from arena.exact.positions import Floats
from arena.exact.strategies import Strategy
from arena.exact.tree import NO_SET, GameTree

Mixture = Sequence[tuple[Strategy, float]]
"""Strategies, with the chance that each is drawn for a match."""


class Responses(NamedTuple):
    """Each field is by seat, in the game's own payoff."""

    best: list[float]
    """What a best response wins in that seat."""
    own: list[float]
    """What the player wins there against itself."""

    @property
    def exploitability(self) -> float:
        """Half of NashConv. Where the payoffs add up to 0, it is the mean of `best`."""
        return max(sum(self.best) - sum(self.own), 0) / 2


def best_responses(tree: GameTree, mixtures: Sequence[Mixture]) -> Responses:
    """To a player with those `mixtures`, by seat."""
    reaches = [
        np.sum([weight * _reach(tree, seat, strategy) for strategy, weight in mixture], axis=0)
        for seat, mixture in enumerate(mixtures)
    ]
    stakes = np.concatenate(
        [(level.chances[:, None] * level.positions.payoffs)[level.positions.over] for level in tree.levels]
    )
    best = [_best_value(tree, seat, stakes[:, seat] * reaches[1 - seat]) for seat in range(2)]
    return Responses(best, ((reaches[0] * reaches[1]) @ stakes).tolist())


def _reach(tree: GameTree, seat: int, strategy: Strategy) -> Floats:
    """For each ending, the chance that the seat plays its own part of the way there."""
    reach = np.ones(len(tree.levels[0].parents))
    endings = [reach[tree.levels[0].positions.over]]
    for level, following in pairwise(tree.levels):
        acting, reach = level.positions.acting[:, seat], reach[following.parents]
        if acting.any():
            chances, moved = strategy(level, np.flatnonzero(acting)), acting[following.parents]
            places = (acting.cumsum() - 1)[following.parents[moved]]
            reach[moved] *= chances[places, following.actions[moved, seat]]
        endings.append(reach[following.positions.over])
    return np.concatenate(endings)


def _best_value(tree: GameTree, seat: int, gains: Floats) -> float:
    """`gains` has each ending's payoff, times the chance that the rival and luck allow it."""
    sets, width = tree.sets[seat], tree.sets[seat].legal.shape[1]
    before_any = len(sets.legal) * width  # the place of endings that follow no decision of its own
    last = np.full(len(tree.levels[0].parents), before_any)
    lasts = [last[tree.levels[0].positions.over]]
    for level, following in pairwise(tree.levels):
        now = level.sets[following.parents, seat]
        last = np.where(now == NO_SET, last[following.parents], now * width + following.actions[:, seat])
        lasts.append(last[following.positions.over])

    values = np.bincount(np.concatenate(lasts), gains, before_any + 1)
    earlier = np.where(sets.earlier == NO_SET, before_any, sets.earlier * width + sets.earlier_actions)
    for depth in reversed(range(sets.depths.max() + 1)):
        which = np.flatnonzero(sets.depths == depth)
        by_action = np.where(sets.legal[which], values[:-1].reshape(-1, width)[which], -np.inf)
        np.add.at(values, earlier[which], by_action.max(1))
    return float(values[before_any])
