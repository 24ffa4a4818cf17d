"""A game's behaviour under seeded play, as a few numbers, to tell whether its rules have changed.

Runs store these numbers, so a change to how they are made needs a new format.
"""

from collections.abc import Collection, Iterator, Sequence
from contextlib import closing

import numpy as np
from torch import Tensor

from arena.sim.devices import CPU
from arena.sim.random_play import RandomPlay
from arena.sim.setup import Setup

MATCHES, TICKS = 64, 96
BOTS_MATCHES, BOTS_TICKS = 2, 48
OUTSIDE_MATCHES, OUTSIDE_DECISIONS = 4, 600

Behaviour = dict[str, list[float]]
"""For each aspect, in words, a weighted sum on each tick."""


def behaviour(setup: Setup, views: Collection[str], bots: Sequence[str]) -> Behaviour:
    """It is empty for an env that does not follow its seed."""
    found = _random_play(setup, views)
    if not setup.compiled and difference(found, _random_play(setup, views)):
        return {}
    return found | {f"bot:{bot}": _bot_play(setup, bot) for bot in bots if bot != "random"}


def difference(before: Behaviour, after: Behaviour) -> str | None:
    """The aspect that differs soonest, among those that both have. Machines may round differently."""
    firsts: dict[str, int] = {}
    for aspect in (own for own in before if own in after):
        ticks = min(len(before[aspect]), len(after[aspect]))
        apart = ~np.isclose(before[aspect][:ticks], after[aspect][:ticks], rtol=1e-5, atol=1e-3)
        firsts |= {aspect: int(apart.argmax())} if apart.any() else {}
    return min(firsts, key=firsts.__getitem__, default=None)


def _random_play(setup: Setup, views: Collection[str]) -> Behaviour:
    matches, ticks = min(MATCHES, setup.most_matches), TICKS
    if setup.pace:
        matches = min(OUTSIDE_MATCHES, setup.most_matches)
        ticks = min(max(OUTSIDE_DECISIONS // matches // len(setup.seats), 4), TICKS)
    found: Behaviour = {"the time limit": [setup.max_ticks or 0] * setup.compiled}
    with closing(setup.simulator(matches, CPU)) as sim:
        play = RandomPlay(sim)

        def aspects() -> Iterator[tuple[str, Tensor]]:
            yield "who moves", sim.acting
            yield "the legal actions", sim.legal(play.rows) & sim.acting.reshape(-1, 1)
            for role, view, _, parts in play.observations(views):
                yield from (
                    (f"what {role} sees in {view}" + f", part {n + 1}" * (len(parts) > 1), own)
                    for n, own in enumerate(parts)
                )
            play.step()
            yield from {"the rewards": sim.rewards, "the endings": sim.over}.items()
            yield "the outcomes", sim.outcomes * sim.over[:, None]

        for _ in range(ticks):
            for aspect, values in aspects():
                found.setdefault(aspect, []).append(_weighted_sum(values))
            play.restart_finished()
    return found


def _bot_play(setup: Setup, bot: str) -> list[float]:
    sums = []
    with closing(setup.simulator(BOTS_MATCHES, CPU)) as sim:
        play = RandomPlay(sim)
        for _ in range(BOTS_TICKS):
            play.step(bot)
            sums.append(_weighted_sum(sim.actions) + _weighted_sum(sim.rewards))
            play.restart_finished()
    return sums


def _weighted_sum(values: Tensor) -> float:
    """Each place has a weight of its own, so that values which trade places show."""
    numbers = np.nan_to_num(values.numpy().astype(np.float64), posinf=0, neginf=0).ravel()
    return float(numbers @ (1 + np.arange(len(numbers)) * 0.618033988749895 % 1))
