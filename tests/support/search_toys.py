"""Tiny games for search, each with a known answer."""

from typing import Literal

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import Game, Options, Rules, Seat, Symmetry, View, random_below

# Tic-tac-toe. Perfect play draws.

LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def cross_first(match):
    match.acting[1] = False


def mark(match):
    mover = match.tick % 2
    match.cell[match.action[mover]] = mover + 1
    for seat in range(2):
        match.acting[seat] = seat != mover
        match.legal[seat, match.action[mover]] = False
    for one, two, three in LINES:
        if match.cell[one] == match.cell[two] == match.cell[three] == mover + 1:
            match.outcome[mover] = 1  # and no reward: search training must manage without
    match.over = match.outcome[mover] > 0 or match.tick == 8


def see_marks(match, seat, out):
    for cell in range(9):
        out[cell // 3, cell % 3] = (match.cell[cell] == seat + 1) - (match.cell[cell] == 2 - seat)


class NoughtsOptions(Options):
    turned: list[int] = [6, 3, 0, 7, 4, 1, 8, 5, 2]  # noqa: RUF012


noughts = Game(
    name="noughts",
    options=NoughtsOptions,
    rules=lambda options: Rules(
        seats=[Seat(name, Discrete(9)) for name in ("cross", "nought")],
        fields={"cell": (np.int8, 9)},
        start=cross_first,
        step=mark,
        perfect_information=True,
        views={
            "marks-v1": View(
                Box(-1, 1, (3, 3), np.int8), see_marks, symmetries=[Symmetry(np.rot90, options.turned)]
            )
        },
    ),
)


# A game tree at random, three moves deep, in tables. Any seat may move at any node, so there are extra
# turns. Masks leave some nodes one move, which is a pass. At some, chance moves the play to a sibling.

NODES, FIRST_LEAF, SLIPS = 40, 13, 4  # chance slips once in so many times


class TreeOptions(Options):
    seed: int = 0
    kind: Literal["rewards", "teams", "alone"] = "rewards"


def tree_tables(options):
    random, seats = np.random.default_rng(options.seed), 1 if options.kind == "alone" else 3
    legal = random.random((NODES, 3)) < 0.7
    legal[np.arange(NODES), random.integers(3, size=NODES)] = legal[0] = True
    paid = random.normal(size=(NODES, seats)) * 10
    outcome = random.integers(3, size=(NODES, 1)) * [1, -1, 1][:seats]
    return {
        "mover": random.integers(seats, size=NODES),
        "allowed": legal,
        "paid": paid * (options.kind != "teams"),
        "placed": outcome,
        "slippery": (random.random(NODES) < 0.4) & (options.kind != "teams"),
    }


def tree_offer(match, tables):
    for seat in range(len(match.acting)):
        match.acting[seat] = seat == tables.mover[match.node]
        for action in range(3):
            match.legal[seat, action] = tables.allowed[match.node, action]


def tree_step(match, tables):
    action = match.action[tables.mover[match.node]]
    if tables.slippery[match.node] and random_below(match, SLIPS) == 0:
        action = (action + 1) % 3
    match.node = 3 * match.node + 1 + action
    match.over = match.node >= FIRST_LEAF
    for seat in range(len(match.acting)):
        match.reward[seat], match.outcome[seat] = (
            tables.paid[match.node, seat],
            tables.placed[match.node, seat],
        )
    tree_offer(match, tables)


def see_node(match, seat, out):
    out[seat, match.node] = 1


def tree_rules(options):
    teams = {"rewards": [None] * 3, "teams": ["ends", "middle", "ends"], "alone": [None]}[options.kind]
    return Rules(
        seats=[Seat(f"seat_{seat}", Discrete(3), team=team) for seat, team in enumerate(teams)],
        fields={"node": np.int64},
        tables=tree_tables(options),
        start=tree_offer,
        step=tree_step,
        perfect_information=True,
        views={"node-v1": View(Box(0, 1, (len(teams), NODES), np.int8), see_node)},
    )


paid_tree = Game(name="paid-tree", options=TreeOptions, rules=tree_rules, payoff="return")
won_tree = Game(name="won-tree", options=TreeOptions, rules=tree_rules)


# Call a coin. It is thrown after the call, or before it and then hidden or shown.


class CoinOptions(Options):
    coin: Literal["thrown later", "hidden", "shown"] = "hidden"
    resample: Literal["rightly", "nothing", "too much", "undeclared"] = "rightly"


def coin_start(match, tables):
    match.coin, match.colour = random_below(match, 2), random_below(match, 2)


def coin_step(match, tables):
    if tables.later[0]:
        match.coin = random_below(match, 2)
    match.reward[0], match.over = match.action[0] == match.coin, True


def coin_see(match, seat, out, tables):
    out[0], out[1] = match.colour, match.coin * tables.shown[0]


def coin_resample(match, seat, tables):
    if tables.dealt[0]:
        match.coin = random_below(match, 2)
    if tables.dealt[1]:
        match.colour = random_below(match, 2)


def coin_rules(options):
    hidden, declared = options.coin == "hidden", options.resample != "undeclared"
    return Rules(
        seats=[Seat("caller", Discrete(3))],
        fields={"coin": np.int64, "colour": np.int64},
        tables={
            "later": np.array([options.coin == "thrown later"]),
            "shown": np.array([options.coin == "shown"]),
            "dealt": np.array([options.resample != "nothing", options.resample == "too much"]),
        },
        start=coin_start,
        step=coin_step,
        perfect_information=declared and not hidden,
        resample=coin_resample if declared and hidden else None,
        views={"colour-v1": View(Box(0, 1, (2,), np.float32), coin_see)},
    )


coin = Game(name="coin", options=CoinOptions, rules=coin_rules, payoff="return")


# A chase along a line, from so many starts that few are one another's images.

LINE, CHASED = 101, 8  # cells, and ticks


class ChaseOptions(Options):
    images: list[list[int]] = [[2, 1, 0]]  # noqa: RUF012
    lopsided: bool = False


def chase_rules(options):
    half = LINE // 2 if options.lopsided else LINE

    def start(match):
        for piece in range(3):
            match.place[piece] = random_below(match, half) - LINE // 2

    def step(match):
        for seat in range(2):
            match.place[seat] += match.action[seat] - 1
            match.outcome[seat] = -abs(match.place[seat] - match.place[2])
        match.over = match.tick == CHASED

    def see(match, seat, out):
        out[0], out[1], out[2] = match.place[seat], match.place[1 - seat], match.place[2]

    mirrors = [Symmetry(np.negative, actions) for actions in options.images]
    return Rules(
        seats=[Seat(name, Discrete(3)) for name in ("one", "other")],
        fields={"place": (np.int32, 3)},
        start=start,
        step=step,
        perfect_information=True,
        views={"line-v1": View(Box(-LINE, LINE, (3,), np.float32), see, symmetries=mirrors)},
    )


chase = Game(name="chase", options=ChaseOptions, rules=chase_rules)
