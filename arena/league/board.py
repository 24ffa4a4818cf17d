"""The league's curves, for TensorBoard."""

from collections import defaultdict
from pathlib import Path
from statistics import fmean
from textwrap import indent

from torch.utils.tensorboard import SummaryWriter

from arena.league.progress import Progress, Status
from arena.runs.ladder import Ladder

SECONDS_A_POINT = 1.0


class Board:
    def __init__(self, folder: Path, settings: str, start: Progress) -> None:
        # Points past the checkpoint are hidden: that stretch is about to be trained again.
        self._writer = SummaryWriter(str(folder), purge_step=start.steps + 1, flush_secs=10)
        self._writer.add_text("settings", indent(settings, "    "), start.steps)  # indented, so not Markdown
        self._written = start.steps, start.seconds
        self._pending: dict[str, list[float]] = defaultdict(list)
        self._ladder: Ladder | None = None

    def update(self, status: Status) -> None:
        for learner, statistics in status.learners.items():
            for name, value in statistics.items():
                self._pending[f"{learner}/{name}"].append(value)
        steps, seconds = status.steps - self._written[0], status.seconds - self._written[1]
        if steps and (seconds >= SECONDS_A_POINT or status.share_done >= 1):
            self._pending["speed/steps_per_second"].append(steps / seconds)
            if status.lessons_passed is not None:
                self._pending["curriculum/lessons_passed"].append(status.lessons_passed)
            for tag, values in self._pending.items():
                self._writer.add_scalar(tag, fmean(values), status.steps)
            self._pending.clear()
            self._written = status.steps, status.seconds
        if status.ladder is not self._ladder:
            self._ladder = status.ladder
            self._write_ratings(status)

    def close(self) -> None:
        self._writer.close()

    def _write_ratings(self, status: Status) -> None:
        """Each learner's newest snapshot, beside the bots."""
        several_roles = len(status.ladder.champions) > 1
        oldest_first = sorted(status.ladder.players, key=lambda player: player.steps or 0)
        ratings = {
            player.learner
            or (f"{player.name} as {player.role}" if several_roles else player.name): player.elo
            for player in oldest_first
        }
        for name, elo in ratings.items():
            self._writer.add_scalar(f"elo/{name}", elo, status.steps)
