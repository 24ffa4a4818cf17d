"""What a replay keeps besides a game's shapes. An outside env's frame or printout fills the whole canvas."""

import base64
import io
import re
from typing import Any, NamedTuple, Self

import numpy as np
from PIL import Image

from arena.game import Shape

LONGEST_SIDE = 640
MOST_LINES, MOST_COLUMNS = 100, 200
MOST_ACTIONS = 8  # in an opinion

_ESCAPES = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]")


class Frame(NamedTuple):
    webp: str
    """In base 64."""

    @classmethod
    def of(cls, pixels: Any) -> Self:
        """From (height, width, RGB)."""
        image, file = Image.fromarray(np.ascontiguousarray(pixels, np.uint8)).convert("RGB"), io.BytesIO()
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE), Image.Resampling.BILINEAR)
        image.save(file, "WEBP", quality=80, method=0)
        return cls(base64.b64encode(file.getvalue()).decode())

    def image(self) -> Image.Image:
        """Only its header has been read so far. Damage raises OSError or ValueError."""
        image = Image.open(io.BytesIO(base64.b64decode(self.webp)), formats=["WEBP"])
        if max(image.size) > LONGEST_SIDE:
            raise ValueError(f"a frame is larger than the limit of {LONGEST_SIDE} pixels a side.")
        return image


class Printout(NamedTuple):
    text: str

    def lines(self) -> list[str]:
        """Without a terminal's colour codes."""
        lines = _ESCAPES.sub("", self.text).strip("\n").expandtabs().splitlines()
        return [line[:MOST_COLUMNS] for line in lines[:MOST_LINES]]


class SearchOpinion(NamedTuple):
    """What a search found. `visits` and `values` have an entry for each of its `Opinion`'s chances."""

    visits: list[int]
    values: list[float | None]
    line: list[list[tuple[int, str]]]
    """The play that it expects: on each tick, the seats that move, with their actions' names."""
    simulations: int
    proven: bool


class Opinion(NamedTuple):
    """What a policy thought at one decision."""

    value: float | None
    chances: list[tuple[str, float]]
    """Of its likeliest actions, by name."""
    means: list[tuple[str, float]]
    """Of a continuous action's numbers, where the bounds are −1 and 1."""
    search: SearchOpinion | None = None


Shown = Shape | Frame | Printout
