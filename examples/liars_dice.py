"""Liar's dice for two. Each rolls in secret, and they take turns to claim more of a face among all the dice.

A claim must be higher than the last: more dice, or as many of a higher face. The top face is wild. Instead of
claiming, a player may call "liar", and wins if the last claim was false.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium.spaces import Box
from pydantic import Field

from arena.game import (
    SEAT_COLOURS,
    Drawing,
    Game,
    Match,
    Move,
    Options,
    Rect,
    Rules,
    Seat,
    Shape,
    Text,
    View,
    random_below,
)

CLAIM, LIAR = range(2)


class DiceOptions(Options):
    dice: int = Field(default=1, ge=1, le=5, description="for each player")
    faces: int = Field(default=6, ge=2, le=6)


def roll(match: Match, seat: int) -> None:
    match.showing[seat, :] = 0
    for _ in range(len(match.claimed) // 2):
        match.showing[seat, random_below(match, match.showing.shape[1])] += 1


def offer(match: Match, mover: int) -> None:
    """Counts and faces start from 1. Choice 0 of each is for the call, which has neither."""
    match.acting[mover], match.acting[1 - mover] = True, False
    match.legal_move[mover, LIAR, 0, 0] = match.count > 0
    for count in range(1, 1 + match.claimed.shape[0]):
        for face in range(1, 1 + match.claimed.shape[1]):
            match.legal_move[mover, CLAIM, count, face] = (count, face) > (match.count, match.face)


def start(match: Match) -> None:
    roll(match, 0)
    roll(match, 1)
    offer(match, 0)


def step(match: Match) -> None:
    seat = match.tick % 2
    call, count, face = match.move[seat]
    if call == CLAIM:
        match.count, match.face, match.claimed[count - 1, face - 1] = count, face, 1 + seat
        offer(match, 1 - seat)
    else:
        was_true = held(match, 0, match.face) + held(match, 1, match.face) >= match.count
        match.outcome[1 - seat if was_true else seat], match.over = 1, True


def held(match: Match, seat: int, face: int) -> int:
    wild = match.showing[seat, -1] if face < match.showing.shape[1] else 0
    return match.showing[seat, face - 1] + wild


def resample(match: Match, seat: int) -> None:
    roll(match, 1 - seat)


def observe(match: Match, seat: int, out: Any) -> None:
    """A row for its own dice, then a row for each count: of its own claims, and then of the rival's."""
    counts, faces = match.claimed.shape
    for face in range(faces):
        out[0, face] = match.showing[seat, face]
        for count in range(counts):
            out[1 + count, face] = match.claimed[count, face] == 1 + seat
            out[1 + counts + count, face] = match.claimed[count, face] == 2 - seat


def honest(match: Match, seat: int) -> tuple[int, int, int]:
    """Makes the lowest claim that its own dice bear out, and otherwise calls."""
    for count in range(1, 1 + match.claimed.shape[0]):
        for face in range(1, 1 + match.claimed.shape[1]):
            if match.legal_move[seat, CLAIM, count, face] and held(match, seat, face) >= count:
                return CLAIM, count, face
    return LIAR, 0, 0


def shapes(match: Match, viewer: int | None) -> Iterator[Shape]:
    """A seat sees its rival's dice only after the call. A spectator, who is None, sees all."""
    yield Rect(0, 0, 12, 7, "#12352b")
    for seat, y in enumerate((5, 0.6)):
        dice = [face + 1 for face, count in enumerate(match.showing[seat]) for _ in range(count)]
        for place, face in enumerate(dice):
            x = 6 + 1.7 * (place - len(dice) / 2) + 0.15
            yield Rect(x, y, 1.4, 1.4, SEAT_COLOURS[seat])
            is_shown = viewer in (None, seat) or match.over
            yield Text(x + 0.7, y + 0.75, str(face) if is_shown else "?", 1.3, "#1b2230")
    if match.count:
        claimer = match.claimed[match.count - 1, match.face - 1] - 1
        yield Text(6, 3.2, f"at least {match.count} × {match.face}", 1.1, SEAT_COLOURS[claimer])
        if match.over:
            yield Text(6, 4.2, "liar!", 0.9, SEAT_COLOURS[1 - claimer])


def rules(options: DiceOptions) -> Rules:
    counts, faces = 2 * options.dice, options.faces
    move = Move(
        call=["claim", "liar"],
        count=["", *(f"{count} ×" for count in range(1, counts + 1))],
        face=["", *map(str, range(1, faces + 1))],
    )
    return Rules(
        seats=[Seat(f"player_{seat}", move) for seat in range(2)],
        fields={
            "showing": (np.int8, (2, faces)),
            "claimed": (np.int8, (counts, faces)),
            "count": np.int32,
            "face": np.int32,
        },
        start=start,
        step=step,
        resample=resample,
        views={"claims-v1": View(Box(0, options.dice, (1 + 2 * counts, faces), np.float32), observe)},
        bots={"honest": honest},
        drawing=Drawing(12, 7, shapes, ticks_per_second=1),
    )


liars_dice = Game(name="liars-dice", summary="Claims about hidden dice.", options=DiceOptions, rules=rules)
