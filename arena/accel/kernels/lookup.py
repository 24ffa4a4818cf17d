"""Finding rows of bytes in a hash table, for a search's cache."""

from typing import Any

import numpy as np

from arena.accel.jit import kernel


@kernel("(u1[:, ::1], i8[::1], u8[::1], u8[::1], i4[::1], i8[::1], i8[::1])")
def find_or_add(rows: Any, tags: Any, factors: Any, keys: Any, table: Any, entries: Any, size: Any) -> None:
    """Gives each row its entry. Those that are new, with their `tags`, are moved to the front, in order.

    A key is the sum of the bytes times random `factors`, so two rows share one with a chance below 2⁻⁵⁶.
    The `table` is never wiped: a place counts only if its entry is below `size[0]` and has the key.
    """
    new, width = 0, rows.shape[1]
    for row in range(len(rows)):
        key = np.uint64(tags[row]) * factors[width]
        for byte in range(width):
            key += np.uint64(rows[row, byte]) * factors[byte]
        place = (key >> np.uint64(32)) & np.uint64(len(table) - 1)
        if table[place] >= size[0] or keys[table[place]] != key:
            table[place], keys[size[0]], tags[new] = size[0], key, tags[row]
            for byte in range(width):
                rows[new, byte] = rows[row, byte]
            size[0], new = size[0] + 1, new + 1
        entries[row] = table[place]
