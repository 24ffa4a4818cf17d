"""Pong: two paddles, first to `points`.

Lengths are integers, measured from the middle of the court, with x to the right and y downwards. Every
division rounds towards zero, so a mirrored match plays out mirrored, to the unit.

Actions: 0 stay, 1 up, 2 down; or one number, from −1 (up) to 1 (down).
Reward: 1 for a point won, and −1 for a point lost.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena.game import Match, random_below

STAY, UP, DOWN = range(3)
DIRECTION = (0, -1, 1)
SIDE = (-1, 1)  # of each seat's paddle

# The ball's centre meets a paddle at ±END, and a wall at ±EDGE.
END, EDGE = 7168, 5120
BALL, PADDLE = 160, 736  # half of the ball's width, and of a paddle's length
REACH = BALL + PADDLE
TRAVEL = EDGE + BALL - PADDLE  # how far from the middle a paddle can go
PADDLE_SPEED = 256  # a power of two, so that scaling a continuous action is exact on every device
SERVE_SPEED, TOP_SPEED = 512, 3584
SPEED_UP = 8  # each hit adds one part in this many
SHALLOWEST = REACH // 4

FIELDS: dict[str, Any] = {
    "paddle": (np.int32, (2,)),  # the y of each one's middle
    "x": np.int32,
    "y": np.int32,
    "speed_x": np.int32,
    "speed_y": np.int32,
    "last_x": np.int32,
    "last_y": np.int32,
    "points": (np.int32, (2,)),
    "hits": (np.int32, (2,)),
    "missed": np.bool_,  # the ball is out, and the next tick serves
}


def scale(value: int, times: int, over: int) -> int:
    """value · times / over, for `times` of 0 or more and `over` above 0."""
    size = abs(np.int64(value)) * times // over
    return int(size if value > 0 else -size)


def fold(y: int) -> tuple[int, int]:
    """Where a ball bound for y is once the walls have turned it, and −1 if it now goes the other way."""
    turned = 1
    while abs(y) > EDGE:
        y, turned = (2 * EDGE if y > 0 else -2 * EDGE) - y, -turned
    return y, turned


def arrival(match: Match) -> tuple[int, int]:
    """`fold`, for where the ball crosses the end that it is bound for."""
    to_go = END - (match.x if match.speed_x > 0 else -match.x)
    return fold(match.y + scale(match.speed_y, to_go, abs(match.speed_x)))


def serve(match: Match) -> None:
    """To either side, up or down, at a slope from a quarter to a half. Both paddles start afresh."""
    match.x, match.y = 0, random_below(match, EDGE + 1) - EDGE // 2
    match.last_x, match.last_y = match.x, match.y
    match.speed_x = SIDE[random_below(match, 2)] * SERVE_SPEED
    slope = SERVE_SPEED // 4 + random_below(match, SERVE_SPEED // 4 + 1)
    match.speed_y = SIDE[random_below(match, 2)] * slope
    match.paddle[0], match.paddle[1] = 0, 0
    match.missed = False


def strike(match: Match, seat: int, y: int, falling: bool) -> None:
    """The paddle's tip returns the ball at 45 degrees.

    Its middle keeps the ball's way up or down, at a shallow slope: a level ball could be kept up for ever.
    """
    offset = y - match.paddle[seat]
    if abs(offset) < SHALLOWEST:
        offset = SHALLOWEST if falling else -SHALLOWEST
    speed = min(abs(match.speed_x) + abs(match.speed_x) // SPEED_UP, TOP_SPEED)
    match.x, match.y = SIDE[seat] * END, y
    match.speed_x, match.speed_y = -SIDE[seat] * speed, scale(offset, speed, REACH)
    match.hits[seat] += 1


def discrete_move(match: Match, seat: int) -> int:
    return int(DIRECTION[match.action[seat]] * PADDLE_SPEED)


def continuous_move(match: Match, seat: int) -> int:
    return int(match.action[seat, 0] * PADDLE_SPEED)


def play_to(points: int, move: Callable[[Match, int], int]) -> Callable[[Match], None]:
    def step(match: Match) -> None:
        if match.missed:
            serve(match)
            return
        for seat in range(2):
            match.paddle[seat] = min(max(match.paddle[seat] + move(match, seat), -TRAVEL), TRAVEL)
        match.last_x, match.last_y = match.x, match.y

        # The paddle is tested where the ball crosses its line, however fast it flies.
        if abs(match.x + match.speed_x) >= END:
            seat = 1 if match.speed_x > 0 else 0
            y, turned = arrival(match)
            if abs(y - match.paddle[seat]) <= REACH:
                strike(match, seat, y, turned * match.speed_y > 0)
                return
            match.x, match.y, match.missed = SIDE[seat] * (END + 2 * BALL), y, True
            match.reward[seat], match.reward[1 - seat] = -1, 1
            match.points[1 - seat] += 1
            match.outcome[1 - seat] = match.points[1 - seat]
            match.over = match.points[1 - seat] == points
        else:
            y, turned = fold(match.y + match.speed_y)
            match.x, match.y, match.speed_y = match.x + match.speed_x, y, turned * match.speed_y

    return step
