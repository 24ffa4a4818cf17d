"""Kuhn and Leduc poker: the smallest games in which good play has to bluff, and at the right rate.

Each player antes 1 and holds one card. Kuhn has three cards and one round of betting, with one bet of 1.
Leduc has two of each card and two rounds, each with up to two bets, of 2 and then of 4. A common card is
shown between them, and a pair with it wins. Otherwise the higher card does.

Actions: 0 fold, 1 check or call, 2 bet or raise. Reward: the chips won or lost.
"""

from typing import Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena import game
from arena.game import SEAT_COLOURS, Circle, Match, Rect, Rules, Seat, Text, View, random_below

FOLD, CALL, RAISE = range(3)
ACTIONS = ("fold", "check or call", "bet or raise")
RANKS, COMMON = 3, 2  # `card` holds each seat's, then the common one
TURNS = 4  # the most in a round


class Variant(NamedTuple):
    suits: int
    bets: tuple[int, ...]
    """The size of a bet in each round."""
    most_raises: int


KUHN, LEDUC = Variant(1, (1,), 1), Variant(2, (2, 4), 2)


def fields(variant: Variant) -> dict[str, Any]:
    counters = dict.fromkeys(["stage", "turn", "raises"], np.int32)
    history = (np.int8, (len(variant.bets), TURNS))  # 0 where nobody has acted
    return counters | {"card": (np.int32, 3), "pot": (np.int32, 2), "history": history}


def offer(match: Match, variant: Variant) -> None:
    for seat in range(2):
        match.acting[seat] = seat == match.turn % 2
        match.legal[seat, FOLD] = match.pot[seat] < match.pot[1 - seat]
        match.legal[seat, RAISE] = match.raises < variant.most_raises


def ante(match: Match, variant: Variant) -> None:
    match.pot[0], match.pot[1] = 1, 1
    offer(match, variant)


def deal(match: Match, variant: Variant) -> None:
    cards = RANKS * variant.suits
    first, second, third = 0, 0, 0
    while first == second or third in (first, second):
        first, second, third = (
            random_below(match, cards),
            random_below(match, cards),
            random_below(match, cards),
        )
    match.card[0], match.card[1], match.card[COMMON] = first % RANKS, second % RANKS, third % RANKS


def deal_again(match: Match, seat: int, variant: Variant) -> None:
    """For a search: a new hand for the rival, and a new common card unless it has been shown."""
    own, shown = match.card[seat], match.card[COMMON]
    deal(match, variant)
    while match.card[seat] != own or (match.stage > 0 and match.card[COMMON] != shown):
        deal(match, variant)


def strength(match: Match, seat: int) -> int:
    paired = match.stage > 0 and match.card[seat] == match.card[COMMON]
    return match.card[seat] + (RANKS if paired else 0)


def pay(match: Match, winner: int) -> None:
    match.reward[winner], match.reward[1 - winner] = match.pot[1 - winner], -match.pot[1 - winner]


def play(match: Match, variant: Variant) -> None:
    seat = match.turn % 2
    action = match.action[seat]
    if action == FOLD:
        match.over = True
        pay(match, 1 - seat)
        return
    match.history[match.stage, match.turn] = action
    match.pot[seat] = match.pot[1 - seat] + (variant.bets[match.stage] if action == RAISE else 0)
    match.raises += 1 if action == RAISE else 0
    match.turn += 1
    if action == CALL and match.turn > 1:
        if match.stage + 1 < len(variant.bets):
            match.stage, match.turn, match.raises = match.stage + 1, 0, 0
        else:
            match.over = True
            if strength(match, 0) != strength(match, 1):
                pay(match, 0 if strength(match, 0) > strength(match, 1) else 1)
    offer(match, variant)


def observe(match: Match, seat: int, out: Any) -> None:
    """All that the seat knows: its card, the common card once shown, and the betting."""
    out[match.card[seat]] = 1
    if match.stage > 0:
        out[RANKS + match.card[COMMON]] = 1
    for stage in range(len(match.history)):
        for turn in range(TURNS):
            if match.history[stage, turn]:
                out[2 * RANKS + 2 * (stage * TURNS + turn) + match.history[stage, turn] - CALL] = 1


def both_hands(match: Match, seat: int, out: Any) -> None:
    """For a central critic, which learns faster when luck is taken out of its estimates."""
    out[0, match.card[0]], out[1, match.card[1]] = 1, 1


def bettor(match: Match, seat: int) -> int:
    return RAISE if match.legal[seat, RAISE] else CALL


def caller(match: Match, seat: int) -> int:
    return CALL


def shapes(match: Match, viewer: int | None) -> list[game.Shape]:
    """A seat sees its rival's card only at a showdown. A spectator, who is None, sees both."""
    drawn: list[game.Shape] = [Rect(0, 0, 12, 6, "#12352b")]
    folded = match.over and match.pot[0] != match.pot[1]
    for place, x in ((0, 2), (1, 10), (COMMON, 6))[: 2 + (match.stage > 0)]:
        drawn.append(Rect(x - 0.9, 0.6, 1.8, 2.6, "#f4f1e8"))
        if viewer in (None, place) or place == COMMON or (match.over and not folded):
            drawn.append(Text(x, 2, "JQK"[match.card[place]], 2, "#1b2230"))
        else:
            drawn.append(Rect(x - 0.75, 0.75, 1.5, 2.3, "#7a2e3a"))
    for seat, x in enumerate((2, 10)):
        drawn += [
            Circle(x, 4.6, 0.8, SEAT_COLOURS[seat]),
            Text(x, 4.65, str(match.pot[seat]), 1.1, "#1b2230"),
        ]
    if match.tick:
        last = match.history[match.history > 0][-1]
        words = (
            "fold" if folded else "showdown" if match.over else "bet" if last == RAISE else "check or call"
        )
        drawn.append(Text(6, 4.65, words, 0.9, "#cfe3d8"))
    return drawn


def poker(name: str, variant: Variant) -> game.Game:
    def start(match: Match) -> None:
        deal(match, variant)
        ante(match, variant)

    def step(match: Match) -> None:
        play(match, variant)

    def resample(match: Match, seat: int) -> None:
        deal_again(match, seat, variant)

    rules = Rules(
        seats=[Seat(f"player_{seat}", Discrete(3), action_names=ACTIONS) for seat in range(2)],
        fields=fields(variant),
        start=start,
        step=step,
        resample=resample,
        views={"hand-v1": View(Box(0, 1, (2 * RANKS + 2 * TURNS * len(variant.bets),), np.float32), observe)},
        state=View(Box(0, 1, (2, RANKS), np.float32), both_hands),
        bots={"bettor": bettor, "caller": caller},
        drawing=game.Drawing(12, 6, shapes, ticks_per_second=1),
    )
    # A player can win most hands and still lose chips.
    return game.Game(name=name, rules=lambda options: rules, payoff="return")


kuhn, leduc = poker("kuhn", KUHN), poker("leduc", LEDUC)
