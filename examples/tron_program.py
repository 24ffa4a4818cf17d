"""A Tron program in the contest's protocol. It goes where it has most room.

arena match tron "cmd:python examples/tron_program.py" bot:hugger --matches 20
"""

import sys

Cell = tuple[int, int]
MOVES = {"1": (-1, 0), "2": (0, 1), "3": (1, 0), "4": (0, -1)}  # north, east, south, west


def room(rows: list[str], start: Cell) -> int:
    reached: set[Cell] = set()
    frontier = [start]
    while frontier:
        row, column = cell = frontier.pop()
        if rows[row][column] == " " and cell not in reached:
            reached.add(cell)
            frontier += [(row + down, column + across) for down, across in MOVES.values()]
    return len(reached)


def choose(rows: list[str]) -> str:
    row = next(number for number, text in enumerate(rows) if "1" in text)
    column = rows[row].index("1")
    rooms = {move: room(rows, (row + down, column + across)) for move, (down, across) in MOVES.items()}
    return max(rooms, key=rooms.__getitem__)


if __name__ == "__main__":
    while header := sys.stdin.readline():
        height = int(header.split()[1])
        print(choose([sys.stdin.readline() for _ in range(height)]), flush=True)
