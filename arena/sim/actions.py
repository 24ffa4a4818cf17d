"""An action space as a row of numbers: an index from 0 for each choice, then the values of each Box."""

from functools import reduce
from itertools import accumulate, pairwise
from operator import getitem
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiBinary
from numpy.typing import NDArray

from arena.sim.masks import find_mask, read_mask
from arena.sim.spaces import Leaf, Space, counts_and_starts, leaves, nested

NO_BOUND = 1e15  # envs write the largest float or integer where they mean none


class Actions:
    """The mask is every choice's flags, end to end."""

    def __init__(self, space: Space) -> None:
        self.space: Any = space
        parts = leaves(space)
        self._discrete = [leaf for leaf in parts if not isinstance(leaf.space, Box)]
        boxes = [leaf for leaf in parts if isinstance(leaf.space, Box)]
        columns = _spans([int(np.prod(leaf.shape)) for leaf in (*self._discrete, *boxes)])
        self.parts = list(zip((*self._discrete, *boxes), columns, strict=True))
        """Each leaf of the space, with its place in the row."""
        paths = [leaf.path for leaf in parts]
        self._in_order = sorted(self.parts, key=lambda part: paths.index(part[0].path))
        self.width = columns[-1].stop if columns else 0

        counted = [counts_and_starts(leaf.space) for leaf in self._discrete]
        self.choices: list[int] = [count for counts, _ in counted for count in counts.tolist()]
        self.starts = np.array([start for _, starts in counted for start in starts], np.int64)
        self.spans = _spans(self.choices)
        """Where each choice lies in the mask."""
        self.flags = sum(self.choices)

        self.continuous = self.width - len(self.choices)
        """How many of the row's numbers are values."""
        low = np.concatenate([[], *(leaf.bounds()[0].ravel() for leaf in boxes)])
        high = np.concatenate([[], *(leaf.bounds()[1].ravel() for leaf in boxes)])
        self.low, self.high = np.where(low > -NO_BOUND, low, -np.inf), np.where(high < NO_BOUND, high, np.inf)
        self._first = int(space.start) if isinstance(space, Discrete) else None
        self.mask_layout = [
            {
                "path": leaf.path,
                "flags": int(counts.sum()),
                "is_binary": isinstance(leaf.space, MultiBinary),
                "start": self._first,
            }
            for leaf, (counts, _) in zip(self._discrete, counted, strict=True)
        ]
        """Each discrete leaf, in plain values that an export can hold."""

    def decode(self, numbers: Any) -> Any:
        """A row of numbers as the env takes it."""
        if self._first is not None:
            return int(numbers[0]) + self._first
        row = np.array(numbers[: self.width], np.float64)
        row[: len(self.choices)] += self.starts
        values = [(leaf.space, _value(leaf, row[None, place])[0]) for leaf, place in self._in_order]
        parts = [int(value) if isinstance(space, Discrete) else np.asarray(value) for space, value in values]
        return nested(self.space, parts)

    def encode(self, action: Any) -> NDArray[Any] | None:
        """An action as a row of numbers, or None for what is no action. A Box's bounds are applied later."""
        rows = self.encode_batch(action, 1)
        return None if rows is None else rows[0]

    def encode_batch(self, actions: Any, count: int) -> NDArray[Any] | None:
        """(count, width), from actions whose every leaf has that many first."""
        rows, choices = np.zeros((count, self.width)), len(self.choices)
        for leaf, place in self.parts:
            try:
                values = np.asarray(reduce(getitem, leaf.path, actions))
            except (ValueError, LookupError, TypeError):
                return None
            kinds = "biuf" if isinstance(leaf.space, Box) else "biu"
            if values.dtype.kind not in kinds or values.size != rows[:, place].size:
                return None
            if count > 1 and len(values) != count:
                return None
            rows[:, place] = values.reshape(count, -1)
        rows[:, :choices] -= self.starts
        chosen = rows[:, :choices]
        fits = np.isfinite(rows).all() and ((chosen >= 0) & (chosen < self.choices)).all()
        return None if not fits else rows if self.continuous else rows.astype(np.int64)

    def decode_batch(self, rows: NDArray[Any]) -> Any:
        """Rows of numbers as actions, with the rows along each leaf's first axis."""
        numbers = np.array(rows[:, : self.width], np.float64)
        numbers[:, : len(self.choices)] += self.starts
        return nested(self.space, [_value(leaf, numbers[:, place]) for leaf, place in self._in_order])

    def label(self, output: int) -> str:
        """The value that a flag stands for, after the number of its choice if there are several.

        Past the flags come the continuous numbers, which go by their places in the row.
        """
        if output >= self.flags:
            return f"[{output - self.flags + len(self.choices)}]"
        choice = next(number for number, span in enumerate(self.spans) if output < span.stop)
        value = output - self.spans[choice].start + self.starts[choice]
        return f"[{choice}] = {value}" if self.width > 1 else str(value)

    def find_mask(self, observation: Any, info: Any) -> Any:
        """As the env gave it, or None."""
        return find_mask(self.mask_layout, observation, info)

    def read_mask(self, mask: Any) -> NDArray[np.bool_]:
        """(flags,). A ValueError says how it does not fit."""
        flags: NDArray[np.bool_] = read_mask(self.mask_layout, mask)
        return flags

    def stuck(self, masks: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(rows,): where some choice has nothing legal."""
        stuck = np.zeros(len(masks), np.bool_)
        for span in self.spans:
            stuck |= ~masks[:, span].any(1)
        return stuck

    def allows(self, masks: NDArray[np.bool_], numbers: NDArray[Any]) -> Any:
        """For one row of each, or for each of several."""
        flags = numbers[..., : len(self.choices)].astype(np.int64) + np.cumsum([0, *self.choices])[:-1]
        return np.take_along_axis(masks, flags, -1).all(-1)

    def at_random(self, masks: NDArray[np.bool_], draws: NDArray[np.float64]) -> NDArray[Any]:
        """(rows, width): uniform over what is legal, from draws in [0, 1). An open range is 2 wide."""
        row = np.empty_like(draws)
        for choice, span in enumerate(self.spans):
            legal_so_far = masks[:, span].cumsum(1)
            row[:, choice] = (legal_so_far[:, :-1] <= draws[:, choice, None] * legal_so_far[:, -1:]).sum(1)
        if self.continuous:
            low, high, values = self.low, self.high, slice(len(self.choices), None)
            low = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 2, -1))
            row[:, values] = low + draws[:, values] * np.where(np.isfinite(high), high - low, 2)
        return row


def _spans(sizes: list[int]) -> list[slice]:
    return [slice(*ends) for ends in pairwise(accumulate(sizes, initial=0))]


def _value(leaf: Leaf, numbers: NDArray[np.float64]) -> Any:
    space, values = leaf.space, numbers.reshape(len(numbers), *leaf.shape)
    if isinstance(space, Box):
        values = values if leaf.dtype.kind == "f" else values.round()
        values = np.minimum(np.maximum(values, space.low), space.high)
    return np.asarray(values, space.dtype)
