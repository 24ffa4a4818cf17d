"""Backgammon, with no doubling cube. It shows dice, turns of several ticks, and recursion on board copies.

arena league --game examples/backgammon.py:backgammon

`board[seat, point]` counts checkers. Each seat numbers the points from its own side, as players do: it enters
from the bar at 25, runs down to 1 and bears off to 0. So its point p is its rival's 25 − p.
"""

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import Circle, Drawing, Game, Line, Rect, Rules, Seat, Text, View, random_below

OFF, HOME, BAR, CHECKERS = 0, 6, 25, 15
OPENING = {24: 2, 13: 5, 8: 3, 6: 5}
MOVES = [(point, die) for point in range(1, BAR + 1) for die in range(1, 7)]  # by action


def action_of(point, die):
    return 6 * (point - 1) + die - 1


def move_name(point, die):
    source = "bar" if point == BAR else point
    if point > die:
        return f"{source}/{point - die}"
    return f"{source}/off" if point == die else f"{source}/off with {die}"


def rearmost(checkers):
    return next((point for point in range(BAR, OFF, -1) if checkers[point]), OFF)


def sources(board, seat, die):
    """The points from which that die can be played, were it the only one."""
    last = rearmost(board[seat])
    for point in range(last, OFF, -1):
        if not board[seat, point] or (last == BAR and point != BAR):
            continue
        if point > die:
            if board[1 - seat, BAR - (point - die)] < 2:
                yield point
        elif last <= HOME and point in (die, last):
            yield point


def moved(board, seat, point, die):
    """A copy of the board, after that move."""
    board, target = board.copy(), max(point - die, OFF)
    board[seat, point] -= 1
    board[seat, target] += 1
    if target != OFF and board[1 - seat, BAR - target]:
        board[1 - seat, BAR - target] = 0
        board[1 - seat, BAR] += 1
    return board


def most_pips(board, seat, dice):
    """The greatest sum of those dice that can be played, in that order."""
    most, die = 0, int(dice[0])
    for point in sources(board, seat, die):
        later = most_pips(moved(board, seat, point, die), seat, dice[1:]) if len(dice) > 1 else 0
        most = max(most, die + later)
        if most == dice.sum():
            break
    return most


def dice_left(match):
    return [int(die) for die in match.dice if die]


def offer(match, seat):
    """Whether it can move. To play both dice if it can, or else the larger, is to play the most pips."""
    dice, pips = match.dice[match.dice > 0], np.zeros(len(MOVES), np.int8)
    for _ in range(2 if len(dice) == 2 else min(len(dice), 1)):  # two dice can be played in either order
        die = int(dice[0])
        for point in sources(match.board, seat, die):
            later = most_pips(moved(match.board, seat, point, die), seat, dice[1:]) if len(dice) > 1 else 0
            pips[action_of(point, die)] = die + later
        dice = dice[::-1].copy()
    most = pips.max()
    match.legal[seat], match.legal[1 - seat] = (pips == most) & (pips > 0), False
    match.acting[seat], match.acting[1 - seat] = True, False
    return most > 0


def roll(match):
    """A double is played four times."""
    first, second = random_below(match, 6) + 1, random_below(match, 6) + 1
    match.dice[:] = [first] * 4 if first == second else [first, second, 0, 0]


def start(match):
    """Each seat throws one die, until they differ. The higher plays both."""
    for point, checkers in OPENING.items():
        match.board[:, point] = checkers
    while match.dice[0] == match.dice[1]:
        roll(match)
    offer(match, match.dice.argmax())


def points_lost(checkers):
    """1, or 2 for a gammon, with none borne off, or 3 if one is also on the bar or in the winner's home."""
    if checkers[OFF]:
        return 1
    return 3 if rearmost(checkers) >= BAR - HOME else 2


def step(match):
    """One checker moves. A roll that cannot be played takes no tick."""
    seat = match.acting.argmax()
    point, die = MOVES[match.action[seat]]
    match.board[:] = moved(match.board, seat, point, die)
    match.dice[list(match.dice).index(die)] = 0
    if match.board[seat, OFF] == CHECKERS:
        points = points_lost(match.board[1 - seat])
        match.outcome[seat], match.outcome[1 - seat] = points, -points
        match.reward[:] = match.outcome
        match.over = True
        return
    while not offer(match, seat):
        seat = 1 - seat
        roll(match)


def observe(match, seat, out):
    """TD-Gammon's features, for the seat and then its rival: four a point, the bar and the borne-off.

    Then how many dice of each number are left, and whether they are the seat's.
    """
    for side, checkers in enumerate([match.board[seat], match.board[1 - seat]]):
        features = out[98 * side : 98 * (side + 1)]
        for point, count in enumerate(checkers[1:BAR]):
            features[4 * point : 4 * point + 4] = count >= 1, count >= 2, count >= 3, max(count - 3, 0) / 2
        features[96], features[97] = checkers[BAR] / 2, checkers[OFF] / CHECKERS
    for die in dice_left(match):
        out[195 + die] += 0.5
    out[202] = match.acting[seat]


def worth(board, seat):
    """In pips: set the rival back, bear off and, while it can still hit, hold points and leave no blots."""
    own, rival = board[seat], board[1 - seat]
    in_reach = own[BAR - rearmost(rival) + 1 : BAR]
    safety = 4 * (in_reach >= 2).sum() - 6 * (in_reach == 1).sum()
    return (rival * np.arange(BAR + 1)).sum() + 10 * own[OFF] - own[HOME + 1 :].sum() + safety


def greedy(match, seat):
    """It looks one checker ahead."""

    def worth_after(action):
        point, die = MOVES[action]
        return worth(moved(match.board, seat, point, die), seat), point

    return max(np.flatnonzero(match.legal[seat]), key=worth_after)


# The drawing. A point is one unit wide. White's home is at the bottom right, and red's at the top right.

WIDTH, HEIGHT, RIM, LENGTH = 15.4, 13.6, 0.7, 4.7
BAR_X, TRAY_X = 7, 14.45
WOOD, DARK_WOOD, FELT, SPIKES = "#4a2f1e", "#2b1a10", "#17493a", ("#c9a66b", "#2f7a5e")
FACES, RIMS, INKS = ("#f4efe2", "#c8372f"), ("#9c9480", "#6e1a16"), ("#1c1a17", "#fff6ea")
LABEL, HINT = "#d8c3a0", "#ffd75e"
PIPS = {1: [4], 2: [2, 6], 3: [2, 4, 6], 4: [0, 2, 6, 8], 5: [0, 2, 4, 6, 8], 6: [0, 2, 3, 5, 6, 8]}  # of 3×3


def place(seat, point, depth):
    """The middle of the seat's point, that far in from the rim. The bar is on the side where it enters."""
    from_edge = point - 1 if point <= 12 else 24 - point
    x = {BAR: BAR_X, OFF: TRAY_X}.get(point, 13 - from_edge - (from_edge >= 6))
    return x, HEIGHT - RIM - depth if (point <= 12) == (seat == 0) else RIM + depth


def spike(point):
    """A triangle, as a fan of strokes."""
    (x, base), tip = place(0, point, 0), place(0, point, LENGTH)
    return [Line(x + across, base, *tip, 0.1, SPIKES[point % 2]) for across in np.linspace(-0.42, 0.42, 17)]


def empty_board():
    drawn = [Rect(0, 0, WIDTH, HEIGHT, WOOD)]
    drawn += [Rect(left, RIM, 6, HEIGHT - 2 * RIM, FELT) for left in (BAR_X - 6.5, BAR_X + 0.5)]
    drawn += [stroke for point in range(1, BAR) for stroke in spike(point)]
    drawn += [Rect(0, top, WIDTH, RIM, WOOD) for top in (0, HEIGHT - RIM)]  # over the strokes' round ends
    drawn += [Rect(TRAY_X - 0.55, top, 1.1, LENGTH, DARK_WOOD) for top in (RIM, HEIGHT - RIM - LENGTH)]
    return drawn


def stack(seat, point, count):
    """Five checkers at most, the last of which shows the number if there are more."""
    drawn = []
    for height in range(min(count, 5)):
        x, y = place(seat, point, 0.47 + 0.93 * (4 - height if point == BAR else height))
        rings = (0.46, RIMS), (0.42, FACES), (0.3, RIMS), (0.275, FACES)
        drawn += [Circle(x, y, radius, colours[seat]) for radius, colours in rings]
    return drawn + ([Text(x, y, str(count), 0.5, INKS[seat])] if count > 5 else [])


def borne_off(seat, count):
    places = [place(seat, OFF, 0.2 + 0.307 * height) for height in range(count)]
    return [Line(x - 0.35, y, x + 0.35, y, 0.25, FACES[seat]) for x, y in places]


def die_face(seat, x, y, die):
    corners = [(x - 0.3, y - 0.3), (x + 0.3, y - 0.3), (x + 0.3, y + 0.3), (x - 0.3, y + 0.3)]
    drawn = [Line(*corners[side - 1], *corners[side], 0.3, FACES[seat]) for side in range(4)]
    drawn.append(Rect(x - 0.3, y - 0.3, 0.6, 0.6, FACES[seat]))
    pips = [(pip % 3 - 1, pip // 3 - 1) for pip in PIPS[die]]
    return drawn + [Circle(x + 0.24 * across, y + 0.24 * down, 0.08, INKS[seat]) for across, down in pips]


def move_area(match, seat, action):
    """The point that the checker leaves. If either die can be played from it, each has half."""
    point, die = MOVES[action]
    dice = [each for each in dict.fromkeys(dice_left(match)) if match.legal[seat, action_of(point, each)]]
    if die not in dice:
        return None
    (x, base), (_, tip) = place(seat, point, 0), place(seat, point, LENGTH + 0.7)
    return x - 0.5 + dice.index(die) / len(dice), min(base, tip), 1 / len(dice), abs(tip - base)


def hint(match, seat, action):
    """The die that a click plays, at the tip of its area."""
    point, die = MOVES[action]
    left, _, width, _ = move_area(match, seat, action)
    x, y = left + width / 2, place(seat, point, LENGTH + 0.38)[1]
    return [Circle(x, y, 0.21, HINT), Text(x, y + 0.02, str(die), 0.42, INKS[0])]


EMPTY_BOARD = empty_board()


def shapes(match):
    """The points are numbered for the mover."""
    mover, dice = int(match.acting.argmax()), dice_left(match)
    drawn = EMPTY_BOARD + [
        Text(*place(mover, point, -0.36), str(point), 0.45, LABEL) for point in range(1, BAR)
    ]
    for (seat, point), count in np.ndenumerate(match.board):
        drawn += borne_off(seat, count) if point == OFF else stack(seat, point, count)
    if not match.over:
        for order, die in enumerate(dice):
            x = BAR_X + (3.5, -3.5)[mover] + 1.15 * (order - (len(dice) - 1) / 2)
            drawn += die_face(mover, x, HEIGHT / 2, die)
        for action in np.flatnonzero(match.legal[mover]):
            drawn += hint(match, mover, action)
    return drawn


NAMES = [move_name(point, die) for point, die in MOVES]
RULES = Rules(
    seats=[Seat(colour, Discrete(len(MOVES)), action_names=NAMES) for colour in ("white", "red")],
    fields={"board": (np.int8, (2, BAR + 1)), "dice": (np.int8, 4)},
    start=start,
    step=step,
    perfect_information=True,
    views={"points-v1": View(Box(0, CHECKERS / 2, (203,), np.float32), observe)},
    bots={"greedy": greedy},
    drawing=Drawing(WIDTH, HEIGHT, shapes, ticks_per_second=2, action_area=move_area),
)
backgammon = Game(name="backgammon", summary="Race your checkers home and off.", rules=lambda options: RULES)
