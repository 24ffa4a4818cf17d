"""Playing by keyboard."""

from arena.game import Controls, Match

from .drawing import centre
from .rules import MARGIN, STRAIGHT

HEADINGS = {"up": 0, "right": 1, "down": 2, "left": 3}


def press(match: Match, seat: int, key: str | None) -> int:
    """A key that would turn the cycle back on its trail is ignored."""
    action = (HEADINGS[key] - int(match.heading[seat])) % 4 if key in HEADINGS else STRAIGHT
    return action if match.legal[seat, action] else STRAIGHT


def where(match: Match, seat: int) -> tuple[float, float]:
    return centre(int(match.row[seat]) - MARGIN, int(match.column[seat]) - MARGIN)


CONTROLS = Controls(press, "steer up, down, left or right", ticks_per_second=4, where=where)
