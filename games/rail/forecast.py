"""Who will use which track, if each train keeps to its usual route."""

from typing import Any

import numpy as np

from arena.game import Match

from .routing import find_usual_routes
from .rules import READY, WAITING, on_map
from .track import FAR, is_fork
from .traffic import add_claim, clear_claims, spare_steps, until_next_cell

DUE_SOON = 16  # steps


def fields(cells: int, seats: int) -> dict[str, Any]:
    nodes = 4 * (cells + 1)
    return {
        "running": np.int32,
        "runners": (np.int32, seats),  # the seats of those that are
        "last_claim": (np.int16, nodes),  # in how many steps the last claimant will enter
        "demand": (np.int16, (nodes, 2)),  # by trains off the map: ready, and due soon
    }


def follow_usual_route(match: Match, seat: int, first: int, row: int) -> None:
    """Into that row of `route`. One that is too long for it loses its end."""
    node, length = first, 0
    while node and length < match.route.shape[1]:
        match.route[row, length] = node
        node, length = int(match.onward[match.goal[seat], node]), length + 1
    match.route_length[row] = length


def claim_route(match: Match, seat: int) -> None:
    node, steps, bound = int(match.node[seat]), until_next_cell(match, seat), True
    for move in range(match.route_length[seat]):
        bound, node = bound and not is_fork(match, node), int(match.route[seat, move])
        add_claim(match, seat, node, steps, bound)
        match.last_claim[node] = max(match.last_claim[node], min(steps, FAR))
        steps += match.period[seat]


def will_run(match: Match, seat: int) -> bool:
    """It is on the map and not stuck, or it may soon depart and could still arrive in time."""
    if on_map(match, seat):
        return not match.stuck[seat]
    due = match.state[seat] == READY or (
        match.state[seat] == WAITING and match.earliest[seat] <= match.tick + DUE_SOON
    )
    return bool(due and spare_steps(match, seat, match.distance[match.goal[seat], match.node[seat]]) >= 0)


def forecast(match: Match) -> None:
    find_usual_routes(match)
    clear_claims(match)
    match.running = 0
    for node in range(4 * match.cells):
        match.last_claim[node], match.demand[node, 0], match.demand[node, 1] = 0, 0, 0
    for seat in range(match.trains):
        if not will_run(match, seat):
            continue
        follow_usual_route(match, seat, int(match.onward[match.goal[seat], match.node[seat]]), seat)
        if on_map(match, seat):
            match.runners[match.running] = seat
            match.running += 1
            claim_route(match, seat)
        else:
            for move in range(match.route_length[seat]):
                match.demand[match.route[seat, move], 0 if match.state[seat] == READY else 1] += 1
