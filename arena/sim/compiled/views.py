"""The memory that a view is written into: its own array or, for a Dict of Boxes, a record."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Dict
from numpy.typing import NDArray

from arena.errors import InputError
from arena.sim.masks import MASK
from arena.sim.record import record_dtype
from arena.sim.spaces import Space, leaves


class ViewMemory:
    """One observation is an array of this `shape` and `dtype`. For a record, that is its 64-bit words."""

    def __init__(self, space: Space) -> None:
        boxes = dict(space.spaces) if isinstance(space, Dict) else {"": space}
        if not boxes or not all(isinstance(box, Box) and isinstance(key, str) for key, box in boxes.items()):
            raise InputError(f"a view's space must be a Box, or a Dict of Boxes, not {space}.")
        for key in boxes.keys() & {MASK, "observation"}:
            raise InputError(f"a view's part cannot be named '{key}': its env uses that name.")
        self.leaves, self.record = leaves(space), None
        self.shape, self.dtype = self.leaves[0].shape, np.dtype(space.dtype)
        if isinstance(space, Dict):
            self.record = record_dtype(
                {str(leaf.path[0]): (leaf.dtype, leaf.shape) for leaf in self.leaves}, in_words=True
            )
            self.shape, self.dtype = (self.record.itemsize // 8,), np.dtype(np.int64)

    def zeros(self, rows: int) -> NDArray[Any]:
        return np.zeros((rows, *self.shape), self.dtype)

    def for_a_kernel(self, memory: Any) -> Any:
        """Rows of observations, on any device, as the view's `out` takes them."""
        return memory if self.record is None else memory.reshape(memory.size).view(self.record)

    def parts(self, memory: NDArray[Any]) -> list[NDArray[Any]]:
        """Windows onto those rows, one for each leaf."""
        if self.record is None:
            return [memory]
        return [self.for_a_kernel(memory)[leaf.path[0]].view(leaf.dtype) for leaf in self.leaves]

    def split(self, seen: Any) -> tuple[Any, ...]:
        """A tensor of (rows, numbers), with the parts end to end, as a tensor for each."""
        parts = zip(seen.split(list(self.sizes), 1), self.leaves, strict=True)
        return tuple(part.reshape(len(seen), *leaf.shape) for part, leaf in parts)

    @property
    def sizes(self) -> Sequence[int]:
        return [math.prod(leaf.shape) for leaf in self.leaves]
