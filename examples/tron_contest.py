"""An exported Tron policy as a contest program. It needs NumPy, and bot.py beside it.

arena export runs/tron-1 --python bot.py --option size=48
arena match tron "cmd:python tron_contest.py" bot:voronoi --matches 20
"""

import sys

import bot

MARGIN, FREE, WALL = 5, 0, 1  # `cell` has a wall of that thickness round the board
HEADINGS = {(-1, 0): 0, (0, 1): 1, (1, 0): 2, (0, -1): 3}  # north, east, south, west
BACK = 2


def choose(rows: list[str], position) -> int:
    """A smaller map lies in a corner of the position's board, and the rest is wall."""
    position.cell[:] = WALL
    for row, text in enumerate(rows, start=MARGIN - 1):
        for column, mark in enumerate(text.rstrip("\r\n"), start=MARGIN - 1):
            position.cell[row, column] = FREE if mark == " " else WALL
            if mark in "12":
                seat = int(mark) - 1
                step = row - position.row[seat], column - position.column[seat]
                position.heading[seat] = HEADINGS.get(step, 0)  # on the first move, any will do
                position.row[seat], position.column[seat] = row, column
    turn = bot.move(position, seat=0)
    position.legal[0, BACK] = False
    return (position.heading[0] + turn) % 4 + 1


if __name__ == "__main__":
    position = bot.new_position()
    while header := sys.stdin.readline():
        height = int(header.split()[1])
        print(choose([sys.stdin.readline() for _ in range(height)], position), flush=True)
