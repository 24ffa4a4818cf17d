"""The beginning of a match: a new map, in one piece, with the agents and the goal on it."""

from collections.abc import Callable
from typing import Any

from arena.game import Match, random_below

from .rules import MARGIN, OPEN, UNSEEN, WALL, is_taken, look, take_stock

OBSTACLES = 20  # in a hundred cells
LONGEST_ROOM, SHORTEST_ROOM = 8, 3
WALL_A_DOOR = 10
# The eight cells round one, clockwise from north.
RING_ROW = (-1, -1, 0, 1, 1, 1, 0, -1)
RING_COLUMN = (0, 1, 1, 1, 0, -1, -1, -1)


def leave_open(match: Match, height: int, width: int) -> None:
    pass


def would_divide(match: Match, row: int, column: int) -> bool:
    """Whether, with a wall here, the open cells beside it could not walk round it to one another."""
    groups = 0
    for side in range(0, 8, 2):
        is_open = match.ground[row + RING_ROW[side], column + RING_COLUMN[side]] == OPEN
        corner, beyond = side + 1, (side + 2) % 8
        joined = (
            match.ground[row + RING_ROW[corner], column + RING_COLUMN[corner]] == OPEN
            and match.ground[row + RING_ROW[beyond], column + RING_COLUMN[beyond]] == OPEN
        )
        groups += 1 if is_open and not joined else 0
    return groups > 1


def scatter(match: Match, height: int, width: int) -> None:
    wanted = height * width * OBSTACLES // 100
    while wanted:
        row, column = MARGIN + random_below(match, height), MARGIN + random_below(match, width)
        if match.ground[row, column] == OPEN and not would_divide(match, row, column):
            match.ground[row, column] = WALL
            wanted -= 1


def build_wall(match: Match, across: bool, line: int, first: int, length: int) -> None:
    """Walls lie on odd lines and doors on even ones, so no later wall stands in a door's way."""
    for place in range(first, first + length):
        match.ground[line if across else place, place if across else line] = WALL
    for _ in range(1 + length // WALL_A_DOOR):
        door = first + 2 * random_below(match, (length + 1) // 2)
        match.ground[line if across else door, door if across else line] = OPEN


def push(match: Match, waiting: int, top: int, left: int, height: int, width: int) -> int:
    match.queue[waiting, 0], match.queue[waiting, 1] = top, left
    match.queue[waiting + 1, 0], match.queue[waiting + 1, 1] = height, width
    return waiting + 2


def divide_into_rooms(match: Match, height: int, width: int) -> None:
    waiting = push(match, 0, MARGIN, MARGIN, height, width)
    while waiting:
        waiting -= 2
        top, left = match.queue[waiting, 0], match.queue[waiting, 1]
        height, width = match.queue[waiting + 1, 0], match.queue[waiting + 1, 1]
        longer = max(height, width)
        if longer <= LONGEST_ROOM:
            continue
        near = SHORTEST_ROOM + 2 * random_below(match, (longer - 2 * SHORTEST_ROOM + 1) // 2)
        far = longer - near - 1
        if height + random_below(match, 2) > width:
            build_wall(match, True, top + near, left, width)
            waiting = push(match, waiting, top, left, near, width)
            waiting = push(match, waiting, top + near + 1, left, far, width)
        else:
            build_wall(match, False, left + near, top, height)
            waiting = push(match, waiting, top, left, height, near)
            waiting = push(match, waiting, top, left + near + 1, height, far)


LAYOUTS = {"open": leave_open, "scattered": scatter, "rooms": divide_into_rooms}


def free_cell(match: Match, places: Any) -> tuple[int, int]:
    """One of the (places, 2), at random."""
    while True:
        pick = random_below(match, len(places))
        row, column = MARGIN + places[pick, 0], MARGIN + places[pick, 1]
        is_goal = row == match.goal_row and column == match.goal_column
        if match.ground[row, column] == OPEN and not is_goal and not is_taken(match, row, column):
            return row, column


def begin(
    layout: Callable[[Match, int, int], None], goal: bool, sight: int, max_steps: int, shrink: int
) -> Callable[..., None]:
    """The tables hold the fixed `walls`, and the cells that may be `starts` and `goals`.

    Up to `shrink` rows and columns are walled off. Small maps come more often, as their matches are short.
    """

    def start(match: Match, tables: Any) -> None:
        cut = max(random_below(match, shrink + 1), random_below(match, shrink + 1)) if shrink else 0
        height, width = tables.walls.shape[0] - cut, tables.walls.shape[1] - cut
        match.walled_off = tables.walls.size - height * width
        for row in range(match.ground.shape[0]):
            for column in range(match.ground.shape[1]):
                inside = MARGIN <= row < MARGIN + height and MARGIN <= column < MARGIN + width
                match.ground[row, column] = tables.walls[row - MARGIN, column - MARGIN] if inside else WALL
                match.known[row, column] = UNSEEN if inside else WALL
        layout(match, height, width)
        for row in range(MARGIN, MARGIN + height):
            for column in range(MARGIN, MARGIN + width):
                match.open_cells += 1 if match.ground[row, column] == OPEN else 0

        if goal:
            match.goal_row, match.goal_column = free_cell(match, tables.goals)
        for seat in range(len(match.row)):
            match.row[seat], match.column[seat] = free_cell(match, tables.starts)
            look(match, seat, sight)
        match.steps_to_90 = max_steps
        take_stock(match, 0)

    return start
