"""The training matches, as the leader sees them: who is to sit where, on one set of options."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from arena.league.matchmaking import Matchmaker, Mixtures
from arena.league.plan import Plan
from arena.league.pool import Pool
from arena.league.progress import Progress
from arena.league.ranks.crew import Crew
from arena.league.ranks.station import Station
from arena.matches.results import Integers, Results
from arena.matches.seeds import Purpose, draw_seed, stream


class Field:
    def __init__(self, plan: Plan, pool: Pool, crew: Crew, mixtures: Mixtures, progress: Progress) -> None:
        """On the options of the present lesson."""
        self.setup, self._crew, self._progress = plan.setup_of(progress.lesson), crew, progress
        self._seed = plan.config.run.seed
        self.matchmaker = Matchmaker(self.setup, plan.config, pool, mixtures, crew.size)
        self._upcoming = self.matchmaker.first_seating()
        random = stream(self._seed, Purpose.TRAINING_MATCHES, progress.lesson + progress.rollouts)
        first_seeds = [draw_seed(random) for _ in range(crew.size)]
        crew.each(Station.open_field, progress.lesson, self._upcoming, self.matchmaker.bots, first_seeds)

    def restore(self, ranks: Sequence[dict[str, Tensor]]) -> None:
        """With another number of ranks, the learners go on and the matches begin again."""
        same_field = len(ranks) == self._crew.size
        if same_field:
            self._upcoming = ranks[0]["runner/upcoming"].numpy().copy()
            self._provide(
                torch.cat(
                    [own[f"runner/{name}"] for own in ranks for name in ("seating", "upcoming")]
                ).numpy()
            )
        else:
            self._progress.rollouts_before_lesson = self._progress.rollouts
        self._crew.each(Station.restore, ranks, same_field)

    def roll_out(self, seconds: float) -> Results:
        """Pair the players, and play on all ranks."""
        progress = self._progress
        random = stream(self._seed, Purpose.ROLLOUT, progress.rollouts)
        seed, rollout = draw_seed(random), progress.rollouts - progress.rollouts_before_lesson
        self.matchmaker.pair(self._upcoming, rollout, random)
        self._provide(self._upcoming)
        results = Results.joined(
            self._crew.each(Station.roll_out, self._upcoming, rollout == 0, seed, seconds)
        )
        self.matchmaker.observe(results)
        return results

    def contradiction(self) -> str | None:
        """What play has shown to be wrong with the inferred teams, on any rank."""
        if not self.setup.arrangement.get("inferred"):
            return None
        return next(filter(None, self._crew.each(Station.contradiction)), None)

    def _provide(self, seating: Integers) -> None:
        members = np.unique(seating) - self.matchmaker.first_member
        self._crew.provide(members[members >= 0].tolist())
