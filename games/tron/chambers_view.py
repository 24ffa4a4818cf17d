"""The view for search: who owns the cells nearby, and what each side can fill of the whole board."""

from typing import Any

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from arena.game import Match, Symmetry, View

from . import chambers, territory
from .chambers import CELLS, FILL, LINKS, MINE, THEIRS
from .rules import COLUMN_STEP, MARGIN, ROW_STEP
from .views import MIRRORED_TURNS, SIDE, WINDOW, WINDOW_WALK, squash

CLOSE = 4  # leads in moves up to this size each have a flag
# Where each part begins. The first three have a figure for each direction: ahead, right, back and left.
RIVAL_LIES = 2 * WINDOW
RIVAL_HEADS = RIVAL_LIES + 4
EDGES = RIVAL_HEADS + 4
HOLDINGS = EDGES + 4
LEADS = HOLDINGS + 6
FRONT = LEADS + 6
CLOSE_LEADS = FRONT + 4
SIZE = CLOSE_LEADS + 2 * (2 * CLOSE + 2)


def owned_cells(match: Match, seat: int, side: int, out: Any) -> None:
    """Two windows, of the cells that the cycle reaches first and of its rivals'. Shared ones are in both."""
    first, down, across = WINDOW_WALK[match.heading[seat]]
    (height, width), top, left = match.entered.shape, match.row[seat] - MARGIN, match.column[seat] - MARGIN
    for row in range(max(MARGIN - top, 0), min(height + MARGIN - top, SIDE)):
        places = chambers.place_of(match, top + row, left)
        for column in range(max(MARGIN - left, 0), min(width + MARGIN - left, SIDE)):
            owner, cell = match.owner[np.uint64(places + column)], first + row * down + column * across
            out[np.uint64(side * WINDOW + cell)] = owner & MINE
            out[np.uint64((1 - side) * WINDOW + cell)] = (owner & THEIRS) >> 1


def whereabouts(match: Match, seat: int, out: Any) -> None:
    heading, rival = match.heading[seat], territory.nearest_rival(match, seat)
    (height, width), row, column = match.entered.shape, match.row[seat] - MARGIN, match.column[seat] - MARGIN
    south, east = match.row[rival] - match.row[seat], match.column[rival] - match.column[seat]
    to_edges = row, width - 1 - column, height - 1 - row, column
    for turn in range(4):
        way = (heading + turn) & 3
        out[RIVAL_LIES + turn] = squash(max(south * ROW_STEP[way] + east * COLUMN_STEP[way], 0), 4)
        out[EDGES + turn] = squash(to_edges[way], 4)
    out[RIVAL_HEADS + ((match.heading[rival] - heading) & 3)] = 1
    if max(abs(south), abs(east)) <= MARGIN:
        first, down, across = WINDOW_WALK[heading]
        out[WINDOW + first + (MARGIN + south) * down + (MARGIN + east) * across] = -1
    out[FRONT] = squash(abs(south) + abs(east), 4)
    out[FRONT + 1] = (south + east) & 1


def observe(match: Match, seat: int, out: Any) -> None:
    side = chambers.survey(match, seat)
    owned_cells(match, seat, side, out)
    whereabouts(match, seat, out)
    for kind in (CELLS, LINKS, FILL):
        mine, theirs = match.holdings[side, kind], match.holdings[1 - side, kind]
        out[HOLDINGS + kind], out[HOLDINGS + 3 + kind] = squash(mine, 32), squash(theirs, 32)
        out[LEADS + kind], out[LEADS + 3 + kind] = squash(mine - theirs, 3), squash(mine - theirs, 16)
    out[FRONT + 2], out[FRONT + 3] = squash(match.shared, 3), match.apart
    lead = match.holdings[side, FILL] - match.holdings[1 - side, FILL]
    for level in range(2 * CLOSE + 2):
        out[CLOSE_LEADS + (2 * CLOSE + 2 if match.apart else 0) + level] = 1 if lead >= level - CLOSE else -1


def mirrored(seen: NDArray[Any]) -> NDArray[Any]:
    windows = seen[:RIVAL_LIES].reshape(2, SIDE, SIDE)[..., ::-1]
    by_direction = seen[RIVAL_LIES:HOLDINGS].reshape(3, 4)[:, MIRRORED_TURNS]
    return np.concatenate([windows.ravel(), by_direction.ravel(), seen[HOLDINGS:]])


VIEW = View(Box(-1, 1, (SIZE,), np.float32), observe, symmetries=[Symmetry(mirrored, MIRRORED_TURNS)])
