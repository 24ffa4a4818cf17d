"""Tron, by the rules of the 2010 Google AI Challenge.

Cycles move at once, a cell a tick, and every cell they have been in stays blocked. A cycle crashes on
entering a blocked cell, or the same cell as another. The longer it lasts, the better it places, so
two that crash together draw.

Actions: 0 straight on, 1 right, 2 back, 3 left. Back is legal only on the first tick.
Reward: paid once, when a cycle's place is known: the share of rivals that it outlasts, less the share
that outlast it.
"""

from typing import Any

import numpy as np

from arena.game import Match

STRAIGHT, RIGHT, BACK, LEFT = range(4)
ACTIONS = ("straight", "right", "back", "left")
# By heading: north, east, south, west.
ROW_STEP = (-1, 0, 1, 0)
COLUMN_STEP = (0, 1, 0, -1)

FREE, WALL, TRAIL = range(3)  # a seat's trail is TRAIL + seat
MARGIN = 5  # walls this thick surround the board, so views need no bounds checks


def fields(height: int, width: int, players: int) -> dict[str, Any]:
    return {
        "row": (np.int32, (players,)),  # of each head, in `cell`
        "column": (np.int32, (players,)),
        "heading": (np.int32, (players,)),
        "survived": (np.int32, (players,)),  # moves made
        "cell": (np.int8, (height + 2 * MARGIN, width + 2 * MARGIN)),
        "entered": (np.int8, (height, width)),  # the heading that each trail cell was entered with
    }


def ahead(match: Match, seat: int, action: int) -> tuple[int, int]:
    """The cell that an action leads to."""
    heading = (match.heading[seat] + action) & 3
    return match.row[seat] + ROW_STEP[heading], match.column[seat] + COLUMN_STEP[heading]


def crashes(match: Match, seat: int) -> bool:
    row, column = ahead(match, seat, STRAIGHT)
    crashed: bool = match.cell[row, column] != FREE
    for rival in range(len(match.row)):
        if rival != seat and match.acting[rival]:
            rival_row, rival_column = ahead(match, rival, STRAIGHT)
            crashed |= rival_row == row and rival_column == column
    return crashed


def step(match: Match) -> None:
    players = len(match.row)
    riding, left = 0, 0
    for seat in range(players):
        if match.acting[seat]:
            match.heading[seat] = (match.heading[seat] + match.action[seat]) & 3
            riding += 1
    for seat in range(players):
        if match.acting[seat]:
            match.done[seat] = crashes(match, seat)
            left += 0 if match.done[seat] else 1
    match.over = left <= 1

    for seat in range(players):
        if not match.acting[seat]:
            continue
        if match.done[seat]:
            match.reward[seat] = (players - riding - left) / (players - 1)
            continue
        row, column = ahead(match, seat, STRAIGHT)
        match.row[seat], match.column[seat] = row, column
        match.cell[row, column] = TRAIL + seat
        match.entered[row - MARGIN, column - MARGIN] = match.heading[seat]
        match.legal[seat, BACK] = False
        match.survived[seat] += 1
        match.outcome[seat] = match.survived[seat]
        if match.over:
            match.reward[seat] = 1
