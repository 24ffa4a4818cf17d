"""A replay as a picture or a clip, with no window."""

import math
from pathlib import Path

from arena.draw.clips import gif, png
from arena.errors import InputError
from arena.files import write_whole
from arena.matches.replay import Replay
from arena.viewer.scene import PAD, furniture_height, scene

BOARD_PIXELS = 480
MOST_FRAMES = 400
FIRST_HOLD_MS, LAST_HOLD_MS = 600, 2000
SHORTEST_HOLD_MS = 20  # browsers slow a faster GIF down


def export(replay: Replay, path: Path) -> None:
    """A PNG shows the end. A GIF shows the match, skipping ticks if there are very many."""
    header = replay.header
    width, height = header.canvas or (1, 0.2)
    size = BOARD_PIXELS + 2 * PAD, round(BOARD_PIXELS * min(height / width, 1.5)) + furniture_height(header)
    if path.suffix.lower() == ".png":
        content = png(scene(replay, header.ticks, size))
    elif path.suffix.lower() == ".gif":
        ticks = [*range(0, header.ticks, math.ceil(header.ticks / MOST_FRAMES) or 1), header.ticks]
        hold = max(round(1000 / header.ticks_per_second), SHORTEST_HOLD_MS)
        holds = [FIRST_HOLD_MS, *[hold] * (len(ticks) - 2), LAST_HOLD_MS]
        content = gif((scene(replay, tick, size) for tick in ticks), holds[-len(ticks) :])
    else:
        raise InputError(f"cannot export to {path}: the name must end in .png or .gif.")
    write_whole(path, content)
