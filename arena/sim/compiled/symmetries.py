"""A view's symmetries, as orders of its cells and of the actions."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError
from arena.game import Symmetry, View
from arena.sim.compiled.views import ViewMemory
from arena.sim.spaces import leaves, nested
from arena.user_code.loading import users_traceback


class Permutations(NamedTuple):
    """Each field has a row for each symmetry, the identity first. A view's parts are numbered end to end."""

    cells: NDArray[np.int64]
    """Where each cell of the image is taken from."""
    signs: NDArray[np.int8]
    """What it is then multiplied by."""
    actions: NDArray[np.int64]
    """Where each action of the image is taken from."""

    @classmethod
    def of(cls, view: View, actions: int) -> Self:
        parts, sizes = leaves(view.space), ViewMemory(view.space).sizes
        numbers = np.arange(1, sum(sizes) + 1)  # from 1, so that a sign shows
        signed = np.repeat([leaf.dtype.kind in "if" for leaf in parts], sizes)
        cells = np.split(numbers, np.cumsum(sizes)[:-1])
        images, action_orders = [numbers], [np.arange(actions)]
        if isinstance(view.symmetries, Symmetry):
            raise InputError("a view's symmetries are a list. Write symmetries=[Symmetry(...)].")
        for number, symmetry in enumerate(view.symmetries, start=1):
            numbered = (own.reshape(leaf.shape).copy() for own, leaf in zip(cells, parts, strict=True))
            try:
                image = symmetry.observation(nested(view.space, numbered))
            except Exception as error:
                raise InputError(f"symmetry {number} raised an error.\n{users_traceback(error)}") from None
            try:
                moved = np.concatenate(
                    [leaf._replace(dtype=np.dtype(np.int64)).read(image).ravel() for leaf in parts]
                )
            except ValueError:
                moved = np.zeros(0, np.int64)
            if not np.array_equal(np.sort(abs(moved)), numbers) or (moved[~signed] < 0).any():
                raise InputError(
                    f"symmetry {number} must only rearrange an observation of shape "
                    f"{nested(view.space, (leaf.shape for leaf in parts))}, as a flip or a transpose does. "
                    "It may also negate signed numbers, so centre any coordinate on 0."
                )
            if sorted(symmetry.actions) != list(range(actions)):
                raise InputError(f"symmetry {number} must list each of the {actions} actions once.")
            images.append(moved)
            action_orders.append(np.argsort(symmetry.actions))
        return cls(np.abs(images) - 1, np.sign(images).astype(np.int8), np.array(action_orders, np.int64))

    def group(self, most: int) -> tuple[Self, NDArray[np.int64]]:
        """These and their combinations. One is left out if it would make that more than `most`.

        In the table that comes too, [a, b] is the number of the symmetry that does b and then a.
        """
        cells = self.cells.shape[1]
        # As one signed order from 1, of the cells and then the actions.
        given = np.hstack([(self.cells + 1) * self.signs, self.actions + cells + 1])
        members = [given[0]]
        for candidate in given[1:]:
            members = _closure([*members, candidate], most) or members
        numbers = {member.tobytes(): number for number, member in enumerate(members)}
        table = np.array([[numbers[_after(last, first).tobytes()] for first in members] for last in members])
        orders, signs = np.abs(members) - 1, np.sign(members).astype(np.int8)
        return type(self)(orders[:, :cells], signs[:, :cells], orders[:, cells:] - cells), table


def _after(last: NDArray[np.int64], first: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.asarray(np.sign(last) * first[abs(last) - 1])


def _closure(generators: list[NDArray[np.int64]], most: int) -> list[NDArray[np.int64]] | None:
    found, waiting = dict[bytes, NDArray[np.int64]](), generators[:1]
    while waiting and len(found) <= most:
        if (member := waiting.pop()).tobytes() not in found:
            found[member.tobytes()] = member
            waiting += [_after(each, member) for each in generators]
    return list(found.values()) if len(found) <= most else None
