"""Setting up the board: a map's own, or a random one, which may look the same from every start."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.game import Match, random_below

from .options import Map
from .rules import MARGIN, TRAIL, WALL

NO_HEADING = -1  # in `entered`, where a trail begins
MIN_GAP = 3  # moves between two starts, so that nobody can meet on the first tick


def tables(walls: NDArray[np.bool_]) -> dict[str, NDArray[Any]]:
    return {"board": np.pad(walls * WALL, MARGIN, constant_values=WALL).astype(np.int8)}


def copy_board(match: Match, tables: Any) -> None:
    for row in range(match.cell.shape[0]):
        for column in range(match.cell.shape[1]):
            match.cell[row, column] = tables.board[row, column]


def place(match: Match, seat: int, row: int, column: int, heading: int) -> None:
    match.row[seat], match.column[seat] = row + MARGIN, column + MARGIN
    match.heading[seat] = heading
    match.cell[row + MARGIN, column + MARGIN] = TRAIL + seat
    match.entered[row, column] = NO_HEADING


def turned(row: int, column: int, quarters: int, size: int) -> tuple[int, int]:
    """A cell after quarter turns of the board, clockwise."""
    for _ in range(quarters):
        row, column = column, size - 1 - row
    return row, column


def beside_a_start(match: Match, row: int, column: int) -> bool:
    near = False
    for seat in range(len(match.row)):
        near |= abs(match.row[seat] - MARGIN - row) + abs(match.column[seat] - MARGIN - column) <= 1
    return near


def on_map(board: Map) -> Callable[..., None]:
    starts = tuple(board.starts)

    def start(match: Match, tables: Any) -> None:
        copy_board(match, tables)
        for seat in range(len(starts)):
            place(match, seat, starts[seat][0], starts[seat][1], random_below(match, 4))

    return start


def symmetric(size: int, players: int, obstacles: float) -> Callable[..., None]:
    """Starts and walls repeat round the centre. Three players take three of four places, at random."""
    places = 2 if players == 2 else 4
    quarters = 4 // places
    wall_chance = round(obstacles * 10_000)

    def add_walls(match: Match) -> None:
        for row in range(size):
            for column in range(size):
                first, clear = True, True
                for copy in range(places):
                    twin_row, twin_column = turned(row, column, copy * quarters, size)
                    first &= row * size + column <= twin_row * size + twin_column
                    clear &= not beside_a_start(match, twin_row, twin_column)
                if first and clear and random_below(match, 10_000) < wall_chance:
                    for copy in range(places):
                        twin_row, twin_column = turned(row, column, copy * quarters, size)
                        match.cell[twin_row + MARGIN, twin_column + MARGIN] = WALL

    def start(match: Match, tables: Any) -> None:
        copy_board(match, tables)
        row, column, gap = 0, 0, 0
        while gap < MIN_GAP:
            row, column = random_below(match, size), random_below(match, size)
            next_row, next_column = turned(row, column, quarters, size)
            gap = abs(row - next_row) + abs(column - next_column)
        heading, first_seat = random_below(match, 4), random_below(match, players)
        shift = random_below(match, players - 1)  # so that no two seats are always neighbours
        for copy in range(players):
            seat = (first_seat + (1 + (copy + shift) % (players - 1) if copy > 0 else 0)) % players
            start_row, start_column = turned(row, column, copy * quarters, size)
            place(match, seat, start_row, start_column, (heading + copy * quarters) & 3)
        if wall_chance > 0:
            add_walls(match)

    return start


def uneven(size: int, players: int, obstacles: float) -> Callable[..., None]:
    """Each start and wall lies anywhere. A seed favours one seat, so it is played from both sides."""
    wall_chance = round(obstacles * 10_000)

    def start(match: Match, tables: Any) -> None:
        copy_board(match, tables)
        for seat in range(players):
            row, column, gap = 0, 0, 0
            while gap < MIN_GAP:
                row, column, gap = random_below(match, size), random_below(match, size), MIN_GAP
                for other in range(seat):
                    apart = abs(match.row[other] - MARGIN - row) + abs(match.column[other] - MARGIN - column)
                    gap = min(gap, apart)
            place(match, seat, row, column, random_below(match, 4))
        for row in range(size if wall_chance else 0):
            for column in range(size):
                if not beside_a_start(match, row, column) and random_below(match, 10_000) < wall_chance:
                    match.cell[row + MARGIN, column + MARGIN] = WALL

    return start
