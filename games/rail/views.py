"""The default view: what lies along each branch's shortest path. docs/rail.md lists every number."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box

from arena.game import Match, View

from .rules import MOVING, READY, WAITING, on_map
from .track import FAR, RIGHTMOST, against, is_fork, leads_to, nearer
from .traffic import ALL, detour, opposing, spare_steps, survey, until_next_cell

OWN, PER_BRANCH = 22, 37
# Where each group begins within a branch.
DETOURS, FACING, CONFLICT, FOLLOWED, BLOCKED = 4, 13, 20, 29, 34


def squash(amount: int, half: int) -> float:
    """Into −1 to 1, keeping small differences visible: `half` maps to one half."""
    return amount / (abs(amount) + half)


def near(amount: int) -> float:
    """1 at 0, falling towards the 0 that stands for none at all."""
    return 6 / (amount + 6)


def moves_left(match: Match, seat: int) -> int:
    return int(match.distance[match.goal[seat], match.node[seat]])


def own_situation(match: Match, seat: int, out: Any) -> None:
    node, spare = int(match.node[seat]), spare_steps(match, seat, moves_left(match, seat))
    out[0], out[1], out[2] = not on_map(match, seat), match.state[seat] == MOVING, is_fork(match, node)
    out[3], out[4] = match.junction[node >> 2], 1 / match.period[seat]
    out[5], out[6] = squash(moves_left(match, seat), 32), squash(spare, 48)
    out[7] = squash(spare - match.last_step + match.latest[seat], 48)
    out[8] = squash(match.last_step - match.tick, 128)
    out[9] = squash(match.tick - max(match.moved_at[seat], min(match.earliest[seat], match.tick)), 16)
    out[10] = squash(match.down[seat], 16)

    wanting, soonest = 0, FAR
    for heading in range(4):
        here = (node & -4) + heading
        if opposing(match, seat, here):
            wanting, soonest = wanting + match.claims[here], min(soonest, int(match.soonest[here]))
    out[11], out[12] = squash(wanting, 2), near(soonest) if wanting else 0
    out[13] = near(match.soonest[node]) if opposing(match, seat, node) else 0

    running, ready, waiting, alongside, faster, pressed, stuck = 0, 0, 0, 0, 0, 0, 0
    for other in range(match.trains):
        running += 1 if on_map(match, other) else 0
        stuck += 1 if match.stuck[other] else 0
        waiting += 1 if match.state[other] == WAITING else 0
        if match.state[other] == READY and other != seat:
            ready += 1
            if match.start[other] >> 2 == node >> 2:
                alongside += 1
                faster += 1 if match.period[other] < match.period[seat] else 0
                pressed += 1 if 0 <= spare_steps(match, other, moves_left(match, other)) < spare else 0
    out[14], out[15], out[16] = squash(16 * running, match.cells), squash(ready, 4), squash(waiting, 8)
    out[17], out[18], out[19] = squash(alongside, 2), squash(faster, 1), squash(pressed, 1)
    out[20], out[21] = squash(stuck, 2), match.progress[seat] + 1 == match.period[seat]


def describe_facing(match: Match, other: int, moves: int, forks: int, its_forks: int, out: Any) -> None:
    out[0], out[1], out[2] = near(moves - 1), squash(forks, 1), squash(its_forks, 1)
    out[3], out[4], out[5] = (
        1 / match.period[other],
        match.state[other] != MOVING,
        squash(match.down[other], 16),
    )


def describe_conflict(match: Match, seat: int, reverse: int, moves: int, forks: int, out: Any) -> None:
    other = match.claimant[reverse]
    out[0], out[1], out[2] = near(moves - 1), squash(forks, 1), squash(match.claims[reverse], 2)
    out[3], out[4], out[5] = near(match.soonest[reverse]), match.state[other] != MOVING, other < seat


def along_the_route(match: Match, seat: int, out: Any) -> None:
    """What lies on the route that is on trial."""
    trial, node = len(match.route) - 1, int(match.node[seat])
    moves, forks, its_forks, facing, followed, opposed, lead, is_over = 0, 0, 0, 0, 0, 0, FAR, False
    while moves < match.route_length[trial]:
        following, moves = int(match.route[trial, moves]), moves + 1
        reverse, other = against(node, following), match.occupant[following >> 2] - 1
        if opposing(match, seat, reverse) and not is_over:
            if not opposed:
                describe_conflict(match, seat, reverse, moves, forks, out[CONFLICT:])
                out[CONFLICT + 6] = squash(moves - 1 - followed, 2)
            opposed += 1
            lead = match.soonest[reverse] - until_next_cell(match, seat) - (moves - 1) * match.period[seat]
        elif opposed:
            is_over = True
        its_forks += 1 if is_fork(match, reverse) else 0

        if other >= 0 and other != seat:
            its_node = match.node[other]
            if moves == 1:
                out[BLOCKED] = 1
            if match.stuck[other]:
                out[BLOCKED + 1] = max(out[BLOCKED + 1], near(moves - 1))
            elif leads_to(match, its_node, reverse):
                if not facing:
                    describe_facing(
                        match, other, moves, forks, its_forks + is_fork(match, its_node), out[FACING:]
                    )
                facing += 1
            else:
                if not followed:
                    out[FOLLOWED], out[FOLLOWED + 1] = near(moves - 1), 1 / match.period[other]
                    out[FOLLOWED + 2], out[FOLLOWED + 3] = (
                        match.state[other] != MOVING,
                        squash(match.down[other], 16),
                    )
                followed += 1
        if match.junction[following >> 2] and moves > 1 and not out[BLOCKED + 2]:
            out[BLOCKED + 2] = near(moves - 2)
        forks += 1 if is_fork(match, following) else 0
        node = following
    out[FACING + 6], out[FOLLOWED + 4] = squash(facing, 2), squash(followed, 2)
    out[CONFLICT + 7], out[CONFLICT + 8] = squash(opposed, 8), squash(lead, 8) if opposed else 0


def try_shortest_path(match: Match, seat: int, first: int) -> None:
    trial, goal, node = len(match.route) - 1, match.goal[seat], first
    match.route_length[trial] = min(match.distance[goal, first] + 1, match.route.shape[1])
    for move in range(match.route_length[trial]):
        match.route[trial, move], node = node, nearer(match, goal, node)


def describe_branch(match: Match, seat: int, out: Any) -> None:
    """For the route that is on trial."""
    trial, shortest = len(match.route) - 1, moves_left(match, seat)
    first, moves = int(match.route[trial, 0]), match.route_length[trial]
    spare = spare_steps(match, seat, moves)
    out[0], out[1], out[2], out[3] = 1, squash(moves - shortest, 8), squash(spare, 48), spare >= 0
    for avoiding in range(ALL + 1):
        moves, room = detour(match, seat, first, avoiding)
        own = out[DETOURS + 3 * avoiding :]
        if moves < FAR:
            own[0], own[1] = near(moves - shortest), spare_steps(match, seat, moves) >= 0
        own[2] = 1 if moves < FAR else squash(room, 8)
    along_the_route(match, seat, out)


def branches(match: Match, seat: int, out: Any) -> None:
    """The train's own situation, then the branch that `left` takes or the only one, then `right`'s."""
    if seat >= match.trains or moves_left(match, seat) == 0:
        return
    survey(match)
    own_situation(match, seat, out)
    node = int(match.node[seat])
    forks = on_map(match, seat) and is_fork(match, node)
    for side in range(1 + forks):
        first = int(match.leads[node, RIGHTMOST * side]) if forks else nearer(match, match.goal[seat], node)
        if match.distance[match.goal[seat], first] < FAR:
            try_shortest_path(match, seat, first)
            describe_branch(match, seat, out[OWN + side * PER_BRANCH :])


BRANCHES = View(Box(-1, 1, (OWN + 2 * PER_BRANCH,), np.float32), branches)
