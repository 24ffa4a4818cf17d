"""Hashes of whole rows, for finding equal positions and equal histories in a batch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]


def row_hashes(*arrays: NDArray[Any]) -> Hashes:
    """(rows,): equal where the rows of all the arrays are, byte for byte. Their first axes are the rows."""
    hashes = np.zeros(len(arrays[0]), np.uint64)
    for array in arrays if len(hashes) else ():
        as_bytes = np.ascontiguousarray(array).reshape(len(array), -1).view(np.uint8)
        words = np.pad(as_bytes, [(0, 0), (0, -as_bytes.shape[1] % 8)]).view(np.uint64)
        words += splitmix(np.arange(1, words.shape[1] + 1, dtype=np.uint64))
        hashes = splitmix(hashes) + splitmix(words).sum(1, dtype=np.uint64)
    return hashes


def splitmix(words: Hashes) -> Hashes:
    """SplitMix64's finaliser, in place."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words ^= words >> np.uint64(shift)
        words *= np.uint64(factor)
    words ^= words >> np.uint64(31)
    return words
