"""The league's curves and clips, for TensorBoard."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from textwrap import indent

import numpy as np
from tensorboard.compat.proto.summary_pb2 import Summary
from torch.utils.tensorboard import SummaryWriter

from arena.draw.clips import gif
from arena.draw.picture import Painter
from arena.errors import InputError
from arena.league.callbacks import Callback, Status
from arena.league.progress import Progress
from arena.matches.replay import Replay, read_header
from arena.runs.folder import Run
from arena.runs.ladder import Ladder

SECONDS_A_POINT, SECONDS_A_CLIP = 1.0, 60.0
CLIP_PIXELS, CLIP_FRAMES = 240, 48
CLIP_TAG = "champion"


class TensorBoardLogger(Callback):
    def __init__(self, run: Run, settings: str, start: Progress) -> None:
        # Points past the checkpoint are hidden: that stretch is about to be trained again.
        self._writer = SummaryWriter(str(run.tensorboard), purge_step=start.steps + 1, flush_secs=10)
        self._writer.add_text("settings", indent(settings, "    "), start.steps)  # indented, so not Markdown
        self._written = start.steps, start.seconds
        self._phases: Mapping[str, float] = {}
        self._pending: dict[str, list[float]] = defaultdict(list)
        self._ladder: Ladder | None = None
        self._run, self._clipped_at = run, -SECONDS_A_CLIP
        self._clipped: Path | None = None

    def on_update(self, status: Status) -> None:
        for tag, value in status.learner_metrics.items():
            self._pending[tag].append(value)
        if status.seconds >= self._written[1] + SECONDS_A_POINT or status.share_done >= 1:
            self._write_curves(status)
        if status.ladder is not self._ladder:
            self._write_ladder(status, with_clip=status.seconds >= self._clipped_at + SECONDS_A_CLIP)

    def on_finish(self, status: Status) -> None:
        self._write_curves(status)
        if self._ladder and status.ladder is not self._ladder:
            self._write_ladder(status, with_clip=True)

    def close(self) -> None:
        self._writer.close()

    def _write_curves(self, status: Status) -> None:
        """Each point is the mean of the updates since the last."""
        steps, seconds = status.steps - self._written[0], status.seconds - self._written[1]
        if not steps:
            return
        points = {tag: fmean(values) for tag, values in self._pending.items()}
        points["speed/steps_per_second"] = steps / max(seconds, 1e-6)
        points |= {f"time/{phase}": share for phase, share in status.shares_since(self._phases).items()}
        if status.lessons_passed is not None:
            points["curriculum/lessons_passed"] = status.lessons_passed
        for tag, value in points.items():
            self._writer.add_scalar(tag, value, status.steps)
        self._pending.clear()
        self._written, self._phases = (status.steps, status.seconds), status.phases

    def _write_ladder(self, status: Status, with_clip: bool) -> None:
        self._ladder = status.ladder
        for tag, elo in status.ratings.items():
            self._writer.add_scalar(tag, elo, status.steps)
        if with_clip:
            with suppress(InputError):  # a damaged replay is no reason to stop training
                self._write_clip(status)

    def _write_clip(self, status: Status) -> None:
        """The champion's newest match."""
        champions = set(status.ladder.champions.values())
        rounds = sorted(self._run.replays_by_round().items(), reverse=True)
        newest_first = (path for _, paths in rounds for path in paths)
        path = next((path for path in newest_first if champions & _players_in(path)), None)
        if path is None or path == self._clipped or (replay := Replay.load(path)).header.canvas is None:
            return
        painter, last = Painter(replay.header.canvas, (CLIP_PIXELS, CLIP_PIXELS)), replay.header.ticks
        ticks = np.unique(np.linspace(0, last, CLIP_FRAMES).round().astype(int)).tolist()
        clip = gif((painter.paint(replay.frame(tick)) for tick in ticks), [120] * (len(ticks) - 1) + [1500])
        # `add_video` would need moviepy to make this very GIF.
        image = Summary.Image(width=painter.size[0], height=painter.size[1], encoded_image_string=clip)
        summary = Summary(value=[Summary.Value(tag=CLIP_TAG, image=image)])
        self._writer._get_file_writer().add_summary(summary, status.steps)
        self._clipped, self._clipped_at = path, status.seconds


def _players_in(replay: Path) -> set[str]:
    return {player.name for player in read_header(replay).players}
