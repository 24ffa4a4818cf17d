"""What a cycle sees. Both views turn with the cycle, and keep their shape on any board."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from arena.game import Match, Symmetry, View

from . import territory
from .rules import BACK, COLUMN_STEP, FREE, LEFT, MARGIN, RIGHT, ROW_STEP, STRAIGHT, TRAIL, WALL, ahead

SIDE = 2 * MARGIN + 1
WINDOW = SIDE * SIDE
LOCAL = WINDOW + 7
PER_MOVE = 7
MIRRORED_TURNS = [STRAIGHT, LEFT, BACK, RIGHT]
# By heading: where the window's north-west cell goes, and how far a step south and a step east move it.
WINDOW_WALK = ((0, SIDE, 1), (WINDOW - SIDE, 1, -SIDE), (WINDOW - 1, -SIDE, -1), (SIDE - 1, -1, SIDE))


def squash(amount: int, half: int) -> float:
    """Into −1 to 1, keeping small differences visible: `half` maps to one half."""
    return amount / (abs(amount) + half)


def local(match: Match, seat: int, out: Any) -> None:
    """The 11×11 cells round the head, farthest ahead first, then the nearest rival."""
    heading = match.heading[seat]
    first, down, across = WINDOW_WALK[heading]
    top, left = match.row[seat] - MARGIN, match.column[seat] - MARGIN
    for row in range(SIDE):
        cells = match.cell[top + row, left:]
        for column in range(SIDE):
            # An unsigned index spares the check for a negative one.
            out[np.uint64(first + row * down + column * across)] = min(cells[column], WALL)

    nearest = territory.nearest_rival(match, seat)
    for rival in range(len(match.row)):
        south, east = match.row[rival] - match.row[seat], match.column[rival] - match.column[seat]
        forward = south * ROW_STEP[heading] + east * COLUMN_STEP[heading]
        rightward = south * COLUMN_STEP[heading] - east * ROW_STEP[heading]
        if rival != seat and not match.done[rival] and max(abs(forward), abs(rightward)) <= MARGIN:
            out[(MARGIN - forward) * SIDE + MARGIN + rightward] = -1
        if rival == nearest:
            out[WINDOW] = squash(forward, 4)
            out[WINDOW + 1] = squash(rightward, 4)
            out[WINDOW + 2] = squash(abs(forward) + abs(rightward), 4)
            out[WINDOW + 3 + ((match.heading[rival] - heading) & 3)] = 1


def with_territory(match: Match, seat: int, out: Any) -> None:
    """The local view, then seven figures for each action; all seven are 0 where the move is blocked."""
    local(match, seat, out)
    territory.scan(match)
    for action in range(4):
        row, column = ahead(match, seat, action)
        if match.cell[row, column] == FREE:
            mine, theirs, apart = territory.after_move(match, seat, row, column)
            first = LOCAL + action * PER_MOVE
            out[first] = 1
            out[first + 1] = squash(mine, 32)
            out[first + 2] = squash(theirs, 32)
            out[first + 3] = squash(mine - theirs, 8)
            out[first + 4] = apart
            out[first + 5] = territory.contested(match, seat, row, column)
            out[first + 6] = territory.exits(match, row, column) / 4


def whole_board(match: Match, seat: int, out: Any) -> None:
    """0 is free, 1 a wall, 2 + seat a trail, and 6 + seat a head."""
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            out[row, column] = match.cell[row + MARGIN, column + MARGIN]
    for rider in range(len(match.row)):
        out[match.row[rider] - MARGIN, match.column[rider] - MARGIN] = TRAIL + 4 + rider


def state(height: int, width: int) -> View:
    return View(Box(0, TRAIL + 7, (height, width), np.int8), whole_board)


def mirrored(seen: NDArray[Any]) -> NDArray[Any]:
    """Of either view."""
    window, (forward, rightward, distance) = seen[:WINDOW].reshape(SIDE, SIDE), seen[WINDOW : WINDOW + 3]
    headings, moves = seen[WINDOW + 3 : LOCAL], seen[LOCAL:].reshape(4, -1)
    parts = window[:, ::-1], [forward, -rightward, distance], headings[MIRRORED_TURNS], moves[MIRRORED_TURNS]
    return np.concatenate(parts, axis=None)


MIRROR = Symmetry(mirrored, MIRRORED_TURNS)
VIEWS = {
    "territory-v1": View(
        Box(-1, 1, (LOCAL + 4 * PER_MOVE,), np.float32), with_territory, symmetries=[MIRROR]
    ),
    "local-v1": View(Box(-1, 1, (LOCAL,), np.float32), local, symmetries=[MIRROR]),
}
