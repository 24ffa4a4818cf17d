"""Two squads fight on a small field. It shows a list of units as a view, so one policy leads any number.

arena league --game examples/battle.py:battle --option units=5 --time 5m --out runs/battle
arena match examples/battle.py:battle runs/battle bot:focus --option units=8
"""

import numpy as np
from gymnasium.spaces import Box, Discrete
from pydantic import Field

from arena import game
from arena.game import SEAT_COLOURS, Circle, Entities, Line, Rect, Rules, Seat, View, random_below

SIDE, HEALTH, RANGE, LONGEST = 8, 4, 3, 30
STEPS = ((0, 0), (1, 0), (-1, 0), (0, 1), (0, -1))
STEP_NAMES = ["hold", "forward", "back", "down", "up"]
FIRST_SHOT = len(STEPS)  # then there is an action for each enemy


class Options(game.Options):
    units: int = Field(default=3, ge=1, le=50, description="units a side")


def enemy(match, seat, number):
    units = len(match.health) // 2
    return number + units * (seat < units)


def facing(match, seat):
    """Each squad sees itself on the left."""
    return 1 if seat < len(match.health) // 2 else -1


def distance(match, one, other):
    return abs(match.x[one] - match.x[other]) + abs(match.y[one] - match.y[other])


def offer_shots(match):
    for seat in range(len(match.health)):
        for number in range(len(match.health) // 2):
            target = enemy(match, seat, number)
            match.legal[seat, FIRST_SHOT + number] = (
                match.health[target] > 0 and distance(match, seat, target) <= RANGE
            )


def start(match):
    for seat in range(len(match.health)):
        depth = random_below(match, 2)
        match.x[seat] = depth if facing(match, seat) == 1 else SIDE - 1 - depth
        match.y[seat], match.health[seat] = random_below(match, SIDE), HEALTH
    offer_shots(match)


def step(match):
    """All shoot or move at once. Each hit pays the whole squad, and so does ending with more health."""
    units, hits, lead = len(match.health) // 2, 0, 0
    for seat in range(2 * units):
        action, side = match.action[seat], facing(match, seat)
        if match.acting[seat] and action < FIRST_SHOT:
            match.x[seat] = min(max(match.x[seat] + side * STEPS[action][0], 0), SIDE - 1)
            match.y[seat] = min(max(match.y[seat] + STEPS[action][1], 0), SIDE - 1)
        elif match.acting[seat] and match.health[enemy(match, seat, action - FIRST_SHOT)]:
            match.health[enemy(match, seat, action - FIRST_SHOT)] -= 1
            hits += side
    standing = 0
    for seat in range(2 * units):
        lead += facing(match, seat) * match.health[seat]
        standing |= (match.health[seat] > 0) << seat // units
    match.over = standing != 3 or match.tick + 1 == LONGEST
    for seat in range(2 * units):
        match.outcome[seat] = facing(match, seat) * max(-1, min(lead, 1)) * match.over
        match.reward[seat] = facing(match, seat) * hits / (units * HEALTH) + match.outcome[seat]
        match.done[seat] = match.health[seat] == 0
    offer_shots(match)


def threats(match, seat):
    """How many enemies could shoot it, up to four."""
    count = 0
    for number in range(len(match.health) // 2):
        count += match.health[enemy(match, seat, number)] > 0 and match.legal[seat, FIRST_SHOT + number] != 0
    return min(count, 4)


def observe(match, seat, out):
    """A row for each living unit: its own squad's, and then the enemy's in the order of the shots."""
    units = len(match.health) // 2
    for row in range(2 * units):
        other = (row + units * (seat >= units)) % (2 * units)
        if match.health[other]:
            out[row, 0], out[row, 1], out[row, 2] = other == seat, row >= units, match.health[other] / HEALTH
            out[row, 3] = facing(match, seat) * (match.x[other] - match.x[seat]) / SIDE
            out[row, 4] = (match.y[other] - match.y[seat]) / SIDE
            out[row, 5], out[row, 6] = distance(match, seat, other) / (2 * SIDE), match.tick / LONGEST
            out[row, 7], out[row, 8] = distance(match, seat, other) <= RANGE, threats(match, other) / 4


def focus(match, seat):
    """It shoots the weakest enemy in range, or else walks towards the nearest."""
    shot, nearest = -1, -1
    for number in range(len(match.health) // 2):
        other = enemy(match, seat, number)
        is_weaker = shot < 0 or match.health[other] < match.health[enemy(match, seat, shot)]
        if match.legal[seat, FIRST_SHOT + number] and is_weaker:
            shot = number
        if match.health[other] and (
            nearest < 0 or distance(match, seat, other) < distance(match, seat, nearest)
        ):
            nearest = other
    if shot >= 0:
        return FIRST_SHOT + shot
    ahead, down = facing(match, seat) * (match.x[nearest] - match.x[seat]), match.y[nearest] - match.y[seat]
    if abs(ahead) >= abs(down):
        return 1 if ahead > 0 else 2
    return 3 if down > 0 else 4


def centre(match, seat):
    """Units that share a cell stand a little apart."""
    return match.x[seat] + 0.5 + 0.14 * np.cos(2.4 * seat), match.y[seat] + 0.5 + 0.14 * np.sin(2.4 * seat)


def shapes(match):
    living, squad = np.flatnonzero(match.health), len(match.health) // 2
    for x, y in np.ndindex(SIDE, SIDE):
        yield Rect(x + 0.03, y + 0.03, 0.94, 0.94, "#161f30")
    for seat in living[match.action[living] >= FIRST_SHOT]:
        target = enemy(match, seat, match.action[seat] - FIRST_SHOT)
        yield Line(*centre(match, seat), *centre(match, target), 0.04, SEAT_COLOURS[seat // squad])
    for seat in living:
        yield Circle(*centre(match, seat), 0.1 + 0.06 * match.health[seat], SEAT_COLOURS[seat // squad])
        yield game.Text(*centre(match, seat), str(seat % squad + 1), 0.36, "#090d15")


def rules(options):
    units = options.units
    names = [*STEP_NAMES, *(f"shoot {number + 1}" for number in range(units))]
    layout = Entities(actions=[-1] * units + list(range(FIRST_SHOT, len(names))))
    return Rules(
        seats=[
            Seat(f"{team}_{number + 1}", Discrete(len(names)), team=team, action_names=names)
            for team in ("blue", "orange")
            for number in range(units)
        ],
        fields=dict.fromkeys(("x", "y", "health"), (np.int32, 2 * units)),
        start=start,
        step=step,
        perfect_information=True,
        views={"units-v1": View(Box(-1, 1, (2 * units, 9), np.float32), observe, layout=layout)},
        bots={"focus": focus},
        drawing=game.Drawing(SIDE, SIDE, shapes, ticks_per_second=2),
    )


battle = game.Game(name="battle", summary="Two squads shoot it out.", options=Options, rules=rules)
