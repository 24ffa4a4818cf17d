"""Games of two seats in which something may be hidden. Their options are tables, so each compiles once."""

from typing import Literal

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import Drawing, Game, Options, Rect, Rules, Seat, Text, View, random_below

# Each is dealt a card. The first names a number, and then the second guesses its card, or that number.

NAMES = [
    f"Guard +{target} {card}" for target in (1, 2, 3) for card in ("Priest", "Baron", "King", "Princess")
]
NAMES += [f"{name} again" for name in NAMES] + ["Guard"]


class GuessOptions(Options):
    cards: int = 3
    secret: Literal["card", "move", "nothing"] = "card"
    declared: bool = True
    partners: bool = False
    leak: Literal["none", "view", "drawing"] = "none"
    drawing: Literal["whole", "by seat", "none"] = "whole"


def deal(match, tables):
    match.card[0], match.card[1] = random_below(match, tables.cards[0]), random_below(match, tables.cards[0])
    match.acting[1] = False


def play(match, tables):
    match.acting[0], match.acting[1] = False, True
    if match.tick == 0:
        match.said = match.action[0] + 1
    else:
        target = match.card[0] if tables.shows_move[0] else match.said - 1
        match.outcome[1 if match.action[1] % 3 == target % 3 else 0], match.over = 1, True


def see(match, seat, out, tables):
    out[0], out[1] = match.card[seat], match.card[1 - seat] * tables.shows_card[0]
    out[2] = match.said * (seat == 0 or tables.shows_move[0])


def deal_again(match, seat, tables):
    match.card[1 - seat] = random_below(match, tables.cards[0])


def peeker(match, seat):
    return match.card[1 - seat] % 3


def dicer(match, seat):
    return (match.card[seat] + random_below(match, 2)) % 3


def guess_rules(options):
    def by_seat(match, viewer):
        yield Rect(0, 0, 8, 4, "#12352b")
        for seat in range(2):
            yield Rect(1 + 4 * seat, 0.5, 2, 3, "#f4f1e8")
            if viewer in (None, seat) or options.leak == "drawing":
                yield Text(2 + 4 * seat, 2, str(match.card[seat]), 2, "#1b2230")

    shapes = {"whole": lambda match: by_seat(match, None), "by seat": by_seat}.get(options.drawing)
    return Rules(
        seats=[
            Seat(name, Discrete(len(NAMES)), action_names=NAMES, team="us" if options.partners else None)
            for name in ("north", "south")
        ],
        fields={"card": (np.int32, 2), "said": np.int32},
        tables={
            "cards": np.array([options.cards]),
            "shows_card": np.array([options.secret != "card" or options.leak == "view"]),
            "shows_move": np.array([options.secret != "move"]),
        },
        start=deal,
        step=play,
        resample=deal_again if options.declared and options.secret == "card" else None,
        views={"card-v1": View(Box(0, 10**6, (3,), np.float32), see)},
        bots={"peeker": peeker, "dicer": dicer},
        metrics=["said"],
        drawing=shapes and Drawing(8, 4, shapes),
    )


guess = Game(name="guess", options=GuessOptions, rules=guess_rules)


# Chance whose loops differ from branch to branch. The first seat is paid what it rolls, and nobody has a say.


def roll(match):
    """A d2 picks a d3 or a d7, which is rolled until it shows 0 or 1. A d1000 may then add 100."""
    sides = 3 + 4 * random_below(match, 2)
    shown = random_below(match, sides)
    while shown > 1:
        shown = random_below(match, sides)
    match.won = sides * shown + 100 * (random_below(match, 1000) == 0)


def pay(match):
    while random_below(match, 4) == 0:  # and 1 more for each 0 in a row
        match.won += 1
    match.reward[0], match.reward[1], match.over = match.won, -match.won, True


def see_nothing(match, seat, out):
    pass


loops = Game(
    name="loops",
    payoff="return",
    rules=lambda options: Rules(
        seats=[Seat(name, Discrete(1)) for name in "ab"],
        fields={"won": np.int32},
        start=roll,
        step=pay,
        views={"nothing-v1": View(Box(0, 1, (1,), np.float32), see_nothing)},
        metrics=["won"],
    ),
)
