"""One point of Pong, as the manual words it, in exact fractions."""

from fractions import Fraction
from math import trunc

END, EDGE, REACH, TRAVEL = 7168, 5120, 896, 4544


def bounced(y):
    """The walls are mirrors, so the path repeats every four half-heights."""
    along = (y + EDGE) % (4 * EDGE)
    if abs(y) <= EDGE:
        return y, 1
    return (along - EDGE, 1) if along <= 2 * EDGE else (3 * EDGE - along, -1)


class Point:
    def __init__(self, x, y, speed_x, speed_y):
        self.ball, self.speed, self.paddles, self.winner = (x, y), (speed_x, speed_y), [0, 0], None

    def step(self, pushes):
        """A push runs from −1 to 1."""
        self.paddles = [
            max(-TRAVEL, min(TRAVEL, paddle + trunc(256 * push)))
            for paddle, push in zip(self.paddles, pushes, strict=True)
        ]
        (x, y), (speed_x, speed_y) = self.ball, self.speed
        seat, end = (1, END) if speed_x > 0 else (0, -END)
        until_the_end = Fraction(end - x, speed_x)
        y, turned = bounced(y + trunc(speed_y * min(until_the_end, 1)))
        offset = y - self.paddles[seat]
        if until_the_end > 1:
            self.ball, self.speed = (x + speed_x, y), (speed_x, turned * speed_y)
        elif abs(offset) > REACH:
            self.winner = 1 - seat
        else:
            slope = Fraction(offset, REACH)
            if abs(slope) < Fraction(1, 4):
                slope = Fraction(1 if turned * speed_y > 0 else -1, 4)
            faster = min(trunc(abs(speed_x) * Fraction(9, 8)), 3584)
            self.ball, self.speed = (end, y), (-faster if seat else faster, trunc(slope * faster))
