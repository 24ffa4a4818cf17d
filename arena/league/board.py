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
from arena.league.progress import Progress, Status
from arena.matches.replay import Replay, read_header
from arena.runs.folder import Run
from arena.runs.ladder import Ladder

SECONDS_A_POINT, SECONDS_A_CLIP = 1.0, 60.0
CLIP_PIXELS, CLIP_FRAMES = 240, 48
CLIP_TAG = "champion"


class Board:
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

    def update(self, status: Status) -> None:
        for learner, statistics in status.learners.items():
            for name, value in statistics.items():
                self._pending[f"{learner}/{name}"].append(value)
        steps, seconds = status.steps - self._written[0], status.seconds - self._written[1]
        if steps and (seconds >= SECONDS_A_POINT or status.share_done >= 1):
            self._pending["speed/steps_per_second"].append(steps / seconds)
            for phase, share in status.shares_since(self._phases).items():
                self._pending[f"time/{phase}"].append(share)
            if status.lessons_passed is not None:
                self._pending["curriculum/lessons_passed"].append(status.lessons_passed)
            for tag, values in self._pending.items():
                self._writer.add_scalar(tag, fmean(values), status.steps)
            self._pending.clear()
            self._written, self._phases = (status.steps, status.seconds), status.phases
        if status.ladder is not self._ladder:
            self._ladder = status.ladder
            self._write_ratings(status)
            if status.seconds >= self._clipped_at + SECONDS_A_CLIP or not status.learners:  # or the final
                with suppress(InputError):  # a damaged replay is no reason to stop training
                    self._write_clip(status)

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

    def _write_clip(self, status: Status) -> None:
        """The champion's newest match."""
        champions = set(status.ladder.champions.values())
        newest_first = (
            path for _, own in sorted(self._run.replays_by_round().items(), reverse=True) for path in own
        )
        path = next(
            (own for own in newest_first if champions & {seat.name for seat in read_header(own).players}),
            None,
        )
        if path is None or path == self._clipped or (replay := Replay.load(path)).header.canvas is None:
            return
        painter, last = Painter(replay.header.canvas, (CLIP_PIXELS, CLIP_PIXELS)), replay.header.ticks
        ticks = np.unique(np.linspace(0, last, CLIP_FRAMES).round().astype(int)).tolist()
        clip = gif((painter.paint(replay.frame(tick)) for tick in ticks), [120] * (len(ticks) - 1) + [1500])
        # `add_video` would need moviepy to make this very GIF.
        image = Summary.Image(width=painter.size[0], height=painter.size[1], encoded_image_string=clip)
        self._writer._get_file_writer().add_summary(
            Summary(value=[Summary.Value(tag=CLIP_TAG, image=image)]), status.steps
        )
        self._clipped, self._clipped_at = path, status.seconds
