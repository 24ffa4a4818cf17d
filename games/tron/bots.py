"""The bots. Each values its free moves and plays the best, at random among equals."""

from collections.abc import Callable

from arena.game import Match, random_below

from . import territory
from .rules import COLUMN_STEP, FREE, ROW_STEP, STRAIGHT, ahead
from .search import foresee

MoveValue = Callable[[Match, int, int, int], int]


def best_move(value_of: MoveValue) -> Callable[[Match, int], int]:
    def bot(match: Match, seat: int) -> int:
        territory.scan(match)
        choice, best, equals = STRAIGHT, 0, 0
        for action in range(4):
            row, column = ahead(match, seat, action)
            if match.cell[row, column] == FREE:
                value = value_of(match, seat, row, column)
                if equals == 0 or value > best:
                    choice, best, equals = action, value, 1
                elif value == best:
                    equals += 1
                    if random_below(match, equals) == 0:
                        choice = action
        return choice

    return bot


def snugness(match: Match, seat: int, row: int, column: int) -> int:
    """From 0 to 9: best along walls, which wastes least; worse risking a head-on; worst in a dead end."""
    exits = territory.exits(match, row, column)
    if exits == 0:
        return 0
    return (5 if territory.contested(match, seat, row, column) else 10) - exits


def room(match: Match, seat: int, row: int, column: int) -> int:
    """The largest area that is still reachable after the move, which may itself cut the area in two."""
    largest = 0
    territory.flip(match, match.open, row, column)
    for heading in range(4):
        next_row, next_column = row + ROW_STEP[heading], column + COLUMN_STEP[heading]
        if match.cell[next_row, next_column] == FREE:
            territory.clear(match)
            territory.flip(match, match.mine, next_row, next_column)
            territory.spread(match)
            largest = max(largest, territory.tally(match)[0])
    territory.flip(match, match.open, row, column)
    return 10 * largest + snugness(match, seat, row, column)


def lead(match: Match, seat: int, row: int, column: int) -> int:
    """Territory less the rivals'. Once they are walled off, only room matters."""
    mine, theirs, apart = territory.after_move(match, seat, row, column)
    if apart:
        return room(match, seat, row, column) + 10 * (1 - theirs)
    return 10 * (mine - theirs) + snugness(match, seat, row, column)


def outlook(match: Match, seat: int, row: int, column: int) -> int:
    return 10 * foresee(match, seat, row, column) + snugness(match, seat, row, column)


BOTS = {
    "hugger": best_move(snugness),
    "flood": best_move(room),
    "voronoi": best_move(lead),
    "search": best_move(outlook),
}
