"""Compiled games that random play shows nothing wrong with, or that have an unusual shape."""

import numpy as np
from gymnasium.spaces import Box, Discrete
from toys import floats, game, pair

from arena.game import Game, Options, Rules, Seat, Symmetry, View, random_below

SOLO = [Seat("solo", Discrete(3))]
RUNGS = (1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12)


def nothing(match):
    pass


def see_tick(match, seat, out):
    out[match.tick % 4] = 1


CLOCK = {"clock-v1": View(floats(4), see_tick)}


# A ladder of 12 rungs, which only action 0 climbs. Each game has a bad index on the last.


def climb(match):
    match.reward[0] = match.action[0] == 0
    match.over = match.action[0] != 0 or match.tick == 12


def climb_and_mark(match):
    climb(match)
    match.marks[match.tick] = 1  # the field


def climb_and_count(match):
    climb(match)
    match.marks[0] = RUNGS[match.tick]  # the tuple


def see_rung(match, seat, out):
    out[match.tick] = 1  # the view


def peek(match, seat):
    return match.marks[match.tick]  # the bot


def ladder(step=climb, views=CLOCK):
    return game(
        "ladder",
        seats=SOLO,
        fields={"marks": (np.int32, 12), "spare": np.int32},
        start=nothing,
        step=step,
        views=views,
        bots={"peek": peek},
        perfect_information=True,
    )


late_field, late_tuple, late_bot = ladder(climb_and_mark), ladder(climb_and_count), ladder()
late_view = ladder(views={"rung-v1": View(floats(12), see_rung)})


# Whoever plays anything but 0 loses, so good play goes on for ever.


def blink(match):
    for seat in range(2):
        if match.action[seat] != 0:
            match.over, match.outcome[1 - seat] = True, 1


staring = game(
    "staring",
    seats=pair(2),
    fields={},
    start=nothing,
    step=blink,
    views=CLOCK,
    bots={"still": lambda match, seat: 0},
)


# A combination of three digits. Only the outcome says that it was found, and each try may cost.


class SafeOptions(Options):
    costs: bool = False


def dial(match):
    right = match.action[0] == (match.tick + 1) % 3
    match.over = not right or match.tick == 2
    match.outcome[0] = match.opened = right and match.over


def dial_at_a_cost(match):
    dial(match)
    match.reward[0] = -1


def safe_rules(options):
    step = dial_at_a_cost if options.costs else dial
    return Rules(
        seats=SOLO,
        fields={"opened": np.int32},
        metrics=["opened"],
        start=nothing,
        step=step,
        views=CLOCK,
        perfect_information=True,
    )


safe = Game(name="safe", options=SafeOptions, rules=safe_rules)


# A walker on a line of five cells. A gust may blow it either way, on every tick.


def walk_start(match):
    match.place = 1 + random_below(match, 3)


def walk(match):
    match.place = min(max(match.place + match.action[0] - 1 + random_below(match, 3) - 1, 0), 4)
    match.reward[0] = match.place == 2
    match.over = match.tick == 7


def see_place(match, seat, out):
    out[match.place] = 1


def windy(images):
    view = View(floats(5), see_place, symmetries=[Symmetry(np.flip, images)])
    return game(
        "windy",
        seats=SOLO,
        fields={"place": np.int32},
        start=walk_start,
        step=walk,
        views={"line-v1": view},
        perfect_information=True,
    )


true_mirror, false_mirror = windy([2, 1, 0]), windy([0, 1, 2])


def buried(images, spots):
    """A prize lies hidden from the start, at one end of the line or the other."""

    def start(match):
        match.place, match.prize = 2, random_below(match, spots)

    def step(match):
        match.place = min(max(match.place + match.action[0] - 1, 0), 4)
        match.reward[0], match.over = match.place == match.prize % 2 * 4, match.tick == 7

    view = View(floats(5), see_place, symmetries=[Symmetry(np.flip, images)])
    fields = {"place": np.int32, "prize": np.int32}
    return game("buried", seats=SOLO, fields=fields, start=start, step=step, views={"line-v1": view})


true_hidden, false_hidden, too_hidden = buried([2, 1, 0], 2), buried([0, 1, 2], 2), buried([2, 1, 0], 100)


class Sizes(Options):
    actions: int = 3
    record: int = 4
    observed: int = 4


def bid(match):
    match.reward[0] = match.notes[0] = match.action[0] > match.action[1]
    match.over = True


def sized_rules(options):
    view = View(Box(0, 1, (options.observed,), np.float32), see_tick)
    return Rules(
        seats=pair(options.actions),
        fields={"notes": (np.int8, options.record)},
        start=nothing,
        step=bid,
        views={"clock-v1": view},
    )


sized = Game(name="sized", options=Sizes, rules=sized_rules)


# A match of 200 ticks, with a bot that tells if it is asked to play far into it.


def race(match):
    match.over = match.tick == 199
    match.reward[0] = match.action[0] == 2


def ponder(match, seat):
    if match.tick > 100:
        raise ValueError("the rollout went on")
    return 2


marathon = game(
    "marathon",
    seats=SOLO,
    fields={},
    start=nothing,
    step=race,
    views=CLOCK,
    bots={"ponder": ponder},
    perfect_information=True,
)
