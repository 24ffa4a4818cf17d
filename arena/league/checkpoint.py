"""All that a league needs to go on, beyond its pool and its results."""

from dataclasses import asdict, dataclass
from typing import Self

from torch import Tensor

from arena.errors import InputError
from arena.league.config import LeagueConfig
from arena.league.form import Record
from arena.league.progress import Progress
from arena.players.tensor_file import read_tensors, under, within, write_tensors
from arena.runs.folder import Run

CHECKPOINT_FORMAT = 3


@dataclass(frozen=True)
class Checkpoint:
    config: LeagueConfig
    progress: Progress
    records: list[Record]
    runner: dict[str, Tensor]
    learners: list[dict[str, Tensor]]

    def save(self, run: Run) -> None:
        config = self.config.model_dump(mode="json")
        header = {"league": config, "progress": asdict(self.progress), "records": self.records}
        tensors = under("runner", self.runner)
        for number, learner in enumerate(self.learners):
            tensors |= under(f"learner/{number}", learner)
        write_tensors(run.checkpoint, "checkpoint", CHECKPOINT_FORMAT, header, tensors)
        run.database.set_progress(self.progress.steps, self.progress.seconds)

    @classmethod
    def load(cls, run: Run) -> Self | None:
        """None for a run that has yet to begin."""
        if not run.checkpoint.exists():
            if run.database.members():
                raise InputError(f"{run.checkpoint} is missing: the run can be played, but not resumed.")
            return None
        header, tensors = read_tensors(run.checkpoint, "checkpoint", CHECKPOINT_FORMAT)
        config = LeagueConfig.parse(header["league"], str(run.checkpoint))
        learners = [within(f"learner/{number}", tensors) for number in range(len(config.learners))]
        return cls(
            config, Progress(**header["progress"]), header["records"], within("runner", tensors), learners
        )
