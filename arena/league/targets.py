"""Whether a new snapshot has reached a target: a lesson's, or the one that ends the run."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from arena.config.schema import Target, is_a_bot
from arena.forms.bot import BOT
from arena.forms.table import parse_player
from arena.league.pool import LineUp, Pool
from arena.league.rank_group import RankGroup
from arena.matches.results import Numbers, Results
from arena.matches.seating import both_sides, on_shared_seeds
from arena.matches.seeds import draw_seed
from arena.sim.spec import GameSpec

RIVAL = 2**31  # a number that no member of the pool has
TRIAL = 8  # matches, to spare a snapshot that is far off the whole examination


class Mark(NamedTuple):
    name: str
    values: Numbers
    least: float | None
    most: float | None = None

    def is_met(self, standard_errors: float = 0) -> bool:
        mean, slack = self.values.mean(), standard_errors * self.values.std() / np.sqrt(len(self.values))
        return (self.least is None or mean + slack >= self.least) and (
            self.most is None or mean - slack <= self.most
        )


def check_target(
    target: Target,
    snapshot: int,
    pool: Pool,
    ranks: RankGroup,
    lesson: int,
    spec: GameSpec,
    random: np.random.Generator,
    seconds_left: Callable[[], float],
) -> str | None:
    """What it achieved, in words, if that meets the target. These matches count for no rating."""
    if target.learner not in (None, pool.members[snapshot].learner):
        return None
    line_up = pool.line_up(snapshot)
    rivals, bots = line_up, {}
    if target.against is not None and (target.score is not None or not spec.cooperative):
        if is_a_bot(target.against):
            rivals, bots = (RIVAL,) * len(line_up), {RIVAL: target.against.removeprefix(BOT)}
        else:
            rivals = pool.guests_line_up(target.against)
    seatings, greedy = both_sides(spec, line_up, rivals), line_up * target.greedy

    def play(matches: int) -> list[Mark]:
        matches *= len(seatings) if spec.cooperative else 1
        seating, seeds = on_shared_seeds(seatings, matches + -matches % len(seatings), draw_seed(random))
        results, _ = ranks.play(seating, seeds, (), lesson, greedy, bots, seconds=seconds_left())
        return list(_marks(target, snapshot, rivals, spec, results))

    if target.matches >= 4 * TRIAL and not all(mark.is_met(standard_errors=2) for mark in play(TRIAL)):
        return None
    marks = play(target.matches)
    if not all(mark.is_met() for mark in marks):
        return None
    return ", ".join(f"{mark.name} {mark.values.mean():.4g}" for mark in marks)


def _marks(target: Target, snapshot: int, rivals: LineUp, spec: GameSpec, results: Results) -> Iterator[Mark]:
    held = results.seating == snapshot
    if spec.general_sum and target.against:  # the matches among its own kind serve only the score
        held &= np.isin(results.seating, rivals).any(1, keepdims=True)
    if target.score is not None:
        duels = results.duels(*spec.scoring)
        yield Mark(
            f"score against {parse_player(str(target.against)).label}",
            duels.score[duels.player == snapshot],
            target.score,
        )
    if target.mean_return is not None:
        yield Mark("mean return", results.returns[held], target.mean_return)
    if target.metric is not None:
        values = results.metrics[held][:, list(spec.metrics).index(target.metric)]
        yield Mark(target.metric, values, target.at_least, target.at_most)
