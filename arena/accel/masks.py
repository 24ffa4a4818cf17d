"""`board[mask]` for a mask of the board's own shape. Numba has that for one axis only."""

from typing import Any

import numpy as np
from numba import types
from numba.core.typing import arraydecl


def is_a_whole_mask(array: Any, index: Any) -> bool:
    both = isinstance(array, types.Array) and isinstance(index, types.Array)
    return both and index.dtype == types.boolean and index.ndim == array.ndim


def index_type(array: Any, index: Any, usual: Any = arraydecl.get_array_index_type) -> Any:
    """To stand in for Numba's own, which miscounts such a result's axes."""
    if is_a_whole_mask(array, index):
        return arraydecl.Indexing(index, types.Array(array.dtype, 1, "C"), True)
    return usual(array, index)


def take(array: Any, mask: Any) -> Any:
    found, count = np.empty(mask.size, array.dtype), 0
    for place in np.ndindex(mask.shape):
        if mask[place]:
            found[count], count = array[place], count + 1
    return found[:count]


def fill(array: Any, mask: Any, number: Any) -> None:
    for place in np.ndindex(mask.shape):
        if mask[place]:
            array[place] = number
