"""The keys that describe a network, in a league file and in a policy file."""

from typing import Annotated, Literal

from pydantic import Field

from arena.schema import Table

MOST_CELL_STATES = 16

Side = Annotated[int, Field(ge=3, le=1024)]


class NetworkKeys(Table):
    hidden: list[Annotated[int, Field(ge=1, le=8192)]] = Field(default=[128, 128], max_length=16)
    activation: Literal["relu", "tanh"] = "relu"
    encoder: str = "flat"
    cell_states: list[list[float]] = Field(default_factory=list, max_length=MOST_CELL_STATES)
    """For patterns: each thing that a cell can hold, as its number on every plane."""
    channels: int = Field(default=32, ge=1, le=1024)
    depth: int = Field(default=4, ge=1, le=64)
    """For a layout: how many features each place has, and in how many layers they are mixed."""
    memory: bool = False
    frames: int = Field(default=1, ge=1, le=64)
    seats: int = Field(default=0, ge=0, le=4096)
    """How many of its role's seats it tells apart, by an input for each."""
    grey: bool = False
    resize: tuple[Side, Side] | None = None
    layer_norm: bool = False
