"""What a view's axes mean, and where each action lies. With a layout, one policy plays every size."""

from dataclasses import dataclass
from typing import ClassVar

from numpy.typing import ArrayLike


@dataclass(frozen=True, eq=False)
class Layout:
    """`actions` has the action at each place, or −1. With one more axis, it has several at each.

    An action with no place, such as a pass, belongs to the whole view. With no `actions`, all do.
    """

    actions: ArrayLike | None = None
    axes: ClassVar[tuple[str, ...]]


class Grid(Layout):
    """A board. Its places are its cells."""

    axes = "rows", "columns", "planes"


class Entities(Layout):
    """A list of units or cards, in no order. Its places are its rows, and a row of zeros is absent."""

    axes = "rows", "features"
