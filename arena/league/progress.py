"""How far a run has come, and what it ends with."""

from dataclasses import dataclass, field
from typing import Any, Self

from arena.config.schema import RunConfig
from arena.evaluation.diagnosis import Diagnosis, Forgetting, Meeting
from arena.runs.folder import Run
from arena.runs.ladder import Ladder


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
class TrainingResult(Ladder):
    """What `arena.train` returns: the fields of `arena league --json`."""

    payoff: str
    head_to_head: list[Meeting] = field(repr=False)
    forgetting: list[Forgetting]
    seat_advantage: dict[str, float]
    findings: list[str]
    run: str
    reached: Reached | None
    rating_seconds: float
    phases: dict[str, float]

    @classmethod
    def of(
        cls, run: Run, ladder: Ladder, diagnosis: Diagnosis, progress: Progress, phases: dict[str, float]
    ) -> Self:
        fields: dict[str, Any] = vars(ladder) | vars(diagnosis) | {"players": diagnosis.with_nash(ladder)}
        del fields["nash"]
        return cls(
            **fields,
            run=str(run.path),
            reached=progress.reached,
            rating_seconds=progress.rating_seconds,
            phases=phases,
        )
