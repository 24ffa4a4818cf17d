"""When each learner is due a snapshot: by its steps, by its score or, in a slow league, by the clock."""

from collections.abc import Callable, Mapping

from arena.config.schema import LeagueConfig, SnapshotConfig
from arena.league.matchmaking import ROLLOUTS_A_RIVAL, WinRates
from arena.league.pool import Pool
from arena.league.progress import Progress
from arena.learn.trainer import Trainer

ROLLOUTS_A_SNAPSHOT = 48
SHORTEST_GAP = 30.0  # seconds
SHARE_OF_THE_RUN = 0.1
ROUNDS_A_GAP = 5  # so that rating a slow game leaves time to train


class SnapshotSchedule:
    """By default the gaps widen, so a long run's pool stays small."""

    def __init__(
        self,
        config: LeagueConfig,
        trainers: Mapping[str, Trainer],
        pool: Pool,
        progress: Progress,
        clock: Callable[[], float],
    ) -> None:
        """The `clock` gives the run's seconds."""
        self._config, self._trainers, self._pool, self._progress = config, trainers, pool, progress
        self._clock, self._round_seconds = clock, 0.0
        self._taken = dict.fromkeys(trainers, clock())

    def gap(self, name: str) -> int | None:
        """In steps."""
        run, snapshot = self._config.run, self._config.learners[name].snapshot
        usual = max(ROLLOUTS_A_SNAPSHOT * run.matches * run.ticks, self._trainers[name].learner.steps // 10)
        return snapshot.every or (usual if snapshot.at_score is None else None)

    def steps_since(self, name: str) -> int:
        latest = next(member for member in reversed(self._pool.members) if member.learner == name)
        return self._trainers[name].learner.steps - (latest.steps or 0)

    def trained_since(self) -> list[str]:
        return list(filter(self.steps_since, self._trainers))

    def is_due(self, name: str, win_rates: WinRates) -> bool:
        gap, score = self.gap(name), self._config.learners[name].snapshot.at_score
        if (gap and self.steps_since(name) >= gap) or (self._follows_the_clock(name) and self._is_late(name)):
            return True
        rollouts = self._progress.rollouts - self._progress.snapshot_rollouts.get(name, 0)
        return score is not None and rollouts >= ROLLOUTS_A_RIVAL and win_rates.has_passed(score)

    def due_an_interim_one(self) -> list[str]:
        return [name for name in self._trainers if self._is_late(name) and not self._follows_the_clock(name)]

    def note(self, learners: list[str], taken_at: float) -> None:
        """Their snapshots were taken then, and have been rated since."""
        self._round_seconds = self._clock() - taken_at
        self._taken |= dict.fromkeys(learners, self._clock())

    def _follows_the_clock(self, name: str) -> bool:
        return not self._config.run.steps and self._config.learners[name].snapshot == SnapshotConfig()

    def _is_late(self, name: str) -> bool:
        gap = max(SHORTEST_GAP, SHARE_OF_THE_RUN * self._clock(), ROUNDS_A_GAP * self._round_seconds)
        return self._clock() - self._taken[name] >= gap and bool(self.steps_since(name))
