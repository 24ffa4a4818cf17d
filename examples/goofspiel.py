"""Goofspiel: prizes are turned up one by one, and both players bid for each at once, with a numbered card.

The higher card takes the prize, and each card is bid once. Nothing is hidden but the rival's next bid, and
that is enough for good play to need chance.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from arena.game import (
    SEAT_COLOURS,
    Drawing,
    Game,
    Match,
    Options,
    Rect,
    Rules,
    Seat,
    Shape,
    Text,
    View,
    random_below,
)


class GoofspielOptions(Options):
    cards: int = Field(default=4, ge=2, le=13)


def turn_up(match: Match) -> None:
    match.prize = random_below(match, len(match.gone))
    while match.gone[match.prize]:
        match.prize = random_below(match, len(match.gone))
    match.gone[match.prize] = True


def step(match: Match) -> None:
    for seat in range(2):
        match.legal[seat, match.action[seat]] = False
        if match.action[seat] > match.action[1 - seat]:
            match.points[seat] += match.prize + 1
        match.outcome[seat] = match.points[seat]
    match.over = match.tick + 1 == len(match.gone)
    if not match.over:
        turn_up(match)


def observe(match: Match, seat: int, out: Any) -> None:
    """Each hand, the prizes to come, the present one, and the lead."""
    cards = len(match.gone)
    for card in range(cards):
        out[0, card], out[1, card] = match.legal[seat, card], match.legal[1 - seat, card]
        out[2, card], out[3, card] = not match.gone[card], card == match.prize
    out[4, 0] = (match.points[seat] - match.points[1 - seat]) / cards**2


def matcher(match: Match, seat: int) -> int:
    """Bids what the prize is worth."""
    choice = -1
    for card in range(len(match.gone)):
        if match.legal[seat, card] and (choice < 0 or abs(card - match.prize) < abs(choice - match.prize)):
            choice = card
    return choice


def shapes(match: Match) -> Iterator[Shape]:
    cards = len(match.gone)
    yield Rect(0, 0, cards + 2, 5, "#12352b")
    for card in range(cards):
        rows = [
            (2 + 1.6 * (1 - 2 * seat), SEAT_COLOURS[seat]) for seat in range(2) if match.legal[seat, card]
        ]
        if card == match.prize and not match.over:
            rows.append((2, "#f4f1e8"))
        elif not match.gone[card]:
            rows.append((2, "#3d5c52"))
        for y, colour in rows:
            yield Rect(card + 0.2, y - 0.1, 0.85, 1.2, colour)
            yield Text(card + 0.62, y + 0.5, str(card + 1), 0.7, "#1b2230")
    for seat in range(2):
        yield Text(cards + 1.1, 2.5 + 1.6 * (1 - 2 * seat), str(match.points[seat]), 0.8, SEAT_COLOURS[seat])


def rules(options: GoofspielOptions) -> Rules:
    cards, names = options.cards, [str(card + 1) for card in range(options.cards)]
    return Rules(
        seats=[Seat(f"player_{seat}", Discrete(cards), action_names=names) for seat in range(2)],
        fields={"prize": np.int32, "gone": (np.bool_, cards), "points": (np.int32, 2)},
        start=turn_up,
        step=step,
        perfect_information=True,
        views={"table-v1": View(Box(-1, 1, (5, cards), np.float32), observe)},
        bots={"matcher": matcher},
        metrics=["points"],
        drawing=Drawing(cards + 2, 5, shapes, ticks_per_second=1),
    )


goofspiel = Game(
    name="goofspiel", summary="Simultaneous bids for prizes.", options=GoofspielOptions, rules=rules
)
