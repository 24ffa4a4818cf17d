"""What a game draws with. Units are the drawing's own; y points down; colours are '#rrggbb'."""

from typing import NamedTuple

# The Okabe-Ito palette, which colour-blind people can tell apart.
SEAT_COLOURS = ("#56b4e9", "#e69f00", "#009e73", "#cc79a7", "#f0e442", "#d55e00", "#0072b2", "#dddddd")


class Rect(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


class Circle(NamedTuple):
    x: float
    y: float
    radius: float
    colour: str


class Line(NamedTuple):
    """A stroke with round ends."""

    x1: float
    y1: float
    x2: float
    y2: float
    width: float
    colour: str


class Text(NamedTuple):
    """One line, centred on (x, y)."""

    x: float
    y: float
    text: str
    height: float
    colour: str


Shape = Rect | Circle | Line | Text
