"""A board as text, for `showboard`."""

from string import digits

import numpy as np

from arena.engine.board import Board

MARKS = ".XO"


def diagram(board: Board) -> str | None:
    """None unless the game has a field `board`, whose cells are its first actions and hold 0, 1 or 2."""
    size, record, names = board.words.protocol.size, board.sim.record(0), board.spec.seats[0].action_names
    cells = np.ravel(record["board"]).tolist() if "board" in record.dtype.names else []
    if len(cells) != size * size or len(names) < len(cells) or not set(cells) <= {0, 1, 2}:
        return None
    lines = ["   " + " ".join(name.rstrip(digits) for name in names[:size])]
    for first in range(0, len(cells), size):
        row = "".join(filter(str.isdigit, names[first]))
        lines.append(f"{row:>2} " + " ".join(MARKS[int(cell)] for cell in cells[first : first + size]))
    return "\n".join(lines)
