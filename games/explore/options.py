"""Explore's options."""

from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from arena.game import Options, TextFile

from .maps import MAX_SIDE, Map, blank_map, parse_map


class ExploreOptions(Options):
    agents: int = Field(default=4, ge=1, le=8, description="the size of the team")
    size: int = Field(default=20, ge=10, le=MAX_SIDE, description="the side of a generated map")
    smallest: int | None = Field(
        default=None, ge=10, le=MAX_SIDE, description="each map has a side from this up to size"
    )
    layout: Literal["open", "scattered", "rooms"] = Field(
        default="rooms", description="open, scattered or rooms"
    )
    map: TextFile | None = Field(default=None, description="a map file, in place of size and layout")
    sight: int = Field(default=2, ge=1, le=8, description="how many cells an agent sees each way")
    reward: Literal["team", "individual", "tidy"] = Field(
        default="team", description="team, individual or tidy"
    )
    goal: bool = Field(default=False, description="reach a marked cell, rather than see them all")
    max_steps: int | None = Field(
        default=None,
        ge=1,
        le=100_000,
        description="the time limit; with none, twice the cells for each agent",
    )

    def board(self) -> Map:
        return blank_map(self.size) if self.map is None else parse_map(self.map)

    def shrink(self) -> int:
        """How much shorter than `size` a side may be."""
        return self.size - self.smallest if self.smallest and self.map is None else 0

    @field_validator("map")
    @classmethod
    def _readable(cls, text: str | None) -> str | None:
        if text is not None:
            parse_map(text)
        return text

    @model_validator(mode="after")
    def _has_room(self) -> Self:
        if self.shrink() < 0:
            raise ValueError(
                f"smallest is {self.smallest}, but size is only {self.size}. Raise size, or lower smallest."
            )
        board = self.board()
        # With neither marked, the goal takes one of the cells that agents could start on.
        room = len(board.starts) - (self.goal and not {"S", "G"} & set(board.marks.flat))
        if room < self.agents:
            raise ValueError(
                f"the map has {room} cells to start on, for {self.agents} agents. Add some, or lower agents."
            )
        if self.goal and not len(board.goals):
            raise ValueError("the map has no cell for the goal. Mark one with 'G'.")
        return self
