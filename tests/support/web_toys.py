"""Games that stretch an export."""

import math
from functools import lru_cache
from itertools import pairwise

import natural_rules
import numpy as np
from gymnasium.spaces import Box, Dict, Discrete

from arena import game
from arena.game import (
    SEAT_COLOURS,
    Circle,
    Drawing,
    Entities,
    Game,
    Line,
    Move,
    Rect,
    Rules,
    Seat,
    Text,
    View,
    random_below,
)

TWO = [Seat("first", Discrete(3)), Seat("second", Discrete(3))]
LARGE = np.arange(200_000)  # Numba would keep only the address of so large a constant


def shuffle(match):
    for place in range(len(match.pixels)):
        match.pixels[place] = random_below(match, 256)


def flicker(match):
    shuffle(match)
    match.over = match.tick == 6


def see_a_picture(match, seat, out):
    for row, column, colour in np.ndindex(out.picture.shape):
        out.picture[row, column, colour] = match.pixels[(row // 5 * 7 + column // 3 + colour + seat) % 60]
    out.clock[0] = match.tick


def see_rows(match, seat, out):
    for row in range(1 + match.tick % 3):
        out[row, 0], out[row, 1] = match.pixels[row], match.pixels[row + 3] / 255


def toy(name, seats=TWO, step=flicker, **others):
    views = {
        "picture-v1": View(
            Dict(picture=Box(0, 255, (40, 36, 3), np.uint8), clock=Box(0, 9, (1,))), see_a_picture
        ),
        "rows-v1": View(
            Box(np.zeros((3, 2)), np.array([[np.inf, 1]] * 3), dtype=np.float64),
            see_rows,
            layout=Entities([-1, 2, 0]),
        ),
    }
    keys = {
        "fields": {"pixels": (np.uint8, 60)},
        "start": shuffle,
        "views": views,
        "perfect_information": True,
    }
    rules = Rules(seats=seats, step=step, **keys | others)
    return Game(name=name, summary=name, rules=lambda options: rules)


camera = toy("camera")


def many_keys(match):
    counts, names = {0: 0}, {"": [0]}
    for number in range(300):
        key = (number * 7 + match.board[0, 0]) % 101
        counts[key] = counts.get(key, 0) + number
        names[str(key % 13).zfill(2) + "é".upper()] = [number, key]
        if number % 3 == 0 and number % 50 in counts:
            del counts[number % 50]
    last = counts.popitem()
    in_order = sum(place * key * count for place, (key, count) in enumerate(counts.items()))
    return (
        in_order % 10007
        + last[0]
        + sum(ord(name[-1]) + both[0] for name, both in names.items() if name)
        + LARGE[-1 - last[0]]
    )


def mathematics(match):
    x = 0.3 + match.board[0, 0]
    return int(
        1000
        * (
            math.sin(x)
            + math.atan2(x, 2)
            + x**1.5
            + x % 0.7
            + math.log2(x)
            + round(x, 1)
            + np.exp(np.float32(x))
        )
    )


def _answering(constructs, place=0):
    """By halves, since a chain of them would be too deep to compile."""
    half, construct = len(constructs) // 2, constructs[0]

    def one(match):
        natural_rules.deal(match)
        match.answers[place] = construct(match)
        match.over = True

    def both(match):
        first(match)
        second(match)

    if half:
        first, second = _answering(constructs[:half], place), _answering(constructs[half:], place + half)
    return both if half else one


def _everything(options):
    step = _answering(constructs := [*natural_rules.CONSTRUCTS, many_keys, mathematics])
    rules = natural_rules.cheap.rules(options)
    return Rules(
        **vars(rules) | {"step": step, "fields": rules.fields | {"answers": (np.float64, len(constructs))}}
    )


everything = Game(name="everything", rules=_everything)

FRAME = [Rect(0, 0, 9, 9, "#101010"), Text(1, 1, "naïve ♠", 1, "#ffffff")]
NAMES = {0: "none", 1: "one", 2: "two"}


@lru_cache(4)
def ticks(count):
    return [Line(x, 0, x, 0.2, 0.1, "#888888") for x in range(count)]


def dots(match):
    for place in (0, 1.5):
        yield game.Circle(place, y=2, radius=0.2, colour=SEAT_COLOURS[match.tick % 2])


def sketched(match, viewer):
    drawn = []
    drawn += FRAME
    drawn.extend(dots(match))
    points = [[float(each), 1.0] for each in match.pixels[:3]]
    drawn += [Line(*one, *other, 0.1, "#ff0000") for one, other in pairwise(points)]
    drawn += [Circle(*(1, 2), 0.5, ("#000000", "#ffffff")[int(match.tick) > 2])] * (viewer is not None)
    number, share = int(match.pixels[0]) - 100, match.pixels[1] / 16
    words = [
        f"{number} {number:+d} {number:5d}|{number:<5}|{number:04d} {number * 9999:,} {match.tick > 1}",
        f"{share} {share:g} {share:.1f} {-share:7.2f} {share / 20:.0%}",
        f"{match.pixels[2] / 10:.0f} {0.25 + match.tick / 10:.1f}",
        f"{NAMES[match.tick % 3].upper():^9}|{'mine' if viewer in (None, 0) else str(viewer)}"
        + "!" * (viewer == 1),
        ", ".join(str(each) for each in match.pixels[:4].tolist()),
        f"#{match.pixels[3]:02x}{match.pixels[4]:02X} " + "{} of {:.1f}".format(number, share),  # noqa: UP032
    ]
    shown_to = None if match.over else viewer
    words.append(f"{viewer} {viewer or 7} {shown_to is None} {not viewer} {isinstance(viewer, int)} {3.0:.2}")
    words.append(
        "%s: %3d|%-4s|%.1f%%" % (NAMES[1], number, "ab", share) + f"{int('1F', 16):>{4 + match.tick}}"  # noqa: UP031
    )
    match viewer:
        case None:
            words.append("all")
        case 0:
            words.append("first")
    texts = [Text(4, row, text, 0.5, "#ffffff") for row, text in enumerate(words)]
    return [*drawn, *ticks(3), Rect(1, 1, 1, 1, "#123456"), *texts]


sketch = toy("sketch", drawing=Drawing(9, 9, sketched))


def careless(match):
    try:
        return [Rect(0, 0, 1, 1, "#000000")]
    except ValueError:
        return []


def past_the_end(match):
    return [Text(0, 0, ["a", "b"][match.tick], 1, "#000000")]


def of_a_list(match):
    words = f"{[1, 2]}"
    return [Text(0, 0, match.tick, 1, "#000000"), Text(0, 0, words, 1, "#000000")]


def show_all(match, viewer):
    return [Text(0, 0, str(match.pixels[0]), 1, "#000000")]


def deal_again(match, seat):
    shuffle(match)


failing, wordy = (toy(each.__name__, drawing=Drawing(1, 1, each)) for each in (past_the_end, of_a_list))
leaky = toy("leaky", drawing=Drawing(1, 1, show_all), perfect_information=False, resample=deal_again)


def multiply(match):
    match.reward[0] = np.dot(np.ones(3) * match.tick, np.ones(3))
    match.over = True


def stumble(match):
    if match.action[0] == 2:
        raise ValueError("two is too many")
    match.pixels[60 * match.action[0]] = 1
    match.over = match.tick == 6


undrawable, with_algebra = (
    toy("undrawable", drawing=Drawing(1, 1, careless)),
    toy("with_algebra", step=multiply),
)
clumsy = toy("clumsy", step=stumble)

MARKUP = "</script><img src=x onerror=alert(1)><!--"


def pick(match):
    match.outcome[0] = match.move[0, 1]
    match.over = True


def write(match):
    yield Text(2, 1, MARKUP, 0.2, "#ffffff")


parts = Move(card=["ace", MARKUP], target=["left", "right"])
hostile = toy(MARKUP, [Seat(MARKUP, parts), Seat("other", parts)], pick, drawing=Drawing(4, 2, write))
