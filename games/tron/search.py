"""Alpha-beta over territory, against the nearest rival.

Moves are simultaneous, so the search is cautious: it lets the rival answer knowing our move.
CUDA has no recursion, so each depth is a function of its own that calls the one below.
"""

from collections.abc import Callable

from arena.game import Match

from . import territory
from .rules import COLUMN_STEP, FREE, ROW_STEP, WALL

FULL_MOVES = 3
WIN = 1_000_000

Position = Callable[[Match, int, int, int, int], int]
Reply = Callable[[Match, int, int, int, int, int, int], int]


def judge(match: Match, seat: int, rival: int, alpha: int, beta: int) -> int:
    """Territory less the rivals'. Links between cells count too: open ground can be filled, strips cannot."""
    territory.clear(match)
    territory.add_exits(match, match.mine, seat)
    territory.add_rivals(match, seat)
    territory.spread(match)
    mine, theirs, _ = territory.tally(match)
    return 2 * (mine - theirs) + territory.links(match, match.mine) - territory.links(match, match.theirs)


def crashing_together(match: Match) -> int:
    """A draw between the last two. With others still riding, it is nearly a loss."""
    riding = 0
    for seat in range(len(match.row)):
        riding += 0 if match.done[seat] else 1
    return 0 if riding == 2 else -WIN // 2


def enter(match: Match, seat: int, row: int, column: int) -> None:
    match.row[seat], match.column[seat] = row, column
    match.cell[row, column] = WALL
    territory.flip(match, match.open, row, column)


def retreat(match: Match, seat: int, row: int, column: int) -> None:
    match.cell[match.row[seat], match.column[seat]] = FREE
    territory.flip(match, match.open, match.row[seat], match.column[seat])
    match.row[seat], match.column[seat] = row, column


def rivals_turn(value_of: Position, moves_left: int) -> Reply:
    def worst_reply(match: Match, seat: int, rival: int, row: int, column: int, alpha: int, beta: int) -> int:
        my_row, my_column = match.row[seat], match.column[seat]
        rival_row, rival_column = match.row[rival], match.column[rival]
        worst = (
            crashing_together(match) if territory.contested(match, seat, row, column) else WIN + moves_left
        )
        enter(match, seat, row, column)
        for heading in range(4):
            next_row, next_column = rival_row + ROW_STEP[heading], rival_column + COLUMN_STEP[heading]
            if worst > alpha and match.cell[next_row, next_column] == FREE:
                enter(match, rival, next_row, next_column)
                worst = min(worst, value_of(match, seat, rival, alpha, min(beta, worst)))
                retreat(match, rival, rival_row, rival_column)
        retreat(match, seat, my_row, my_column)
        return worst

    return worst_reply


def my_turn(worst_reply: Reply, moves_left: int) -> Position:
    def best_value(match: Match, seat: int, rival: int, alpha: int, beta: int) -> int:
        if territory.exits(match, match.row[seat], match.column[seat]) == 0:
            stuck_too = territory.exits(match, match.row[rival], match.column[rival]) == 0
            return crashing_together(match) if stuck_too else -WIN - moves_left
        best = -2 * WIN
        for heading in range(4):
            row, column = match.row[seat] + ROW_STEP[heading], match.column[seat] + COLUMN_STEP[heading]
            if best < beta and match.cell[row, column] == FREE:
                best = max(best, worst_reply(match, seat, rival, row, column, max(alpha, best), beta))
        return best

    return best_value


def _deepest_reply() -> Reply:
    reply = rivals_turn(judge, 1)
    for moves_left in range(2, FULL_MOVES + 1):
        reply = rivals_turn(my_turn(reply, moves_left), moves_left)
    return reply


first_reply = _deepest_reply()


def foresee(match: Match, seat: int, row: int, column: int) -> int:
    """The value of entering that free cell."""
    return first_reply(match, seat, territory.nearest_rival(match, seat), row, column, -2 * WIN, 2 * WIN)
