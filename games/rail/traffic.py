"""Where the trains on the map are bound, if each takes its shortest path, and the ways round them."""

from typing import Any

import numpy as np

from arena.game import Match

from .rules import on_map
from .track import FAR, LEFTMOST, RIGHTMOST, against, is_fork, nearer

# Which oncoming trains a detour keeps out of the way of.
BOUND, IN_TIME, ALL = range(3)
MARGIN = 2  # steps
BY_SHORTEST_PATHS, BY_ROUTES = 1, -1  # how the claims were made


def fields(cells: int) -> dict[str, Any]:
    nodes = 4 * (cells + 1)
    return {
        "surveyed": np.int32,  # the tick that the rest is for, plus 1, signed by how it was made
        "searches": np.int32,
        "searched": (np.int32, nodes),
        "claims": (np.int16, nodes),  # how many will enter each node
        "soonest": (np.int16, nodes),  # in how many steps the first will
        "claimant": (np.int16, nodes),  # and who that is
        "bound": (np.bool_, nodes),  # one has no fork left before it
    }


def route_fields(seats: int, longest: int) -> dict[str, Any]:
    """The nodes to come, with a row for each train. The last row is for a route on trial."""
    return {"route_length": (np.int32, seats + 1), "route": (np.int16, (seats + 1, longest))}


def until_next_cell(match: Match, seat: int) -> int:
    """In steps. A train off the map has first to enter."""
    return int(
        match.down[seat] + match.period[seat] - match.progress[seat] + (0 if on_map(match, seat) else 1)
    )


def spare_steps(match: Match, seat: int, moves: int) -> int:
    """How long before the match's end the train would arrive, that many moves away, if nothing held it."""
    return int(match.last_step - match.tick - until_next_cell(match, seat) - (moves - 1) * match.period[seat])


def clear_claims(match: Match) -> None:
    for node in range(4 * match.cells):
        match.claims[node], match.bound[node] = 0, False


def add_claim(match: Match, seat: int, node: int, steps: int, bound: bool) -> None:
    if match.claims[node] == 0 or steps < match.soonest[node]:
        match.soonest[node], match.claimant[node] = min(steps, FAR), seat
    match.claims[node] += 1
    match.bound[node] |= bound


def survey(match: Match) -> None:
    if match.surveyed == BY_SHORTEST_PATHS * (match.tick + 1):
        return
    match.surveyed = BY_SHORTEST_PATHS * (match.tick + 1)
    clear_claims(match)
    for seat in range(match.trains):
        goal, node, steps, bound = match.goal[seat], int(match.node[seat]), until_next_cell(match, seat), True
        while on_map(match, seat) and not match.stuck[seat] and 0 < match.distance[goal, node] < FAR:
            bound = bound and not is_fork(match, node)
            node = nearer(match, goal, node)
            add_claim(match, seat, node, steps, bound)
            steps += match.period[seat]


def opposing(match: Match, seat: int, node: int) -> int:
    """The other trains' claims. A train's own path may come back the way that it went."""
    return 0 if match.claimant[node] == seat else int(match.claims[node])


def is_barred(match: Match, seat: int, node: int, following: int, steps: int, avoiding: int) -> bool:
    """For a move that the train would make in that many steps."""
    holder, reverse = match.occupant[following >> 2] - 1, against(node, following)
    if holder >= 0 and match.stuck[holder]:
        return True
    if not opposing(match, seat, reverse):
        return False
    too_soon = match.soonest[reverse] <= steps + match.period[seat] + MARGIN
    return bool(avoiding == ALL or match.bound[reverse] or (avoiding == IN_TIME and too_soon))


def detour(match: Match, seat: int, first: int, avoiding: int) -> tuple[int, int]:
    """Breadth first, from that exit: the moves to the target, or FAR; and how many nodes could be reached."""
    goal, steps = match.goal[seat], until_next_cell(match, seat)
    if is_barred(match, seat, int(match.node[seat]), first, steps, avoiding):
        return FAR, 0
    match.searches += 1
    match.queue[0], match.searched[first] = first, match.searches
    taken, queued, moves, ring_end = 0, 1, 0, 0
    while taken < queued:
        if taken == ring_end:
            moves, ring_end, steps = moves + 1, queued, steps + match.period[seat]
        node = int(match.queue[taken])
        taken += 1
        if match.distance[goal, node] == 0:
            return moves, queued
        for lead in (LEFTMOST, RIGHTMOST):
            following = int(match.leads[node, lead])
            if match.searched[following] != match.searches and not is_barred(
                match, seat, node, following, steps, avoiding
            ):
                match.queue[queued], match.searched[following] = following, match.searches
                queued += 1
    return FAR, queued
