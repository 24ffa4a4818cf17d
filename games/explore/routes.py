"""The view that finds paths: how much unseen ground lies each way, and whether a teammate is nearer to it.

Paths run over the team's map, and take an unseen cell to be open.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box

from arena.game import Match, View

from .rules import COLUMN_STEP, MARGIN, ROW_STEP, UNSEEN, WALL
from .views import LOCAL, local, squash

UNREACHED = -1
# For each move: four figures of the agent's own cells, four of its teammates', and two of what it would see.
NEAR_SUM, FAR_SUM, NEAREST, FARTHEST = range(4)
OTHERS, FIRST_SIGHT, BEST_SIGHT, PER_MOVE = 4, 8, 9, 10
SHARES = LOCAL + 4 * PER_MOVE
SIZE = SHARES + 3
NEAR_DECAY, FAR_DECAY = 0.6, 0.9


def fields(height: int, width: int, agents: int) -> dict[str, Any]:
    padded = (height + 2 * MARGIN, width + 2 * MARGIN)
    return {
        "divided": np.int32,  # the tick that the next two are for, plus 1
        "share": (np.int16, agents),  # of the unseen cells
        "nearest_agent": (np.int8, padded),
        "ways": (np.int8, padded),  # scratch: a bit for each first move of a shortest path
    }


def divide(match: Match) -> None:
    """Give each cell to the agent with the shortest path to it."""
    if match.divided == match.tick + 1:
        return
    match.divided, queued, taken = match.tick + 1, len(match.row), 0
    for row in range(match.known.shape[0]):
        for column in range(match.known.shape[1]):
            match.nearest_agent[row, column] = UNREACHED
    for agent in range(queued):
        match.queue[agent, 0], match.queue[agent, 1] = match.row[agent], match.column[agent]
        match.nearest_agent[match.row[agent], match.column[agent]], match.share[agent] = agent, 0
    while taken < queued:
        row, column = match.queue[taken, 0], match.queue[taken, 1]
        agent, taken = match.nearest_agent[row, column], taken + 1
        match.share[agent] += 1 if match.known[row, column] == UNSEEN else 0
        for action in range(1, 5):
            down, across = np.uint64(row + ROW_STEP[action]), np.uint64(column + COLUMN_STEP[action])
            if match.nearest_agent[down, across] == UNREACHED and match.known[down, across] != WALL:
                match.nearest_agent[down, across] = agent
                match.queue[queued, 0], match.queue[queued, 1] = down, across
                queued += 1


def unseen_round(match: Match, row: int, column: int, sight: int) -> int:
    """How many cells an agent there would reveal."""
    counts, row, column = match.unseen_before, row - MARGIN, column - MARGIN
    top, bottom = np.uint64(max(row - sight, 0)), np.uint64(min(row + sight + 1, counts.shape[0] - 1))
    left, right = np.uint64(max(column - sight, 0)), np.uint64(min(column + sight + 1, counts.shape[1] - 1))
    return int(counts[bottom, right] - counts[top, right] - counts[bottom, left] + counts[top, left])


def count_cell(
    match: Match, seat: int, row: int, column: int, steps: int, near: float, far: float, sight: int, out: Any
) -> None:
    """Add a cell that many steps away to the figures of each move that leads there."""
    revealed = unseen_round(match, row, column, sight)
    for move in range(4 if revealed else 0):
        if match.ways[row, column] >> move & 1:
            first = LOCAL + move * PER_MOVE
            out[first + FIRST_SIGHT] = max(out[first + FIRST_SIGHT], 3 / (steps + 2))
            out[first + BEST_SIGHT] = max(out[first + BEST_SIGHT], revealed / steps)
            if match.known[row, column] == UNSEEN:
                first += 0 if match.nearest_agent[row, column] == seat else OTHERS
                out[first + NEAR_SUM] += np.float32(near)
                out[first + FAR_SUM] += np.float32(far)
                out[first + NEAREST] = max(out[first + NEAREST], 6 / (steps + 5))
                out[first + FARTHEST] = steps


def follow_paths(match: Match, seat: int, sight: int, out: Any) -> None:
    """Breadth first from the agent. `distance` holds the steps, and is 0 where no path has come."""
    for row in range(match.known.shape[0]):
        for column in range(match.known.shape[1]):
            match.distance[row, column] = 0
    match.queue[0, 0], match.queue[0, 1] = match.row[seat], match.column[seat]
    match.distance[match.row[seat], match.column[seat]] = UNREACHED
    taken, queued, ring_end, steps, near, far = 0, 1, 1, 0, 1.0, 1.0
    while taken < queued:
        if taken == ring_end:
            ring_end, steps, near, far = queued, steps + 1, near * NEAR_DECAY, far * FAR_DECAY
        row, column = match.queue[taken, 0], match.queue[taken, 1]
        taken += 1
        if steps:
            count_cell(match, seat, row, column, steps, near, far, sight, out)
        for action in range(1, 5):
            down, across = np.uint64(row + ROW_STEP[action]), np.uint64(column + COLUMN_STEP[action])
            ways = match.ways[row, column] if steps else 1 << (action - 1)
            if match.distance[down, across] == steps + 1:
                match.ways[down, across] |= ways
            elif match.distance[down, across] == 0 and match.known[down, across] != WALL:
                match.distance[down, across], match.ways[down, across] = steps + 1, ways
                match.queue[queued, 0], match.queue[queued, 1] = down, across
                queued += 1


def squash_in_place(out: Any, place: int, half: int) -> None:
    amount: Any = np.float64(out[place])  # so that plain Python rounds as compiled code does
    out[place] = squash(amount, half)


def routes(sight: int) -> Callable[[Match, int, Any], None]:
    def observe(match: Match, seat: int, out: Any) -> None:
        local(match, seat, out)
        divide(match)
        follow_paths(match, seat, sight, out)
        for first in range(LOCAL, SHARES, PER_MOVE):
            squash_in_place(out, first + BEST_SIGHT, 3)
            for whose in (first, first + OTHERS):
                squash_in_place(out, whose + NEAR_SUM, 1)
                squash_in_place(out, whose + FAR_SUM, 8)
                squash_in_place(out, whose + FARTHEST, 12)
        total, most = 0, 0
        for agent in range(len(match.share)):
            total, most = total + match.share[agent], max(most, match.share[agent])
        out[SHARES], out[SHARES + 1] = squash(match.share[seat], 16), squash(most, 16)
        out[SHARES + 2] = squash(total // len(match.share), 16)

    return observe


def view(sight: int) -> View:
    return View(Box(-1, 1, (SIZE,), np.float32), routes(sight))
