"""Track: Flatland's 16-bit cells, and the graph that a match builds from them.

Headings and a cell's sides are 0 to 3: north, east, south, west. Cells with track are numbered from 1. A
*node* is a train's place, 4 · cell + heading, so node 0 can stand for none.
"""

from itertools import combinations
from typing import Any

import numpy as np

from arena.game import Match

ROW_STEP = (-1, 0, 1, 0)
COLUMN_STEP = (0, 1, 0, -1)
LEFTMOST, AHEAD, RIGHTMOST = range(3)
NOWHERE = 0
FAR = 30_000  # the distance to a target that cannot be reached


def way(heading: int, onward: int) -> int:
    """The bit that lets a train with that heading leave by that side."""
    return 1 << (15 - 4 * heading - onward)


def link(side: int, other: int) -> int:
    """The bits of a piece of track between two sides. From a side to itself, it is a dead end."""
    return way((side + 2) & 3, other) | way((other + 2) & 3, side)


def _valid_cells() -> frozenset[int]:
    straights, curves = [link(0, 2), link(1, 3)], [link(side, (side + 1) & 3) for side in range(4)]
    crossing = sum(straights)
    return frozenset(
        [0, crossing, *straights, *curves, *(link(side, side) for side in range(4))]
        + [base | curve for base in (*straights, crossing) for curve in curves]  # switches and single slips
        + [curves[side] | curves[side - 1] for side in range(4)]  # symmetric switches
        + [crossing | curves[side] | curves[side + 2] for side in range(2)]  # double slips
    )


VALID = _valid_cells()
PLAIN = frozenset(
    link(*sides) for sides in [*combinations(range(4), 2), *((side, side) for side in range(4))]
)


def tables() -> dict[str, Any]:
    return {name: np.isin(np.arange(2**16), [*own]) for name, own in (("valid", VALID), ("plain", PLAIN))}


def fields(height: int, width: int, cells: int, targets: int) -> dict[str, Any]:
    cells += 1
    return {
        "cells": np.int32,  # one past the last
        "targets": np.int32,
        "grid": (np.int32, (height, width)),
        "cell_at": (np.int16, (height, width)),
        "row_of": (np.int16, cells),
        "column_of": (np.int16, cells),
        "junction": (np.bool_, cells),  # where paths can meet or part: also starts and targets
        "leads": (np.int16, (4 * cells, 3)),  # with one exit, all three are it
        "target": (np.int16, targets),
        "distance": (np.int16, (targets, 4 * cells)),  # in moves
        "queue": (np.int16, 4 * cells),  # scratch
    }


def beside(match: Match, cell: int, side: int) -> int:
    """For a side that track leaves by."""
    return int(match.cell_at[match.row_of[cell] + ROW_STEP[side], match.column_of[cell] + COLUMN_STEP[side]])


def build_graph(match: Match, tables: Any) -> None:
    match.cells, match.targets = 1, 0
    for row in range(match.grid.shape[0]):
        for column in range(match.grid.shape[1]):
            match.cell_at[row, column] = match.cells if match.grid[row, column] else 0
            if match.grid[row, column]:
                match.row_of[match.cells], match.column_of[match.cells] = row, column
                match.junction[match.cells] = not tables.plain[match.grid[row, column]]
                match.cells += 1
    for node in range(4, 4 * match.cells):
        cell, heading = node >> 2, node & 3
        bits, leftmost, ahead, rightmost = match.grid[match.row_of[cell], match.column_of[cell]], 0, 0, 0
        for turn in range(-1, 3):
            onward = (heading + turn) & 3
            if bits & way(heading, onward):
                rightmost = 4 * beside(match, cell, onward) + onward
                leftmost, ahead = leftmost if leftmost else rightmost, rightmost if turn == 0 else ahead
        match.leads[node, LEFTMOST], match.leads[node, RIGHTMOST] = leftmost, rightmost
        match.leads[node, AHEAD] = leftmost if leftmost == rightmost else ahead


def leads_to(match: Match, node: int, following: int) -> bool:
    return bool(match.leads[node, LEFTMOST] == following or match.leads[node, RIGHTMOST] == following)


def add_target(match: Match, cell: int) -> int:
    """Its number. The first time, every node's distance to it is measured."""
    for known in range(match.targets):
        if match.target[known] == cell:
            return known
    goal, taken, queued = int(match.targets), 0, 0
    match.targets += 1
    match.target[goal], match.junction[cell] = cell, True
    for node in range(4 * match.cells):
        match.distance[goal, node] = FAR
        if node >> 2 == cell and match.leads[node, LEFTMOST]:
            match.distance[goal, node], match.queue[queued] = 0, node
            queued += 1
    while taken < queued:
        node = int(match.queue[taken])
        taken += 1
        behind = 4 * beside(match, node >> 2, (node + 2) & 3)
        for earlier in range(behind, behind + 4):
            if leads_to(match, earlier, node) and match.distance[goal, earlier] == FAR:
                match.distance[goal, earlier], match.queue[queued] = match.distance[goal, node] + 1, earlier
                queued += 1
    return goal


def is_fork(match: Match, node: int) -> bool:
    return bool(match.leads[node, LEFTMOST] != match.leads[node, RIGHTMOST])


def nearer(match: Match, goal: int, node: int) -> int:
    """The next node on a shortest path."""
    left, right = match.leads[node, LEFTMOST], match.leads[node, RIGHTMOST]
    return int(left if match.distance[goal, left] <= match.distance[goal, right] else right)


def against(node: int, following: int) -> int:
    """The node of a train that makes the move from `node` to `following` the other way."""
    return (node & -4) + ((following + 2) & 3)
