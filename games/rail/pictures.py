"""The views for convolutions: the whole map, and the part of it round the train."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from arena.game import Match, View

from . import gridlock
from .rules import BROKEN, on_map
from .track import COLUMN_STEP, FAR, LEFTMOST, ROW_STEP, against, is_fork, nearer
from .traffic import opposing, spare_steps
from .views import moves_left

PLANE_SIDE = 36
TRACK, HEADINGS, TROUBLE, ROUTE, SELF, CLOCK = 0, 4, 8, 9, 10, 11

NEARBY_SIDE, OWN_ROW, OWN_COLUMN = 16, 10, 8
RAILS, OWN_ROUTE, OTHER_ROUTES, ONCOMING, TRAINS, DEPARTED, SPARE = range(7)


def mark(match: Match, out: Any, plane: int, cell: int, value: int) -> None:
    scale = -(-max(match.grid.shape[0], match.grid.shape[1]) // PLANE_SIDE)
    out[plane, match.row_of[cell] // scale, match.column_of[cell] // scale] = value


def whole_map(match: Match, seat: int, out: Any) -> None:
    """A map of more than 36 cells a side is shrunk to fit."""
    if seat >= match.trains:
        return
    for node in range(4, 4 * match.cells):
        if match.leads[node, LEFTMOST]:
            mark(match, out, TRACK + (node & 3), node >> 2, 255 if is_fork(match, node) else 128)
    for other in range(match.trains):
        cell = match.node[other] >> 2
        if on_map(match, other) or other == seat:
            mark(match, out, HEADINGS + (match.node[other] & 3), cell, 255 // match.period[other])
            if match.stuck[other] or match.state[other] == BROKEN:
                mark(
                    match, out, TROUBLE, cell, 255 if match.stuck[other] else min(4 * match.down[other], 200)
                )
    goal, node = match.goal[seat], int(match.node[seat])
    mark(match, out, SELF, node >> 2, 255 if on_map(match, seat) else 128)
    mark(match, out, CLOCK, node >> 2, min(max(spare_steps(match, seat, moves_left(match, seat)), 0), 255))
    while 0 < match.distance[goal, node] < FAR:
        node = nearer(match, goal, node)
        mark(match, out, ROUTE, node >> 2, 128 if match.distance[goal, node] else 255)


def mark_nearby(match: Match, seat: int, out: Any, plane: int, cell: int, value: int) -> None:
    """The picture is turned so that the train heads up it."""
    own, heading = match.node[seat] >> 2, match.node[seat] & 3
    south, east = match.row_of[cell] - match.row_of[own], match.column_of[cell] - match.column_of[own]
    row = OWN_ROW - south * ROW_STEP[heading] - east * COLUMN_STEP[heading]
    column = OWN_COLUMN + south * COLUMN_STEP[heading] - east * ROW_STEP[heading]
    if 0 <= row < NEARBY_SIDE and 0 <= column < NEARBY_SIDE:
        out[plane, row, column] = max(out[plane, row, column], value)


def brightness(steps: int) -> int:
    """The sooner, the brighter."""
    return 63 + 192 * 16 // (steps + 16)


def nearby(match: Match, seat: int, out: Any) -> None:
    if seat >= match.trains:
        return
    gridlock.assess(match)
    for cell in range(1, match.cells):
        mark_nearby(match, seat, out, RAILS, cell, 255 if match.junction[cell] else 128)
        for node in range(4 * cell, 4 * cell + 4):
            if opposing(match, seat, node):
                mark_nearby(match, seat, out, OTHER_ROUTES, cell, brightness(match.soonest[node]))
        other = match.occupant[cell] - 1
        if other >= 0:
            mark_nearby(
                match, seat, out, TRAINS, cell, brightness(match.down[other] + 4 * match.period[other])
            )
    node = int(match.node[seat])
    while match.onward[match.goal[seat], node]:
        following = int(match.onward[match.goal[seat], node])
        mark_nearby(match, seat, out, OWN_ROUTE, following >> 2, 255)
        if opposing(match, seat, against(node, following)):
            soonest = match.soonest[against(node, following)]
            mark_nearby(match, seat, out, ONCOMING, node >> 2, brightness(soonest))
        node = following
    out[DEPARTED, OWN_ROW, OWN_COLUMN] = 255 if on_map(match, seat) else 0
    out[SPARE, OWN_ROW, OWN_COLUMN] = min(
        max(4 * spare_steps(match, seat, moves_left(match, seat)) + 64, 0), 255
    )


WHOLE_MAP = View(Box(0, 255, (CLOCK + 1, PLANE_SIDE, PLANE_SIDE), np.uint8), whole_map)
NEARBY = View(Box(0, 255, (SPARE + 1, NEARBY_SIDE, NEARBY_SIDE), np.uint8), nearby)
