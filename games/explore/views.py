"""What an agent sees. Both views read the team's map alone, and neither finds a path."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from arena.game import Match, View

from .rules import COLUMN_STEP, MARGIN, OPEN, ROW_STEP, WALL

SIDE = 2 * MARGIN + 1
BANDS = (-64, -7, -2, 3, 8, 65)  # where the far field's blocks begin and end, from the agent
MATES = 3

# Where each part of the local view begins.
WALLS, FOG = 0, SIDE * SIDE
FAR = 2 * FOG
TEAM = FAR + 25
GOAL = TEAM + 3 * MATES
MOVED = GOAL + 3
VISITS = MOVED + 5
LOCAL = VISITS + 5

FLOOR_PLANE, WALL_PLANE, OWN_PLANE, TEAM_PLANE, GOAL_PLANE = range(5)


def squash(amount: int, half: int) -> float:
    """Into −1 to 1, keeping small differences visible: `half` maps to one half."""
    return amount / (abs(amount) + half)


def point_to(match: Match, seat: int, row: int, column: int, out: Any, first: int) -> None:
    south, east = row - match.row[seat], column - match.column[seat]
    out[first], out[first + 1] = squash(south, 4), squash(east, 4)
    out[first + 2] = 1 - squash(abs(south) + abs(east), 4)


def far_field(match: Match, seat: int, out: Any) -> None:
    counts = match.unseen_before
    height, width = counts.shape[0] - 1, counts.shape[1] - 1
    row, column = match.row[seat] - MARGIN, match.column[seat] - MARGIN
    for down in range(5):
        top, bottom = min(max(row + BANDS[down], 0), height), min(max(row + BANDS[down + 1], 0), height)
        before = 0
        for across in range(5):
            right = min(max(column + BANDS[across + 1], 0), width)
            so_far = counts[bottom, right] - counts[top, right]
            out[FAR + 5 * down + across] = squash(so_far - before, 4)
            before = so_far


def teammates(match: Match, seat: int, out: Any) -> None:
    """The nearest first."""
    agents, passed = len(match.row), -1
    for place in range(min(MATES, agents - 1)):
        nearest = 1 << 20
        for mate in range(agents):
            steps = abs(match.row[mate] - match.row[seat]) + abs(match.column[mate] - match.column[seat])
            rank = 8 * steps + mate
            if mate != seat and passed < rank < nearest:
                nearest = rank
        passed, mate = nearest, nearest % 8
        point_to(match, seat, match.row[mate], match.column[mate], out, TEAM + 3 * place)


def local(match: Match, seat: int, out: Any) -> None:
    own_row, own_column = match.row[seat], match.column[seat]
    top, left = max(own_row - MARGIN, 0), max(own_column - MARGIN, 0)  # spares checks for negative indices
    for row in range(SIDE):
        for column in range(SIDE):
            cell, place = match.known[top + row, left + column], row * SIDE + column
            out[WALLS + place], out[FOG + place] = cell & 1, cell >> 1
    far_field(match, seat, out)
    teammates(match, seat, out)
    if match.goal_row:
        point_to(match, seat, match.goal_row, match.goal_column, out, GOAL)
    out[MOVED + match.moved[seat]] = 1
    for action in range(5):
        out[VISITS + action] = squash(
            match.visits[own_row + ROW_STEP[action], own_column + COLUMN_STEP[action]], 2
        )


def whole_map(match: Match, seat: int, out: Any) -> None:
    for row in range(out.shape[1]):
        for column in range(out.shape[2]):
            cell = match.known[row + MARGIN, column + MARGIN]
            out[FLOOR_PLANE, row, column], out[WALL_PLANE, row, column] = cell == OPEN, cell == WALL
    for agent in range(len(match.row)):
        plane = OWN_PLANE if agent == seat else TEAM_PLANE
        out[plane, match.row[agent] - MARGIN, match.column[agent] - MARGIN] = 1
    if match.goal_row:
        out[GOAL_PLANE, match.goal_row - MARGIN, match.goal_column - MARGIN] = 1


def views(height: int, width: int) -> dict[str, View]:
    return {
        "local-v1": View(Box(-1, 1, (LOCAL,), np.float32), local),
        "map-v1": View(Box(0, 1, (5, height, width), np.uint8), whole_map),
    }
