"""A network's shape, as a league file and a policy file give it."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from arena.errors import unknown
from arena.schema import Table

ENCODERS = ("flat", "conv", "patterns")
USUAL_PICTURE = (84, 84)
MOST_CELL_STATES = 16

Side = Annotated[int, Field(ge=3, le=1024)]


class Architecture(Table):
    hidden: list[Annotated[int, Field(ge=1, le=8192)]] = Field(default=[128, 128], max_length=16)
    activation: Literal["relu", "tanh"] = "relu"
    encoder: str = "flat"
    cell_states: list[list[float]] = Field(default_factory=list, max_length=MOST_CELL_STATES)
    """For patterns: each thing that a cell can hold, as its number on every plane."""
    memory: bool = False
    frames: int = Field(default=1, ge=1, le=64)
    seats: int = Field(default=0, ge=0, le=4096)
    """How many of its role's seats it tells apart, by an input for each."""
    grey: bool = False
    resize: tuple[Side, Side] | None = None
    layer_norm: bool = False

    @property
    def code(self) -> str | None:
        """The user's own encoder, if it is one."""
        return None if self.encoder in ENCODERS else self.encoder

    @model_validator(mode="before")
    @classmethod
    def _pictures_need_convolutions(cls, values: Any) -> Any:
        implied = isinstance(values, dict) and (values.get("grey") or values.get("resize"))
        return {"encoder": "conv"} | values if implied else values

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.code and ":" not in self.code:
            raise unknown("encoder", self.code, [*ENCODERS, "FILE.py:CLASS", "MODULE:CLASS"])
        if self.encoder != "conv" and (self.grey or self.resize or self.layer_norm):
            raise ValueError('grey, resize and layer_norm need encoder = "conv".')
        if self.encoder == "patterns" and (self.frames > 1 or not self.hidden):
            raise ValueError('encoder = "patterns" needs one frame, and at least one hidden layer.')
        if self.code and self.frames > 1:
            raise ValueError("your own encoder gets the observation as it is, so frames must be 1.")
        return self
