"""Whether the trains on the map could all arrive by their routes, taking turns: the banker's algorithm.

Time plays no part. A train goes as far as its route is free, but stops only where no other has to pass it.
"""

from typing import Any

import numpy as np

from arena.game import Match

from .forecast import forecast, will_run
from .rules import on_map
from .traffic import BY_ROUTES

NOBODY = -1
# Turns, from the most harmless: a train that waits on its way may fill a place that another needs more.
ARRIVE, GET_OUT_OF_THE_WAY, MAKE_ROOM = range(3)


def fields(cells: int, seats: int) -> dict[str, Any]:
    return {
        **dict.fromkeys(["gridlocked", "waits"], np.int32),  # by the last check
        **dict.fromkeys(["gridlocked_now", "waits_now"], np.int32),  # by the check in which nobody has moved
        "cleared_now": (np.bool_, seats),
        "admitted": (np.bool_, seats),  # it is acting, and its usual move is admissible
        "admissions": (np.int32, seats),  # those seats, in order
        "admitted_before": (np.int32, seats),  # how many of them were tried before each seat
        "cleared": (np.bool_, seats),  # scratch, from here on
        "taking_part": np.int32,
        **dict.fromkeys(["participants", "chain"], (np.int32, seats)),
        **dict.fromkeys(["standing_on", "moves_made", "blocked_by"], (np.int32, seats)),
        "held": (np.int16, cells + 1),
        "needed": (np.int16, 4 * (cells + 1)),
    }


def can_wait_at(match: Match, node: int) -> bool:
    first = node & -4
    everyone = (
        match.needed[first] + match.needed[first + 1] + match.needed[first + 2] + match.needed[first + 3]
    )
    return bool(everyone == match.needed[node])


def go_to(match: Match, seat: int, row: int, moves: int) -> None:
    for place in range(np.uint64(match.moves_made[seat]), np.uint64(moves)):
        match.needed[np.uint64(match.route[np.uint64(row), place])] -= 1
    match.held[match.standing_on[seat] >> 2], match.moves_made[seat] = 0, moves
    match.cleared[seat], match.blocked_by[seat] = moves == match.route_length[row], 0
    if not match.cleared[seat]:
        match.standing_on[seat] = match.route[row, moves - 1]
        match.held[match.standing_on[seat] >> 2] = seat + 1


def free_moves(match: Match, seat: int, row: int) -> int:
    """How far along its route the train could get, from the route's beginning."""
    for place in range(np.uint64(match.moves_made[seat]), np.uint64(match.route_length[row])):
        cell = np.uint64(match.route[np.uint64(row), place] >> 2)
        if match.held[cell] and match.held[cell] != seat + 1:
            match.blocked_by[seat] = cell
            return int(np.int64(place))
    return int(match.route_length[row])


def take_turn(match: Match, seat: int, row: int, turn: int) -> bool:
    """True if it moved."""
    if turn == ARRIVE:
        if match.held[match.blocked_by[seat]]:
            return False
    elif can_wait_at(match, match.standing_on[seat]) != (turn == MAKE_ROOM):
        return False
    made, moves, length = match.moves_made[seat], free_moves(match, seat, row), match.route_length[row]
    if turn == ARRIVE and moves < length:
        return False
    while made < moves < length and not can_wait_at(match, match.route[row, moves - 1]):
        moves -= 1
    if moves > made:
        go_to(match, seat, row, moves)
    return bool(moves > made)


def take_part(match: Match, seat: int) -> None:
    match.standing_on[seat], match.moves_made[seat], match.cleared[seat] = match.node[seat], 0, False
    match.held[match.node[seat] >> 2], match.participants[match.taking_part] = seat + 1, seat
    match.taking_part, match.blocked_by[seat] = match.taking_part + 1, 0


def count_route(match: Match, row: int, change: int) -> None:
    for move in range(match.route_length[row]):
        match.needed[match.route[row, move]] += change


def set_out(match: Match) -> None:
    match.taking_part = 0
    for cell in range(np.uint64(match.cells)):
        match.held[cell] = match.occupant[cell]
    for node in range(np.uint64(4 * match.cells)):
        match.needed[node] = match.claims[node]
    for place in range(match.running):
        take_part(match, match.runners[place])


def vacate(match: Match, cell: int, mover: int) -> bool:
    """A train can follow another into its cell, so those ahead each make a move. False if they cannot."""
    length = 0
    while match.held[cell]:
        holder = match.held[cell] - 1
        has_moved = match.moves_made[holder] or not on_map(match, holder)
        cannot_move = holder == mover or match.stuck[holder] or match.route_length[holder] == 0
        if cannot_move or has_moved or length == match.taking_part:
            return False
        match.chain[length], cell = holder, match.route[holder, 0] >> 2
        length += 1
    for place in range(length - 1, -1, -1):
        go_to(match, match.chain[place], match.chain[place], 1)
    return True


def make_move(match: Match, seat: int, row: int, mover: int) -> bool:
    """The train enters the map, or the first cell of the route in that row. False if the cell stays taken."""
    if on_map(match, seat):
        if not match.moves_made[seat] and vacate(match, match.route[row, 0] >> 2, mover):
            go_to(match, seat, row, 1)
        return bool(match.moves_made[seat])
    if match.held[match.node[seat] >> 2]:
        return False
    take_part(match, seat)
    count_route(match, row, 1)
    return True


def check(match: Match, mover: int, row: int, with_others: bool) -> bool:
    """After the `mover`'s move along the route in that row, and perhaps those admitted before it.

    False if the mover could not move.
    """
    set_out(match)
    if mover != NOBODY and on_map(match, mover):
        count_route(match, mover, -1)
        count_route(match, row, 1)
    for place in range(match.admitted_before[mover] if with_others else 0):
        make_move(match, match.admissions[place], match.admissions[place], mover)
    has_moved = mover != NOBODY and make_move(match, mover, row, mover)
    turn, match.waits, match.gridlocked = ARRIVE, 0, match.taking_part
    while turn <= MAKE_ROOM and match.gridlocked:
        moved, match.gridlocked = False, 0
        for place in range(match.taking_part):
            seat = match.participants[place]
            if not match.cleared[seat] and take_turn(match, seat, row if seat == mover else seat, turn):
                moved, match.waits = True, match.waits + (0 if match.cleared[seat] else 1)
            match.gridlocked += 0 if match.cleared[seat] else 1
        turn = ARRIVE if moved else turn + 1
    return has_moved


def is_admissible(match: Match, seat: int, row: int) -> bool:
    """Its move adds no gridlock, even if all those admitted before it move too."""
    has_moved = check(match, seat, row, True)
    return bool(match.gridlocked <= match.gridlocked_now and (has_moved or on_map(match, seat)))


def assess(match: Match) -> None:
    """Once a tick: the forecast, the gridlock as it stands, and which usual moves are safe together.

    The acting trains are tried in the order of their seats, first those on the map and then those off it.
    """
    if match.surveyed == BY_ROUTES * (match.tick + 1):
        return
    match.surveyed, admitted = BY_ROUTES * (match.tick + 1), 0
    forecast(match)
    check(match, NOBODY, NOBODY, False)
    match.gridlocked_now, match.waits_now = match.gridlocked, match.waits
    for place in range(match.running):
        match.cleared_now[match.runners[place]] = match.cleared[match.runners[place]]
    for off_the_map in range(2):
        for seat in range(match.trains):
            if on_map(match, seat) != off_the_map:
                is_asked = match.acting[seat] and will_run(match, seat) and match.route_length[seat] > 0
                match.admitted_before[seat] = admitted
                match.admitted[seat] = is_asked and is_admissible(match, seat, seat)
                if match.admitted[seat]:
                    match.admissions[admitted] = seat
                    admitted += 1


def may_take(match: Match, seat: int, first: int) -> bool:
    """`is_admissible`, for the route on trial, which begins at that exit."""
    is_usual = first == match.onward[match.goal[seat], match.node[seat]]
    if is_usual and match.acting[seat] and will_run(match, seat):
        return bool(match.admitted[seat])
    return is_admissible(match, seat, len(match.route) - 1)
