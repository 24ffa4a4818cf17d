"""Tron's options, and its map files."""

from dataclasses import dataclass
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, field_validator, model_validator

from arena.game import Options, TextFile

MAX_SIDE = 64  # a row of cells fits one machine word


@dataclass(frozen=True)
class Map:
    walls: NDArray[np.bool_]
    """(height, width), without the border."""
    starts: list[tuple[int, int]]
    """Each player's row and column."""


class TronOptions(Options):
    size: int = Field(default=13, ge=5, le=MAX_SIDE, description="the side of the open square")
    players: int = Field(default=2, ge=2, le=4, description="cycles in a match")
    obstacles: float = Field(
        default=0, ge=0, le=0.3, description="the share of cells that random walls cover"
    )
    starts: Literal["symmetric", "uneven"] = Field(
        default="symmetric", description="whether every start looks the same, or each lies anywhere"
    )
    map: TextFile | None = Field(default=None, description="a map file, which sets the size and the starts")

    @field_validator("map")
    @classmethod
    def _readable(cls, text: str | None) -> str | None:
        if text is not None:
            parse_map(text)
        return text

    @model_validator(mode="after")
    def _agrees_with_map(self) -> Self:
        if self.map is not None:
            starts = len(parse_map(self.map).starts)
            if starts != self.players:
                raise ValueError(
                    f"the map has {starts} starts for {self.players} players. Set players={starts}."
                )
            if self.obstacles:
                raise ValueError("a map has its own walls. Leave out either obstacles or map.")
            if self.starts != "symmetric":
                raise ValueError("a map has its own starts. Leave out either starts or map.")
        return self


def parse_map(text: str) -> Map:
    """A `width height` line, then the rows: `#` is a wall, a space is free, `1` to `4` are the starts."""
    lines = list(enumerate(text.rstrip().replace("\r\n", "\n").split("\n"), start=1))
    (first, header), *rows = [(number, line) for number, line in lines if line.strip()] or [(1, "")]
    sides = header.split()
    if len(sides) != 2 or not all(side.isdecimal() and len(side) < 9 for side in sides):
        raise ValueError(
            f"line {first}: expected the width and height, such as '15 15', not {header[:30]!r}."
        )
    width, height = map(int, sides)
    if max(width, height) > MAX_SIDE + 2:
        raise ValueError(
            f"line {first}: a side is at most {MAX_SIDE + 2} with the border, not {header.strip()}."
        )
    if len(rows) != height or not rows:
        raise ValueError(f"line {first}: the height is {height}, but {len(rows)} rows follow.")

    starts: dict[str, tuple[int, int]] = {}
    for row, (number, line) in enumerate(rows):
        for column, mark in enumerate(line.rstrip()):
            if mark not in "# 1234":
                raise ValueError(
                    f"line {number}, column {column + 1}: {mark!r} is not '#', a space or 1 to 4."
                )
            if mark in starts:
                raise ValueError(f"line {number}: a second start for player {mark}.")
            if mark.isdigit():
                starts[mark] = row, column
        if len(line.rstrip()) != width:
            raise ValueError(
                f"line {number}: the row is {len(line.rstrip())} wide, but the width is {width}."
            )
        edge = line[:width] if row in (0, height - 1) else line[0] + line[width - 1]
        if set(edge) != {"#"}:
            raise ValueError(f"line {number}: the border has a gap. Close the map with '#' all round.")
    for mark in "1234"[: max(len(starts), 2)]:
        if mark not in starts:
            raise ValueError(f"lines {rows[0][0]} to {rows[-1][0]}: there is no start for player {mark}.")

    walls = np.array([[mark == "#" for mark in line[1 : width - 1]] for _, line in rows[1:-1]])
    return Map(walls, [(row - 1, column - 1) for _, (row, column) in sorted(starts.items())])
