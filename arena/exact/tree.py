"""The whole tree of a game of two seats, a tick at a time, with each seat's information sets."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.exact import compiled
from arena.exact.positions import Flags, Floats, Indices, NoExactAnswer, Positions, Successors, TooLarge
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.hashing import Hashes, row_hashes
from arena.sim.spaces import leaves
from arena.sim.spec import GameSpec
from arena.sim.tree_size import rough_tree_size

MOST_POSITIONS, MOST_BYTES = 5_000_000, 2**31
MOST_TICKS = 1000
SLOWER_OUTSIDE = 10  # each position is a Python object
NO_SET = -1


@dataclass(frozen=True)
class Level:
    """The positions after so many ticks, one for each way to come to them."""

    positions: Positions
    parents: Indices
    actions: Indices
    """(positions, seats): those played in the parent. 0 for a seat that did not act."""
    chances: Floats
    """That chance goes this way, from the start."""
    sets: Indices
    """(positions, seats): the information set that an acting seat is in."""


@dataclass(frozen=True)
class InformationSets:
    """A seat's. Positions are in one set if it has seen the same, and played the same, at all its turns."""

    seen: Mapping[str, NDArray[Any]]
    """By view."""
    legal: Flags
    earlier: Indices
    """The set of its decision before, or NO_SET."""
    earlier_actions: Indices
    depths: Indices
    """How many decisions it has made before."""


@dataclass(frozen=True)
class GameTree:
    spec: GameSpec
    levels: list[Level]
    sets: list[InformationSets]
    """By seat."""

    @property
    def size(self) -> int:
        return sum(len(level.parents) for level in self.levels)


def walk(spec: GameSpec, views: Sequence[Sequence[str]], most: int = MOST_POSITIONS) -> GameTree:
    """A seat knows what its `views` have shown it. `NoExactAnswer` if there are over `most` positions."""
    _require_walkable(spec)
    observed = sum(
        math.prod(leaf.shape) * leaf.dtype.itemsize
        for seat, names in zip(spec.seats, views, strict=True)
        for view in names
        for leaf in leaves(spec.views(seat.role)[view])
    )
    most = min(most, MOST_BYTES // (2 * spec.bytes_a_match + observed + 16 * spec.most_flags + 400))
    most = spec.affordable(most, min(most, MOST_POSITIONS // SLOWER_OUTSIDE))
    try:
        if rough_tree_size(spec) > 4 * most:
            raise TooLarge
        return _walk(spec, views, most)
    except TooLarge:
        raise NoExactAnswer(
            f"{spec.with_options()} is too large to walk. The limit for this game is {most:,} positions, "
            f"in matches of up to {MOST_TICKS:,} ticks."
        ) from None


def _require_walkable(spec: GameSpec) -> None:
    if not spec.can_be_walked:
        raise NoExactAnswer(f"{spec.id} is an outside env, whose positions cannot be copied.")
    if spec.teams != [0, 1]:
        raise NoExactAnswer(f"{spec.with_options()} is not a game of two sides with one seat each.")
    if any(spec.actions(role).continuous for role in spec.roles):
        raise NoExactAnswer(f"{spec.id} has continuous actions, which cannot be listed.")


def _starts(spec: GameSpec, most: int) -> Successors:
    if isinstance(spec, CompiledSpec):
        return compiled.starts(spec, most)
    from arena.exact import spiel  # here, so that a compiled game does not wait for PettingZoo to load

    return spiel.starts(spec, most)  # type: ignore[arg-type]


def _walk(spec: GameSpec, views: Sequence[Sequence[str]], most: int) -> GameTree:
    parents, chances, positions = _starts(spec, most)
    actions, levels = np.zeros((len(parents), 2), np.int64), []
    histories = [_Histories(seat, views[seat], len(parents)) for seat in range(2)]
    while True:
        sets = np.column_stack([history.add_level(positions) for history in histories])
        levels.append(Level(positions, parents, actions, chances, sets))
        most -= len(parents)
        if positions.over.all():
            break
        parents, actions = _moves(positions, most)
        moves, shares, following = positions.after(parents, actions, most)
        if len(levels) > MOST_TICKS:
            raise TooLarge
        parents, actions, positions = parents[moves], actions[moves], following
        chances = chances[parents] * shares
        for history in histories:
            history.follow(parents, actions)
    sets_by_seat = [history.finish([level.sets for level in levels]) for history in histories]
    return GameTree(spec, levels, sets_by_seat)


def _moves(positions: Positions, most: int) -> tuple[Indices, Indices]:
    """Every joint action in every unfinished position: the position, and each seat's action."""
    allowed = positions.legal & positions.acting[..., None]
    allowed[..., 0] |= ~positions.acting
    allowed[positions.over] = False
    if allowed.sum(2).prod(1).sum() > most:
        raise TooLarge
    places, first = allowed[:, 0].nonzero()
    pairs, second = allowed[places, 1].nonzero()
    return places[pairs], np.column_stack([first[pairs], second])


class _Histories:
    """Follows what one seat has seen and done, down the tree.

    A set that is met on several ticks is noted on each, and `finish` joins those.
    """

    def __init__(self, seat: int, views: Sequence[str], starts: int) -> None:
        self._seat, self._views, self._count = seat, views, 0
        self._keys: Hashes = np.zeros(starts, np.uint64)
        self._last, self._last_actions = np.full(starts, NO_SET), np.zeros(starts, np.int64)
        self._depths = np.zeros(starts, np.int64)
        self._noted: list[list[NDArray[Any]]] = []

    def add_level(self, positions: Positions) -> Indices:
        self._now = np.full(len(self._keys), NO_SET)
        if not len(acting := np.flatnonzero(positions.acting[:, self._seat])):
            return self._now
        seen = [positions.observe(view, self._seat, acting) for view in self._views]
        legal = positions.legal[acting, self._seat]
        self._keys[acting] = row_hashes(self._keys[acting], self._last_actions[acting], legal, *seen)
        keys, firsts, sets = np.unique(self._keys[acting], return_index=True, return_inverse=True)
        before = (each[acting[firsts]] for each in (self._last, self._last_actions, self._depths))
        self._noted.append([keys, *before, legal[firsts], *(part[firsts] for part in seen)])
        self._now[acting], self._count = self._count + sets, self._count + len(keys)
        return self._now

    def follow(self, parents: Indices, actions: Indices) -> None:
        acted = self._now[parents] != NO_SET
        self._last = np.where(acted, self._now[parents], self._last[parents])
        self._last_actions = np.where(acted, actions[:, self._seat], self._last_actions[parents])
        self._keys, self._depths = self._keys[parents], self._depths[parents] + acted

    def finish(self, sets_by_level: Sequence[Indices]) -> InformationSets:
        """It renumbers the seat's column of those in place."""
        if not self._noted:
            raise NoExactAnswer("one of the two seats never has a move.")
        keys, *columns = map(np.concatenate, zip(*self._noted, strict=True))
        _, firsts, numbers = np.unique(keys, return_index=True, return_inverse=True)
        numbers = np.append(numbers, NO_SET)
        for sets in sets_by_level:
            sets[:, self._seat] = numbers[sets[:, self._seat]]
        earlier, actions, depths, legal, *seen = (column[firsts] for column in columns)
        by_view = dict(zip(self._views, seen, strict=True))
        return InformationSets(by_view, legal, numbers[earlier], actions, depths)
