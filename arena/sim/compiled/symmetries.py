"""A view's symmetries, as orders of its cells and of the actions."""

import math

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError
from arena.game import View


def permutations(view: View, actions: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """(symmetries, cells) and (symmetries, actions): where each place of the image is taken from.

    The first is the identity.
    """
    cells = np.arange(math.prod(view.space.shape)).reshape(view.space.shape)
    cell_orders, action_orders = [cells.ravel()], [np.arange(actions)]
    for number, symmetry in enumerate(view.symmetries, start=1):
        moved = np.asarray(symmetry.observation(cells.copy()))
        if moved.shape != cells.shape or not np.array_equal(np.sort(moved.ravel()), cells.ravel()):
            raise InputError(
                f"symmetry {number} must only rearrange an observation of shape {cells.shape}, "
                "as a flip or a transpose does."
            )
        if sorted(symmetry.actions) != list(range(actions)):
            raise InputError(f"symmetry {number} must list each of the {actions} actions once.")
        cell_orders.append(moved.ravel())
        action_orders.append(np.argsort(symmetry.actions))
    return np.array(cell_orders, np.int64), np.array(action_orders, np.int64)
