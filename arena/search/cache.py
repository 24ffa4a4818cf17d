"""What a network has said of each observation, kept until its weights change.

Positions repeat among the matches of a batch, in other orders of the same moves, and after a move, when much
of the new tree lay in the last one.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from arena.accel.kernels.lookup import find_or_add
from arena.nn.network import Network

MOST_ENTRIES, MOST_BYTES = 2**18, 2**26

Evaluate = Callable[[int], tuple[Tensor, ...]]
"""The outputs and values for the first so many observations."""


class EvaluationCache:
    def __init__(self, network: Network, seen: NDArray[Any], evaluate: Evaluate) -> None:
        """`seen` is where the observations will be, with a row for each."""
        self._evaluate, self._find = evaluate, find_or_add.compiled
        self._rows, width = seen.reshape(len(seen), -1).view(np.uint8), network.head.outputs + 1
        room = max(min(MOST_ENTRIES, MOST_BYTES // (4 * width)), len(seen))
        self._answers = np.empty((room, width), np.float32)
        factors = np.random.default_rng(0).integers(2**64, size=self._rows.shape[1] + 1, dtype=np.uint64)
        self._table = factors, np.zeros(room, np.uint64), np.zeros(2 << (room - 1).bit_length(), np.int32)
        self._entries, self._size = np.zeros(len(seen), np.int64), np.zeros(1, np.int64)
        tensors = *network.parameters(), *network.buffers()
        self._tensors, self._version = [each for each in tensors if not each.is_inference()], -1

    def answers(self, count: int, places: NDArray[np.int64]) -> NDArray[np.float32]:
        """(count, outputs and then the value). It moves what is new to the front of `seen` and `places`."""
        version = sum([tensor._version for tensor in self._tensors])
        if version != self._version or self._size[0] + count > len(self._answers):
            self._version, self._size[0] = version, 0
        first = int(self._size[0])
        self._find(self._rows[:count], places, *self._table, self._entries, self._size)
        if new := int(self._size[0]) - first:
            self._answers[first : first + new] = self.uncached(new)
        return self._answers.take(self._entries[:count], 0)

    def uncached(self, count: int) -> NDArray[np.float32]:
        outputs, values = self._evaluate(count)
        return np.vstack([outputs.numpy(force=True), values.numpy(force=True)]).T
