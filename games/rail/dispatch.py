"""A tick of the match: who is asked, what they are paid, and when it ends."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from arena.game import Match

from .deadlocks import find_deadlocks, is_hopeless
from .rules import DONE, FORWARD, LEFT, NOTHING, READY, RIGHT, STOP, on_map, run_trains
from .track import AHEAD, FAR, LEFTMOST, RIGHTMOST, is_fork

PAUSE = 3  # steps until a train that chose to stop is asked again


class Prices(NamedTuple):
    """Beside 1 for arriving."""

    deadlock: float
    stranded: float
    """For being under way at the end."""
    toll: float
    """For a whole match on the map."""
    lateness: float
    """For being a whole match late."""


PRICES = {
    # A train that counts only its own reward must lose by being in the way, or pairs wait for ever.
    "shaped": Prices(deadlock=-2.0, stranded=-1.0, toll=-1.0, lateness=-1.0),
    "arrivals": Prices(deadlock=-1.0, stranded=-0.2, toll=-0.3, lateness=-0.3),
}


def fields(seats: int) -> dict[str, Any]:
    return {
        **dict.fromkeys(["arrived", "deadlocked", "normalised_score"], np.float64),
        "penalty": (np.int32, seats),  # Flatland's return
        "standing": (np.int32, seats),  # what a train does when it is not asked
        "ask_at": (np.int32, seats),
        "moved_at": (np.int32, seats),
        "settled": (np.bool_, seats),  # it has been paid for its arrival or its deadlock
    }


def onward_action(match: Match, node: int) -> int:
    """Forward, except on a symmetric switch, where that would stop the train."""
    return FORWARD if match.leads[node, AHEAD] else LEFT


def travel_time(match: Match, seat: int) -> int:
    """Flatland's: the cells on the shortest path, both ends counted, times the period. With no path, 0."""
    moves = match.distance[match.goal[seat], match.node[seat]]
    return 0 if moves == FAR else int((moves + 1) * match.period[seat])


def ask_everyone(match: Match, seat: int, now: int) -> None:
    match.acting[seat] = True


def ask_at_choices(match: Match, seat: int, now: int) -> None:
    """To depart, to pick a branch, and to enter a junction. Elsewhere a train runs on."""
    node, goal, running = match.node[seat], match.goal[seat], on_map(match, seat)
    left, right = match.leads[node, LEFTMOST], match.leads[node, RIGHTMOST]
    forks = running and is_fork(match, node)
    if running:
        before_junction = match.junction[left >> 2] != 0 and match.distance[goal, left] > 0
        has_choice = match.progress[seat] + 1 == match.period[seat] and (forks or before_junction)
        match.standing[seat] = STOP if has_choice else onward_action(match, node)
    else:
        has_choice = match.state[seat] == READY and match.occupant[node >> 2] == 0
        match.standing[seat] = NOTHING
    match.acting[seat] = (
        has_choice and now >= match.ask_at[seat] and not match.down[seat] and not match.stuck[seat]
    )
    if match.acting[seat]:
        for action in range(STOP):
            match.legal[seat, action] = not forks and action == onward_action(match, node)
        if forks:
            lost = match.distance[goal, node] == FAR
            match.legal[seat, LEFT] = lost or match.distance[goal, left] < FAR
            match.legal[seat, RIGHT] = lost or match.distance[goal, right] < FAR


def settle_accounts(match: Match, shaped: bool, if_stranded: float) -> None:
    """As at the last step, however early nothing could move any more."""
    arrived, stuck, total = 0, 0, 0
    for seat in range(match.trains):
        if match.state[seat] != DONE:
            late = min(match.latest[seat] - match.last_step - travel_time(match, seat), 0)
            match.penalty[seat] = late if on_map(match, seat) else -travel_time(match, seat)
            stranded = on_map(match, seat) and not match.stuck[seat]
            match.reward[seat] += (if_stranded if stranded else 0) if shaped else match.penalty[seat]
        arrived += 1 if match.state[seat] == DONE else 0
        stuck += 1 if match.stuck[seat] else 0
        total += max(match.penalty[seat], -match.last_step)
    match.arrived, match.deadlocked = arrived / match.trains, stuck / match.trains
    match.normalised_score = 1 + total / (match.last_step * match.trains)
    for seat in range(len(match.outcome)):
        match.outcome[seat] = match.normalised_score


def play(ask: Callable[[Match, int, int], None], reward: str, end_early: bool) -> Callable[[Match], None]:
    shaped = reward in PRICES
    deadlock, stranded, toll, lateness = PRICES[reward if shaped else "shaped"]

    def step(match: Match) -> None:
        now, hope, travelling = match.tick + 1, False, False
        for seat in range(match.trains):
            match.command[seat] = match.action[seat] if match.acting[seat] else match.standing[seat]
            if match.acting[seat] and match.command[seat] == STOP:
                match.ask_at[seat] = match.tick + PAUSE
        if run_trains(match):
            find_deadlocks(match)
        for seat in range(match.trains):
            if match.state[seat] != DONE:
                if match.wants[seat] and not match.blocked[seat]:
                    match.moved_at[seat] = now
                if shaped and match.stuck[seat] and not match.settled[seat]:
                    match.reward[seat], match.settled[seat] = deadlock, True
                if shaped and on_map(match, seat) and not match.stuck[seat]:
                    match.reward[seat] = toll / match.last_step
                hope, travelling = hope or not is_hopeless(match, seat), True
                ask(match, seat, now)
            elif not match.done[seat]:
                match.done[seat], match.penalty[seat] = True, min(match.latest[seat] - now, 0)
                late = match.penalty[seat]
                match.reward[seat] = 1 - lateness * late / match.last_step if shaped else late
        match.over = now >= match.last_step or not (hope if end_early else travelling)
        if match.over:
            settle_accounts(match, shaped, stranded)

    return step
