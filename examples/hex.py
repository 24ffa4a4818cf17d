"""Hex: blue joins the top to the bottom, and orange the left to the right."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from arena.game import GTP, Drawing, Game, Grid, Options, Rules, Seat, Symmetry, View
from arena.game.shapes import SEAT_COLOURS, Circle, Line, Text

NEIGHBOURS = [(0, 1), (1, 0), (1, -1), (0, -1), (-1, 0), (-1, 1)]  # clockwise from the right


class HexOptions(Options):
    size: int = Field(default=7, ge=2, le=19, description="cells a side")


def joins_edges(board, stone, seat):
    """Whether the stone's group touches both of the seat's edges. A cell holds 0, or its seat plus 1."""
    size, group, frontier = len(board), {stone}, [stone]
    while frontier:
        row, column = frontier.pop()
        for down, across in NEIGHBOURS:
            cell = row + down, column + across
            if min(cell) >= 0 and max(cell) < size and board[cell] == seat + 1 and cell not in group:
                group.add(cell)
                frontier.append(cell)
    return any(cell[seat] == 0 for cell in group) and any(cell[seat] == size - 1 for cell in group)


def start(match):
    match.acting[1] = False


def step(match):
    mover = match.tick % 2
    stone = divmod(match.action[mover], len(match.board))
    match.board[stone] = mover + 1
    match.legal[:, match.action[mover]] = False
    match.acting[mover], match.acting[1 - mover] = False, True
    if joins_edges(match.board, stone, mover):
        match.over, match.outcome[mover] = True, 1


def observe(match, seat, out):
    """Its stones, its rival's, and whether it plays from left to right."""
    out[:, :, 0], out[:, :, 1] = match.board == seat + 1, match.board == 2 - seat
    out[:, :, 2] = seat


def rules(options):
    size = options.size
    names = [f"{column}{row + 1}" for row in range(size) for column in "abcdefghijklmnopqrs"[:size]]
    half_turn = Symmetry(lambda seen: seen[::-1, ::-1], actions=range(size * size)[::-1])
    planes, layout = Box(0, 1, (size, size, 3), np.int8), Grid(np.arange(size * size).reshape(size, size))
    return Rules(
        seats=[Seat(colour, Discrete(size * size), action_names=names) for colour in ("blue", "orange")],
        fields={"board": (np.int8, (size, size))},
        start=start,
        step=step,
        perfect_information=True,
        views={"board-v1": View(planes, observe, symmetries=[half_turn], layout=layout)},
        drawing=drawing(size),
        protocol=GTP(size=size),
    )


game = Game(name="hex", summary="Join your two edges with a chain.", rules=rules, options=HexOptions)


# The drawing. Cells are one unit wide.

ROW_HEIGHT, MARGIN = 3**0.5 / 2, 1.5
CORNERS = [(np.cos(angle) / 3**0.5, np.sin(angle) / 3**0.5) for angle in np.radians(range(-30, 390, 60))]
CELL, GRID, LABEL, MARK = "#222c3f", "#46546f", "#8b98b0", "#10141c"


def centre(row, column):
    return MARGIN + column + row / 2, MARGIN + row * ROW_HEIGHT


def empty_board(size):
    cells, grid, edges, labels = [], [], [], []
    for row, column in np.ndindex(size, size):
        x, y = centre(row, column)
        cells.append(Circle(x, y, 0.57, CELL))
        for side, (down, across) in enumerate(NEIGHBOURS):
            (x1, y1), (x2, y2) = CORNERS[side : side + 2]
            ends = x + x1, y + y1, x + x2, y + y2
            beyond = [not 0 <= row + down < size, not 0 <= column + across < size]
            if all(beyond):  # a blunt corner, where the two colours share a side
                middle = x + (x1 + x2) / 2, y + (y1 + y2) / 2
                edges.append(Line(*ends[:2], *middle, 0.17, SEAT_COLOURS[0]))
                edges.append(Line(*middle, *ends[2:], 0.17, SEAT_COLOURS[1]))
            elif any(beyond):
                edges.append(Line(*ends, 0.17, SEAT_COLOURS[beyond.index(True)]))
            elif side < 3:  # the neighbours draw the other three
                grid.append(Line(*ends, 0.05, GRID))
    for line in range(size):
        labels.append(Text(*centre(-1.15, line), chr(ord("a") + line), 0.48, LABEL))
        labels.append(Text(*centre(line, -1.05), str(line + 1), 0.48, LABEL))
    return cells + grid + edges + labels


def drawing(size):
    board = empty_board(size)

    def shapes(match):
        stones = [(centre(*cell), held - 1) for cell, held in np.ndenumerate(match.board) if held]
        drawn = board + [Circle(*place, 0.37, SEAT_COLOURS[seat]) for place, seat in stones]
        if match.tick:
            last = match.action[(match.tick - 1) % 2]
            drawn.append(Circle(*centre(*divmod(last, size)), 0.12, MARK))
        return drawn

    def cell_area(match, seat, action):
        x, y = centre(*divmod(action, size))
        return x - 0.5, y - ROW_HEIGHT / 2, 1, ROW_HEIGHT

    right, bottom = centre(size - 1, size - 1)
    return Drawing(right + 1.2, bottom + 1.1, shapes, ticks_per_second=2, action_area=cell_area)
