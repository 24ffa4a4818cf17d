"""Tiny games with known best play. Each isolates one thing for the simulator or the learner."""

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import Game, Options, Rules, Seat, View, random_below


def game(name, payoff="outcome", **rules):
    return Game(name=name, payoff=payoff, rules=lambda options: Rules(**rules))


def floats(count):
    return Box(0, 1, (count,), np.float32)


def pair(actions):
    return [Seat("first", Discrete(actions)), Seat("second", Discrete(actions))]


# Turns and masks. Take 1 to 3 stones; whoever takes the last wins. Best play leaves a multiple of 4.
# The loser's reward is paid on the winner's turn.


def nim_offer(match, mover):
    for seat in range(2):
        match.acting[seat] = seat == mover
        for action in range(3):
            match.legal[seat, action] = action < match.stones


def nim_start(match):
    match.stones = 1 + random_below(match, 11)
    nim_offer(match, random_below(match, 2))


def nim_step(match):
    mover = 0 if match.acting[0] else 1
    match.stones -= match.action[mover] + 1
    nim_offer(match, 1 - mover)
    if match.stones == 0:
        match.over = True
        match.outcome[mover] = 1
        match.reward[mover], match.reward[1 - mover] = 1, -1


def nim_see(match, seat, out):
    out[match.stones] = 1


def nim_perfect(match, seat):
    return max(match.stones % 4, 1) - 1


nim = game(
    "nim",
    seats=pair(3),
    fields={"stones": np.int32},
    start=nim_start,
    step=nim_step,
    perfect_information=True,
    views={"stones-v1": View(floats(12), nim_see)},
    bots={"perfect": nim_perfect},
    metrics=["stones"],
)


# Unequal roles, and a team. The hider picks one of 5 doors, though only door 4 is safe. Two seekers,
# who see a hint of a different size, win together if either repeats the hint or the hider is unsafe.


def doors_start(match):
    match.hint = random_below(match, 2)


def doors_step(match):
    found = match.action[0] != 4 or (match.action[1] == match.hint and match.action[2] == match.hint)
    match.over = True
    match.reward[0] = 1 if match.action[0] == 4 else -1
    for seat in range(3):
        match.outcome[seat] = found == (seat > 0)
        if seat > 0:
            match.reward[seat] = 1 if match.action[seat] == match.hint else -1


def doors_blank(match, seat, out):
    out[0] = 1


def doors_hint(match, seat, out):
    out[1, match.hint] = 1


doors = game(
    "doors",
    seats=[
        Seat("hider", Discrete(5), role="hider"),
        Seat("seeker_0", Discrete(2), role="seeker", team="seekers"),
        Seat("seeker_1", Discrete(2), role="seeker", team="seekers"),
    ],
    fields={"hint": np.int32},
    start=doors_start,
    step=doors_step,
    views={
        "blank-v1": View(floats(1), doors_blank, role="hider"),
        "hint-v1": View(Box(0, 1, (2, 2), np.int8), doors_hint, role="seeker"),
    },
)


# Late entry and early leaving. The first seat plays ticks 0 to 2, the second ticks 2 to 5.
# Action 1 pays 1, and the higher return wins.


def relay_start(match):
    match.absent[1] = True


def relay_step(match):
    for seat in range(2):
        if match.acting[seat]:
            match.reward[seat] = match.action[seat]
    if match.tick == 1:
        match.absent[1], match.acting[1] = False, True
    match.done[0] = match.tick >= 2
    match.over = match.tick == 5


def relay_see(match, seat, out):
    out[match.tick] = 1


relay = game(
    "relay",
    payoff="return",
    seats=pair(2),
    fields={},
    start=relay_start,
    step=relay_step,
    views={"clock-v1": View(floats(7), relay_see)},
)


# Tables, larger than CUDA's 64 KB for globals. Each seat is shown a page's answer, and scores by giving it.


class QuizOptions(Options):
    pages: int = 40_000


def quiz_start(match, tables):
    match.page = random_below(match, len(tables.answers))


def quiz_step(match, tables):
    match.over = True
    for seat in range(2):
        match.reward[seat] = tables.prizes[seat, 0] * (match.action[seat] == tables.answers[match.page])


def quiz_see(match, seat, out, tables):
    out[tables.answers[match.page]] = 1


def quiz_cheat(match, seat, tables):
    return tables.answers[match.page]


quiz = Game(
    name="quiz",
    payoff="return",
    options=QuizOptions,
    rules=lambda options: Rules(
        seats=pair(3),
        fields={"page": np.int32},
        tables={"answers": np.arange(options.pages, dtype=np.int16) % 3, "prizes": np.array([[1.0], [2.0]])},
        start=quiz_start,
        step=quiz_step,
        views={"answer-v1": View(floats(3), quiz_see)},
        bots={"cheat": quiz_cheat},
        metrics=["page"],
    ),
)


# A time-out that is no ending. Staying pays 1 and cashing in pays 3 and ends it. The clock stops the match
# after one tick, so a learner that takes that for an ending cashes in; one that looks past it stays.


def patience_start(match):
    pass


def patience_step(match):
    match.over = match.action[0] == 1
    match.reward[0] = 3 if match.over else 1


patience = game(
    "patience",
    payoff="return",
    seats=[Seat("saver", Discrete(2))],
    fields={},
    start=patience_start,
    step=patience_step,
    views={"blank-v1": View(floats(1), doors_blank)},
    max_ticks=1,
)

# Memory, in turns. Each seat sees its own cue on its first turn only, and must repeat it on its third.


def recall_start(match):
    for seat in range(2):
        match.cue[seat] = random_below(match, 2)
    match.acting[random_below(match, 2)] = False


def recall_step(match):
    mover = 0 if match.acting[0] else 1
    if match.tick >= 4:
        match.reward[mover] = match.action[mover] == match.cue[mover]
    match.acting[mover], match.acting[1 - mover] = False, True
    match.over = match.tick == 5


def recall_see(match, seat, out):
    out[match.tick // 2] = 1
    out[3] = match.cue[seat] if match.tick < 2 else 0


recall = game(
    "recall",
    payoff="return",
    seats=pair(2),
    fields={"cue": (np.int32, 2)},
    start=recall_start,
    step=recall_step,
    views={"cue-v1": View(floats(4), recall_see)},
)


# A central critic. The team's prize depends on a die that only its second seat, and the state, show.


class LotteryOptions(Options):
    with_state: bool = True


def lottery_start(match):
    match.die = random_below(match, 2)


def lottery_step(match):
    match.over = True
    for seat in range(2):
        match.reward[seat] = 4 * match.die + match.action[0] / 4


def lottery_see(match, seat, out):
    out[0] = match.die * seat


def lottery_state(match, seat, out):
    out[0] = match.die


lottery = Game(
    name="lottery",
    payoff="return",
    options=LotteryOptions,
    rules=lambda options: Rules(
        seats=[Seat(name, Discrete(2), role=name, team="both") for name in ("blind", "sighted")],
        fields={"die": np.int32},
        start=lottery_start,
        step=lottery_step,
        views={"die-v1": View(floats(1), lottery_see)},
        state=View(floats(1), lottery_state) if options.with_state else None,
    ),
)


# Own rewards in a team. A gift costs its giver 1, and pays the teammate 3.


def gift_step(match):
    match.over = True
    for seat in range(2):
        match.reward[seat] = 3 * match.action[1 - seat] - match.action[seat]


gift = game(
    "gift",
    payoff="return",
    seats=[Seat(name, Discrete(2), team="both") for name in ("first", "second")],
    fields={},
    start=patience_start,
    step=gift_step,
    views={"blank-v1": View(floats(1), doors_blank)},
)


# Lessons. Only a whole combination pays, so a long lock is learned from shorter ones.


class LockOptions(Options):
    digits: int = 12


def lock_rules(options):
    digits = options.digits

    def step(match):
        right = match.action[0] == match.tick % 3
        match.opened = match.reward[0] = right and match.tick + 1 == digits
        match.over = match.opened or not right

    return Rules(
        seats=[Seat("thief", Discrete(3))],
        fields={"opened": np.int32},
        start=patience_start,
        step=step,
        views={"digit-v1": View(floats(3), lock_see)},
        metrics=["opened"],
    )


def lock_see(match, seat, out):
    out[match.tick % 3] = 1


lock = Game(name="lock", payoff="return", options=LockOptions, rules=lock_rules)

NAMES = ["nim", "doors", "relay", "quiz", "patience"]
