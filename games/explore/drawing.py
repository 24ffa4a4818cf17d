"""The picture of a match, one unit a cell. The watcher sees the unseen walls too, faintly."""

from collections.abc import Iterator

import numpy as np

from arena.game import SEAT_COLOURS, Circle, Drawing, Line, Match, Rect, Shape, Text

from .rules import COLUMN_STEP, MARGIN, ROW_STEP, UNSEEN, WALL

FOG, HIDDEN_WALL, STONE, RIM, LIGHT, GOAL = "#0b0f18", "#182031", "#aab4c8", "#3a465e", "#ffffff", "#ff5a5a"


def _tint(colour: str, share: float) -> str:
    own, fog = (np.frombuffer(bytes.fromhex(text[1:]), np.uint8) for text in (colour, FOG))
    return "#" + (share * own + (1 - share) * fog).astype(np.uint8).tobytes().hex()


# Floor takes the colour of the agent that found it, and is brighter where somebody has walked.
PALETTE = [FOG, HIDDEN_WALL, STONE, *(_tint(own, share) for own in SEAT_COLOURS for share in (0.27, 0.45))]


def _unit(side: int) -> float:
    """Of the rim and the gauge, so they look alike on any map."""
    return max(side, 10) / 20


def centre(match: Match, row: int, column: int) -> tuple[float, float]:
    rim = 0.3 * _unit(max(match.ground.shape) - 2 * MARGIN)
    return rim + int(column) - MARGIN + 0.5, rim + int(row) - MARGIN + 0.5


def drawing(height: int, width: int) -> Drawing:
    unit = _unit(max(height, width))
    rim, full_width = 0.3 * unit, width + 0.6 * unit

    def shapes(match: Match) -> Iterator[Shape]:
        yield Rect(0, 0, full_width, height + 2 * rim, RIM)
        yield Rect(rim, rim, width, height, FOG)
        yield from _cells(match, rim)
        if match.goal_row:
            x, y = centre(match, match.goal_row, match.goal_column)
            yield from (Circle(x, y, *ring) for ring in ((0.46, GOAL), (0.32, LIGHT), (0.18, GOAL)))
        for seat, moved in enumerate(match.moved.tolist()):
            x, y = centre(match, match.row[seat], match.column[seat])
            yield Circle(x, y, 0.5, FOG)
            yield Circle(x, y, 0.41, SEAT_COLOURS[seat])
            yield Circle(x + 0.16 * COLUMN_STEP[moved], y + 0.16 * ROW_STEP[moved], 0.15, LIGHT)

        y, left, right = height + 2 * rim + 0.8 * unit, 0.3 * unit, max(full_width - 4.2 * unit, unit)
        yield Line(left, y, right, y, 0.36 * unit, HIDDEN_WALL)
        yield Line(left, y, left + (right - left) * float(match.coverage), y, 0.36 * unit, STONE)
        yield Text(right + 2.3 * unit, y, f"{100 * match.seen_cells // match.open_cells}% seen", unit, STONE)

    return Drawing(max(full_width, 5.2 * unit), height + 2 * rim + 1.4 * unit, shapes)


def _cells(match: Match, rim: float) -> Iterator[Shape]:
    """One shape for each run of a colour in a row."""
    is_wall = _inside(match.ground) == WALL
    seen = np.where(is_wall, 2, 3 + 2 * _inside(match.finder) + (_inside(match.visits) > 0))
    for row, colours in enumerate(np.where(_inside(match.known) == UNSEEN, is_wall, seen).tolist()):
        first = 0
        for column, colour in enumerate([*colours, -1]):
            if colour != colours[first]:
                if colours[first]:
                    yield Rect(rim + first, rim + row, column - first, 1, PALETTE[colours[first]])
                first = column


def _inside(cells: np.ndarray) -> np.ndarray:
    return cells[MARGIN:-MARGIN, MARGIN:-MARGIN]
