"""Go, with area scoring and positional superko. It shows lists, sets and copies in rules, and GTP.

arena match examples/go.py:go bot:capturer "cmd:gnugo --mode gtp --chinese-rules --capture-all-dead"
"""

from functools import partial
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from arena import game
from arena.game import GTP, Circle, Grid, Line, Match, Rect, Rules, Seat, Text, View, random_below

COLUMNS = "ABCDEFGHJKLMNOPQRST"
KEYS = np.random.RandomState(0).randint(2**53, size=19 * 19, dtype=np.int64)
MOVES_A_POINT = 4  # a match that lasts so long is scored as it stands

Point = tuple[int, int]


class Options(game.Options):
    size: int = Field(default=9, ge=2, le=19, description="lines a side")
    komi: float = Field(default=7.5, ge=-361, le=361, description="points added to white's")


def neighbours(board: np.ndarray, point: Point) -> list[Point]:
    row, column = point
    beside = [(row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)]
    return [(r, c) for r, c in beside if 0 <= r < len(board) and 0 <= c < len(board)]


def region(board: np.ndarray, point: Point) -> tuple[set[Point], set[Point]]:
    """The like points that are joined to it, and those around them. A point holds 0, or its seat plus 1."""
    inside, border, stack = {point}, set(), [point]
    while stack:
        for near in neighbours(board, stack.pop()):
            if board[near] != board[point]:
                border.add(near)
            elif near not in inside:
                inside.add(near)
                stack.append(near)
    return inside, border


def liberties(board: np.ndarray, point: Point) -> int:
    return len([near for near in region(board, point)[1] if board[near] == 0])


def breathes(board: np.ndarray, point: Point) -> bool:
    """Whether it has a liberty. Most stones have one beside them, which saves the flood fill."""
    return any(board[near] == 0 for near in neighbours(board, point)) or liberties(board, point) > 0


def placed(board: np.ndarray, point: Point, seat: int) -> np.ndarray:
    """The board after that stone and its captures."""
    after = board.copy()
    after[point] = seat + 1
    for near in neighbours(after, point):
        if after[near] == 2 - seat and not breathes(after, near):
            for stone in region(after, near)[0]:
                after[stone] = 0
    return after


def fingerprint(board: np.ndarray) -> int:
    """Two positions share one about once in 2**53 times."""
    return (board.ravel() * KEYS[: board.size]).sum()


def offer(match: Match, mover: int) -> None:
    size = len(match.board)
    match.acting[mover], match.acting[1 - mover] = True, False
    match.legal[:] = False
    match.legal[mover, size * size] = True
    for action in range(size * size):
        point = divmod(action, size)
        if match.board[point] == 0:
            after = placed(match.board, point, mover)
            is_new = fingerprint(after) not in match.positions[: match.tick + 1]
            match.legal[mover, action] = is_new and breathes(after, point)


def area(board: np.ndarray, seat: int) -> int:
    """Its stones, and the empty regions that only they surround."""
    points = (board == seat + 1).sum()
    for row, column in np.argwhere(board == 0):
        border = region(board, (row, column))[1]
        points += len(border) > 0 and all(board[near] == seat + 1 for near in border)
    return points


def start(match: Match) -> None:
    offer(match, 0)


def step(match: Match, tables: Any) -> None:
    mover, size = match.tick % 2, len(match.board)
    if match.action[mover] == size * size:
        match.passes += 1
    else:
        match.board[:] = placed(match.board, divmod(match.action[mover], size), mover)
        match.passes = 0
    match.positions[match.tick] = fingerprint(match.board)
    offer(match, 1 - mover)
    if match.passes == 2 or match.tick + 1 == len(match.positions):
        match.over = True
        match.outcome[0], match.outcome[1] = area(match.board, 0), area(match.board, 1) + tables.komi[0]


def observe(match: Match, seat: int, out: np.ndarray) -> None:
    """Own stones, the rival's, stones in atari, points barred by ko, being black, and the rival's pass."""
    board, size = match.board, len(match.board)
    out[:, :, 0] = board == seat + 1
    out[:, :, 1] = board == 2 - seat
    for action in range(size * size):
        row, column = point = divmod(action, size)
        if board[point]:
            out[row, column, 2] = liberties(board, point) == 1
        elif match.acting[seat] and not match.legal[seat, action]:
            out[row, column, 3] = breathes(placed(board, point, seat), point)
    out[:, :, 4] = seat == 0
    out[:, :, 5] = match.passes > 0 and match.acting[seat] != 0


def capturer(match: Match, seat: int) -> int:
    """It captures, keeps out of atari, and otherwise plays at random. It passes before it fills an eye."""
    board, size = match.board, len(match.board)
    choice, best = size * size, -1
    for action in np.flatnonzero(match.legal[seat, : size * size]):
        point = divmod(action, size)
        own = [near for near in neighbours(board, point) if board[near] == seat + 1]
        rescues = any(liberties(board, near) == 1 for near in own)
        if len(own) == len(neighbours(board, point)) and not rescues:
            continue
        after = placed(board, point, seat)
        captures, is_safe = (board == 2 - seat).sum() - (after == 2 - seat).sum(), liberties(after, point) > 1
        worth = 100 * (3 * captures + 2 * (rescues and is_safe) + is_safe) + random_below(match, 100)
        if worth > best:
            choice, best = action, worth
    return choice


def image(board: np.ndarray, turns: int, mirror: bool) -> np.ndarray:
    return np.rot90(board[:, ::-1] if mirror else board, turns)


def symmetry(size: int, turns: int, mirror: bool) -> game.Symmetry:
    sources = image(np.arange(size * size).reshape(size, size), turns, mirror).ravel()
    actions = [*np.argsort(sources).tolist(), size * size]
    return game.Symmetry(partial(image, turns=turns, mirror=mirror), actions)


def click_area(match: Match, seat: int, action: int) -> tuple[float, float, float, float]:
    size = len(match.board)
    if action == size * size:
        return size - 1.1, size + 1.15, 1.8, 0.7
    return action % size + 0.75, action // size + 0.75, 1, 1


def star_points(size: int) -> list[Point]:
    edge, middle = 3 if size > 11 else 2, size // 2
    lines = [edge, size - 1 - edge] * (size > 7) + [middle] * (size % 2 and size > 13)
    return [(row, column) for row in lines for column in lines] + [(middle, middle)] * (size % 2)


def stone(x: float, y: float, seat: int, radius: float = 0.47) -> list[game.Shape]:
    """With its shadow and its shine."""
    rim, face, shine = (("#0e1013", "#1c2026", "#2f353e"), ("#c9c4b6", "#efece2", "#fdfcf8"))[seat]
    return [
        Circle(x + 0.08 * radius, y + 0.12 * radius, radius, "#a67f3e"),
        Circle(x, y, radius, rim),
        Circle(x - 0.05 * radius, y - 0.06 * radius, 0.88 * radius, face),
        Circle(x - 0.3 * radius, y - 0.34 * radius, 0.3 * radius, shine),
    ]


def shapes(match: Match) -> list[game.Shape]:
    size, ink, mover = len(match.board), "#3d2b12", match.tick % 2
    first, last = 1.25, size + 0.25
    drawn: list[game.Shape] = [Rect(0, 0, size + 1.2, size + 2.1, "#dcb268")]
    for line in range(size):
        at = first + line
        drawn += [Line(first, at, last, at, 0.035, ink), Line(at, first, at, last, 0.035, ink)]
        drawn += [Text(at, 0.4, COLUMNS[line], 0.4, ink), Text(0.4, at, str(size - line), 0.4, ink)]
    drawn += [Circle(first + column, first + row, 0.1, ink) for row, column in star_points(size)]
    for row, column in np.argwhere(match.board):
        drawn += stone(first + column, first + row, match.board[row, column] - 1)
    if match.tick and not match.passes:
        row, column = divmod(int(match.action[1 - mover]), size)
        drawn += [Circle(first + column, first + row, 0.15, "#e5484d")] * bool(match.board[row, column])

    x, y, width, height = click_area(match, mover, size * size)
    drawn += [Rect(x, y, width, height, ink), Text(x + width / 2, y + height / 2, "pass", 0.42, "#f3e3c0")]
    lead = match.outcome[0] - match.outcome[1]
    news = "after a pass" if match.passes else "to play"
    if match.over:
        mover, news = (
            int(lead < 0),
            "wins" if abs(lead) > 1000 else f"wins by {abs(lead):g}" if lead else "draws",
        )
    if size > 4:
        drawn += [*stone(0.6, y + height / 2, mover, 0.27), Text(2.2, y + height / 2, news, 0.4, ink)]
    return drawn


def rules(options: Options) -> Rules:
    size = options.size
    names = [f"{column}{size - row}" for row in range(size) for column in COLUMNS[:size]] + ["pass"]
    symmetries = [symmetry(size, turns, mirror) for turns in range(4) for mirror in (False, True)][1:]
    planes, layout = Box(0, 1, (size, size, 6), np.int8), Grid(np.arange(size * size).reshape(size, size))
    return Rules(
        seats=[Seat(colour, Discrete(len(names)), action_names=names) for colour in ("black", "white")],
        fields={
            "board": (np.int8, (size, size)),
            "passes": np.int8,
            "positions": (np.int64, MOVES_A_POINT * size * size),
        },
        tables={"komi": np.array([options.komi])},  # so that another komi needs no compiling
        start=start,
        step=step,
        perfect_information=True,
        views={"planes-v1": View(planes, observe, symmetries=symmetries, layout=layout)},
        bots={"capturer": capturer},
        drawing=game.Drawing(size + 1.2, size + 2.1, shapes, ticks_per_second=3, action_area=click_area),
        protocol=GTP(size=size, komi=options.komi),
    )


go = game.Game(name="go", summary="Surround more of the board than your rival.", rules=rules, options=Options)
