"""Chambers: how much of its territory a cycle can really fill.

A cycle cannot come back through a one-cell gap, so of the chambers behind such gaps it fills only one chain.
And it steps from dark cells to light ones, so a surplus of either colour is wasted.
"""

from typing import Any

import numpy as np

from arena.game import Match

from . import territory
from .rules import MARGIN

NOBODYS, MINE, THEIRS, SHARED = range(4)
CELLS, LINKS, FILL = range(3)  # of `holdings`
# What the walk keeps for each cell on its path. The last two are pairs, by colour.
PLACE, TURN, LOWEST, COUNT, BEYOND = 0, 1, 2, 3, 5
MOST_CELLS = 1024  # on a larger board its fields would weigh down every match, whatever the view


def fields(height: int, width: int) -> dict[str, Any]:
    """A place is a cell's number on the board with one row and one column to spare, for its walls."""
    places = (height + 2) * (width + 1)
    return {
        "surveyed": np.int32,  # which tick and side the rest is for
        "holdings": (np.int32, (2, 3)),  # mine, then theirs
        "shared": np.int32,
        "apart": np.bool_,
        "owner": (np.int8, (places,)),
        "order": (np.int16, (places,)),
        "path": (np.int16, (height * width, 7)),
    }


def place_of(match: Match, row: int, column: int) -> int:
    return int((row - MARGIN + 1) * (match.entered.shape[1] + 1) + column - MARGIN)


def survey(match: Match, seat: int) -> int:
    """Share the board out. Returns 0 or, if the seat's holdings are those called theirs, 1.

    In a duel, one survey serves both seats.
    """
    side = seat if len(match.row) == 2 else 0
    focus = seat - side
    if match.surveyed != 4 * match.tick + focus + 1:
        match.surveyed = 4 * match.tick + focus + 1
        territory.scan(match)
        territory.clear(match)
        territory.add_exits(match, match.mine, focus)
        territory.add_rivals(match, focus)
        territory.spread(match)
        match.holdings[0, CELLS], match.holdings[1, CELLS], match.apart = territory.tally(match)
        match.holdings[0, LINKS] = territory.links(match, match.mine)
        match.holdings[1, LINKS] = territory.links(match, match.theirs)
        mark_owners(match)
        match.holdings[0, FILL] = longest_fill(match, focus, MINE)
        match.holdings[1, FILL] = longest_fill(match, territory.nearest_rival(match, focus), THEIRS)
    return side


def mark_owners(match: Match) -> None:
    (height, width), words = match.entered.shape, len(match.open)
    match.shared = 0
    for word in range(words):
        match.shared += territory.count(match.mine[word] & match.theirs[word])
    for row in range(height):
        shift, first = row // words * (width + 1), (row + 1) * (width + 1)
        mine, theirs = match.mine[row % words] >> shift, match.theirs[row % words] >> shift
        for column in range(width):
            match.owner[np.uint64(first + column)] = (mine >> column & 1) + 2 * (theirs >> column & 1)
    for place in range(len(match.order)):
        match.order[place] = 0


def longest_fill(match: Match, seat: int, owner: int) -> int:
    """An upper bound on the cycle's moves among that owner's cells.

    A depth-first walk finds the chambers, as Hopcroft and Tarjan's finds biconnected components.
    """
    stride, path, head = (
        match.entered.shape[1] + 1,
        match.path,
        place_of(match, match.row[seat], match.column[seat]),
    )
    steps, depth, visited = (-stride, 1, stride, -1), 0, 1
    enter(match, 0, head, 1)
    while True:
        here, turn, lowest, onward = path[depth, PLACE], path[depth, TURN], path[depth, LOWEST], np.int64(-1)
        while turn < 4 and onward < 0:
            there, turn = np.uint64(here + steps[turn]), turn + 1
            if match.owner[there] == owner or there == head:
                if match.order[there]:
                    lowest = min(lowest, match.order[there])
                else:
                    onward = np.int64(there)
        path[depth, TURN], path[depth, LOWEST] = turn, lowest
        if onward >= 0:
            depth, visited = depth + 1, visited + 1
            enter(match, depth, int(onward), visited)
        elif depth:
            leave(match, depth)
            depth -= 1
        else:
            return int(path[0, BEYOND])


def enter(match: Match, depth: int, place: int, visited: int) -> None:
    """Colours alternate along the path, so a cell's is its depth's parity."""
    step = match.path[depth]
    match.order[place] = step[LOWEST] = visited
    step[PLACE], step[TURN], step[BEYOND], step[BEYOND + 1] = place, 0, 0, 0
    step[COUNT], step[COUNT + 1] = 1 - depth % 2, depth % 2


def leave(match: Match, depth: int) -> None:
    step, before, own = match.path[depth], match.path[depth - 1], depth % 2
    if step[LOWEST] < match.order[before[PLACE]]:  # there is another way back, so they share a chamber
        before[LOWEST] = min(before[LOWEST], step[LOWEST])
        for colour in range(2):
            before[COUNT + colour] += step[COUNT + colour]
            before[BEYOND + colour] = max(before[BEYOND + colour], step[BEYOND + colour])
    else:
        first, second = step[COUNT + own], step[COUNT + 1 - own]
        ending_on_first = 2 * min(first, second + 1) - 1 + step[BEYOND + own]
        ending_on_second = 2 * min(first, second) + step[BEYOND + 1 - own]
        before[BEYOND + 1 - own] = max(before[BEYOND + 1 - own], ending_on_first, ending_on_second)
