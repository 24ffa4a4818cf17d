"""Go, with area scoring and positional superko. It shows lists and new arrays in rules, and GTP.

arena match examples/go.py:go bot:capturer "cmd:gnugo --mode gtp --chinese-rules --capture-all-dead"
"""

from collections.abc import Iterator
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


def neighbours(board: np.ndarray, point: Point) -> Iterator[Point]:
    for down, across in ((-1, 0), (1, 0), (0, -1), (0, 1)):
        row, column = point[0] + down, point[1] + across
        if 0 <= row < len(board) and 0 <= column < len(board):
            yield row, column


def regions(board: np.ndarray) -> np.ndarray:
    """A label for each point, which joined points of a kind share. A point holds 0, or its seat plus 1."""
    labels, stack = np.full(board.shape, -1), []
    for label in range(board.size):
        if labels.flat[label] < 0:
            labels.flat[label] = label
            stack.append(divmod(label, len(board)))
        while stack:
            point = stack.pop()
            for near in neighbours(board, point):
                if board[near] == board[point] and labels[near] < 0:
                    labels[near] = label
                    stack.append(near)
    return labels


def survey(match: Match) -> None:
    """Find each stone's group, and count each group's liberties."""
    board, last_counted = match.board, np.full(match.board.size, -1)
    match.group[:], match.liberties[:] = regions(board), 0
    for number, point in enumerate(np.ndindex(board.shape)):
        for near in neighbours(board, point):
            if board[near] and not board[point] and last_counted[match.group[near]] != number:
                last_counted[match.group[near]] = number
                match.liberties[match.group[near]] += 1


def liberties(match: Match, stone: Point) -> int:
    return match.liberties[match.group[stone]]


def is_caught(match: Match, stone: Point, seat: int) -> bool:
    """By the seat's move beside it."""
    return match.board[stone] == 2 - seat and liberties(match, stone) == 1


def captures(match: Match, point: Point, seat: int) -> bool:
    return any(is_caught(match, near, seat) for near in neighbours(match.board, point))


def is_suicide(match: Match, point: Point, seat: int) -> bool:
    for near in neighbours(match.board, point):
        if not match.board[near] or (match.board[near] == seat + 1 and liberties(match, near) > 1):
            return False
    return not captures(match, point, seat)


def placed(match: Match, point: Point, seat: int) -> np.ndarray:
    """The board after that stone and its captures."""
    after = match.board.copy()
    after[point] = seat + 1
    for near in neighbours(after, point):
        if is_caught(match, near, seat):
            after[match.group == match.group[near]] = 0
    return after


def fingerprint(board: np.ndarray) -> int:
    """Two positions share one about once in 2**53 times."""
    return (board.ravel() * KEYS[: board.size]).sum()


def repeats(match: Match, point: Point, seat: int) -> bool:
    """An earlier position. One that captures nothing can only do so where a stone has been before."""
    if not (match.was_played[point] or captures(match, point, seat)):
        return False
    return fingerprint(placed(match, point, seat)) in match.positions[: match.tick + 1]


def offer(match: Match, mover: int) -> None:
    match.acting[mover], match.acting[1 - mover] = True, False
    match.legal[:] = False
    match.legal[mover, match.board.size] = True
    for action, point in enumerate(np.ndindex(match.board.shape)):
        if not match.board[point]:
            match.legal[mover, action] = not (is_suicide(match, point, mover) or repeats(match, point, mover))


def area(match: Match, seat: int) -> int:
    """Its stones, and the empty regions that only they surround."""
    board = match.board
    borders = np.zeros((board.size, 3), np.bool_)  # what lies beside each region
    for point in np.ndindex(board.shape):
        for near in neighbours(board, point):
            borders[match.group[point], board[near]] = True
    is_its_own = borders[:, seat + 1] & ~borders[:, 2 - seat]
    return sum(
        board[point] == seat + 1 if board[point] else is_its_own[match.group[point]]
        for point in np.ndindex(board.shape)
    )


def start(match: Match) -> None:
    survey(match)
    offer(match, 0)


def step(match: Match, tables: Any) -> None:
    mover, size = match.tick % 2, len(match.board)
    if match.action[mover] == size * size:
        match.passes += 1
    else:
        point = divmod(match.action[mover], size)
        match.board[:] = placed(match, point, mover)
        match.was_played[point], match.passes = True, 0
        survey(match)
    match.positions[match.tick] = fingerprint(match.board)
    offer(match, 1 - mover)
    if match.passes == 2 or match.tick + 1 == len(match.positions):
        match.over = True
        match.outcome[0], match.outcome[1] = area(match, 0), area(match, 1) + tables.komi[0]


def observe(match: Match, seat: int, out: np.ndarray) -> None:
    """Own stones, the rival's, those with 1, 2 or 3 liberties, ko, being black, and the rival's pass."""
    for action, point in enumerate(np.ndindex(match.board.shape)):
        planes = out[point]
        if match.board[point]:
            planes[0 if match.board[point] == seat + 1 else 1] = 1
            if liberties(match, point) <= 3:
                planes[1 + liberties(match, point)] = 1
        elif match.acting[seat] and not match.legal[seat, action]:
            planes[5] = not is_suicide(match, point, seat)
        planes[6], planes[7] = seat == 0, match.passes > 0 and match.acting[seat] != 0


def capturer(match: Match, seat: int) -> int:
    """It captures, keeps out of atari, and otherwise plays at random. It passes before it fills an eye."""
    board, size = match.board, len(match.board)
    choice, best = size * size, -1
    for action in np.flatnonzero(match.legal[seat, : size * size]):
        point = divmod(action, size)
        own = [near for near in neighbours(board, point) if board[near] == seat + 1]
        rescues = any(liberties(match, near) == 1 for near in own)
        if all(board[near] == seat + 1 for near in neighbours(board, point)) and not rescues:
            continue
        after = placed(match, point, seat)
        labels = regions(after)
        free = {
            near
            for stone in np.ndindex(board.shape)
            if labels[stone] == labels[point]
            for near in neighbours(board, stone)
            if not after[near]
        }
        taken, is_safe = (board == 2 - seat).sum() - (after == 2 - seat).sum(), len(free) > 1
        worth = 100 * (3 * taken + 2 * (rescues and is_safe) + is_safe) + random_below(match, 100)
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
    planes, layout = Box(0, 1, (size, size, 8), np.int8), Grid(np.arange(size * size).reshape(size, size))
    return Rules(
        seats=[Seat(colour, Discrete(len(names)), action_names=names) for colour in ("black", "white")],
        fields={
            "board": (np.int8, (size, size)),
            "passes": np.int8,
            "group": (np.int16, (size, size)),
            "liberties": (np.int16, size * size),
            "was_played": (np.bool_, (size, size)),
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
