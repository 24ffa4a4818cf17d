"""Connect four, compiled. It shows turns, masks and a symmetry.

arena league examples/connect_four.toml
arena league examples/connect_four_search.toml
"""

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena import game
from arena.game import SEAT_COLOURS, Circle, Match, Rect, Rules, Seat, View, random_below

ROWS, COLUMNS = 6, 7
LINES = ((0, 1), (1, 0), (1, 1), (1, -1))
MIRROR = game.Symmetry(lambda seen: seen[:, ::-1], actions=range(COLUMNS)[::-1])


def offer(match: Match, mover: int) -> None:
    """Turns are the `acting` flags, and full columns are masked."""
    for seat in range(2):
        match.acting[seat] = seat == mover
        for column in range(COLUMNS):
            match.legal[seat, column] = match.height[column] < ROWS


def longest_run(match: Match, seat: int, row: int, column: int) -> int:
    """What a disc there would be part of. Row 0 is the top. A cell holds 0, or its seat's number plus 1."""
    longest = 1
    for down, across in LINES:
        run = 1
        for way in (-1, 1):
            y, x = row + way * down, column + way * across
            while 0 <= y < ROWS and 0 <= x < COLUMNS and match.board[y, x] == seat + 1:
                run, y, x = run + 1, y + way * down, x + way * across
        longest = max(longest, run)
    return longest


def would_win(match: Match, seat: int, column: int) -> bool:
    return longest_run(match, seat, ROWS - 1 - match.height[column], column) >= 4


def start(match: Match) -> None:
    offer(match, 0)


def step(match: Match) -> None:
    mover = match.tick % 2
    column = match.action[mover]
    won = would_win(match, mover, column)
    match.height[column] += 1
    match.board[ROWS - match.height[column], column] = mover + 1
    match.over = won or match.tick + 1 == ROWS * COLUMNS
    if won:
        match.outcome[mover] = 1
        match.reward[mover], match.reward[1 - mover] = 1, -1  # the loser is paid on the winner's turn
    offer(match, 1 - mover)


def observe(match: Match, seat: int, out: np.ndarray) -> None:
    """The board alone, as PettingZoo shows it: the seat's own discs, then its rival's."""
    for row in range(ROWS):
        for column in range(COLUMNS):
            out[row, column, 0] = match.board[row, column] == seat + 1
            out[row, column, 1] = match.board[row, column] == 2 - seat


def observe_runs(match: Match, seat: int, out: np.ndarray) -> None:
    """The board, then four more rows about each column's next free cell and the one above that.

    For each side, they say whether a disc there would make a run of 3, and of 4. So they show every
    immediate win and threat. What to do about them is left to the learner.
    """
    observe(match, seat, out)
    for column in range(COLUMNS):
        for above in range(min(2, ROWS - match.height[column])):
            for side in range(2):
                run = longest_run(match, (seat + side) % 2, ROWS - 1 - match.height[column] - above, column)
                out[ROWS + above, column, side] = run >= 3
                out[ROWS + 2 + above, column, side] = run >= 4


def tactician(match: Match, seat: int) -> int:
    """A bot: it takes an immediate win, else blocks one, else plays at random."""
    choice, best, equals = 0, -1, 0
    for column in range(COLUMNS):
        if match.legal[seat, column]:
            worth = 2 if would_win(match, seat, column) else 1 if would_win(match, 1 - seat, column) else 0
            equals = 1 if worth > best else equals + (worth == best)
            if worth >= best and random_below(match, equals) == 0:
                choice, best = column, worth
    return choice


def shapes(match: Match) -> list[game.Shape]:
    colours = ("#090d15", *SEAT_COLOURS)
    discs = [Circle(x + 0.6, y + 0.6, 0.42, colours[cell]) for (y, x), cell in np.ndenumerate(match.board)]
    return [Rect(0, 0, COLUMNS + 0.2, ROWS + 0.2, "#24314a"), *discs]


def column_area(match: Match, seat: int, column: int) -> tuple[float, float, float, float]:
    return column + 0.1, 0.1, 1, ROWS


def rules(options: game.Options) -> Rules:
    return Rules(
        seats=[Seat(f"player_{seat}", Discrete(COLUMNS), action_names="1234567") for seat in range(2)],
        fields={"board": (np.int8, (ROWS, COLUMNS)), "height": (np.int32, COLUMNS)},
        start=start,
        step=step,
        perfect_information=True,
        views={
            "board-v1": View(Box(0, 1, (ROWS, COLUMNS, 2), np.int8), observe, symmetries=[MIRROR]),
            "runs-v1": View(Box(0, 1, (ROWS + 4, COLUMNS, 2), np.int8), observe_runs, symmetries=[MIRROR]),
        },
        bots={"tactician": tactician},
        drawing=game.Drawing(COLUMNS + 0.2, ROWS + 0.2, shapes, action_area=column_area),
    )


connect_four = game.Game(name="connect-four", summary="Four in a row wins.", rules=rules)
