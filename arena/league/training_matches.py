"""The training matches, as the leader sees them: who is to sit where, on one set of options."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from arena.config.plan import Plan
from arena.errors import OutOfTime
from arena.league.matchmaking import FixedMatchmaker, Matchmaker, Mixtures
from arena.league.pool import Pool
from arena.league.progress import Progress
from arena.league.rank import Rank
from arena.league.rank_group import RankGroup
from arena.matches.results import Integers, Results, players_in
from arena.matches.seeds import Purpose, draw_seed, stream


class TrainingMatches:
    def __init__(
        self, plan: Plan, pool: Pool, ranks: RankGroup, mixtures: Mixtures, progress: Progress
    ) -> None:
        """On the options of the present lesson."""
        self.spec, self._ranks, self._progress = plan.spec_of(progress.lesson), ranks, progress
        self._seed = plan.config.run.seed
        self.matchmaker = (
            FixedMatchmaker(self.spec, plan.config, pool, plan.opponent.sides, ranks.size)
            if plan.opponent
            else Matchmaker(self.spec, plan.config, pool, mixtures, ranks.size)
        )
        self._upcoming = self.matchmaker.first_seating()
        random = stream(self._seed, Purpose.TRAINING_MATCHES, progress.lesson + progress.rollouts)
        first_seeds = [draw_seed(random) for _ in range(ranks.size)]
        ranks.each(Rank.open_matches, progress.lesson, self._upcoming, self.matchmaker.bots, first_seeds)

    def restore(self, saved: Sequence[dict[str, Tensor]]) -> None:
        """With another number of ranks, the learners go on and the matches begin again."""
        same_matches = len(saved) == self._ranks.size
        if same_matches:
            self._upcoming = saved[0]["runner/upcoming"].numpy().copy()
            seatings = [rank[f"runner/{name}"].numpy() for rank in saved for name in ("seating", "upcoming")]
            self._provide(np.concatenate(seatings))
        else:
            self._progress.rollouts_before_lesson = self._progress.rollouts
        self._ranks.each(Rank.restore, saved, same_matches)

    def roll_out(self, seconds: float, most_seconds: float) -> Results:
        """Pair the players, and play on all ranks. `OutOfTime` if a tick outlasts `most_seconds`."""
        progress = self._progress
        random = stream(self._seed, Purpose.ROLLOUT, progress.rollouts)
        seed, rollout = draw_seed(random), progress.rollouts - progress.rollouts_before_lesson
        self.matchmaker.pair(self._upcoming, rollout, random)
        self._provide(self._upcoming)
        parts = self._ranks.each(Rank.roll_out, self._upcoming, rollout == 0, seed, seconds, most_seconds)
        if any(part is None for part in parts):
            raise OutOfTime
        return Results.joined([part for part in parts if part])

    def contradiction(self) -> str | None:
        """What play has shown to be wrong with the inferred teams, on any rank."""
        if not self.spec.arrangement.get("inferred"):
            return None
        return next(filter(None, self._ranks.each(Rank.contradiction)), None)

    def _provide(self, seating: Integers) -> None:
        members = np.array(players_in(seating)) - self.matchmaker.first_member
        self._ranks.provide(members[members >= 0].tolist())
