"""Generated maps: through stations, and the lines between them.

A city is laid out along its heading, from −4 to 4, and across it, from −1 to 2. Tracks 0 and 1 run through,
with crossovers at each end. A large city has a loop on either side of them. Lines leave from its *ports*.

      ┌─┐
 ──┬┬─┴─┴─┬┬──
 ──┴┴─┬─┬─┴┴──
      └─┘
"""

from typing import Any

import numpy as np

from arena.game import Match, random_below

from . import heap
from .track import COLUMN_STEP, ROW_STEP, link

REACH = 5  # from a city's middle to its ports
SPACING = 2 * REACH + 1
CELL_COST, TURN_COST, SHARING_COST = 2, 1, 4
UNREACHED = 2**15 - 1


def fields(height: int, width: int, cities: int) -> dict[str, Any]:
    return {
        **dict.fromkeys(["city_row", "city_column", "city_heading", "city_loops"], (np.int32, cities)),
        "main_track": (np.int32, (cities, 2)),  # at each end; the one that always has a line
        "built_up": (np.bool_, (height, width)),
        "route_cost": (np.int16, 4 * height * width),  # scratch, by place and heading
        "route_turn": (np.int8, 4 * height * width),
    }


def place_in(match: Match, city: int, along: int, across: int) -> tuple[int, int]:
    heading = match.city_heading[city]
    return (
        match.city_row[city] + along * ROW_STEP[heading] + across * ROW_STEP[(heading + 1) & 3],
        match.city_column[city] + along * COLUMN_STEP[heading] + across * COLUMN_STEP[(heading + 1) & 3],
    )


def lay(match: Match, city: int, along: int, across: int, side: int, other: int) -> None:
    """Sides are counted from the city's heading."""
    row, column = place_in(match, city, along, across)
    match.grid[row, column] |= link(
        (match.city_heading[city] + side) & 3, (match.city_heading[city] + other) & 3
    )


def find_site(match: Match, city: int) -> bool:
    for _ in range(100):
        row = REACH + random_below(match, match.grid.shape[0] - 2 * REACH)
        column = REACH + random_below(match, match.grid.shape[1] - 2 * REACH)
        free = True
        for other in range(city):
            free &= max(abs(row - match.city_row[other]), abs(column - match.city_column[other])) >= SPACING
        if free:
            match.city_row[city], match.city_column[city] = row, column
            return True
    return False


def build_station(match: Match, city: int) -> None:
    match.city_heading[city], match.city_loops[city] = random_below(match, 4), random_below(match, 2)
    for along in range(1 - REACH, REACH):
        for across in range(-1, 3):
            row, column = place_in(match, city, along, across)
            match.built_up[row, column] = 0 <= across <= 1 or abs(along) <= 1
            if abs(along) <= 2 and (0 <= across <= 1 or (along == 0 and match.city_loops[city])):
                lay(match, city, along, across, 0, 2)
    for end in range(2):
        sign, outward, main = 1 - 2 * end, 2 * end, random_below(match, 2)
        inward, to_other = 2 - outward, 1 + 2 * main
        match.main_track[city, end] = main
        lay(match, city, 3 * sign, main, outward, to_other)
        lay(match, city, 3 * sign, 1 - main, inward, to_other + 2)
        lay(match, city, 2 * sign, main, inward, to_other)
        lay(match, city, 2 * sign, 1 - main, outward, to_other + 2)
        for track in range(2 * match.city_loops[city]):
            lay(match, city, sign, track, outward, 3 - 2 * track)
            lay(match, city, sign, 3 * track - 1, inward, 1 + 2 * track)


def port(match: Match, city: int, end: int, track: int) -> tuple[int, int, int]:
    """Where a line begins, and its heading away from the city."""
    row, column = place_in(match, city, REACH * (1 - 2 * end), track)
    return row, column, (match.city_heading[city] + 2 * end) & 3


def is_open(match: Match, city: int, end: int, track: int) -> bool:
    row, column = place_in(match, city, (REACH - 1) * (1 - 2 * end), track)
    return bool(match.grid[row, column] != 0)


def open_port(match: Match, city: int, end: int, track: int) -> None:
    for along in range(REACH - 2, REACH):
        lay(match, city, along * (1 - 2 * end), track, 0, 2)


def lay_route(match: Match, tables: Any, state: int, onward: int) -> bool:
    """Back from its end to its beginning. False if it crosses itself in a way that no cell can hold."""
    width, sound = match.grid.shape[1], True
    while True:
        row, column, heading = (state >> 2) // width, (state >> 2) % width, state & 3
        match.grid[row, column] |= link((heading + 2) & 3, onward)
        sound &= tables.valid[match.grid[row, column]] != 0
        if match.route_cost[state] == 0:
            return bool(sound)
        earlier = (row - ROW_STEP[heading]) * width + column - COLUMN_STEP[heading]
        state, onward = 4 * earlier + ((heading - int(match.route_turn[state])) & 3), heading


def build_line(match: Match, tables: Any, source: tuple[int, int, int], end: tuple[int, int, int]) -> bool:
    """By A*, between two ports. Most lines keep off other track where they can; the rest share it freely."""
    height, width = match.grid.shape
    sharing = 0 if random_below(match, 4) == 0 else SHARING_COST
    for state in range(len(match.route_cost)):
        match.route_cost[state] = UNREACHED
    first = 4 * (source[0] * width + source[1]) + source[2]
    match.route_cost[first], match.heaped = 0, 0
    heap.push(match, 0, first)
    while match.heaped:
        state = heap.pop(match)
        row, column, heading = (state >> 2) // width, (state >> 2) % width, state & 3
        for turn in range(-1, 2):
            onward = (heading + turn) & 3
            if not tables.valid[match.grid[row, column] | link((heading + 2) & 3, onward)]:
                continue
            if row == end[0] and column == end[1] and onward == (end[2] + 2) & 3:
                return lay_route(match, tables, state, onward)
            next_row, next_column = row + ROW_STEP[onward], column + COLUMN_STEP[onward]
            if (
                0 <= next_row < height
                and 0 <= next_column < width
                and not match.built_up[next_row, next_column]
            ):
                cost = match.route_cost[state] + CELL_COST + TURN_COST * abs(turn)
                cost += sharing if match.grid[next_row, next_column] else 0
                following = 4 * (next_row * width + next_column) + onward
                if cost < match.route_cost[following]:
                    match.route_cost[following], match.route_turn[following] = cost, turn
                    to_go = abs(next_row - end[0]) + abs(next_column - end[1])
                    heap.push(match, cost + (CELL_COST + 1) * to_go, following)
    return False


def nearest_end(match: Match, row: int, column: int, shunned: int, cities: int) -> tuple[int, int]:
    """Of one of the first `cities`, give or take a few cells."""
    best, nearest = (0, 0), UNREACHED
    for city in range(cities):
        for end in range(2):
            port_row, port_column, _ = port(match, city, end, 0)
            steps = abs(port_row - row) + abs(port_column - column) + random_below(match, SPACING)
            if city != shunned and steps < nearest:
                best, nearest = (city, end), steps
    return best


def connect(match: Match, tables: Any, city: int, end: int, track: int, cities: int) -> bool:
    source = port(match, city, end, track)
    other, its_end = nearest_end(match, source[0], source[1], city, cities)
    its_track = match.main_track[other, its_end]
    if is_open(match, other, its_end, its_track):
        its_track = random_below(match, 2)
    open_port(match, city, end, track)
    open_port(match, other, its_end, its_track)
    return build_line(match, tables, source, port(match, other, its_end, its_track))


def generate_map(match: Match, tables: Any) -> bool:
    """False if the attempt failed. Each city first joins an earlier one, so the map is in one piece."""
    cities, laid = match.cities, 0
    for row in range(match.grid.shape[0]):
        for column in range(match.grid.shape[1]):
            match.grid[row, column], match.built_up[row, column] = 0, False
    for city in range(cities):
        if not find_site(match, city):
            return False
        build_station(match, city)
    for attempt in range(1, 5 * cities):
        city, turn = attempt % cities, attempt // cities
        end, track = turn & 1, match.main_track[city, turn & 1] ^ (turn > 2)
        if turn == 0:
            other, _ = nearest_end(match, match.city_row[city], match.city_column[city], city, city)
            row, column = place_in(match, city, 1, 0)
            beyond = (row - match.city_row[city]) * (match.city_row[other] - match.city_row[city])
            beyond += (column - match.city_column[city]) * (
                match.city_column[other] - match.city_column[city]
            )
            end = 0 if beyond > 0 else 1
            track = match.main_track[city, end]
        wanted = not is_open(match, city, end, track) and (turn <= 2 or random_below(match, 4) == 0)
        if wanted and not connect(match, tables, city, end, track, city if turn == 0 else cities):
            return False
    for row in range(match.grid.shape[0]):
        for column in range(match.grid.shape[1]):
            laid += 1 if match.grid[row, column] else 0
    return bool(laid < len(match.row_of))
