"""The training matches, as the leader sees them: who is to sit where, and on which options."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from arena.config.plan import Plan
from arena.errors import OutOfTime
from arena.league.matchmaking import FixedMatchmaker, Matchmaker, Mixtures, WinRates
from arena.league.pool import Pool
from arena.league.progress import Progress
from arena.league.rank import Rank
from arena.league.rank_group import RankGroup
from arena.league.training_ground import of_ground
from arena.matches.results import Integers, Results, players_in
from arena.matches.seeds import Purpose, draw_seed, stream


class TrainingMatches:
    def __init__(
        self, plan: Plan, pool: Pool, ranks: RankGroup, mixtures: Mixtures, progress: Progress
    ) -> None:
        """On the options of the present lesson, or on each of the `training_options` in turn."""
        self._specs, self._ranks, self._progress = plan.training_specs(progress.lesson), ranks, progress
        self._seed = plan.config.run.seed
        self._matchmakers = [
            FixedMatchmaker(spec, plan.config, pool, plan.opponent.sides, ranks.size)
            if plan.opponent
            else Matchmaker(spec, plan.config, pool, mixtures, ranks.size)
            for spec in self._specs
        ]
        self.spec, self.matchmaker = self._specs[0], self._matchmakers[0]
        """Those of the last rollout."""
        self.keep_win_rates(self.matchmaker.win_rates)
        self._upcoming = [matchmaker.first_seating() for matchmaker in self._matchmakers]
        random = stream(self._seed, Purpose.TRAINING_MATCHES, progress.lesson + progress.rollouts)
        first_seeds = [draw_seed(random) for _ in range(ranks.size)]
        ranks.each(Rank.open_matches, progress.lesson, self._upcoming, self.matchmaker.bots, first_seeds)

    def keep_win_rates(self, win_rates: list[WinRates]) -> None:
        for matchmaker in self._matchmakers:
            matchmaker.win_rates = win_rates

    def restore(self, saved: Sequence[dict[str, Tensor]]) -> None:
        """With another number of ranks, the learners go on and the matches begin again."""
        same_matches = len(saved) == self._ranks.size
        if same_matches:
            grounds = [[of_ground(number, rank) for rank in saved] for number in range(len(self._specs))]
            self._upcoming = [ranks[0]["runner/upcoming"].numpy().copy() for ranks in grounds]
            names = "runner/seating", "runner/upcoming"
            self._provide(
                np.concatenate(
                    [rank[name].numpy().ravel() for ranks in grounds for rank in ranks for name in names]
                )
            )
        else:
            self._progress.rollouts_before_lesson = self._progress.rollouts
        self._ranks.each(Rank.restore, saved, same_matches)

    def roll_out(self, seconds: float, most_seconds: float) -> Results:
        """Pair the players, and play on all ranks. `OutOfTime` if a tick outlasts `most_seconds`."""
        progress = self._progress
        random = stream(self._seed, Purpose.ROLLOUT, progress.rollouts)
        seed = draw_seed(random)
        rollout, turn = divmod(progress.rollouts - progress.rollouts_before_lesson, len(self._specs))
        self.spec, self.matchmaker, upcoming = (
            self._specs[turn],
            self._matchmakers[turn],
            self._upcoming[turn],
        )
        self.matchmaker.pair(upcoming, rollout, random)
        self._provide(upcoming)
        parts = self._ranks.each(Rank.roll_out, turn, upcoming, rollout == 0, seed, seconds, most_seconds)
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
