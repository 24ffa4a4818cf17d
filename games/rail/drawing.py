"""The picture of a match, one unit a cell. A train has the colour of the platform that it is bound for."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import combinations_with_replacement, pairwise

import numpy as np

from arena.game import SEAT_COLOURS, Circle, Drawing, Line, Match, Rect, Shape, Text

from .rules import BROKEN, DONE, MOVING, READY
from .track import COLUMN_STEP, PLAIN, ROW_STEP, link, nearer

LAND, BALLAST, RAIL, SWITCH, PLATFORM = "#101a17", "#2c3533", "#93a19d", "#e8edf5", "#4a5552"
DARK, LIGHT, WARNING, DEADLOCK = "#0b100f", "#ffffff", "#ffd23f", "#ff4747"
BORDER, CURVE_PIECES = 0.6, 4

SIDE_PAIRS = list(combinations_with_replacement(range(4), 2))

Point = tuple[float, float]


def point_on(row: int, column: int, side: int, other: int, along: float) -> Point:
    """On the track between two sides of a cell, from 0 at the first to 1 at the other."""
    (x1, y1), (x2, y2) = ((COLUMN_STEP[own] / 2, ROW_STEP[own] / 2) for own in (side, other))
    if (side - other) % 2:  # a quarter circle round the corner between them
        sine, cosine = math.sin(along * math.pi / 2), math.cos(along * math.pi / 2)
        x, y = x1 * (1 - sine) + x2 * (1 - cosine), y1 * (1 - sine) + y2 * (1 - cosine)
    else:  # straight through, or to the middle and back
        x, y = ((x1, y1), (x2, y2))[along > 0.5]
        x, y = x * abs(1 - 2 * along), y * abs(1 - 2 * along)
    return round(BORDER + column + 0.5 + x, 3), round(BORDER + row + 0.5 + y, 3)


@lru_cache(16)
def permanent_way(cells: bytes, width: int) -> list[Shape]:
    grid = np.frombuffer(cells, np.int32).reshape(-1, width)
    pieces = [*_straights(grid, 3, 1), *_straights(grid, 0, 2)]
    switches: list[Shape] = []
    for row, column in np.argwhere(grid).tolist():
        bits = int(grid[row, column])
        for side, other in SIDE_PAIRS:
            if bits & link(side, other) == link(side, other) and other - side != 2:
                steps = np.linspace(0, 0.5 if side == other else 1, CURVE_PIECES + 1).tolist()
                pieces += pairwise(point_on(row, column, side, other, along) for along in steps)
                if side == other:
                    switches.append(Circle(*pieces[-1][1], 0.2, DEADLOCK))
                elif bits not in PLAIN:
                    switches.append(Circle(*point_on(row, column, side, other, 0.5), 0.09, SWITCH))
    layers = ((0.44, BALLAST), (0.11, RAIL))
    return [*(Line(*one, *other, *layer) for layer in layers for one, other in pieces), *switches]


def _straights(grid: np.ndarray, side: int, other: int) -> Iterator[tuple[Point, Point]]:
    """One for each run of them."""
    through = grid & link(side, other) == link(side, other)
    for line, flags in enumerate((through if side else through.T).tolist()):
        first = 0
        for place, is_track in enumerate([*flags, False]):
            if not is_track:
                if first < place:
                    ends = [(line, each) if side else (each, line) for each in (first, place - 1)]
                    yield point_on(*ends[0], side, other, 0), point_on(*ends[1], side, other, 1)
                first = place + 1


def centre(match: Match, cell: int) -> Point:
    return BORDER + int(match.column_of[cell]) + 0.5, BORDER + int(match.row_of[cell]) + 0.5


def _colour(goal: int) -> str:
    return SEAT_COLOURS[goal % len(SEAT_COLOURS)]


def _platform(match: Match, cell: int, colour: str) -> Shape:
    (x, y), bits = centre(match, cell), match.grid[match.row_of[cell], match.column_of[cell]]
    width, height = {link(1, 3): (2.2, 0.9), link(0, 2): (0.9, 2.2)}.get(bits, (0.9, 0.9))
    return Rect(x - width / 2, y - height / 2, width, height, colour)


def _train(match: Match, seat: int) -> Iterator[Shape]:
    node, goal = int(match.node[seat]), int(match.goal[seat])
    place = (
        int(match.row_of[node >> 2]),
        int(match.column_of[node >> 2]),
        (node + 2) & 3,
        nearer(match, goal, node) & 3,
    )
    front = 0.6 + 0.25 * int(match.progress[seat]) / int(match.period[seat])
    body = [point_on(*place, front - back) for back in (0.5, 0.25, 0)]
    for width, colour in ((0.72, DARK), (0.54, _colour(goal))):
        yield from (Line(*one, *other, width, colour) for one, other in pairwise(body))
    yield Circle(*body[-1], 0.14, LIGHT if match.state[seat] == MOVING else DARK)
    x, y = body[1]
    if match.stuck[seat]:
        for width, colour in ((0.3, DARK), (0.16, DEADLOCK)):
            yield from (Line(x - 0.36, y - own, x + 0.36, y + own, width, colour) for own in (0.36, -0.36))
    elif match.state[seat] == BROKEN:
        yield Circle(x + 0.45, y - 0.55, 0.4, WARNING)
        yield Text(x + 0.45, y - 0.5, "!", 0.95, DARK)


def drawing(height: int, width: int) -> Drawing:
    unit, full_width, full_height = (
        max(width, height, 12) / 30,
        max(width, 11) + 2 * BORDER,
        height + 2 * BORDER,
    )

    def shapes(match: Match) -> Iterator[Shape]:
        states, starts = match.state[: match.trains].tolist(), (match.start[: match.trains] >> 2).tolist()
        yield Rect(0, 0, full_width, full_height, LAND)
        yield from (_platform(match, cell, PLATFORM) for cell in sorted(set(starts)))
        for goal, cell in enumerate(match.target[: match.targets].tolist()):
            yield _platform(match, cell, _colour(goal))
        yield from permanent_way(match.grid.tobytes(), width)
        waiting = [cell for cell, state in zip(starts, states, strict=True) if state == READY]
        for cell in sorted(set(waiting)):
            x, y = centre(match, cell)
            yield Circle(x, y, 0.42, LIGHT)
            yield Text(x, y + 0.03, str(waiting.count(cell)), 0.85, DARK)
        for seat, state in enumerate(states):
            yield from _train(match, seat) if MOVING <= state <= BROKEN else ()
        stuck = f", {int(match.stuck.sum())} deadlocked" * bool(match.stuck.any())
        words = (
            f"{states.count(DONE)} of {len(states)} arrived{stuck}, {match.last_step - match.tick} steps left"
        )
        yield Text(full_width / 2, full_height + unit, words, 1.5 * unit, RAIL)

    return Drawing(full_width, full_height + 1.8 * unit, shapes, ticks_per_second=15)
