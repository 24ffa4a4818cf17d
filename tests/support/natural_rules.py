"""Ordinary Python, a construct or a few to a function. Each returns a number that depends on the board."""

import itertools
from collections import deque
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from arena.game import Game, Rules, Seat, Symmetry, View, random_below

SIDE = 4
STEPS = [(0, 1), (1, 0), (0, -1), (-1, 0)]
VALUES = {0: 0.5, 1: 3, 2: -2}
PRICES = {"wood": 2, "ore": 5}
CORNERS = {(0, 0), (0, 3), (3, 0), (3, 3)}
NEIGHBOURS = [[other for other in (cell - 1, cell + 1, cell - 4) if 0 <= other < 16] for cell in range(16)]
RAGGED = tuple(map(tuple, NEIGHBOURS))
SHAPES = [np.ones((1, 2), np.int8), np.eye(2, dtype=np.int8)]


@dataclass(frozen=True)
class Card:
    cost: int
    gains: list

    @property
    def double(self):
        return 2 * self.cost


BEST, DECK = Card(7, [1, 2]), [Card(1, []), Card(2, [4]), Card(3, [5, 6])]


class Stone(IntEnum):
    EMPTY, BLACK, WHITE = range(3)


class Limits:
    MOST = 3


class Point(NamedTuple):
    row: int
    column: int


def a_list(match):
    cells = [match.board[0, 0]]
    cells.append(300)
    cells += [1, 2]
    cells.extend(range(3))
    return sum(cells) + cells.pop() + len(cells[1:]) + cells.index(300) + (match.board[1, 1] in [1, 2])


def a_set(match):
    seen = {(match.board[0, 0], match.board[0, 1])}
    for row in range(SIDE):
        seen.add((match.board[row, 0], match.board[row, 1]))
    return len(seen) + ((1, 2) in seen) + len(seen & CORNERS) + len(set(match.board[0]) - {0})


def a_dict(match):
    counts = {}
    for cell in match.board.flat:
        counts[cell] = counts.get(cell, 0) + 1
    squares = {key: count * count for key, count in counts.items()}
    return sum(key * value for key, value in squares.items())


def new_arrays(match):
    heights, copy = np.zeros(SIDE, np.int64), match.board.copy()
    copy[0, 0] = 9
    heights[match.board[1, 1]] = copy.sum()
    return (heights * np.arange(SIDE)).sum() + match.board[0, 0]


def rows_and_slices(match):
    match.spare[0] = match.board[1]
    match.spare[1:] = match.board[:-1]
    match.line[:] = match.board.ravel()
    match.line[4:7] = match.board[0, 0] > 1, 2.5 * match.board[0, 1], match.board[0, 2]
    return match.spare[:, 1].max() + match.line[5] + (match.board == 1).sum() + match.board.T[1, 2]


def whole_fields(match):
    match.spare = match.board[::-1]
    match.spare += 1
    match.spare[match.board == 2] = 7
    return (
        np.count_nonzero(match.spare == 7)
        + match.spare[match.board > 0].sum()
        + np.where(match.board > 0, 2, 1).sum()
    )


def argwhere(match):
    total = 0
    for row, column in np.argwhere(match.board == 1):
        total += row * SIDE + column
    return total + len(np.flatnonzero(match.board)) + len(match.board.tolist()[0])


def generators(match):
    full = all(match.board[row, column] for row in range(2) for column in range(2))
    early = any(match.board[0, column] >= 0 for column in range(99))  # it must stop at the first
    first = next((cell for cell in range(16) if match.board.flat[cell] == 2), -1)
    most = max(sum(1 for cell in row if cell) for row in match.board)
    return (
        full + 2 * early + 4 * first + 100 * most + min((each for each in match.line if each > 9), default=3)
    )


def comprehensions(match):
    row = 1
    rows = [[cell + row for cell in match.board[row]] for row in range(row + 2)]
    return rows[2][1] + row + len({cell for line in rows for cell in line})


def keys(match):
    cells = list(itertools.product(range(SIDE), repeat=2))
    row, column = max(cells, key=lambda cell: (match.board[cell], -cell[1]))
    order = sorted(range(16), key=lambda cell: match.board.flat[cell], reverse=True)
    cells.sort(key=lambda cell: match.board[cell])
    return row + 4 * column + 16 * order[5] + 256 * cells[9][1] + list(reversed(order))[0]  # noqa: RUF015


def constants(match):
    kind = match.board[0, 0]
    total = VALUES[kind] + PRICES["ore"] + BEST.double + sum(DECK[kind].gains) + Limits.MOST
    for down, across in STEPS:
        total += match.board[1 + down, 1 + across] * (down + 2)
    total += sum(NEIGHBOURS[kind + 4]) + len(RAGGED[kind]) + SHAPES[kind % 2].shape[0]
    return total + (kind == Stone.BLACK) + Point(kind, 2).row


def fill(board, row, column, seen):
    if not (0 <= row < SIDE and 0 <= column < SIDE) or (row, column) in seen or not board[row, column]:
        return 0
    seen.add((row, column))
    return 1 + sum(fill(board, row + down, column + across, seen) for down, across in STEPS)


def is_even(number, flag):
    return flag if number == 0 else is_odd(number - 1, True)


def is_odd(number, flag):
    return not flag if number == 0 else is_even(number - 1, True)


def recursion(match):
    seen: set[tuple[int, int]] = set()
    return fill(match.board, 1, 1, seen) + 100 * is_even(match.board[0, 0], True) + 200 * is_odd(3, False)


def inner_functions(match):
    seen, cell = {0}, 5

    def spread(cell):
        for other in NEIGHBOURS[cell]:
            if other not in seen and is_open(other):
                seen.add(other)
                spread(other)

    def is_open(other):
        return match.board.flat[other] or other == cell

    spread(cell=15)
    return len(seen)


def a_queue(match):
    queue, distances = deque([15]), {15: 0}
    while queue:
        cell = queue.popleft()
        for other in (each for each in NEIGHBOURS[cell] if each not in distances):
            if match.board.flat[other]:
                distances[other] = distances[cell] + 1
                queue.append(other)
    return sum(distances.values())


def stones(board, kind):
    found = [kind]
    for row, column in np.ndindex(board.shape):
        if board[row, column] == found[0]:
            yield row, column


def a_generator_function(match):
    total = 0
    for row, column in stones(match.board.copy(), 1):
        total += row + column
        if total > 3:
            break
    for row, column in stones(match.board, kind=2):
        if not row:
            continue
        match.spare[row, column] = 1
    board = match.board.copy()
    for row, column in stones(board, 1):  # it sees what the loop changes
        board[row, column:], total = 0, total + 10
    return total + len(list(stones(match.board, 2))) + sum(place for place, _ in enumerate(stones(board, 0)))


def find(board, kind):
    for row, column in np.ndindex(board.shape):
        if board[row, column] == kind and row > 2:
            return row, column
    return None


def maybe_none(match):
    place = find(match.board, 2)
    if place is None:
        return -1
    row, column = place
    return row + column + 10 * place[-1]


def a_message(match):
    assert match.board[0, 0] < 3, (
        f"the corner holds {match.board[0, 0]}, and {match.tick / 8:.2f} {{of}} {match.board[0]}"
    )
    return match.board[0, 0]


def flags(match):
    """Python would give this for a field of real booleans."""
    match.marks[:] = match.board[0] == 1
    return (~match.marks).sum() + 10 * match.board[1][match.marks].sum()


def overlapping_updates(match):
    match.marks[:] = match.board[0] == 1
    match.marks[1:] |= match.marks[:-1]
    match.spare = match.board
    match.spare += match.spare.T
    return match.marks.sum() + 10 * match.spare[1, 0] + 100 * match.spare[3, 2]


def a_changed_nonlocal(match):
    total = int(match.board[0, 0])

    def bump():
        nonlocal total
        total += 1
        return 10

    total += bump()
    total -= bump()
    pair = total, bump()
    return total + bump() + 100 * pair[0]


def among_numbers_of_several_types(match):
    return sum(cell in (match.board[0, 0], 2, 0.5) for cell in match.board.ravel())


def a_walrus(match):
    if (cells := np.flatnonzero(match.board)).size and match.board[row := cells[-1] % SIDE, 0]:
        return row + 10 * len(cells)
    return -1


ODD, EVEN = [1, 3, 5], [2, 4, 6]


def constants_of_one_kind(match):
    return ODD[match.board[0, 0]] + 10 * EVEN[match.board[0, 1]]


def none_compared(match):
    scores = {1: 0, 2: 5}
    one, other = scores.get(match.board[0, 0]), scores.get(match.board[0, 1])
    return (one == 0) + 2 * (other != 5) + 4 * (one == other) + 8 * (find(match.board[:1], 2) == (0, 0))


def lists_and_tuples_of_fields(match):
    match.spare[:] = [(1, 2, 3, 4), (5, 6, 7, 8), (9, 8, 7, 6), (5, 4, 3, 2)]
    cells = [cell for cell in range(SIDE) if match.board[0, cell]]
    match.spare[1, cells] = 0
    match.spare[2, [0, 3]] = 1
    return match.spare.sum() + 100 * len({tuple(match.board[row]) for row in range(SIDE)})


CONSTRUCTS = [
    *(a_list, a_set, a_dict, new_arrays, rows_and_slices, whole_fields, argwhere, generators, comprehensions),
    *(keys, constants, recursion, inner_functions, a_queue, a_generator_function, maybe_none, a_message),
    *(flags, overlapping_updates, a_changed_nonlocal, a_walrus, none_compared),
    among_numbers_of_several_types,
    *(lists_and_tuples_of_fields, constants_of_one_kind),
]  # fmt: skip
FIELDS = {
    "board": (np.int8, (SIDE, SIDE)),
    "spare": (np.int8, (SIDE, SIDE)),
    "line": (np.int32, SIDE * SIDE),
    "marks": (np.bool_, SIDE),
    "found": np.float64,
}


def deal(match):
    for cell in range(SIDE * SIDE):
        match.board.flat[cell] = random_below(match, 3)


def game_of(construct):
    def step(match):
        match.found = construct(match)
        match.over = True

    def observe(match, seat, out):
        out[0] = match.board[0, 0]

    rules = Rules(
        seats=[Seat("only", Discrete(2))],
        fields=FIELDS,
        start=deal,
        step=step,
        views={"corner-v1": View(Box(0, 2), observe)},
    )
    return Game(name="natural", rules=lambda options: rules)


def past_a_list(match):
    return [1, 2][match.board[0, 0] + 2]  # a bad index


def past_an_array_of_indices(match):
    match.line[np.array([0, 16])] = 1  # a bad index
    return 0


def a_mask_of_another_shape(match):
    return match.line[match.board[0] == 1].sum()  # a bad index


def other_failures(match):
    case = match.line[0]
    if case == 0:
        return {1: 2}[case]  # a missing key
    if case == 1:
        match.board[:] = match.board[:2]  # the wrong shape
    if case == 2:
        return max(cell for cell in range(0))  # an empty sequence
    if case == 3:
        return 2**-case  # needs a float
    return find(match.board, 9)[0]  # used None


def allocating(match):
    return sum(len([cell] * (1 + cell % 2)) for cell in range(4000))


def bottomless(match, depth=0):
    return 0 if depth < 0 else bottomless(match, depth + 1) % 7


def failing_message(match):
    match.board[0] = 3
    return a_message(match)


costly, cheap = game_of(allocating), game_of(a_list)


def split_in_two(match, seat, out):
    out.board[:] = match.board
    out["numbers"][0] = match.tick / 16
    out.ends = match.tick > 2
    out.marks[:] = match.board[0] > 0


def place(match):
    seat, free = match.tick % 2, match.board.ravel() == 0
    match.board.flat[match.action[seat]] = 1 + seat
    free[match.action[seat]] = False
    match.acting[seat], match.acting[1 - seat] = False, True
    match.legal[1 - seat] = free
    match.outcome[:] = [np.count_nonzero(match.board[0] == each) for each in (1, 2)]
    match.over = match.tick == 3


def open_first(match):
    match.acting[1] = False


def corners(options):
    """Two moves each on a 2×2 board. The top row scores. Its view has several parts."""
    parts = {
        "board": Box(0, 2, (2, 2), np.int8),
        "numbers": Box(0, 1, (1,)),
        "ends": Box(0, 1, (), np.int32),
        "marks": Box(0, 1, (2,), np.bool_),
    }
    mirror = Symmetry(
        lambda seen: seen | {"board": seen["board"][:, ::-1], "marks": seen["marks"][::-1]}, [1, 0, 3, 2]
    )
    view = View(Dict(parts), split_in_two, symmetries=[mirror])
    return Rules(
        seats=[Seat("first", Discrete(4)), Seat("second", Discrete(4))],
        fields={"board": (np.int8, (2, 2))},
        start=open_first,
        step=place,
        views={"parts-v1": view},
        state=view,
        perfect_information=True,
    )


in_parts = Game(name="in_parts", rules=corners)
