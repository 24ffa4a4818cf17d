"""A team maps a grid.

On each tick the agents move one after another, and a different one goes first. A wall or an agent blocks
a move. Each agent then reveals the square around it on the team's map, through walls too. The match ends
when every open cell has been seen or, with a goal, when an agent stands on it.

Actions: 0 stay, 1 north, 2 east, 3 south, 4 west. Moves into walls are masked, and played as staying.
Reward, in hundredths: see the prices below. With team rewards, each agent gets the mean of what all earned.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from arena.game import Match, random_below

STAY = 0
ACTIONS = ("stay", "north", "east", "south", "west")
ROW_STEP = (0, -1, 0, 1, 0)
COLUMN_STEP = (0, 0, 1, 0, -1)

OPEN, WALL, UNSEEN = range(3)  # the local view reads the last two as bits
MARGIN = 4  # known walls this thick surround the map, so views need no bounds checks

NEW_CELL = 10  # for each open cell that the agent is first to see, unless there is a goal
TICK = -2
CROWDING = -2  # for each teammate in the eight cells around it
FINISH = 100
OUTLINE = 20  # with tidy rewards, for each side of a cell by which the outline of the unseen floor shrinks


def fields(height: int, width: int, agents: int) -> dict[str, Any]:
    padded = (height + 2 * MARGIN, width + 2 * MARGIN)
    return {
        "row": (np.int32, (agents,)),  # with the margin, as are all places
        "column": (np.int32, (agents,)),
        "moved": (np.int32, (agents,)),  # the last action that took effect
        "earned": (np.int32, (agents,)),
        "goal_row": np.int32,  # 0 with no goal
        "goal_column": np.int32,
        "open_cells": np.int32,
        "seen_cells": np.int32,  # of the open ones
        "shared_cells": np.int32,  # open, and seen by several agents
        "coverage": np.float64,
        "overlap": np.float64,
        "steps_to_90": np.int32,
        "success": np.int32,
        "counted_rows": np.int32,  # of `unseen_before`, that are up to date
        "ground": (np.int8, padded),  # OPEN or WALL: the truth, which no view reads
        "known": (np.int8, padded),  # the team's map
        "seen_by": (np.int16, padded),  # a bit for each agent
        "finder": (np.int8, padded),
        "visits": (np.int8, padded),
        "unseen_before": (np.int16, (height + 1, width + 1)),  # how many lie north-west of each corner
        "distance": (np.int16, padded),  # scratch, from here on
        "claim": (np.int8, padded),
        "queue": (np.int16, (height * width + 4, 2)),
    }


def is_taken(match: Match, row: int, column: int) -> bool:
    taken = False
    for seat in range(len(match.row)):
        taken |= match.row[seat] == row and match.column[seat] == column
    return taken


def move(match: Match, seat: int) -> None:
    action = match.action[seat]
    row, column = match.row[seat] + ROW_STEP[action], match.column[seat] + COLUMN_STEP[action]
    if match.ground[row, column] == WALL or is_taken(match, row, column):
        match.moved[seat] = STAY
    else:
        match.row[seat], match.column[seat], match.moved[seat] = row, column, action


def fresh(place: int, step: int, sight: int, side: int) -> tuple[int, int]:
    """The lines in sight or, after a step across them, the one that came into sight."""
    first, last = place + (sight if step > 0 else -sight), place + (-sight if step < 0 else sight)
    return max(first, MARGIN), min(last + 1, side - MARGIN)


def unseen_floor_beside(match: Match, row: int, column: int) -> int:
    count = 0
    for action in range(1, 5):
        down, across = row + ROW_STEP[action], column + COLUMN_STEP[action]
        count += 1 if match.known[down, across] == UNSEEN and match.ground[down, across] == OPEN else 0
    return count


def look(match: Match, seat: int, sight: int) -> tuple[int, int]:
    """Reveal the agent's square. Returns its open cells that are new, and how far the outline shrinks."""
    height, width = match.known.shape
    own_row, own_column, own = match.row[seat], match.column[seat], 1 << int(seat)
    found, shrunk = 0, 0
    top, bottom = fresh(own_row, ROW_STEP[match.moved[seat]], sight, height)
    left, right = fresh(own_column, COLUMN_STEP[match.moved[seat]], sight, width)
    for row in range(top, bottom):
        for column in range(left, right):
            others = match.seen_by[row, column]
            if others & own:
                continue
            match.seen_by[row, column] = others | own
            is_open = match.ground[row, column] == OPEN
            if others == 0:
                match.known[row, column], match.finder[row, column] = match.ground[row, column], seat
                match.counted_rows = min(match.counted_rows, row - MARGIN)
                if is_open:
                    found, shrunk = found + 1, shrunk + 4 - 2 * unseen_floor_beside(match, row, column)
            elif is_open and others & (others - 1) == 0:
                match.shared_cells += 1
    match.seen_cells += found
    match.visits[own_row, own_column] = min(match.visits[own_row, own_column] + 1, 100)
    for action in range(1, 5):
        match.legal[seat, action] = (
            match.known[own_row + ROW_STEP[action], own_column + COLUMN_STEP[action]] != WALL
        )
    return found, shrunk


def take_stock(match: Match, ticks: int) -> None:
    match.coverage = match.seen_cells / match.open_cells
    match.overlap = match.shared_cells / match.seen_cells
    if 10 * match.seen_cells >= 9 * match.open_cells:
        match.steps_to_90 = min(match.steps_to_90, ticks)
    counts = match.unseen_before
    for row in range(match.counted_rows, counts.shape[0] - 1):
        in_row = 0
        for column in range(counts.shape[1] - 1):
            in_row += match.known[row + MARGIN, column + MARGIN] == UNSEEN
            counts[row + 1, column + 1] = counts[row, column + 1] + in_row
    match.counted_rows = counts.shape[0] - 1


def neighbours(match: Match, seat: int) -> int:
    count = -1
    for other in range(len(match.row)):
        apart = max(abs(match.row[other] - match.row[seat]), abs(match.column[other] - match.column[seat]))
        count += 1 if apart <= 1 else 0
    return count


def play(sight: int, reward: str) -> Callable[[Match], None]:
    team_reward, outline = reward != "individual", OUTLINE if reward == "tidy" else 0

    def step(match: Match) -> None:
        agents = len(match.row)
        for turn in range(agents):
            seat = (match.tick + turn) % agents
            move(match, seat)
            found, shrunk = look(match, seat, sight)
            match.earned[seat] = TICK + (0 if match.goal_row else NEW_CELL * found + outline * shrunk)
        take_stock(match, match.tick + 1)
        if match.goal_row:
            match.success = is_taken(match, match.goal_row, match.goal_column)
            match.over = match.success
        else:
            match.over = match.seen_cells == match.open_cells

        together = 0
        for seat in range(agents):
            match.earned[seat] += CROWDING * neighbours(match, seat) + (FINISH if match.over else 0)
            together += match.earned[seat]
        for seat in range(agents):
            match.reward[seat] = together / (100 * agents) if team_reward else match.earned[seat] / 100

    return step


def resample(match: Match, seat: int) -> None:
    """A guess at the unseen cells: walls at random, as thick on the ground as in what has been seen."""
    height, width = match.known.shape
    unseen = 0
    for row in range(MARGIN, height - MARGIN):
        for column in range(MARGIN, width - MARGIN):
            unseen += match.known[row, column] == UNSEEN
    seen = (height - 2 * MARGIN) * (width - 2 * MARGIN) - match.walled_off - unseen
    surely_open = random_below(match, unseen)  # or the match would have ended
    match.open_cells = match.seen_cells
    for row in range(MARGIN, height - MARGIN):
        for column in range(MARGIN, width - MARGIN):
            if match.known[row, column] == UNSEEN:
                is_open = random_below(match, seen) < match.seen_cells or surely_open == 0
                is_open |= row == match.goal_row and column == match.goal_column
                match.ground[row, column] = OPEN if is_open else WALL
                match.open_cells += 1 if is_open else 0
                surely_open -= 1
    match.coverage = match.seen_cells / match.open_cells
