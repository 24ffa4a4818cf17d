"""The bots: one that ignores the other trains, one that only avoids gridlock, and one that plans them all."""

from typing import Any

import numpy as np

from arena.game import Match, random_below

from . import gridlock
from .dispatch import onward_action
from .forecast import follow_usual_route, will_run
from .rules import LEFT, RIGHT, STOP, on_map
from .timetabling import NONE, clear_plans, plan_train
from .track import FAR, LEFTMOST, RIGHTMOST, is_fork, nearer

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


def is_safe(match: Match, seat: int, first: int) -> bool:
    """Whether or not the lower seats move."""
    trial = len(match.route) - 1
    follow_usual_route(match, seat, first, trial)
    gridlock.check(match, seat, trial, False)
    return bool(match.gridlocked <= match.gridlocked_now) and gridlock.may_take(match, seat, first)


def cautious(match: Match, seat: int) -> int:
    """It takes its usual route, or else the other branch, whenever that adds no gridlock."""
    gridlock.assess(match)
    goal, node = match.goal[seat], match.node[seat]
    usual = int(match.onward[goal, node])
    if not usual or not will_run(match, seat):
        return STOP
    if is_safe(match, seat, usual):
        return towards(match, seat, usual)
    other = int(match.leads[node, LEFTMOST] + match.leads[node, RIGHTMOST] - usual)
    has_choice = on_map(match, seat) and other != usual and match.distance[goal, other] < FAR
    return towards(match, seat, other) if has_choice and is_safe(match, seat, other) else STOP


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


BOTS = {"shortest": shortest, "cautious": cautious, "planner": planner}
