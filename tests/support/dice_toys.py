"""Small games of dice, for two seats."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import Game, Rules, Seat, View, random_below

SEATS = [Seat("first", Discrete(3)), Seat("second", Discrete(3))]
TURNS = 6


def roll(match, seat):
    match.acting[seat], match.acting[1 - seat] = True, False
    match.die, match.chosen = random_below(match, 3), -1


def begin(match):
    roll(match, 0)


def two_moves(match):
    """A turn is two moves. Matching the die with the first earns 1. Missing it, then matching it, 2."""
    seat = match.tick // 2 % 2
    if match.chosen < 0:
        match.chosen = match.action[seat]
        match.score[seat] += match.chosen == match.die
        return
    match.score[seat] += 2 * (match.chosen != match.die and match.action[seat] == match.die)
    match.outcome[:] = match.score
    match.over = match.tick + 1 == 2 * TURNS
    roll(match, 1 - seat)


def see(match, seat, out):
    out[0], out[1], out[2] = match.score[seat] - match.score[1 - seat], match.tick / 4, seat
    out[3 + match.die] = 1
    out[7 + match.chosen] = 1


def keep_rolling(match):
    """Pig: the die adds to what is at stake, or loses it."""
    seat = match.acting.argmax()
    if match.action[seat] and random_below(match, 3):
        match.chosen = min(match.chosen + 1, 2)
        return
    match.score[seat] += 0 if match.action[seat] else match.chosen + 1
    match.outcome[:], match.over = match.score, match.score[seat] > 5
    match.acting[seat], match.acting[1 - seat], match.chosen = False, True, -1


def see_scores(match, seat, out):
    out[0], out[1], out[7 + match.chosen] = match.score[seat], match.score[1 - seat], 1


def dice_game(name, step, observe):
    rules = Rules(
        seats=SEATS,
        fields={"score": (np.int32, 2), "die": np.int32, "chosen": np.int32},
        start=begin,
        step=step,
        perfect_information=True,
        views={"plain-v1": View(Box(-20, 20, (10,), np.float32), observe)},
    )
    return Game(name=name, rules=lambda options: rules)


detour, pig = dice_game("detour", two_moves, see), dice_game("pig", keep_rolling, see_scores)


def lucky_points(match):
    """Chance adds to a score, beside a view that seldom repeats."""
    seat = match.tick % 2
    match.score[seat] += match.action[seat] * random_below(match, 3)
    match.chosen = (3 * match.chosen + match.action[seat]) % 1_000_003
    match.outcome[:], match.over = match.score, match.tick == 39
    match.acting[seat], match.acting[1 - seat] = False, True


def see_the_past(match, seat, out):
    out[0], out[1], out[2] = match.score[seat] / 5, match.score[1 - seat] / 5, match.chosen / 100_000


luck = dice_game("luck", lucky_points, see_the_past)


def many_faces(match):
    two_moves(match)
    if match.chosen < 0:
        match.die = random_below(match, 9)


def see_the_face(match, seat, out):
    out[0], out[1 + match.die] = match.score[seat], 1


faces = dice_game("faces", many_faces, see_the_face)
