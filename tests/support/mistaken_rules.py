"""Rules that cannot compile. Each faulty line ends in words that its message must have."""

import random
from collections import Counter

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import Game, Rules, Seat, View

MIXED = [1, "two"]
SEEN = [0]


class Piece:
    pass


def careful(match):
    try:  # `try` does not compile
        return match.board[9, 9]
    except IndexError:
        return 0


def sly(match):
    SEEN.append(match.tick)  # `SEEN` is shared by all matches
    match.bord[0, 0] = 1  # Did you mean `board`?
    random.shuffle(match.board)  # `random.shuffle` does not follow the match's seed
    first, *_ = match.board  # a name with a star
    sorted([1], key=lambda cell, near=first: cell - near)  # a default cannot be a variable
    tuple(first)  # a tuple's length must be written out
    Piece()  # cannot make a `Piece`
    return Counter(match.board[0])  # Use a plain dict


def halved(board, cell):
    return board[cell / 2, 0]  # use `//`, not `/`


def mark(seen, cell):
    seen.add(cell)


def untyped(match):
    seen = set()  # as in `seen: set[int] = set()`
    mark(seen, match.tick)


def rounded(match):
    scores = [0] * 2
    scores[match.tick] += 0.5  # Begin it with 0.0
    return scores[0]


def start(match):
    careful(match)
    sly(match)


def step(match):
    halved(match.board, 3)
    rounded(match)
    match.reward[0] = np.pad(match.board, 1).sum()  # `np.pad` does not compile
    match.reward[0] = MIXED[match.tick]  # the items of `MIXED` are not all of one kind
    match.reward[0] = len(match.board.max(axis=0))  # cannot take `axis=`
    match.reward[0] = missing  # noqa: F821  # `missing` is not defined


def observe(match, seat, out):
    untyped(match)
    for part in (match.board, seat):  # a loop cannot go through a tuple of mixed kinds
        out[0] += 1 if part is None else 2


def two_kinds(match, seat):
    move = 0
    if match.tick:
        move = (1, 2)
    return len([move])  # `move` is a whole number in one place and a tuple in another


def rules(options):
    return Rules(
        seats=[Seat("only", Discrete(2))],
        fields={"board": (np.int8, (3, 3))},
        start=start,
        step=step,
        views={"blank-v1": View(Box(0, 9), observe)},
        bots={"two": two_kinds},
    )


game = Game(name="mistaken", rules=rules)
