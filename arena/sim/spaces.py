"""Gymnasium's spaces as arrays.

An observation is a tuple of *parts*, one for each leaf of its space. An action is a row of numbers: an index
from 0 for each choice that it makes or, for a Box, its values.
"""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from numpy.typing import NDArray

from arena.errors import InputError

Space: TypeAlias = spaces.Space[Any]

MASK = "action_mask"
SMALLEST_PICTURE = 16  # pixels a side; a smaller array is a board


class Leaf(NamedTuple):
    path: tuple[Any, ...]
    space: Space
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def name(self) -> str:
        return ".".join(map(str, ("observation", *self.path)))

    def read(self, observation: Any) -> NDArray[Any]:
        """This leaf of one observation. A ValueError says how it does not fit."""
        try:
            for key in self.path:
                observation = observation[key]
            part = np.asarray(observation)
        except (LookupError, TypeError):
            raise ValueError(f"has no {self.name}") from None
        if part.shape != self.shape:
            raise ValueError(f"has an {self.name} of shape {part.shape}, where its space has {self.shape}")
        if part.dtype != self.dtype:
            if part.dtype.kind not in "biuf":
                raise ValueError(f"has an {self.name} that is not made of numbers: {observation!r:.60}")
            with np.errstate(all="ignore"):
                exact, part = part, part.astype(self.dtype)
            if self.dtype.kind != "f" and not (abs(part - exact.astype(float)) < 1).all():
                raise ValueError(f"has an {self.name} that its space's {self.dtype} cannot hold")
        return part

    def bounds(self) -> tuple[Any, Any]:
        """The least and the greatest that each number may be."""
        if isinstance(self.space, Box):
            return self.space.low, self.space.high
        counts, starts = counts_and_starts(self.space)
        return starts.reshape(self.shape), (starts + counts - 1).reshape(self.shape)

    def plane(self) -> tuple[int, int] | None:
        """Which axes are the height and the width, if it can be taken for a grid. The others are channels."""
        shape = self.shape
        if not isinstance(self.space, Box | MultiBinary) or len(shape) not in (2, 3, 4):
            return None
        channels_first = len(shape) == 4 or (
            len(shape) == 3 and shape[0] != shape[1] and (shape[1] == shape[2] or shape[0] < shape[2])
        )
        axes = (1, 2) if channels_first else (0, 1)
        return axes if min(shape[axis] for axis in axes) >= 3 else None

    def is_picture(self) -> bool:
        axes = self.plane()
        large = axes is not None and min(self.shape[axis] for axis in axes) >= SMALLEST_PICTURE
        return large and (len(self.shape) > 2 or self.dtype == np.uint8)


def leaves(space: Space) -> list[Leaf]:
    return list(_leaves(space, ()))


def _leaves(space: Space, path: tuple[Any, ...]) -> Iterator[Leaf]:
    if isinstance(space, Dict | Tuple):
        inner = space.spaces.items() if isinstance(space, Dict) else enumerate(space.spaces)
        for key, part in inner:
            yield from _leaves(part, (*path, key))
    elif isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
        dtype = np.dtype(space.dtype)
        # Torch has next to no arithmetic for unsigned integers wider than a byte.
        wide = dtype.kind == "u" and dtype.itemsize > 1
        yield Leaf(path, space, space.shape or (), np.dtype(np.int64) if wide else dtype)
    else:
        raise InputError(
            f"a {type(space).__name__} space cannot be observed. "
            "Use Box, Discrete, MultiDiscrete or MultiBinary, alone or in a Dict or Tuple."
        )


def counts_and_starts(space: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each choice in a discrete space: how many values it has, and the first of them."""
    if isinstance(space, MultiBinary):
        counts = np.full(space.shape, 2).ravel()
        return counts, np.zeros_like(counts)
    counts = space.n if isinstance(space, Discrete) else space.nvec
    return np.array(counts, np.int64).ravel(), np.array(space.start, np.int64).ravel()


def with_mask(seen: NDArray[Any], mask: NDArray[Any]) -> Any:
    """A compiled game's observation, as its env gives it. Continuous actions have no mask."""
    return {"observation": seen, MASK: mask} if len(mask) else seen


def without_mask(observation: Any) -> Any:
    """What is left to see, of an observation or of its space."""
    if not hasattr(observation, "keys"):
        return observation
    rest = {key: value for key, value in observation.items() if key != MASK}
    if rest.keys() == {"observation"}:
        return rest["observation"]
    return Dict(list(rest.items())) if isinstance(observation, Dict) else rest


def find_mask(observation: Any, info: Any) -> Any:
    if hasattr(observation, "keys") and MASK in observation:
        return observation[MASK]
    return info.get(MASK) if info else None


class Actions:
    """An action space. Its mask is every choice's flags, end to end."""

    def __init__(self, space: Space) -> None:
        if not isinstance(space, Box | Discrete | MultiDiscrete | MultiBinary):
            raise InputError(
                f"a {type(space).__name__} space cannot be acted in. "
                "Use Discrete, MultiDiscrete, MultiBinary or Box."
            )
        self.space: Any = space
        self.continuous = isinstance(space, Box)
        self.width = int(np.prod(space.shape or ()))
        counts, self._starts = (np.zeros(0, np.int64),) * 2 if self.continuous else counts_and_starts(space)
        self.choices: list[int] = counts.tolist()
        self.spans = [slice(*ends) for ends in pairwise(accumulate(self.choices, initial=0))]
        """Where each choice lies in the mask."""
        self.flags = sum(self.choices)
        self._first = int(space.start) if isinstance(space, Discrete) else None

    def decode(self, numbers: Any) -> Any:
        """A row of numbers as the env takes it."""
        if self._first is not None:
            return int(numbers[0]) + self._first
        space, values = self.space, np.asarray(numbers[: self.width])
        if not self.continuous:
            return (values + self._starts).astype(space.dtype).reshape(space.shape)
        values = (
            values.reshape(space.shape) if space.dtype.kind == "f" else values.reshape(space.shape).round()
        )
        return np.asarray(np.minimum(np.maximum(values, space.low), space.high), space.dtype)

    def label(self, flag: int) -> str:
        """The value that a flag stands for, after the number of its choice if there are several."""
        if self.continuous:
            return f"[{flag}]"
        choice = next(number for number, span in enumerate(self.spans) if flag < span.stop)
        value = flag - self.spans[choice].start + self._starts[choice]
        return f"[{choice}] = {value}" if len(self.spans) > 1 else str(value)

    def encode(self, action: Any) -> NDArray[Any] | None:
        """The reverse, or None for what is no action. A Box's bounds are applied later."""
        try:
            values = np.asarray(action)
        except ValueError:
            return None
        if values.dtype.kind not in ("biuf" if self.continuous else "biu") or values.size != self.width:
            return None
        if self.continuous:
            return values.ravel() if np.isfinite(values).all() else None
        indices = values.ravel() - self._starts
        return indices if ((indices >= 0) & (indices < self.choices)).all() else None

    def read_mask(self, mask: Any) -> NDArray[np.bool_]:
        """(flags,), from a mask as `Space.sample` takes it, or from the flags end to end."""
        if mask is None or self.continuous:
            return np.ones(self.flags, np.bool_)
        flags = _flat(mask)
        if isinstance(self.space, MultiBinary) and flags.size == self.width:
            flags = np.stack([flags != 1, flags != 0], axis=1).ravel()  # 0 and 1 fix a bit, and 2 frees it
        if flags.size != self.flags:
            raise ValueError(
                f"has an action mask of {flags.size} flags, where {self.space} needs {self.flags}"
            )
        return flags.astype(np.bool_)

    def stuck(self, masks: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """(rows,): where some choice has nothing legal."""
        stuck = np.zeros(len(masks), np.bool_)
        for span in self.spans:
            stuck |= ~masks[:, span].any(1)
        return stuck

    def allows(self, mask: NDArray[np.bool_], numbers: NDArray[Any]) -> bool:
        return all(mask[span][index] for span, index in zip(self.spans, numbers, strict=False))

    def at_random(self, masks: NDArray[np.bool_], draws: NDArray[np.float64]) -> NDArray[Any]:
        """(rows, width): uniform over what is legal, from draws in [0, 1). An open range is 2 wide."""
        if self.continuous:
            low, high = self.space.low.ravel().astype(float), self.space.high.ravel().astype(float)
            low = np.where(np.isfinite(low), low, np.where(np.isfinite(high), high - 2, -1))
            return np.asarray(low + draws * np.where(np.isfinite(high), high - low, 2))
        legal_so_far = [masks[:, span].cumsum(1) for span in self.spans]
        picks = [
            (counted[:, :-1] <= draw[:, None] * counted[:, -1:]).sum(1)
            for counted, draw in zip(legal_so_far, draws.T, strict=True)
        ]
        return np.stack(picks, axis=1)


def _flat(mask: Any) -> NDArray[Any]:
    if isinstance(mask, tuple | list) and np.iterable(mask[0] if mask else None):
        return np.concatenate([_flat(part) for part in mask])
    return np.ravel(mask)
