"""The view that follows routes round the traffic, and looks for gridlock. docs/rail.md lists every number."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from arena.game import Match, View

from . import gridlock
from .forecast import follow_usual_route
from .rules import MOVING, READY, on_map
from .track import FAR, RIGHTMOST, against, is_fork
from .traffic import opposing, spare_steps, until_next_cell
from .views import OWN, PER_BRANCH, describe_branch, moves_left, near, own_situation, squash

NETWORK = 10
# A branch begins as in `branches-v1`. These are where its further groups begin, and its whole size.
GRIDLOCK, OTHERS, BRANCH = PER_BRANCH, PER_BRANCH + 10, PER_BRANCH + 23
FIRST_BRANCH = OWN + NETWORK


def density(match: Match, amount: int, half: int) -> float:
    """For each 200 cells of track, so that it means the same on a large map."""
    return squash(200 * amount, half * match.cells)


def network(match: Match, seat: int, out: Any) -> None:
    """How the other trains stand."""
    work, in_time, standing, behind, held_up = 0, 0, 0, 0, 0
    last_move = 0 if match.running else match.tick
    for other in range(match.trains):
        if match.state[other] <= READY and spare_steps(match, other, moves_left(match, other)) >= 0:
            in_time, work = in_time + 1, work + match.period[other]
    for place in range(match.running):
        other = match.runners[place]
        standing += 0 if match.state[other] == MOVING else 1
        last_move = max(last_move, match.moved_at[other])
        for move in range(min(match.route_length[other], 16)):
            if other != seat and match.route[other, move] == match.node[seat]:
                behind += 1
                held_up += 1 if match.period[other] < match.period[seat] else 0
    steps_left = match.last_step - match.tick
    out[0], out[1] = density(match, in_time, 16), density(match, work, steps_left // 4 + 2)
    out[2], out[3] = density(match, match.running - standing, 8), density(match, standing, 4)
    out[4] = squash(match.tick - last_move, 8)
    out[5], out[6], out[7] = squash(behind, 2), squash(held_up, 1), squash(match.gridlocked_now, 2)
    out[8], out[9] = on_map(match, seat) and not match.cleared_now[seat], density(match, match.waits_now, 4)


def is_shelter(match: Match, seat: int, node: int) -> bool:
    """Nobody is expected through its cell on another heading."""
    others = 0
    for turn in range(1, 4):
        others += opposing(match, seat, (node & -4) + ((node + turn) & 3))
    return others == 0


def others_on_the_route(match: Match, seat: int, out: Any) -> None:
    trial, node, steps = len(match.route) - 1, int(match.node[seat]), until_next_cell(match, seat)
    exposed, delay, slowed, most, ready, due, with_it, first_ready = -1, 0, 0, 0, 0, 0, 0, FAR
    standing, ahead = 0, 0
    for move in range(match.route_length[trial]):
        following = int(match.route[trial, move])
        reverse, other = against(node, following), match.occupant[following >> 2] - 1
        if exposed < 0 and is_shelter(match, seat, following):
            exposed = move
        if opposing(match, seat, reverse):
            most, delay = max(most, match.claims[reverse]), max(delay, match.last_claim[reverse] - steps)
        if other >= 0 and other != seat and match.node[other] == following:
            shared = min(match.route_length[trial] - move, moves_left(match, other))
            slower = match.period[other] - match.period[seat]
            slowed = max(slowed, match.down[other] + shared * slower - move * match.period[seat])
        if other >= 0 and other != seat and match.state[other] != MOVING:
            standing += 1
        ahead += match.claims[following]
        if match.demand[reverse, 0]:
            first_ready = min(first_ready, move)
        ready, due = ready + match.demand[reverse, 0], due + match.demand[reverse, 1]
        with_it, node, steps = with_it + match.demand[following, 0], following, steps + match.period[seat]
    spare = spare_steps(match, seat, match.route_length[trial])
    out[0], out[1] = near(exposed) if exposed >= 0 else 0, squash(most, 2)
    out[2], out[3], out[4] = squash(delay, 24), squash(slowed, 24), squash(spare - max(delay, slowed), 24)
    out[5], out[6], out[7] = squash(standing, 2), squash(ready, 48), squash(due, 24)
    out[8], out[9] = squash(with_it, 96), near(first_ready) if ready else 0
    out[10], out[11] = squash(match.route_length[trial] * match.period[seat], 96), squash(spare, 8)
    out[12] = squash(ahead, 64)


def branch(match: Match, seat: int, first: int, out: Any) -> None:
    goal, trial = match.goal[seat], len(match.route) - 1
    follow_usual_route(match, seat, first, trial)
    describe_branch(match, seat, out)
    gridlock.check(match, seat, trial, False)
    own, added = out[GRIDLOCK:], match.gridlocked - match.gridlocked_now
    own[0], own[1], own[2], own[3] = not match.cleared[seat], added > 0, added < 0, squash(added, 2)
    own[4], own[5] = squash(match.gridlocked, 2), squash(match.waits - match.waits_now, 1)
    direct = match.distance[goal, first] + 1
    own[6], own[7] = squash(direct - moves_left(match, seat), 8), squash(spare_steps(match, seat, direct), 8)
    own[8] = first == match.onward[goal, match.node[seat]]
    own[9] = not gridlock.may_take(match, seat, first)
    others_on_the_route(match, seat, out[OTHERS:])


def routes(match: Match, seat: int, out: Any) -> None:
    """The train's own situation, the network's, and then its branches as `branches-v1` orders them."""
    if seat >= match.trains or moves_left(match, seat) == 0:
        return
    gridlock.assess(match)
    own_situation(match, seat, out)
    if match.stuck[seat]:
        return
    network(match, seat, out[OWN:])
    node = int(match.node[seat])
    forks = on_map(match, seat) and is_fork(match, node)
    for side in range(1 + forks):
        first = (
            int(match.leads[node, RIGHTMOST * side]) if forks else int(match.onward[match.goal[seat], node])
        )
        if match.distance[match.goal[seat], first] < FAR:
            branch(match, seat, first, out[FIRST_BRANCH + side * BRANCH :])


ROUTES = View(Box(-1, 1, (FIRST_BRANCH + 2 * BRANCH,), np.float32), routes)
