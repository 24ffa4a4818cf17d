"""Rock, paper, scissors, where a rock that blunts scissors wins double.

The equilibrium is a quarter rock, a half paper and a quarter scissors. Plain self-play circles round it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import Game, Match, Rules, Seat, View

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


RULES = Rules(
    seats=[Seat(f"player_{seat}", Discrete(3)) for seat in range(2)],
    fields={},
    start=start,
    step=step,
    perfect_information=True,
    views={"nothing-v1": View(Box(0, 1, (1,), np.float32), observe)},
    bots={name: always(move) for move, name in enumerate(MOVES)},
)
rock_paper_scissors = Game(name="rock-paper-scissors", rules=lambda options: RULES, payoff="return")
