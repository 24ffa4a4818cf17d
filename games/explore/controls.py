"""Playing by keyboard. The match waits for each move."""

from arena.game import Controls, Match

from .drawing import centre

MOVES = {"fire": 0, "up": 1, "right": 2, "down": 3, "left": 4}


def press(match: Match, seat: int, key: str | None) -> int | None:
    return MOVES[key] if key in MOVES and match.legal[seat, MOVES[key]] else None


def where(match: Match, seat: int) -> tuple[float, float]:
    return centre(match, match.row[seat], match.column[seat])


CONTROLS = Controls(press, "step up, down, left or right; fire to stay", ticks_per_second=6, where=where)
