"""Gymnasium's spaces as arrays. An observation is a tuple of *parts*, one for each leaf of its space."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from gymnasium import spaces
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from numpy.typing import NDArray

from arena.errors import InputError
from arena.sim.masks import MASK

Space: TypeAlias = spaces.Space[Any]

SMALLEST_PICTURE = 16  # pixels a side; a smaller array is a board
MENDS = {
    spaces.Sequence: "Wrap the env to pad it to its greatest length, and add that length as a field. ",
    spaces.Graph: "Wrap the env to pad its nodes to their greatest count, beside an adjacency matrix. ",
    spaces.OneOf: "Wrap the env to hold a Discrete for the choice, and a field for each alternative. ",
}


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
        mend = next((mend for kind, mend in MENDS.items() if isinstance(space, kind)), "")
        raise InputError(
            f"a {type(space).__name__} space does not fit a network, which takes a fixed set of numbers. "
            f"{mend}Use Box, Discrete, MultiDiscrete or MultiBinary, alone or in a Dict or Tuple."
        )


def nested(space: Space, parts: Iterable[Any]) -> Any:
    """A part for each leaf, in the space's own structure."""
    remaining = iter(parts)
    if isinstance(space, Dict):
        return {key: nested(inner, remaining) for key, inner in space.items()}
    return tuple(nested(inner, remaining) for inner in space) if isinstance(space, Tuple) else next(remaining)


def stacked(values: Sequence[Any]) -> Any:
    """Several of one structure, as that structure with an array of them all at each leaf."""
    if isinstance(values[0], Mapping):
        return {key: stacked([value[key] for value in values]) for key in values[0]}
    return (
        tuple(map(stacked, zip(*values, strict=True))) if isinstance(values[0], tuple) else np.stack(values)
    )


def one_of(batch: Any, row: int) -> Any:
    """The reverse, for one row."""
    if isinstance(batch, Mapping):
        return {key: one_of(part, row) for key, part in batch.items()}
    return tuple(one_of(part, row) for part in batch) if isinstance(batch, tuple) else batch[row]


def without_text(space: Space) -> tuple[Space, list[str]]:
    """The space less its text fields, and their keys. A Tuple that loses one is keyed by position."""
    if not isinstance(space, Dict | Tuple):
        return space, []
    inner = space.spaces.items() if isinstance(space, Dict) else enumerate(space.spaces)
    kept: list[Any] = []
    dropped: list[str] = []
    for key, part in inner:
        if part.dtype is not None and part.dtype.kind == "U":
            dropped.append(str(key))
        else:
            rest, within = without_text(part)
            kept.append((key, rest))
            dropped += [f"{key}.{name}" for name in within]
    return (Dict(kept), dropped) if kept and dropped else (space, [])


def counts_and_starts(space: Any) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For each choice in a discrete space: how many values it has, and the first of them."""
    if isinstance(space, MultiBinary):
        counts = np.full(space.shape, 2).ravel()
        return counts, np.zeros_like(counts)
    counts = space.n if isinstance(space, Discrete) else space.nvec
    return np.array(counts, np.int64).ravel(), np.array(space.start, np.int64).ravel()


def with_mask(seen: Any, mask: NDArray[Any]) -> Any:
    """A compiled game's observation, as its env gives it. Continuous actions have no mask."""
    return {"observation": seen, MASK: mask} if mask.shape[-1] else seen


def without_mask(observation: Any) -> Any:
    """What is left to see, of an observation or of its space."""
    if not hasattr(observation, "keys"):
        return observation
    rest = {key: value for key, value in observation.items() if key != MASK}
    if rest.keys() == {"observation"}:
        return rest["observation"]
    return Dict(list(rest.items())) if isinstance(observation, Dict) else rest
