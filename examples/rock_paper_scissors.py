"""Rock, paper, scissors, where a rock that blunts scissors wins double.

The equilibrium is a quarter rock, a half paper and a quarter scissors. Plain self-play circles round it.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import SEAT_COLOURS, Circle, Drawing, Game, Match, Rules, Seat, Shape, Text, View

MOVES = ("rock", "paper", "scissors")
WINNINGS = ((0, -1, 2), (1, 0, -1), (-2, 1, 0))  # by one's own move, then the rival's


def start(match: Match) -> None:
    pass


def step(match: Match) -> None:
    for seat in range(2):
        match.reward[seat] = WINNINGS[match.action[seat]][match.action[1 - seat]]
    match.over = True


def observe(match: Match, seat: int, out: Any) -> None:
    out[0] = 1


def always(move: int) -> Callable[[Match, int], int]:
    return lambda match, seat: move


def shapes(match: Match) -> Iterator[Shape]:
    for seat, x in enumerate((2, 6)):
        yield Circle(x, 2, 1.6, SEAT_COLOURS[seat])
        yield Text(x, 2, MOVES[match.action[seat]] if match.over else "?", 0.9, "#1b2230")
        if match.over:
            yield Text(x, 4.3, f"{match.total[seat]:+g}", 0.9, SEAT_COLOURS[seat])


RULES = Rules(
    seats=[Seat(f"player_{seat}", Discrete(3), action_names=MOVES) for seat in range(2)],
    fields={},
    start=start,
    step=step,
    perfect_information=True,
    views={"nothing-v1": View(Box(0, 1, (1,), np.float32), observe)},
    bots={name: always(move) for move, name in enumerate(MOVES)},
    drawing=Drawing(8, 5, shapes, ticks_per_second=1),
)
rock_paper_scissors = Game(name="rock-paper-scissors", rules=lambda options: RULES, payoff="return")
