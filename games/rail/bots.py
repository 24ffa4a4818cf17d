"""The bots: one that ignores the other trains, and one that plans them all."""

from typing import Any

import numpy as np

from arena.game import Match, random_below

from .dispatch import onward_action
from .rules import LEFT, RIGHT, STOP, on_map
from .timetabling import NONE, clear_plans, plan_train
from .track import FAR, LEFTMOST, is_fork, nearer

ORDERS = 160  # of priority, that the planner tries
RESERVE = 120  # steps before the end. An arrival later than this may not survive a few breakdowns.
LEFT_OUT = 2 * RESERVE**2


def fields(seats: int) -> dict[str, Any]:
    return dict.fromkeys(["priority", "best_priority", "risk"], (np.int32, seats))


def towards(match: Match, seat: int, following: int) -> int:
    node = match.node[seat]
    if not on_map(match, seat) or not is_fork(match, node):
        return onward_action(match, node)
    return LEFT if following == match.leads[node, LEFTMOST] else RIGHT


def shortest(match: Match, seat: int) -> int:
    return towards(match, seat, nearer(match, match.goal[seat], match.node[seat]))


def plan_in_order(match: Match) -> int:
    """The plans' cost: for trains left out, for arrivals near the end, and a little for lateness."""
    clear_plans(match)
    cost = 0
    for place in range(match.trains):
        seat = match.priority[place]
        arrival = plan_train(match, seat)
        risk = max(arrival - match.last_step + RESERVE, 0) ** 2 + 10 * max(arrival - match.latest[seat], 0)
        match.risk[place] = LEFT_OUT if arrival == FAR else risk
        cost += match.risk[place]
    return cost


def bring_forward(match: Match, place: int, earlier: int) -> None:
    for moved in range(place, earlier, -1):
        match.priority[moved], match.priority[moved - 1] = match.priority[moved - 1], match.priority[moved]


def first_guess(match: Match) -> None:
    """Whoever could arrive first goes first."""
    for seat in range(match.trains):
        match.risk[seat] = (
            match.earliest[seat] + match.distance[match.goal[seat], match.start[seat]] * match.period[seat]
        )
        match.priority[seat], place = seat, seat
        while place and match.risk[match.priority[place - 1]] > match.risk[seat]:
            place -= 1
        bring_forward(match, seat, place)


def plan(match: Match) -> None:
    """Hill-climbing: a train that fares badly moves up the order, and stays if the cost is no worse."""
    first_guess(match)
    best = 2**62
    for attempt in range(ORDERS + 1):
        cost = plan_in_order(match)
        if attempt == ORDERS:
            return
        for place in range(match.trains):
            if cost <= best:
                match.best_priority[place] = match.priority[place]
            match.priority[place] = match.best_priority[place]
        best = min(best, cost)
        one, other = random_below(match, match.trains), random_below(match, match.trains)
        place = one if match.risk[one] > match.risk[other] else other
        if attempt + 1 < ORDERS:
            bring_forward(match, place, random_below(match, max(place, 1)))


def planner(match: Match, seat: int) -> int:
    """It enters a cell only after the train that is planned to be there before it, however late that is."""
    if match.visits == 0:
        plan(match)
    visit = match.first_visit[seat] + match.entered[seat]
    if match.first_visit[seat] == NONE:
        return shortest(match, seat) if on_map(match, seat) else STOP
    if visit > match.last_visit[seat] or (
        on_map(match, seat) and match.visit_node[visit - 1] != match.node[seat]
    ):
        return shortest(match, seat)  # somebody else has been driving
    before = match.visit_before[visit]
    other = match.visitor[before]
    leaving = not on_map(match, seat) or match.progress[seat] + 1 == match.period[seat]
    if leaving and before and match.first_visit[other] + match.entered[other] <= before:
        return STOP
    return towards(match, seat, match.visit_node[visit])


BOTS = {"shortest": shortest, "planner": planner}
