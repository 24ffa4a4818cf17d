"""Trains that can never move again, whatever anybody does."""

from typing import Any

import numpy as np

from arena.game import Match

from .rules import on_map
from .track import LEFTMOST, RIGHTMOST


def fields(seats: int) -> dict[str, Any]:
    return {"stuck": (np.bool_, seats), "barred": (np.bool_, (seats, 3))}


def ahead_of(match: Match, seat: int, lead: int) -> int:
    """The seat of the train in that exit, or −1."""
    return int(match.occupant[match.leads[match.node[seat], lead] >> 2]) - 1


def is_pinned(match: Match, other: int, by: int) -> bool:
    """Whether the other train cannot leave while this one stays. A ring of three or more can turn."""
    return bool(
        (ahead_of(match, other, LEFTMOST) == by or match.barred[other, LEFTMOST])
        and (ahead_of(match, other, RIGHTMOST) == by or match.barred[other, RIGHTMOST])
    )


def find_deadlocks(match: Match) -> None:
    """An exit is barred if it holds a train that is pinned. A train is stuck if all its exits are."""
    hemmed_in = 0
    for seat in range(match.trains):
        if on_map(match, seat) and not match.stuck[seat]:
            match.barred[seat, LEFTMOST], match.barred[seat, RIGHTMOST] = False, False
            if ahead_of(match, seat, LEFTMOST) >= 0 and ahead_of(match, seat, RIGHTMOST) >= 0:
                match.movers[hemmed_in] = seat
                hemmed_in += 1
    spreading = hemmed_in > 0
    while spreading:
        spreading = False
        for number in range(hemmed_in):
            seat = match.movers[number]
            for lead in (LEFTMOST, RIGHTMOST):
                if not match.barred[seat, lead] and is_pinned(match, ahead_of(match, seat, lead), seat):
                    match.barred[seat, lead], spreading = True, True
            match.stuck[seat] = match.barred[seat, LEFTMOST] and match.barred[seat, RIGHTMOST]


def is_hopeless(match: Match, seat: int) -> bool:
    """For a train that has not arrived: it is stuck, or a stuck train stands on its start."""
    holder = match.occupant[match.node[seat] >> 2] - 1
    return bool(holder >= 0 and match.stuck[holder])
