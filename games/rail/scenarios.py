"""Scenario files: one JSON object a line. docs/rail.md gives the keys."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, ValidationError, model_validator

from arena.game import Options

from .track import COLUMN_STEP, ROW_STEP, VALID, way

MAX_SIDE, MAX_TRAINS, MAX_CELLS, MAX_STEPS = 100, 200, 8000, 10_000
SIDES = ("north", "east", "south", "west")

Node = tuple[int, int, int]
Step = Annotated[int, Field(ge=0, le=10 * MAX_STEPS)]


class Malfunction(Options):
    interval: int = Field(ge=1, le=10**9)
    min: int = Field(ge=0, le=MAX_STEPS)
    max: int = Field(ge=0, le=MAX_STEPS)


class Train(Options):
    start: tuple[int, int]
    heading: int = Field(ge=0, le=3)
    target: tuple[int, int]
    period: int = Field(ge=1, le=4)
    earliest: Step
    latest: Step


class Scenario(Options):
    name: str = ""
    grid: list[list[int]]
    max_steps: int = Field(ge=1, le=MAX_STEPS)
    malfunction: Malfunction | None = None
    trains: list[Train]

    @property
    def cells(self) -> int:
        return sum(bool(cell) for row in self.grid for cell in row)

    @model_validator(mode="after")
    def _can_be_played(self) -> Self:
        height, widths = len(self.grid), {len(row) for row in self.grid}
        if len(widths) != 1:
            raise ValueError("the grid needs rows, all of one width.")
        if max(height, *widths) > MAX_SIDE or self.cells > MAX_CELLS:
            raise ValueError(
                f"the grid is {height} by {max(widths)} with {self.cells} cells of track. "
                f"The limits are {MAX_SIDE} a side and {MAX_CELLS} cells."
            )
        if not 1 <= len(self.trains) <= MAX_TRAINS:
            raise ValueError(f"there are {len(self.trains)} trains, but a scenario has 1 to {MAX_TRAINS}.")
        if self.malfunction and self.malfunction.min > self.malfunction.max:
            raise ValueError("malfunction: min is above max.")
        self._check_trains(self._check_track())
        return self

    def _exits(self, row: int, column: int, heading: int) -> Iterator[Node]:
        inside = 0 <= row < len(self.grid) and 0 <= column < len(self.grid[0])
        for onward in range(4):
            if inside and self.grid[row][column] & way(heading, onward):
                yield row + ROW_STEP[onward], column + COLUMN_STEP[onward], onward

    def _check_track(self) -> dict[Node, list[Node]]:
        """Returns the nodes that lead to each."""
        track = [
            (row, column, bits)
            for row, own in enumerate(self.grid)
            for column, bits in enumerate(own)
            if bits
        ]
        for row, column, bits in track:
            if bits not in VALID:
                raise ValueError(f"cell [{row}, {column}]: {bits} is not one of the 30 valid cells.")
        behind: dict[Node, list[Node]] = {}
        for node in ((row, column, heading) for row, column, _ in track for heading in range(4)):
            for following in self._exits(*node):
                if not any(self._exits(*following)):
                    raise ValueError(
                        f"cell [{node[0]}, {node[1]}]: its track leads nowhere to the {SIDES[following[2]]}."
                    )
                behind.setdefault(following, []).append(node)
        return behind

    def _check_trains(self, behind: dict[Node, list[Node]]) -> None:
        reaching: dict[tuple[int, int], set[Node]] = {}
        for number, train in enumerate(self.trains):
            start, where = (*train.start, train.heading), f"train {number}, cell {list(train.start)}"
            if not any(self._exits(*start)):
                raise ValueError(
                    f"{where}: there is no track here for a train heading {SIDES[train.heading]}."
                )
            if train.start == train.target:
                raise ValueError(f"{where}: it starts on its target.")
            if train.target not in reaching:
                edge = [(*train.target, heading) for heading in range(4)]
                found = reaching[train.target] = set(edge)
                for node in edge:
                    edge += (new := [earlier for earlier in behind.get(node, ()) if earlier not in found])
                    found.update(new)
            if start not in reaching[train.target]:
                raise ValueError(f"{where}: its target, cell {list(train.target)}, cannot be reached.")


@lru_cache(2)
def parse_scenarios(text: str) -> list[Scenario]:
    """A file of one scenario may spread it over many lines."""
    decoder, scenarios, place = json.JSONDecoder(), [], 0
    while rest := text[place:].lstrip():
        place = len(text) - len(rest)
        line = text.count("\n", 0, place) + 1
        try:
            values, place = decoder.raw_decode(text, place)
            scenarios.append(Scenario.model_validate(values))
        except json.JSONDecodeError as error:
            raise ValueError(
                f"line {error.lineno}, column {error.colno}: this is not JSON: {error.msg}."
            ) from None
        except RecursionError:
            raise ValueError(f"line {line}: this is nested too deeply to be a scenario.") from None
        except ValidationError as error:
            fault = error.errors()[0]
            key = "".join(f"{part}." for part in fault["loc"]).rstrip(".")
            cause = fault["msg"].removeprefix("Value error, ").removesuffix(".")
            raise ValueError(f"line {line}: {key}{': ' * bool(key)}{cause}.") from None
    if not scenarios:
        raise ValueError("the file holds no scenario.")
    return scenarios


def pack(scenarios: list[Scenario], breakdowns: bool) -> dict[str, Any]:
    """As `starts.from_file` reads them. Smaller grids are padded with empty cells."""
    height, width = np.max([np.shape(own.grid) for own in scenarios], axis=0)
    grids = np.zeros((len(scenarios), height, width), np.int32)
    trains = np.zeros((len(scenarios), max(len(own.trains) for own in scenarios), 8), np.int32)
    terms = np.zeros((len(scenarios), 5), np.int32)
    for number, own in enumerate(scenarios):
        grids[number, : len(own.grid), : len(own.grid[0])] = own.grid
        for seat, train in enumerate(own.trains):
            trains[number, seat] = (
                *train.start,
                train.heading,
                *train.target,
                train.period,
                train.earliest,
                train.latest,
            )
        terms[number, :2] = len(own.trains), own.max_steps
        if own.malfunction and breakdowns:
            terms[number, 2:] = own.malfunction.interval, own.malfunction.min, own.malfunction.max
    return {"grids": grids, "trains": trains, "terms": terms}
