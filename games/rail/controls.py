"""Driving one train by keyboard. The match waits wherever the driver is asked."""

from arena.game import Controls, Match

from .bots import shortest
from .drawing import centre
from .rules import LEFT, RIGHT, STOP

TURNS = {"left": LEFT, "right": RIGHT, "down": STOP}


def press(match: Match, seat: int, key: str | None) -> int | None:
    action = shortest(match, seat) if key == "up" else TURNS.get(key or "")
    return int(action) if action is not None and match.legal[seat, action] else None


def where(match: Match, seat: int) -> tuple[float, float]:
    return centre(match, int(match.node[seat]) >> 2)


CONTROLS = Controls(press, "up for the shortest way, down to wait, left or right at a fork", where=where)
