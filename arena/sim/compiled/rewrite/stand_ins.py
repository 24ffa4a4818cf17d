"""Plain functions that rewritten rules call in place of Python's own, which do not compile."""

from typing import Any


def first_greatest(keys: list[Any]) -> int:
    if not len(keys):
        raise ValueError("max() of nothing")
    best = 0
    for place in range(1, len(keys)):
        best = place if keys[place] > keys[best] else best
    return best


def first_least(keys: list[Any]) -> int:
    if not len(keys):
        raise ValueError("min() of nothing")
    best = 0
    for place in range(1, len(keys)):
        best = place if keys[place] < keys[best] else best
    return best


def in_order(items: list[Any], keys: list[Any], reverse: bool) -> list[Any]:
    """A stable merge sort. Numba's own sort takes seconds to compile, for each kind of item."""
    order, width = list(range(len(items))), 1
    while width < len(items):
        merged = order.copy()
        for first in range(0, len(items), 2 * width):
            middle, end = min(first + width, len(items)), min(first + 2 * width, len(items))
            left, right = first, middle
            for place in range(first, end):
                takes_right = left == middle
                if left < middle and right < end:
                    one, other = keys[order[left]], keys[order[right]]
                    takes_right = one < other if reverse else other < one
                merged[place] = order[right if takes_right else left]
                left, right = left + (not takes_right), right + takes_right
        order, width = merged, 2 * width
    return [items[place] for place in order]


class Formatted(Exception):
    """Raising it raises an error of that kind. Compiled code leaves the formatting to Python."""

    def __new__(cls, kind: type[Exception], template: str, *values: Any) -> Any:
        return kind(template.format(*("…" if value is None else value for value in values)))
