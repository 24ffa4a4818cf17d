"""One step of the railway, by the rules of Flatland (flatland-rl 4.3.0). docs/rail.md words them.

Actions: 0 nothing, 1 left, 2 forward, 3 right, 4 stop.
"""

import math
from typing import Any

import numpy as np

from arena.game import Match, random_below

from .track import AHEAD, LEFTMOST, NOWHERE, RIGHTMOST

NOTHING, LEFT, FORWARD, RIGHT, STOP = range(5)
ACTIONS = ("nothing", "left", "forward", "right", "stop")
WAITING, READY, BROKEN_OFF_MAP, MOVING, STOPPED, BROKEN, DONE = range(7)
LEAD = (AHEAD, LEFTMOST, AHEAD, RIGHTMOST, AHEAD)  # by action
DRAWS = 2**30


def fields(cells: int, seats: int) -> dict[str, Any]:
    timetable = ["start", "goal", "period", "earliest", "latest"]
    situation = ["state", "node", "progress", "down", "entered"]  # off the map, `node` is its start
    scratch = ["command", "wants", "blocked", "movers"]
    breakdowns = ["interval", "shortest_repair", "longest_repair"]
    return {
        "next_breakdown": np.int64,  # counted in trains' steps
        **dict.fromkeys(["trains", "last_step", *breakdowns], np.int32),
        **dict.fromkeys([*timetable, *situation, *scratch], (np.int32, seats)),
        "occupant": (np.int16, cells + 1),  # seat + 1
        "contested": (np.bool_, cells + 1),
    }


def on_map(match: Match, seat: int) -> bool:
    return bool(MOVING <= match.state[seat] <= BROKEN)


def is_move(action: int) -> bool:
    return LEFT <= action <= RIGHT


def schedule_breakdown(match: Match) -> None:
    """Each train breaks on each step with chance 1 − exp(−1 / interval), so the gaps are geometric."""
    match.next_breakdown += 1 + int(-match.interval * math.log((random_below(match, DRAWS) + 0.5) / DRAWS))


def resample(match: Match, seat: int) -> None:
    """Only the time of the next breakdown is hidden. The gaps have no memory, so it is drawn afresh."""
    if match.interval:
        match.next_breakdown = 0
        schedule_breakdown(match)


def break_down(match: Match) -> None:
    """The draws do not depend on the play, so a seed brings the same breakdowns to every player."""
    while match.interval and match.next_breakdown <= match.trains:
        steps = (
            match.shortest_repair + random_below(match, match.longest_repair - match.shortest_repair + 1) + 1
        )
        if match.down[match.next_breakdown - 1] == 0:
            match.down[match.next_breakdown - 1] = steps
        schedule_breakdown(match)
    match.next_breakdown -= match.trains


def wanted_node(match: Match, seat: int, now: int) -> int:
    state, action, broken = match.state[seat], match.command[seat], match.down[seat] > 0
    onward = match.leads[match.node[seat], LEAD[action]]
    if onward == NOWHERE:
        return NOWHERE
    if state == READY:
        return (
            int(match.start[seat]) if is_move(action) else NOWHERE
        )  # it claims the cell even if it has broken
    if state == BROKEN_OFF_MAP:
        enters = not broken and now >= match.earliest[seat] and action != NOTHING
        return int(match.start[seat]) if enters else NOWHERE
    runs = not broken and (is_move(action) or (state == MOVING and action == NOTHING))
    return (
        int(onward)
        if runs and on_map(match, seat) and match.progress[seat] + 1 == match.period[seat]
        else NOWHERE
    )


def resolve_conflicts(match: Match, movers: int) -> None:
    """The lowest index wins a cell, a swap blocks both, and a block passes back along the chain."""
    for number in range(movers):
        seat = match.movers[number]
        cell = match.wants[seat] >> 2
        holder = match.occupant[cell] - 1
        swaps = holder >= 0 and on_map(match, seat) and match.wants[holder] >> 2 == match.node[seat] >> 2
        match.blocked[seat] = swaps or match.contested[cell] != 0
        match.contested[cell] = True
    spreading = True
    while spreading:
        spreading = False
        for number in range(movers):
            seat = match.movers[number]
            holder = match.occupant[match.wants[seat] >> 2] - 1
            if holder >= 0 and not match.blocked[seat] and (match.blocked[holder] or not match.wants[holder]):
                match.blocked[seat], spreading = True, True
    for number in range(movers):
        seat = match.movers[number]
        match.contested[match.wants[seat] >> 2] = False
        if on_map(match, seat) and not match.blocked[seat]:
            match.occupant[match.node[seat] >> 2] = 0


def advance(match: Match, seat: int, now: int) -> bool:
    """The train's next state and place. True if it entered a cell."""
    state, action = match.state[seat], match.command[seat]
    enters = match.wants[seat] != NOWHERE and not match.blocked[seat] and match.down[seat] == 0
    if match.down[seat]:
        match.state[seat] = BROKEN if state >= MOVING else BROKEN_OFF_MAP
    elif enters:
        match.node[seat], match.progress[seat] = match.wants[seat], 0
        match.entered[seat] += 1
        arrives = match.node[seat] >> 2 == match.target[match.goal[seat]]
        match.state[seat] = DONE if arrives else STOPPED if action == STOP else MOVING
        match.occupant[match.node[seat] >> 2] = 0 if arrives else seat + 1
    elif state < MOVING:
        match.state[seat] = READY if now >= match.earliest[seat] else WAITING
    else:
        runs = is_move(action) or (state == MOVING and action == NOTHING)
        runs = (
            runs and match.wants[seat] == NOWHERE and match.leads[match.node[seat], LEAD[action]] != NOWHERE
        )
        match.state[seat] = MOVING if runs else STOPPED
        match.progress[seat] += 1 if runs else 0
    return enters


def run_trains(match: Match) -> bool:
    """Carry out each train's `command`. True if any entered a cell."""
    now, movers, moved = match.tick + 1, 0, False
    break_down(match)
    for seat in range(match.trains):
        idle = match.state[seat] == DONE or match.state[seat] == WAITING
        match.wants[seat] = NOWHERE if idle else wanted_node(match, seat, now)
        if match.wants[seat]:
            match.movers[movers] = seat
            movers += 1
    resolve_conflicts(match, movers)
    for seat in range(match.trains):
        if match.state[seat] != DONE:
            moved |= advance(match, seat, now)
        match.down[seat] = max(match.down[seat] - 1, 0)
    return moved
