"""The contest's text protocol, for outside programs."""

import numpy as np

from arena.game import Match

from .rules import FREE, MARGIN


def prompt(match: Match, seat: int) -> str:
    """The board as a map file, border included. The program is `1`, and every rival still riding is `2`."""
    marks = np.where(match.cell == FREE, " ", "#")
    for rider in np.flatnonzero(match.done == 0):
        marks[match.row[rider], match.column[rider]] = "1" if rider == seat else "2"
    board = marks[MARGIN - 1 : 1 - MARGIN, MARGIN - 1 : 1 - MARGIN]
    height, width = board.shape
    return f"{width} {height}\n" + "".join("".join(row) + "\n" for row in board)


def parse(match: Match, seat: int, line: str) -> int:
    if line not in ("1", "2", "3", "4"):
        raise ValueError(f"answered {line[:40]!r}, not 1, 2, 3 or 4")
    return (int(line) - 1 - int(match.heading[seat])) % 4
