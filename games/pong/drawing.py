"""The picture of a match, in the rules' own lengths."""

from collections.abc import Iterator

from arena.game import SEAT_COLOURS, Circle, Drawing, Line, Match, Rect, Shape, Text

from .rules import BALL, EDGE, END, PADDLE, SIDE

WALL, DASHES = 200, 15
MIDDLE_X, MIDDLE_Y = END + 5 * BALL, EDGE + BALL + WALL
FLOOR, MARKING, STONE, LIGHT, OUT = "#0e1420", "#222d42", "#3a465e", "#ffffff", "#ff5a5a"
SCORE_COLOURS = ("#2f6485", "#7f5c12")
STREAK = ((0.0, 0.9, "#1d2638"), (0.4, 1.3, "#3d4860"), (0.75, 1.7, "#8590a6"))  # start, width, colour


def paddle_centre(match: Match, seat: int) -> tuple[int, int]:
    return MIDDLE_X + SIDE[seat] * (END + 2 * BALL), MIDDLE_Y + int(match.paddle[seat])


def shapes(match: Match) -> Iterator[Shape]:
    width, height = 2 * MIDDLE_X, 2 * MIDDLE_Y
    yield Rect(0, 0, width, height, STONE)
    yield Rect(0, WALL, width, height - 2 * WALL, FLOOR)
    gap = (height - 2 * WALL) // DASHES
    for dash in range(DASHES):
        yield Rect(MIDDLE_X - 40, WALL + dash * gap + gap // 4, 80, gap // 2, MARKING)
    for seat, side in enumerate(SIDE):
        yield Text(MIDDLE_X + side * 1900, 1700, str(match.points[seat]), 2600, SCORE_COLOURS[seat])
        x, y = paddle_centre(match, seat)
        yield Line(x, y - PADDLE + BALL, x, y + PADDLE - BALL, 2 * BALL, SEAT_COLOURS[seat])

    x, y = MIDDLE_X + int(match.x), MIDDLE_Y + int(match.y)
    back_x, back_y = int(match.last_x - match.x), int(match.last_y - match.y)
    for start, thickness, colour in STREAK:
        tail = round(x + (1 - start) * back_x), round(y + (1 - start) * back_y)
        yield Line(*tail, x, y, thickness * BALL, colour)
    yield Circle(x, y, BALL, OUT if match.missed else LIGHT)


DRAWING = Drawing(2 * MIDDLE_X, 2 * MIDDLE_Y, shapes, ticks_per_second=25)
