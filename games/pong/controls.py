"""Playing by keyboard."""

from arena.game import Controls, Match

from .drawing import paddle_centre
from .rules import DIRECTION, DOWN, STAY, UP


def controls(continuous: bool) -> Controls:
    def press(match: Match, seat: int, key: str | None) -> int | tuple[float]:
        action = UP if key == "up" else DOWN if key == "down" else STAY
        return (float(DIRECTION[action]),) if continuous else action

    return Controls(press, "hold up or down", ticks_per_second=16, where=paddle_centre)
