"""Whether a learner still has what it was taught. Self-play can drift from it, and early updates undo it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arena.forms.source import PlayerSource
from arena.league.pool import Pool
from arena.league.rank_group import RankGroup
from arena.matches.results import Numbers
from arena.matches.seating import both_sides, on_shared_seeds
from arena.matches.seeds import draw_seed
from arena.rating.head_to_head import cluster_means
from arena.sim.spec import GameSpec

PUPIL, TEACHER = 2**31, 2**31 + 1  # numbers that no member of the pool has
CLEAR = 2.5  # standard errors
SHARE_OF_TRAINING = 0.1  # the most ticks that it plays, for each step since the last snapshot


class Gain(NamedTuple):
    mean: float
    is_clear: bool


def gain_since_handover(
    spec: GameSpec,
    lesson: int,
    pool: Pool,
    ranks: RankGroup,
    taught: int,
    pupil: PlayerSource,
    teacher: PlayerSource | None,
    steps: int,
    first_seeds: int,
    random: np.random.Generator,
    seconds_left: Callable[[], float],
) -> Gain:
    """How much more the pupil scores against its teacher than the `taught` snapshot, on the same seeds.

    For recorded play, that snapshot stands in for the teacher. Batches double until the gap is clear.
    """
    role, partners = pool.members[taught].role, pool.line_up(pool.snapshots(pool.members[taught].role)[-1])
    visitors = {PUPIL: (role, pupil), TEACHER: (role, teacher or pool.source(taught)[1])}

    def line_up(player: int) -> tuple[int, ...]:
        return tuple(
            player if each == role else other for each, other in zip(spec.roles, partners, strict=True)
        )

    def payoffs(player: int, seeds: int, first_seed: int) -> tuple[Numbers, int]:
        """By seed, and the ticks that they took."""
        seatings = both_sides(spec, line_up(player), line_up(TEACHER))
        series = on_shared_seeds(seatings, seeds * len(seatings), first_seed)
        results, _ = ranks.play(*series, lesson=lesson, visitors=visitors, seconds=seconds_left())
        duels = results.duels(*spec.scoring)
        own = duels.player == player
        return cluster_means(duels.payoffs()[own], results.seeds[duels.match[own]]), int(results.ticks.sum())

    gains, ticks = np.zeros(0), 0
    while True:
        batch = max(len(gains), first_seeds, 2), draw_seed(random)
        (now, some_ticks), (before, more_ticks) = (payoffs(player, *batch) for player in (PUPIL, taught))
        gains, ticks = np.r_[gains, now - before], ticks + some_ticks + more_ticks
        is_clear = abs(gains.mean()) >= CLEAR * gains.std(ddof=1) / np.sqrt(len(gains))
        if is_clear or 2 * ticks > SHARE_OF_TRAINING * steps:
            return Gain(float(gains.mean()), bool(is_clear))
