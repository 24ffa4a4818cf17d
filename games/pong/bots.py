"""The bots. Each picks a height, and takes the middle of its paddle there as fast as it can."""

from collections.abc import Callable
from typing import Any

from arena.game import Match

from .rules import DOWN, PADDLE_SPEED, SIDE, STAY, UP, arrival

Aim = Callable[[Match, int], int]


def at_the_ball(match: Match, seat: int) -> int:
    """Where the ball is about to be."""
    return int(match.y + match.speed_y)


def at_its_arrival(match: Match, seat: int) -> int:
    """While the ball is going away, the middle of the court."""
    return arrival(match)[0] if match.speed_x * SIDE[seat] > 0 and not match.missed else 0


def by_steps(aim: Aim) -> Callable[[Match, int], int]:
    def bot(match: Match, seat: int) -> int:
        gap = aim(match, seat) - match.paddle[seat]
        return STAY if abs(gap) <= PADDLE_SPEED // 2 else DOWN if gap > 0 else UP

    return bot


def smoothly(aim: Aim) -> Callable[[Match, int], tuple[float]]:
    def bot(match: Match, seat: int) -> tuple[float]:
        return (min(max((aim(match, seat) - match.paddle[seat]) / PADDLE_SPEED, -1.0), 1.0),)

    return bot


def bots(continuous: bool) -> dict[str, Callable[..., Any]]:
    steer = smoothly if continuous else by_steps
    return {"tracker": steer(at_the_ball), "predictor": steer(at_its_arrival)}
