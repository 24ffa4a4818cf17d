"""The picture of a match, one unit a cell, with the border."""

from collections.abc import Iterator

import numpy as np

from arena.game import SEAT_COLOURS, Circle, Line, Match, Rect, Shape

from .rules import COLUMN_STEP, MARGIN, ROW_STEP, TRAIL, WALL
from .starts import NO_HEADING

BORDER = 0.4
FLOOR, GRID, STONE, LIGHT, CRASH = "#0e1420", "#1a2333", "#3a465e", "#ffffff", "#ff5a5a"


def shapes(match: Match) -> Iterator[Shape]:
    height, width = match.entered.shape
    board = match.cell[MARGIN:-MARGIN, MARGIN:-MARGIN]
    yield Rect(0, 0, width + 2 * BORDER, height + 2 * BORDER, STONE)
    yield Rect(BORDER, BORDER, width, height, FLOOR)
    for row in range(1, height):
        yield Rect(BORDER, BORDER + row - 0.02, width, 0.04, GRID)
    for column in range(1, width):
        yield Rect(BORDER + column - 0.02, BORDER, 0.04, height, GRID)
    for row, column in np.argwhere(board == WALL).tolist():
        yield Rect(BORDER + column, BORDER + row, 1, 1, STONE)

    cells, entered = board.tolist(), match.entered.tolist()
    for row, column in np.argwhere(board >= TRAIL).tolist():
        x, y = centre(row, column)
        colour, heading = SEAT_COLOURS[cells[row][column] - TRAIL], entered[row][column]
        if heading == NO_HEADING:
            yield Rect(x - 0.33, y - 0.33, 0.66, 0.66, colour)
        else:
            yield Line(x - COLUMN_STEP[heading], y - ROW_STEP[heading], x, y, 0.44, colour)
    for seat in range(len(match.row)):
        yield from head(match, seat)


def centre(row: int, column: int) -> tuple[float, float]:
    return BORDER + column + 0.5, BORDER + row + 0.5


def head(match: Match, seat: int) -> Iterator[Shape]:
    x, y = centre(int(match.row[seat]) - MARGIN, int(match.column[seat]) - MARGIN)
    forward_x, forward_y = COLUMN_STEP[match.heading[seat]], ROW_STEP[match.heading[seat]]
    yield Circle(x, y, 0.42, SEAT_COLOURS[seat])
    ticks_ridden = match.tick - match.resigned.any()  # nobody moves on the tick of a forfeit
    if match.survived[seat] < ticks_ridden:
        x, y = x + 0.55 * forward_x, y + 0.55 * forward_y
        for width, colour in ((0.22, FLOOR), (0.12, CRASH)):
            yield Line(x - 0.22, y - 0.22, x + 0.22, y + 0.22, width, colour)
            yield Line(x - 0.22, y + 0.22, x + 0.22, y - 0.22, width, colour)
    else:
        yield Circle(x + 0.12 * forward_x, y + 0.12 * forward_y, 0.2, LIGHT)
