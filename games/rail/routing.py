"""Each train's usual route: a short one that keeps off track which other trains use the other way.

The routes follow from the map and the journeys alone, so they hold for a whole match. They have no times, and
bind nobody. Where two tracks run side by side, they come out as one for each direction.
"""

from typing import Any

import numpy as np

from arena.game import Match

from . import heap
from .track import FAR, NOWHERE, against, beside, leads_to

ROUNDS = 3
MOVE_COST, MOST_FOR_ONCOMING = 4, 8
LONG_MATCH = 800  # steps. In one of that length, each oncoming journey adds 1 to a move's cost


def fields(cells: int, targets: int) -> dict[str, Any]:
    nodes = 4 * (cells + 1)
    return {
        "routed": np.bool_,
        "onward": (np.int16, (targets, nodes)),  # the next node of the usual route
        "journeys": (np.int16, nodes),  # how many usual routes enter each node
        "cost_from": (np.int16, nodes),  # scratch
    }


def count_journeys(match: Match, goal: int, change: int) -> None:
    for seat in range(match.trains):
        node = match.onward[goal, match.start[seat]] if match.goal[seat] == goal else NOWHERE
        while node:
            match.journeys[node] += change
            node = match.onward[goal, node]


def route_to(match: Match, goal: int) -> None:
    """Dijkstra's algorithm, back from the target."""
    match.heaped = 0
    for node in range(4 * match.cells):
        match.cost_from[node], match.onward[goal, node] = FAR, NOWHERE
        if match.distance[goal, node] == 0:
            match.cost_from[node] = 0
            heap.push(match, 0, node)
    while match.heaped:
        node = heap.pop(match)
        behind = 4 * beside(match, node >> 2, (node + 2) & 3)
        oncoming = match.journeys[against(behind, node)] * LONG_MATCH // match.last_step
        cost = min(match.cost_from[node] + MOVE_COST + min(oncoming, MOST_FOR_ONCOMING), FAR - 1)
        for earlier in range(behind, behind + 4):
            if leads_to(match, earlier, node) and cost < match.cost_from[earlier]:
                match.cost_from[earlier], match.onward[goal, earlier] = cost, node
                heap.push(match, cost, earlier)


def find_usual_routes(match: Match) -> None:
    """The trains to each target in turn make way for all the others, until little changes."""
    if match.routed:
        return
    match.routed = True
    for _ in range(ROUNDS):
        for goal in range(match.targets):
            count_journeys(match, goal, -1)
            route_to(match, goal)
            count_journeys(match, goal, 1)
