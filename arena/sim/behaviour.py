"""A game's behaviour under seeded play, as a few numbers, to tell whether its rules have changed.

Runs store these numbers, so a change to how they are made needs a new format.
"""

import math
from collections.abc import Collection, Iterator, Sequence
from contextlib import closing
from functools import lru_cache

import numpy as np
from torch import Tensor

from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import Simulator
from arena.sim.spaces import leaves
from arena.sim.spec import GameSpec

MATCHES, TICKS = 64, 96
BOTS_MATCHES, BOTS_TICKS = 2, 48
SLOW_MATCHES, SLOW_DECISIONS = 4, 600
MOST_NUMBERS = 20_000_000  # observed in an outside env, since pictures are slow to draw

Behaviour = dict[str, list[float]]
"""For each aspect, in words, a weighted sum on each tick."""


def behaviour(spec: GameSpec, views: Collection[str], bots: Sequence[str]) -> Behaviour:
    """It is empty for an env that does not follow its seed."""
    found = _random_play(spec, views)
    if not spec.follows_its_seed and difference(found, _random_play(spec, views)):
        return {}
    return found | {f"bot:{bot}": _bot_play(spec, bot) for bot in bots if bot != "random"}


def difference(before: Behaviour, after: Behaviour) -> str | None:
    """The aspect that differs soonest, among those that both have. Machines may round differently."""
    firsts: dict[str, int] = {}
    for aspect in (name for name in before if name in after):
        ticks = min(len(before[aspect]), len(after[aspect]))
        apart = ~np.isclose(before[aspect][:ticks], after[aspect][:ticks], rtol=1e-5, atol=1e-3)
        firsts |= {aspect: int(apart.argmax())} if apart.any() else {}
    return min(firsts, key=firsts.__getitem__, default=None)


def _random_play(spec: GameSpec, views: Collection[str]) -> Behaviour:
    matches, ticks = min(MATCHES, spec.most_matches), TICKS
    if spec.is_slow:
        matches = min(SLOW_MATCHES, spec.most_matches)
        spaces = (space for role in spec.roles for space in spec.views(role).values())
        largest = max(math.prod(leaf.shape) for space in spaces for leaf in leaves(space))
        decisions = min(SLOW_DECISIONS, MOST_NUMBERS // largest)
        ticks = min(max(decisions // matches // len(spec.seats), 4), TICKS)
    found: Behaviour = {"the time limit": [spec.max_ticks or 0] * (not spec.is_slow)}
    with closing(make_simulator(spec, matches, CPU)) as sim:
        play = RandomPlay(sim)

        def aspects() -> Iterator[tuple[str, Tensor]]:
            yield "who moves", sim.acting
            yield "the legal actions", sim.legal(play.rows) & sim.acting.reshape(-1, 1)
            for role, view, _, parts in play.observations(views):
                for number, part in enumerate(parts, 1):
                    yield f"what {role} sees in {view}" + f", part {number}" * (len(parts) > 1), part
            play.step()
            yield "the rewards", _own_rewards(sim)
            yield "the endings", sim.over
            yield "the outcomes", sim.outcomes * sim.over[:, None]

        for _ in range(ticks):
            for aspect, values in aspects():
                found.setdefault(aspect, []).append(_weighted_sum(values))
            play.restart_finished()
    return found


def _bot_play(spec: GameSpec, bot: str) -> list[float]:
    sums = []
    with closing(make_simulator(spec, BOTS_MATCHES, CPU)) as sim:
        play = RandomPlay(sim)
        for _ in range(BOTS_TICKS):
            play.step(bot)
            sums.append(_weighted_sum(sim.actions) + _weighted_sum(_own_rewards(sim)))
            play.restart_finished()
    return sums


def _own_rewards(sim: Simulator) -> Tensor:
    """Those that the game's own rules paid."""
    return sim.rewards * (not sim.spec.paid_by_outcome)


def _weighted_sum(values: Tensor) -> float:
    numbers = values.nan_to_num(0, 0, 0) if values.is_floating_point() else values
    return float(numbers.numpy().ravel() @ _weights(values.numel()))


@lru_cache(16)
def _weights(count: int) -> np.ndarray:
    """Each place has a weight of its own, so that values which trade places show."""
    return 1 + np.arange(count) * 0.618033988749895 % 1
