"""A stage as a picture or a clip, with no window."""

import math
from pathlib import Path

import numpy as np

from arena.draw.clips import gif, mp4, png
from arena.errors import InputError
from arena.files import write_whole
from arena.outputs import FILMS, require_replaceable
from arena.viewer.stage import Stage
from arena.viewer.style import Size

MOST_FRAMES = 400  # of a GIF
FIRST_HOLD_MS, LAST_HOLD_MS = 600, 2000
SHORTEST_HOLD_MS = 20  # browsers slow a faster GIF down
VIDEO_FPS, LONGEST_VIDEO_SECONDS = 30, 600


def require_exportable(path: Path) -> None:
    if path.suffix.lower() not in FILMS:
        raise InputError(f"cannot export to {path}: the name must end in .html, .png, .gif or .mp4.")
    require_replaceable(path, FILMS[path.suffix.lower()])


def export(stage: Stage, path: Path, with_thoughts: bool = False) -> None:
    """A PNG shows the end."""
    size, kind = stage.natural_size(with_thoughts), path.suffix.lower()
    if kind == ".png":
        write_whole(path, png(stage.picture(stage.ticks, size, with_thoughts)))
    else:
        write_whole(path, (as_gif if kind == ".gif" else _as_mp4)(stage, size, with_thoughts))


def as_gif(stage: Stage, size: Size, with_thoughts: bool, most_frames: int = MOST_FRAMES) -> bytes:
    """A frame a tick, skipping some if there are very many."""
    ticks = [*range(0, stage.ticks, math.ceil(stage.ticks / most_frames) or 1), stage.ticks]
    hold = max(round(1000 / stage.ticks_per_second), SHORTEST_HOLD_MS)
    holds = [FIRST_HOLD_MS, *[hold] * (len(ticks) - 2), LAST_HOLD_MS]
    return gif((stage.picture(tick, size, with_thoughts) for tick in ticks), holds[-len(ticks) :])


def _as_mp4(stage: Stage, size: Size, with_thoughts: bool) -> bytes:
    """In real time, with motion between the ticks. A very long match is sped up."""
    moving = round(min(stage.ticks / stage.ticks_per_second, LONGEST_VIDEO_SECONDS) * VIDEO_FPS)
    held = (FIRST_HOLD_MS * VIDEO_FPS // 1000, LAST_HOLD_MS * VIDEO_FPS // 1000)
    positions = np.pad(np.linspace(0, stage.ticks, max(moving, 1) + 1), held, "edge").tolist()
    return mp4((stage.picture(position, size, with_thoughts) for position in positions), size, VIDEO_FPS)
