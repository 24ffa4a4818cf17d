"""Snake for two to four players. docs/games.md walks through it.

arena league --game examples/snake.py:snake
"""

from itertools import pairwise

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from arena import game
from arena.game import SEAT_COLOURS, Circle, Line, Match, Rect, Rules, Seat, View, random_below

STEPS = ((0, -1), (1, 0), (0, 1), (-1, 0))  # by heading: up, right, down, left
KEYS, TURNS = ["up", "right", "down", "left"], ("left", "straight", "right")
FIRST_LENGTH, SIGHT, WINDOW = 3, 3, 7  # the window reaches SIGHT cells each way


class Options(game.Options):
    side: int = Field(default=11, ge=7, le=32, description="cells a side")
    players: int = Field(default=3, ge=2, le=4)


def blocked(match: Match, x: int, y: int) -> bool:
    """`life` is how many more ticks a cell stays part of a snake."""
    side = len(match.life)
    return not (0 <= x < side and 0 <= y < side) or match.life[y, x] > 0


def drop_food(match: Match) -> None:
    """On a free cell, each as likely as the next."""
    free = 0
    for y in range(len(match.life)):
        for x in range(len(match.life)):
            free += match.life[y, x] == 0
            if match.life[y, x] == 0 and random_below(match, free) == 0:
                match.food[0], match.food[1] = x, y


def start(match: Match) -> None:
    side, turn = len(match.life), random_below(match, 4)
    for seat in range(len(match.length)):
        heading = (turn + seat * 4 // len(match.length)) % 4
        x, y = side // 2 + side // 3 * STEPS[heading][0], side // 2 + side // 3 * STEPS[heading][1]
        match.head[seat, 0], match.head[seat, 1], match.heading[seat] = x, y, (heading + 1) % 4
        match.length[seat] = match.life[y, x] = FIRST_LENGTH
        match.owner[y, x] = seat
    drop_food(match)


def step(match: Match) -> None:
    """All move at once: 0 turns left, 1 goes on and 2 turns right. Outliving the others comes first."""
    seats, eater = len(match.length), -1
    for seat in range(seats):
        if match.acting[seat]:
            match.heading[seat] = (match.heading[seat] + match.action[seat] + 3) % 4
            for axis in range(2):
                match.head[seat, axis] += STEPS[match.heading[seat]][axis]
    for seat in range(seats):
        x, y = match.head[seat, 0], match.head[seat, 1]
        heads_here = 0
        for other in range(seats):
            heads_here += match.acting[other] != 0 and match.head[other, 0] == x and match.head[other, 1] == y
        if match.acting[seat] and (blocked(match, x, y) or heads_here > 1):
            match.done[seat], match.reward[seat] = True, -1
        elif match.acting[seat] and x == match.food[0] and y == match.food[1]:
            eater, match.reward[seat] = seat, 0.25
            match.length[seat] += 1

    for y in range(len(match.life)):
        for x in range(len(match.life)):
            owner = match.owner[y, x]
            match.life[y, x] = 0 if match.done[owner] else max(match.life[y, x] - (owner != eater), 0)
    alive = 0
    for seat in range(seats):
        if not match.done[seat]:
            x, y = match.head[seat, 0], match.head[seat, 1]
            match.life[y, x], match.owner[y, x] = match.length[seat], seat
            match.outcome[seat] = match.tick + 1 + match.length[seat] / 2048  # among survivors, the longer
            alive += 1
    if eater >= 0:
        drop_food(match)
    match.over = alive <= 1
    for seat in range(seats):
        match.reward[seat] += alive == 1 and not match.done[seat]


def observe(match: Match, seat: int, out: np.ndarray) -> None:
    """Turned so that the snake faces up: obstacles and heads nearby, then the way to the food."""
    (ax, ay), x, y = STEPS[match.heading[seat]], match.head[seat, 0], match.head[seat, 1]
    for cell in range(WINDOW * WINDOW):
        ahead, right = SIGHT - cell // WINDOW, cell % WINDOW - SIGHT
        there_x, there_y = x + ahead * ax - right * ay, y + ahead * ay + right * ax
        out[cell] = blocked(match, there_x, there_y)
        for other in range(len(match.length)):
            if not match.done[other] and match.head[other, 0] == there_x and match.head[other, 1] == there_y:
                out[cell] = -1
    dx, dy = match.food[0] - x, match.food[1] - y
    out[-2], out[-1] = (dx * ax + dy * ay) / len(match.life), (dy * ax - dx * ay) / len(match.life)


def hungry(match: Match, seat: int) -> int:
    """A bot: the free cell that is nearest to the food."""
    choice, nearest = 1, 1000
    for action in range(3):
        dx, dy = STEPS[(match.heading[seat] + action + 3) % 4]
        x, y = match.head[seat, 0] + dx, match.head[seat, 1] + dy
        distance = abs(match.food[0] - x) + abs(match.food[1] - y)
        if distance < nearest and not blocked(match, x, y):
            choice, nearest = action, distance
    return choice


def shapes(match: Match) -> list[game.Shape]:
    side, life, owner = len(match.life), match.life, match.owner
    drawn = [Rect(x + 0.03, y + 0.03, 0.94, 0.94, "#141c2b") for y, x in np.ndindex(side, side)]
    drawn.append(Circle(match.food[0] + 0.5, match.food[1] + 0.5, 0.27, "#ff6b5e"))
    for seat in np.unique(owner[life > 0]):
        tail_first = sorted((life[y, x], x, y) for y, x in np.argwhere((owner == seat) & (life > 0)))
        body = [(x + 0.5, y + 0.5) for _, x, y in tail_first]
        drawn += [Line(*a, *b, 0.62, SEAT_COLOURS[seat]) for a, b in pairwise(body)]
        drawn += [Circle(*body[-1], 0.42, SEAT_COLOURS[seat]), Circle(*body[-1], 0.14, "#090d15")]
    return drawn


def press(match: Match, seat: int, key: str | None) -> int:
    return (1, 2, 1, 0)[(KEYS.index(key) - int(match.heading[seat])) % 4] if key in KEYS else 1


def rules(options: Options) -> Rules:
    side, players = options.side, options.players
    board = {"life": (np.int16, (side, side)), "owner": (np.int8, (side, side)), "food": (np.int32, 2)}
    snakes = {"head": (np.int32, (players, 2)), "heading": (np.int32, players), "length": (np.int32, players)}
    return Rules(
        seats=[Seat(f"snake_{seat}", Discrete(3), action_names=TURNS) for seat in range(players)],
        fields=board | snakes,
        start=start,
        step=step,
        max_ticks=300,
        perfect_information=True,
        views={"near-v1": View(Box(-1, 1, (WINDOW * WINDOW + 2,), np.float32), observe)},
        bots={"hungry": hungry},
        metrics=["length"],
        drawing=game.Drawing(side, side, shapes),
        controls=game.Controls(press, "steer up, down, left or right", ticks_per_second=4),
    )


snake = game.Game(name="snake", summary="Eat, grow and outlive the others.", options=Options, rules=rules)
