"""What a game's author imports. docs/games.md explains how the parts fit."""

from arena.game.chance import random_below
from arena.game.gtp import GTP
from arena.game.layouts import Entities, Grid
from arena.game.rules import (
    Controls,
    Drawing,
    Game,
    Match,
    Move,
    Options,
    Rules,
    Seat,
    Symmetry,
    TextProtocol,
    View,
)
from arena.game.shapes import SEAT_COLOURS, Circle, Line, Rect, Shape, Text
from arena.schema import TextFile

__all__ = [
    "GTP",
    "SEAT_COLOURS",
    "Circle",
    "Controls",
    "Drawing",
    "Entities",
    "Game",
    "Grid",
    "Line",
    "Match",
    "Move",
    "Options",
    "Rect",
    "Rules",
    "Seat",
    "Shape",
    "Symmetry",
    "Text",
    "TextFile",
    "TextProtocol",
    "View",
    "random_below",
]
