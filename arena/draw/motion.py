"""Pictures between two ticks. Shapes have no names, so each is taken to be the nearest like it a tick ago."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from arena.draw.frames import Shown
from arena.draw.picture import shared_start
from arena.game import Circle, Line, Rect

MOST_ALIKE = 500
# A shape that would have moved farther has jumped: a share of the canvas if it is the only one of its
# kind, and otherwise so many of its own widths.
LONE_REACH, CROWD_REACH = 0.35, 5


class Motion:
    def __init__(self, before: list[Shown], after: list[Shown], canvas: tuple[float, float]) -> None:
        self._before, self._after = before, after
        first = shared_start(before, after)
        earlier, later = _by_looks(before, first), _by_looks(after, first)
        self._origins: dict[int, list[float]] = {}
        for looks, places in later.items():
            olds = [_place(before[candidate]) for candidate in earlier.get(looks, ())]
            news = [_place(after[place]) for place in places]
            if olds != news and max(len(olds), len(news)) <= MOST_ALIKE:
                for number, origin in _origins(olds, news, after[places[0]], max(canvas)):
                    self._origins[places[number]] = origin

    def at(self, fraction: float) -> list[Shown]:
        if fraction <= 0:
            return self._before
        shapes = self._after.copy()
        for place, origin in self._origins.items():
            shape: Any = shapes[place]
            moved = [old + (new - old) * fraction for old, new in zip(origin, shape, strict=False)]
            shapes[place] = shape._make([*moved, *shape[len(moved) :]])
        return shapes


def _by_looks(shapes: list[Shown], first: int) -> dict[tuple[Any, ...], list[int]]:
    groups: dict[tuple[Any, ...], list[int]] = defaultdict(list)
    for place, shape in enumerate(shapes[first:], first):
        if isinstance(shape, Line | Circle | Rect):
            groups[type(shape), *(shape[2:] if isinstance(shape, Circle) else shape[4:])].append(place)
    return groups


def _place(shape: Any) -> list[float]:
    return list(shape[: 2 if isinstance(shape, Circle) else 4])


def _origins(
    olds: list[list[float]], news: list[list[float]], sample: Shown, span: float
) -> Iterator[tuple[int, list[float]]]:
    """Where each new shape that moves comes from. A line with no past grows from its start."""
    lone = len(olds) == len(news) == 1
    if isinstance(sample, Rect):  # many of a colour are cells, which do not move
        olds = olds if lone and olds[0][2:] == news[0][2:] else []
    width = (
        sample.width if isinstance(sample, Line) else 2 * sample.radius if isinstance(sample, Circle) else 0
    )
    reach, found = LONE_REACH * span if lone else CROWD_REACH * width, {}
    if olds:
        with np.errstate(over="ignore"):
            gaps = np.square(np.array(news)[:, None] - np.array(olds)).mean(2) * 2
        limit = min(reach, span) ** 2
        pairs = zip(*linear_sum_assignment(np.minimum(gaps, limit)), strict=True)
        found = {int(new): olds[old] for new, old in pairs if gaps[new, old] < limit}
    for number, new in enumerate(news):
        origin = found.get(number, new[:2] * 2 if isinstance(sample, Line) and not lone else new)
        if origin != new:
            yield number, origin
