"""A view's symmetries, as orders of its cells and of the actions."""

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError
from arena.game import View
from arena.sim.compiled.views import ViewMemory
from arena.sim.spaces import leaves, nested


def permutations(view: View, actions: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """(symmetries, cells) and (symmetries, actions): where each place of the image is taken from.

    The first is the identity. The cells of a view's parts are numbered end to end.
    """
    parts, count = leaves(view.space), sum(ViewMemory(view.space).sizes)
    cells = np.split(np.arange(count), np.cumsum(ViewMemory(view.space).sizes)[:-1])
    cell_orders, action_orders = [np.arange(count)], [np.arange(actions)]
    for number, symmetry in enumerate(view.symmetries, start=1):
        numbered = (own.reshape(leaf.shape).copy() for own, leaf in zip(cells, parts, strict=True))
        image = symmetry.observation(nested(view.space, numbered))
        try:
            moved = np.concatenate(
                [leaf._replace(dtype=np.dtype(np.int64)).read(image).ravel() for leaf in parts]
            )
        except ValueError:
            moved = np.zeros(0, np.int64)
        if not np.array_equal(np.sort(moved), cell_orders[0]):
            raise InputError(
                f"symmetry {number} must only rearrange an observation of shape "
                f"{nested(view.space, (leaf.shape for leaf in parts))}, as a flip or a transpose does."
            )
        if sorted(symmetry.actions) != list(range(actions)):
            raise InputError(f"symmetry {number} must list each of the {actions} actions once.")
        cell_orders.append(moved)
        action_orders.append(np.argsort(symmetry.actions))
    return np.array(cell_orders, np.int64), np.array(action_orders, np.int64)
