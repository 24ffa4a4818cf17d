"""Planning trains one after another, each round the reservations of those before it.

A plan is a chain of *visits*, each a node with the step of its entry. Every cell lists its visits in order of
time. The search is safe-interval path planning (Phillips and Likhachev, 2011): a state is a node and a gap
between two visits, named by the earlier of them.
"""

from typing import Any

import numpy as np

from arena.game import Match

from . import heap
from .track import FAR, LEFTMOST, RIGHTMOST

NONE = 0


def fields(cells: int, seats: int, visits: int) -> dict[str, Any]:
    states = min(8 * cells, 2**15 - 1)
    return {
        "visits": np.int32,
        "states": np.int32,
        **dict.fromkeys(["first_visit", "last_visit"], (np.int32, seats)),
        "opening_visit": (np.int32, cells + 1),
        **dict.fromkeys(["visit_before", "visit_after"], (np.int32, visits)),
        **dict.fromkeys(["visit_node", "visit_enters", "visit_leaves", "visitor"], (np.int16, visits)),
        "state_gap": (np.int32, states),
        **dict.fromkeys(["state_node", "state_step", "state_parent", "state_sibling"], (np.int16, states)),
        "newest_state": (np.int16, 4 * (cells + 1)),
    }


def clear_plans(match: Match) -> None:
    match.visits = 1
    for cell in range(match.cells):
        match.opening_visit[cell] = NONE


def closing_visit(match: Match, cell: int, gap: int) -> int:
    return int(match.visit_after[gap] if gap else match.opening_visit[cell])


def offer(match: Match, seat: int, node: int, gap: int, step: int, parent: int) -> None:
    state = match.newest_state[node]
    while state and not (match.state_gap[state] == gap and match.state_step[state] <= step):
        state = match.state_sibling[state]
    arrival = step + match.distance[match.goal[seat], node] * match.period[seat]
    if state or arrival > match.last_step or match.states == len(match.state_node):
        return
    state = match.states
    match.states += 1
    match.state_node[state], match.state_gap[state], match.state_step[state] = node, gap, step
    match.state_parent[state], match.state_sibling[state] = parent, match.newest_state[node]
    match.newest_state[node] = state
    heap.push(match, arrival, state)


def offer_gaps(match: Match, seat: int, node: int, soonest: int, latest: int, parent: int) -> None:
    """Each gap in the node's cell that the train can enter between those steps, and stay in long enough."""
    stay = match.period[seat] if match.distance[match.goal[seat], node] else 1
    left_behind = match.state_node[parent] >> 2
    gap, step = NONE, soonest
    while step <= latest:
        closing = closing_visit(match, node >> 2, gap)
        swaps = (
            step == latest
            and gap
            and match.visit_leaves[gap] == step
            and match.visit_node[gap + 1] >> 2 == left_behind
        )
        if not swaps and (closing == NONE or step + stay <= match.visit_enters[closing]):
            offer(match, seat, node, gap, step, parent)
        if closing == NONE:
            return
        gap, step = closing, max(soonest, int(match.visit_leaves[closing]))


def reserve(match: Match, seat: int, last_state: int) -> bool:
    length, state = 0, last_state
    while state:
        length, state = length + 1, int(match.state_parent[state])
    if match.visits + length >= len(match.visitor):
        return False
    match.first_visit[seat], match.last_visit[seat] = match.visits, match.visits + length - 1
    match.visits += length
    state, leaves = last_state, match.state_step[last_state] + 1
    # Backwards, so that two visits of this train to one gap end up in order.
    for visit in range(match.last_visit[seat], match.first_visit[seat] - 1, -1):
        node, gap = match.state_node[state], match.state_gap[state]
        match.visit_node[visit], match.visitor[visit] = node, seat
        match.visit_enters[visit], match.visit_leaves[visit] = match.state_step[state], leaves
        closing = closing_visit(match, node >> 2, gap)
        match.visit_before[visit], match.visit_after[visit], match.visit_before[closing] = gap, closing, visit
        if gap:
            match.visit_after[gap] = visit
        else:
            match.opening_visit[node >> 2] = visit
        state, leaves = int(match.state_parent[state]), int(match.state_step[state])
    return True


def plan_train(match: Match, seat: int) -> int:
    """Reserve its quickest journey, and return the step of its arrival. FAR if it cannot arrive in time."""
    match.first_visit[seat], match.states, match.heaped = NONE, 1, 0
    for node in range(4 * match.cells):
        match.newest_state[node] = NONE
    offer_gaps(match, seat, int(match.start[seat]), max(int(match.earliest[seat]), 1) + 1, FAR, NONE)
    while match.heaped:
        state = heap.pop(match)
        node, step = int(match.state_node[state]), int(match.state_step[state])
        if match.distance[match.goal[seat], node] == 0:
            return step if reserve(match, seat, state) else FAR
        closing = closing_visit(match, node >> 2, match.state_gap[state])
        latest = int(match.visit_enters[closing]) if closing else FAR
        for lead in (LEFTMOST, RIGHTMOST):
            offer_gaps(match, seat, int(match.leads[node, lead]), step + match.period[seat], latest, state)
    return FAR
