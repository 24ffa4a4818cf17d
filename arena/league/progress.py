"""How far a run has come, and what it ends with."""

from dataclasses import dataclass, field

from arena.config.schema import RunConfig
from arena.evaluation.diagnosis import DiagnosedLadder


@dataclass(frozen=True)
class Reached:
    player: str
    marks: str
    """What it achieved, in words."""
    steps: int
    seconds: float
    """The run's, when that snapshot was taken."""


@dataclass
class Progress:
    """All of it is saved in the checkpoint."""

    horizon_steps: int | None
    horizon_seconds: float | None
    """The first budget. Schedules run over it, then hold."""
    steps: int = 0
    seconds: float = 0
    rollouts: int = 0
    rounds: int = 0
    """Of rating."""
    steps_at_final: int | None = None
    lesson: int = 0
    """How many have been passed."""
    rollouts_before_lesson: int = 0
    rating_seconds: float = 0
    rating_ticks: int = 0
    snapshot_rollouts: dict[str, int] = field(default_factory=dict)
    """When each learner last took one."""
    taught: dict[str, str] = field(default_factory=dict)
    """For each learner that has finished imitating, its snapshot of that moment."""
    verified: dict[str, str] = field(default_factory=dict)
    """And its latest snapshot that was shown to have kept what it was taught."""
    guests: dict[str, str] = field(default_factory=dict)
    """Each one's name in the pool, by the league's text for it. One that a target no longer names stays."""
    reached: Reached | None = None
    """How the run met its `stop_at`."""

    def along_schedules(self) -> float:
        """With a step budget the clock plays no part, so a seed fixes the run."""
        if self.horizon_steps is not None:
            return self.steps / self.horizon_steps
        return self.seconds / (self.horizon_seconds or 1)

    def is_finished(self, budget: RunConfig) -> bool:
        """Never before one update: in a slow game, the opening round of rating can outlast a short budget."""
        return bool(self.reached) or (self.rollouts > 0 and self.share_of(budget) >= 1)

    def share_of(self, budget: RunConfig) -> float:
        """1 or more once either budget is spent."""
        return max(self.steps / (budget.steps or float("inf")), self.seconds / (budget.time or float("inf")))


@dataclass(frozen=True)
class TrainingResult(DiagnosedLadder):
    """What `arena.train` returns: the fields of `arena league --json`."""

    run: str
    reached: Reached | None
    rating_seconds: float
    phases: dict[str, float]
