"""Whether a new snapshot has reached a target: a lesson's, or the one that ends the run."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arena.config.plan import Plan
from arena.config.schema import Target, is_a_bot
from arena.forms.bot import BOT
from arena.forms.table import parse_player
from arena.league.pool import LineUp, Pool
from arena.league.rank_group import RankGroup
from arena.matches.results import Numbers, Results
from arena.matches.seating import both_sides, on_whole_seeds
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
        high_enough = self.least is None or mean + slack >= self.least
        return high_enough and (self.most is None or mean - slack <= self.most)


@dataclass(frozen=True)
class Examiner:
    """Plays snapshots against targets. These matches count for no rating."""

    plan: Plan
    pool: Pool
    ranks: RankGroup
    random: np.random.Generator
    seconds_left: Callable[[], float]

    def marks(self, target: Target, snapshot: int, lesson: int) -> str | None:
        """What the snapshot achieved on that lesson, in words, if that meets the target."""
        if target.learner not in (None, self.pool.members[snapshot].learner):
            return None
        spec, line_up = self.plan.spec_of(lesson), self.pool.line_up(snapshot)
        rivals, bots = line_up, {}
        if target.against is not None and (target.score is not None or not spec.cooperative):
            if is_a_bot(target.against):
                rivals, bots = (RIVAL,) * len(line_up), {RIVAL: target.against.removeprefix(BOT)}
            else:
                rivals = self.pool.guests_line_up(target.against)
        seatings, greedy = both_sides(spec, line_up, rivals), line_up * target.greedy

        def play(matches: int) -> list[Mark]:
            matches *= len(seatings) if spec.cooperative else 1
            series = on_whole_seeds(seatings, matches, draw_seed(self.random))
            results, _ = self.ranks.play(*series, (), lesson, greedy, bots, seconds=self.seconds_left())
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
        duels, rival = results.duels(*spec.scoring), parse_player(str(target.against)).label
        yield Mark(f"score against {rival}", duels.score[duels.player == snapshot], target.score)
    if target.mean_return is not None:
        yield Mark("mean return", results.returns[held], target.mean_return)
    if target.metric is not None:
        values = results.metrics[held][:, list(spec.metrics).index(target.metric)]
        yield Mark(target.metric, values, target.at_least, target.at_most)
