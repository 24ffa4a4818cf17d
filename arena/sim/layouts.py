"""Spaces that carry their layouts, so that whatever is given a view's space knows what its axes mean."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from gymnasium.spaces import Box, Dict
from numpy.typing import NDArray

from arena.errors import InputError, unknown
from arena.game.layouts import Entities, Grid, Layout
from arena.schema import Table
from arena.sim.spaces import Leaf, Space, leaves

NOWHERE = -1
KINDS: dict[str, type[Layout]] = {"grid": Grid, "entities": Entities}


class LaidOutBox(Box):
    def __init__(self, box: Any, layout: Layout) -> None:
        super().__init__(box.low, box.high, box.shape, box.dtype.type)
        self.kind = next(name for name, kind in KINDS.items() if isinstance(layout, kind))
        name, places = type(layout).__name__, self.shape[:-1]
        if len(self.shape) != len(layout.axes):
            raise InputError(f"a {name} is ({', '.join(layout.axes)}), and this Box's shape is {self.shape}.")
        actions = np.zeros((*places, 0), np.int64) if layout.actions is None else np.asarray(layout.actions)
        if (
            actions.shape[: len(places)] != places
            or actions.ndim > len(self.shape)
            or actions.dtype.kind not in "iu"
        ):
            raise InputError(
                f"this {name}'s actions must be whole numbers in the shape {places}, or with one more axis. "
                f"They are {actions.dtype}, in the shape {actions.shape}."
            )
        count = math.prod(places)
        self.actions: NDArray[np.int64] = actions.reshape(count, actions.size // max(count, 1)).astype(
            np.int64
        )
        """(places, actions at each)"""


def laid_out(space: Space, layout: Any, action_count: int) -> Space:
    """The same space, with that layout or, for a Dict, those of its parts."""
    if isinstance(layout, Mapping) and isinstance(space, Dict):
        for key in layout.keys() - space.keys():
            raise unknown("part of the view", key, space.keys())
        space = Dict(
            [(key, _with_layout(part, layout[key]) if key in layout else part) for key, part in space.items()]
        )
    elif layout is not None:
        space = _with_layout(space, layout)
    placed = placed_actions(leaves(space))
    for action in placed[(placed < NOWHERE) | (placed >= action_count)]:
        raise InputError(f"a layout has the action {action}, and the game's go from 0 to {action_count - 1}.")
    for action in np.flatnonzero(np.bincount(placed[placed != NOWHERE], minlength=1) > 1):
        raise InputError(f"a layout puts the action {action} in two places. Each lies in one, or in none.")
    return space


def _with_layout(space: Space, layout: Any) -> LaidOutBox:
    if not (isinstance(space, Box) and isinstance(layout, Grid | Entities)):
        raise InputError(
            "a Box's layout is a Grid() or Entities(), and a Dict's is a dict of them, by its keys."
        )
    return LaidOutBox(space, layout)


def layout_of(leaf: Leaf) -> LaidOutBox | None:
    return leaf.space if isinstance(leaf.space, LaidOutBox) else None


def placed_actions(parts: Iterable[Leaf]) -> NDArray[np.int64]:
    """The actions at each place of each part, end to end."""
    return np.concatenate(
        [np.zeros(0, np.int64), *(box.actions.ravel() for box in map(layout_of, parts) if box)]
    )


class LayoutTable(Table):
    """A layout, as a league file or a policy file gives it."""

    kind: Literal["grid", "entities"]
    actions: list[Any] | Literal["in order"] | None = None
    """In order, each place has the action of its own number."""

    def build(self, shape: tuple[int, ...]) -> Layout:
        in_order = np.arange(math.prod(shape[:-1])).reshape(shape[:-1])
        try:
            actions = in_order if self.actions == "in order" else self.actions and np.array(self.actions)
        except ValueError:
            raise InputError("a layout's lists of actions must all be of one length.") from None
        return KINDS[self.kind](None if isinstance(actions, list) else actions)

    @classmethod
    def of(cls, box: LaidOutBox) -> "LayoutTable":
        actions = box.actions.reshape(*box.shape[:-1], -1).tolist() if box.actions.size else None
        return cls.model_validate({"kind": box.kind, "actions": actions})


def layouts_for(space: Space, tables: LayoutTable | Mapping[str, LayoutTable]) -> Layout | dict[str, Layout]:
    """What `laid_out` takes, from a league file's tables."""
    shapes = {leaf.path: leaf.shape for leaf in leaves(space)}
    if isinstance(tables, LayoutTable):
        return tables.build(shapes.get((), ()))
    return {key: table.build(shapes.get((key,), ())) for key, table in tables.items()}
