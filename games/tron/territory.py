"""Territory: the free cells that one cycle can reach before any rival.

Sets of cells are bit sets, so a flood fill advances everywhere at once. Board row r lies in word
r % words, in lane r // words. The rows above and below it are then the neighbouring words, unshifted,
and a spare bit between lanes keeps sideways moves apart.
"""

from typing import Any

import numpy as np

from arena.game import Match

from .rules import COLUMN_STEP, FREE, MARGIN, ROW_STEP

ALL_BUT_SIGN = 0x7FFFFFFFFFFFFFFF
WIDEST_SHARED_LANE = 31  # a wider row has a word to itself


def fields(height: int, width: int) -> dict[str, Any]:
    lanes = max(63 // (width + 1), 1)
    bit_set = (np.int64, (-(-height // lanes),))
    return dict.fromkeys(("open", "mine", "theirs", "my_gain", "their_gain"), bit_set)


def scan(match: Match) -> None:
    """Gather the free cells into `match.open`. Call it before the rest."""
    height, width = match.entered.shape
    words = len(match.open)
    for word in range(words):
        match.open[word] = 0
    for row in range(height):
        bits = np.int64(0)
        for column in range(width):
            bits |= np.int64(match.cell[row + MARGIN, column + MARGIN] == FREE) << column
        match.open[row % words] |= bits << (row // words * (width + 1))


def flip(match: Match, cells: Any, row: int, column: int) -> None:
    """Add a cell of the board to a set that lacks it, or remove it from one that has it."""
    words, lane_width = len(match.open), match.entered.shape[1] + 1
    cells[(row - MARGIN) % words] ^= np.int64(1) << ((row - MARGIN) // words * lane_width + column - MARGIN)


def below(match: Match, cells: Any, word: int) -> Any:
    """One word of the cells that are just below a cell of the set."""
    lane_width = match.entered.shape[1] + 1
    if word > 0:
        return cells[word - 1]
    return cells[len(match.open) - 1] << lane_width if lane_width <= WIDEST_SHARED_LANE else np.int64(0)


def above(match: Match, cells: Any, word: int) -> Any:
    lane_width = match.entered.shape[1] + 1
    if word < len(match.open) - 1:
        return cells[word + 1]
    return cells[0] >> lane_width if lane_width <= WIDEST_SHARED_LANE else np.int64(0)


def beside(match: Match, cells: Any, word: int) -> Any:
    """One word of the cells that are next to a cell of the set."""
    sideways = (cells[word] << 1) | ((cells[word] >> 1) & ALL_BUT_SIGN)
    return sideways | above(match, cells, word) | below(match, cells, word)


def count(bits: Any) -> int:
    ones = 0
    while bits != 0:  # compilers know this loop as one instruction
        bits &= bits - 1
        ones += 1
    return ones


def clear(match: Match) -> None:
    for word in range(len(match.open)):
        match.mine[word] = match.theirs[word] = 0


def add_exits(match: Match, cells: Any, seat: int) -> None:
    """Add the cells that a cycle can enter on its next move."""
    for word in range(len(match.open)):
        match.my_gain[word] = 0
    flip(match, match.my_gain, match.row[seat], match.column[seat])
    for word in range(len(match.open)):
        cells[word] |= beside(match, match.my_gain, word) & match.open[word]


def add_rivals(match: Match, seat: int) -> None:
    for rival in range(len(match.row)):
        if rival != seat and not match.done[rival]:
            add_exits(match, match.theirs, rival)


def spread(match: Match) -> None:
    """Grow `mine` and `theirs` at one pace until they stop. Cells reached together end up in both."""
    growing = True
    while growing:
        for word in range(len(match.open)):
            unclaimed = match.open[word] & ~(match.mine[word] | match.theirs[word])
            match.my_gain[word] = beside(match, match.mine, word) & unclaimed
            match.their_gain[word] = beside(match, match.theirs, word) & unclaimed
        gained = np.int64(0)
        for word in range(len(match.open)):
            match.mine[word] |= match.my_gain[word]
            match.theirs[word] |= match.their_gain[word]
            gained |= match.my_gain[word] | match.their_gain[word]
        growing = bool(gained != 0)


def tally(match: Match) -> tuple[int, int, bool]:
    """After `spread`: my cells, theirs, and whether walls keep the two apart."""
    mine, theirs, contact = 0, 0, np.int64(0)
    for word in range(len(match.open)):
        mine += count(match.mine[word] & ~match.theirs[word])
        theirs += count(match.theirs[word] & ~match.mine[word])
        contact |= (match.mine[word] | beside(match, match.mine, word)) & match.theirs[word]
    return mine, theirs, bool(contact == 0)


def links(match: Match, cells: Any) -> int:
    """How many pairs of cells in the set are side by side."""
    pairs = 0
    for word in range(len(match.open)):
        pairs += count(cells[word] & (cells[word] << 1)) + count(cells[word] & below(match, cells, word))
    return pairs


def after_move(match: Match, seat: int, row: int, column: int) -> tuple[int, int, bool]:
    """The tally if the seat enters that free cell while its rivals may enter any of theirs."""
    clear(match)
    flip(match, match.mine, row, column)
    add_rivals(match, seat)
    spread(match)
    return tally(match)


def exits(match: Match, row: int, column: int) -> int:
    """How many of a cell's neighbours are free."""
    free = 0
    for heading in range(4):
        free += 1 if match.cell[row + ROW_STEP[heading], column + COLUMN_STEP[heading]] == FREE else 0
    return free


def contested(match: Match, seat: int, row: int, column: int) -> bool:
    """Whether a rival could enter the cell on this tick."""
    near = False
    for rival in range(len(match.row)):
        gap = abs(match.row[rival] - row) + abs(match.column[rival] - column)
        near |= rival != seat and not match.done[rival] and gap == 1
    return near


def nearest_rival(match: Match, seat: int) -> int:
    """The closest cycle that is still riding or, once none is, the next seat."""
    nearest, shortest = (seat + 1) % len(match.row), 1 << 20
    for offset in range(1, len(match.row)):
        rival = (seat + offset) % len(match.row)
        gap = abs(match.row[rival] - match.row[seat]) + abs(match.column[rival] - match.column[seat])
        if not match.done[rival] and gap < shortest:
            nearest, shortest = rival, gap
    return nearest
