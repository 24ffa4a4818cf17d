"""Othello on six rows, compiled. It shows passes, named moves, clicks on the board and seven symmetries.

arena league --game examples/othello.py:othello --set learners.main.algorithm=alphazero
"""

from functools import partial

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena import game
from arena.game import Circle, Match, Rect, Rules, Seat, Text, View

SIDE = 6
WAYS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, -1), (-1, -1), (-1, 0), (-1, 1))
SQUARES = [f"{column}{row}" for row in range(1, SIDE + 1) for column in "abcdef"]


def outflanked(match: Match, seat: int, square: int, down: int, across: int) -> int:
    """How many discs a move there would turn that way. A cell holds 0, or its seat's number plus 1."""
    row, column, run = square // SIDE + down, square % SIDE + across, 0
    while 0 <= row < SIDE and 0 <= column < SIDE and match.board[row, column]:
        if match.board[row, column] == seat + 1:
            return run
        row, column, run = row + down, column + across, run + 1
    return 0


def offer(match: Match, mover: int) -> bool:
    """Whether the mover has a legal move."""
    any_legal = False
    for square in range(SIDE * SIDE):
        legal = False
        if not match.board[square // SIDE, square % SIDE]:
            for down, across in WAYS:
                legal = legal or outflanked(match, mover, square, down, across) > 0
        match.legal[mover, square], match.legal[1 - mover, square] = legal, False
        any_legal |= legal
    match.acting[mover], match.acting[1 - mover] = True, False
    return any_legal


def start(match: Match) -> None:
    match.board[2, 3] = match.board[3, 2] = 1
    match.board[2, 2] = match.board[3, 3] = 2
    offer(match, 0)


def step(match: Match) -> None:
    """A side with no move passes, and so its rival moves again."""
    mover = 0 if match.acting[0] else 1
    square = match.action[mover]
    for down, across in WAYS:
        for far in range(1, outflanked(match, mover, square, down, across) + 1):
            match.board[square // SIDE + far * down, square % SIDE + far * across] = mover + 1
    match.board[square // SIDE, square % SIDE] = mover + 1
    match.over = not (offer(match, 1 - mover) or offer(match, mover))
    if match.over:
        for cell in range(SIDE * SIDE):
            for seat in range(2):
                match.outcome[seat] += match.board[cell // SIDE, cell % SIDE] == seat + 1
        for seat in range(2):
            match.reward[seat] = np.sign(match.outcome[seat] - match.outcome[1 - seat])


def observe(match: Match, seat: int, out: np.ndarray) -> None:
    """The board alone: the seat's own discs, then its rival's."""
    for row in range(SIDE):
        for column in range(SIDE):
            out[row, column, 0] = match.board[row, column] == seat + 1
            out[row, column, 1] = match.board[row, column] == 2 - seat


def image(board: np.ndarray, turns: int, mirror: bool) -> np.ndarray:
    return np.rot90(board[:, ::-1] if mirror else board, turns)


def symmetry(turns: int, mirror: bool) -> game.Symmetry:
    sources = image(np.arange(SIDE * SIDE).reshape(SIDE, SIDE), turns, mirror).ravel()
    return game.Symmetry(partial(image, turns=turns, mirror=mirror), actions=np.argsort(sources).tolist())


def square_area(match: Match, seat: int, square: int) -> tuple[float, float, float, float]:
    return square % SIDE + 0.5, square // SIDE + 0.5, 1, 1


def shapes(match: Match) -> list[game.Shape]:
    drawn: list[game.Shape] = [Rect(0, 0, SIDE + 1, SIDE + 1, "#0f2a22")]
    for line in range(SIDE):
        drawn += [Text(line + 1, 0.27, "abcdef"[line], 0.36, "#9db8ad")]
        drawn += [Text(0.27, line + 1, str(line + 1), 0.36, "#9db8ad")]
    for (row, column), cell in np.ndenumerate(match.board):
        drawn += [Rect(column + 0.53, row + 0.53, 0.94, 0.94, "#1f6b4f")]
        drawn += [Circle(column + 1, row + 1, 0.39, ("#10141c", "#f4f1e8")[cell - 1])] * bool(cell)
    return drawn


SYMMETRIES = [symmetry(turns, mirror) for turns in range(4) for mirror in (False, True) if turns or mirror]
RULES = Rules(
    seats=[Seat(colour, Discrete(SIDE * SIDE), action_names=SQUARES) for colour in ("black", "white")],
    fields={"board": (np.int8, (SIDE, SIDE))},
    start=start,
    step=step,
    perfect_information=True,
    views={"board-v1": View(Box(0, 1, (SIDE, SIDE, 2), np.int8), observe, symmetries=SYMMETRIES)},
    drawing=game.Drawing(SIDE + 1, SIDE + 1, shapes, ticks_per_second=2, action_area=square_area),
)
othello = game.Game(name="othello", summary="Outflank discs to turn them.", rules=lambda options: RULES)
