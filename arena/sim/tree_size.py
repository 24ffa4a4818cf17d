"""Roughly how many positions a game's tree has."""

from contextlib import closing
from functools import lru_cache

import numpy as np

from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.hashing import row_hashes
from arena.sim.random_play import RandomPlay
from arena.sim.spec import GameSpec

MATCHES, SLOW_MATCHES = 512, 16
SMALL, HUGE = 1e7, 1e12  # positions
MOST_TICKS = 200


def is_small(spec: GameSpec) -> bool:
    """So small that self-play can meet all that matters in it, many times over."""
    return rough_tree_size(spec) <= SMALL


@lru_cache(16)
def rough_tree_size(spec: GameSpec) -> float:
    """From the choices met in random play (Knuth, 1975). Of chance, it counts only the starts."""
    if any(spec.actions(role).continuous for role in spec.roles):
        return HUGE
    matches = min(spec.affordable(MATCHES, SLOW_MATCHES), spec.most_matches)
    with closing(make_simulator(spec, matches, CPU)) as sim:
        play = RandomPlay(sim)
        ways = np.full(matches, _starts(play))
        while not sim.over.all() and ways.mean() < HUGE and sim.ticks.max() < MOST_TICKS:
            choices = sim.legal(play.rows).sum(1).view_as(sim.acting).where(sim.acting, 1)
            ways = np.minimum(ways * choices.double().prod(1).numpy(), HUGE)
            play.step()
        return float(ways.mean())


def _starts(play: RandomPlay) -> float:
    """The number of different starts, estimated from how many matches begin alike (the birthday problem)."""
    sim, fields = play.sim, play.sim.own_fields()
    seen = (seen.reshape(sim.matches, -1).numpy() for _, seen in play.evidence())
    parts = list(seen) if fields is None else [sim.acting.numpy().view(np.int8), *fields.values()]
    _, counts = np.unique(row_hashes(*parts), return_counts=True)
    pairs_alike = float((counts * (counts - 1)).sum())
    return sim.matches * (sim.matches - 1) / (pairs_alike + 2) if sim.matches > 2 else 1
