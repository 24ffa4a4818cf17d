"""What a paddle sees. Both views are mirrored so that it is always on the left, and neither looks ahead."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from arena.game import Match, Symmetry, View

from .rules import BALL, DOWN, EDGE, END, PADDLE, SIDE, STAY, TOP_SPEED, UP

PIXELS = 84
# From the middle to the rim of the picture.
HALF_WIDTH, HALF_HEIGHT = END + 3 * BALL, EDGE + BALL
BRIGHT, DIM = 255, 110


def vector(match: Match, seat: int, out: Any) -> None:
    out[0] = match.paddle[seat] / EDGE
    out[1] = match.paddle[1 - seat] / EDGE
    out[2] = -SIDE[seat] * match.x / HALF_WIDTH
    out[3] = match.y / EDGE
    out[4] = -SIDE[seat] * match.speed_x / TOP_SPEED
    out[5] = match.speed_y / TOP_SPEED
    out[6] = match.speed_y / abs(match.speed_x)
    out[7] = (match.y - match.paddle[seat]) / (2 * EDGE)


def pixel(position: int, half: int) -> int:
    return min((position + half) * PIXELS // (2 * half), PIXELS - 1)


def paint(out: Any, x: int, y: int, half_height: int, shade: int) -> None:
    for row in range(pixel(y - half_height, HALF_HEIGHT), pixel(y + half_height, HALF_HEIGHT) + 1):
        for column in range(pixel(x - BALL, HALF_WIDTH), pixel(x + BALL, HALF_WIDTH) + 1):
            out[row, column] = shade


def pixels(match: Match, seat: int, out: Any) -> None:
    """The ball leaves a dim image a tick behind it, so one frame shows its speed."""
    paint(out, -SIDE[seat] * match.last_x, match.last_y, BALL, DIM)
    paint(out, -SIDE[seat] * match.x, match.y, BALL, BRIGHT)
    paint(out, -END - 2 * BALL, match.paddle[seat], PADDLE, BRIGHT)
    paint(out, END + 2 * BALL, match.paddle[1 - seat], PADDLE, BRIGHT)


UPSIDE_DOWN = Symmetry(lambda seen: seen * [-1, -1, 1, -1, 1, -1, -1, -1], actions=(STAY, DOWN, UP))


def views(continuous: bool) -> dict[str, View]:
    return {
        "vector-v1": View(
            Box(-1, 1, (8,), np.float32), vector, symmetries=[] if continuous else [UPSIDE_DOWN]
        ),
        "pixels-v1": View(Box(0, 255, (PIXELS, PIXELS), np.uint8), pixels),
    }
