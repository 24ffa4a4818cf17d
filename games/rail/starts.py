"""The beginning of a match: a generated map and timetable, or one of a file's scenarios."""

from collections.abc import Callable
from typing import Any

from arena.game import Match, random_below

from .cities import generate_map, place_in
from .dispatch import travel_time
from .rules import schedule_breakdown
from .track import FAR, add_target, build_graph

SHORTEST_REPAIR, LONGEST_REPAIR = 20, 50
Ask = Callable[[Match, int, int], None]


def platform(match: Match, city: int, for_arrivals: int) -> int:
    """Trains leave from every second track, and arrive on the others."""
    loops = match.city_loops[city]
    row, column = place_in(match, city, 0, 2 * random_below(match, 1 + loops) + for_arrivals - loops)
    return int(match.cell_at[row, column])


def draw_journey(match: Match, seat: int, source: int, destination: int) -> bool:
    match.goal[seat], match.period[seat] = (
        add_target(match, platform(match, destination, 1)),
        1 + random_below(match, 4),
    )
    cell, heading = platform(match, source, 0), match.city_heading[source] + 2 * random_below(match, 2)
    for turn in (0, 2):
        match.node[seat] = 4 * cell + ((heading + turn) & 3)
        if match.distance[match.goal[seat], match.node[seat]] < FAR:
            return True
    return False


def draw_journeys(match: Match) -> bool:
    """In pairs, one each way between two cities. False if some target cannot be reached."""
    cities, source, destination = match.cities, 0, 0
    for seat in range(match.trains):
        source, destination = destination, source
        if seat % 2 == 0:
            source = random_below(match, cities)
            destination = (source + 1 + random_below(match, cities - 1)) % cities
        if not draw_journey(match, seat, source, destination):
            return False
    return True


def draw_timetable(match: Match) -> None:
    """By the challenge's formulas, in integers."""
    trains, cities, total, longest = match.trains, match.cities, 0, 0
    for seat in range(trains):
        total, longest = total + travel_time(match, seat), max(longest, travel_time(match, seat))
    ceiling = 3 * (8 * (match.grid.shape[0] + match.grid.shape[1]) + 8 * trains // cities)
    match.last_step = min((3 * longest + 1) // 2 + total // (5 * trains), ceiling)
    for seat in range(trains):
        allowance = -(-(13 * travel_time(match, seat) * trains + 2 * total) // (10 * trains))
        match.earliest[seat] = random_below(
            match, max(match.last_step - match.last_step // 20 - allowance, 1)
        )
        match.latest[seat] = match.earliest[seat] + allowance


def generated(match: Match, tables: Any) -> None:
    traffic = tables.traffic[random_below(match, len(tables.traffic)) if len(tables.traffic) > 1 else 0]
    match.trains, match.cities, match.interval = traffic[0], traffic[1], traffic[2]
    match.shortest_repair, match.longest_repair = SHORTEST_REPAIR, LONGEST_REPAIR
    while True:
        if generate_map(match, tables):
            build_graph(match, tables)
            if draw_journeys(match):
                break
    draw_timetable(match)


def from_file(match: Match, tables: Any) -> None:
    number = match.seed % len(tables.grids)
    for row in range(match.grid.shape[0]):
        for column in range(match.grid.shape[1]):
            match.grid[row, column] = tables.grids[number, row, column]
    build_graph(match, tables)
    terms = tables.terms[number]
    match.trains, match.last_step, match.interval = terms[0], terms[1], terms[2]
    match.shortest_repair, match.longest_repair = terms[3], terms[4]
    for seat in range(match.trains):
        train = tables.trains[number, seat]
        match.node[seat] = 4 * match.cell_at[train[0], train[1]] + train[2]
        match.goal[seat] = add_target(match, int(match.cell_at[train[3], train[4]]))
        match.period[seat], match.earliest[seat], match.latest[seat] = train[5], train[6], train[7]


def begin(scenario: Callable[[Match, Any], None], ask: Ask) -> Callable[..., None]:
    def start(match: Match, tables: Any) -> None:
        scenario(match, tables)
        schedule_breakdown(match)
        for seat in range(len(match.node)):
            if seat < match.trains:
                match.start[seat], match.junction[match.node[seat] >> 2] = match.node[seat], True
                ask(match, seat, 0)
            else:
                match.absent[seat] = True

    return start
