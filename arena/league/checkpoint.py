"""All that a league needs to go on, beyond its pool and its results."""

from dataclasses import asdict, dataclass
from typing import Self

from torch import Tensor

from arena.config.schema import LeagueConfig
from arena.errors import Damaged, InputError
from arena.league.matchmaking import Record
from arena.league.progress import Progress, Reached
from arena.nn.tensor_file import read_tensors, under, within, write_tensors
from arena.runs.folder import CHECKPOINT_FORMAT, Run


@dataclass(frozen=True)
class Checkpoint:
    config: LeagueConfig
    progress: Progress
    records: list[Record]
    ranks: list[dict[str, Tensor]]
    """What each saved. The first has the learners, and all have their own matches in progress."""

    def save(self, run: Run) -> None:
        header = {
            "league": self.config.model_dump(mode="json"),
            "progress": asdict(self.progress),
            "records": self.records,
            "ranks": len(self.ranks),
        }
        tensors = dict(self.ranks[0])
        for number, saved in enumerate(self.ranks[1:], start=1):
            tensors |= under(f"rank/{number}", saved)
        previous = run.previous_checkpoint
        write_tensors(run.checkpoint, "checkpoint", CHECKPOINT_FORMAT, header, tensors, keep=previous)
        run.database.set_progress(self.progress.steps, self.progress.seconds)

    @classmethod
    def load(cls, run: Run) -> Self | None:
        """None for a run that has yet to begin."""
        path = run.newest_checkpoint()
        if path is None:
            if run.database.members():
                raise InputError(f"{run.checkpoint} is missing: the run can be played, but not resumed.")
            return None
        try:
            header, tensors = read_tensors(path, "checkpoint", CHECKPOINT_FORMAT)
        except Damaged as error:
            if path != run.checkpoint or not run.previous_checkpoint.exists():
                raise
            raise InputError(
                f"{error}\nMove that file away, and the run resumes from the checkpoint before it."
            ) from None
        config = LeagueConfig.parse(header["league"], str(path))
        first = {name: tensor for name, tensor in tensors.items() if not name.startswith("rank/")}
        others = [within(f"rank/{number}", tensors) for number in range(1, header["ranks"])]
        progress = Progress(**header["progress"])
        progress.reached = header["progress"]["reached"] and Reached(**header["progress"]["reached"])
        progress.guests = progress.guests or config.guests()  # before format 5 they could not change
        return cls(config, progress, header["records"], [first, *others])
