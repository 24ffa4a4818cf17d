"""Map files."""

from dataclasses import dataclass
from textwrap import dedent

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import label

MAX_SIDE = 64


@dataclass(frozen=True)
class Map:
    marks: NDArray[np.str_]
    """(height, width)"""

    @property
    def walls(self) -> NDArray[np.bool_]:
        return np.asarray(self.marks == "#")

    @property
    def starts(self) -> NDArray[np.intp]:
        """(cells, 2): those marked `S` or, with none, all that are plain floor."""
        return self._marked("S")

    @property
    def goals(self) -> NDArray[np.intp]:
        return self._marked("G")

    def _marked(self, mark: str) -> NDArray[np.intp]:
        return np.argwhere(self.marks == (mark if mark in self.marks else "."))


def blank_map(side: int) -> Map:
    return Map(np.full((side, side), "."))


def parse_map(text: str) -> Map:
    """Rows of one width: `#` is a wall, `.` or a space is floor, `S` a start and `G` a goal."""
    lines = dedent("\n".join(line.rstrip() for line in text.splitlines())).rstrip().splitlines()
    first = next((number for number, line in enumerate(lines, start=1) if line), None)
    if first is None:
        raise ValueError("the map is empty.")
    rows = lines[first - 1 :]
    width = max(map(len, rows))
    if max(len(rows), width) > MAX_SIDE:
        raise ValueError(f"the map is {width} wide and {len(rows)} high, but a side is at most {MAX_SIDE}.")
    for number, row in enumerate(rows, start=first):
        for column, mark in enumerate(row, start=1):
            if mark not in "#. SG":
                raise ValueError(
                    f"line {number}, column {column}: {mark!r} is not '#', '.', a space, 'S' or 'G'."
                )
    usual = max(map(len, rows), key=[len(row) for row in rows].count)
    for number, row in enumerate(rows, start=first):
        if len(row) != usual:
            raise ValueError(
                f"line {number}: the map is ragged: this row is {len(row)} wide, and others {usual}. "
                "Spaces at the end of a row do not count, so write floor there as '.'."
            )

    board = Map(np.array([list(row.replace(" ", ".")) for row in rows]))
    parts, count = label(~board.walls)
    if count == 0:
        raise ValueError("the map is all walls.")
    if count > 1:
        largest = 1 + np.bincount(parts.ravel())[1:].argmax()
        row_number, column = np.argwhere((parts != largest) & (parts > 0))[0].tolist()
        raise ValueError(
            f"line {first + row_number}, column {column + 1}: the map is disconnected: "
            "walls cut this cell off from the rest. Agents do not move diagonally."
        )
    return board
