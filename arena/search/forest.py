"""Many searches of one game at once: their memory, and the rounds in which they grow."""

import math
import time
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from arena.draw.frames import Opinion
from arena.errors import InputError
from arena.search.backup import back_up
from arena.search.budget import Budget
from arena.search.decision import decide
from arena.search.descent import descend, most_leaves
from arena.search.opinion import opinion_of
from arena.search.subtree import keep_subtree
from arena.search.tree import lookup_size, most_nodes, node_dtype, tree_dtype
from arena.sim.compiled.backends import Cpu, KernelCall
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.random_play import allocations_a_tick

USUAL_BYTES, MOST_BYTES = 2**27, 2**31  # of all the trees that grow together, and of one
SMALL_GAME = 2**13  # bytes of a record and a node
FIRST_LEAVES_WHEN_TIMED = 16  # with fewer, most of the time would go on Python


class Leaves(NamedTuple):
    """What a guide is shown, and where it answers."""

    matches: NDArray[Any]
    trees: NDArray[Any]
    slots: NDArray[np.int32]
    """(leaves, seats): where each seat's answer goes. It is negative for one that is not asked."""
    logits: NDArray[np.float32]
    """(slots, actions)"""
    values: NDArray[np.float32]
    """(slots,)"""


Estimate = Callable[[int, float], None]
"""Answers for the first so many slots. At the deadline, on `time.perf_counter`, it may abandon leaves."""


class Guide(Protocol):
    """Estimates positions for a search."""

    def settings(self, spec: CompiledSpec) -> dict[str, Any]:
        """The fields of a tree that say what its estimates mean."""

    def attach(self, spec: CompiledSpec, leaves: Leaves) -> Estimate: ...


class Forest:
    """It searches on the CPU, wherever the matches and the guide's network are."""

    def __init__(self, spec: CompiledSpec, guide: Guide, budget: Budget, trees: int, training: bool) -> None:
        """It has room for that many `trees`, if they fit in memory together."""
        self._spec = spec
        seats, actions, self._budget = len(spec.seats), spec.most_flags, budget
        first_width, width = (1, 1) if training else _leaves_a_round(budget)
        nodes = most_nodes(budget.simulations)
        self.capacity = max(min(trees, most_trees(spec, budget)), 1)
        self.trees = np.zeros(self.capacity, tree_dtype(seats, actions))
        self.nodes = np.zeros((self.capacity, nodes), node_dtype(seats, actions))
        self._blank = blank_tree(spec, guide, first_width, training)

        lookups = np.zeros((self.capacity, lookup_size(nodes)), np.int32)
        self._roots = np.zeros((self.capacity, spec.dtype.itemsize // 8), np.int64)
        words = np.zeros((self.capacity * width, self._roots.shape[1]), np.int64)
        ends, slots = np.zeros(len(words), np.int32), np.zeros((len(words), seats), np.int32)
        logits, values = np.zeros((slots.size, actions), np.float32), np.zeros(slots.size, np.float32)
        leaves = Leaves(spec.records(words), self.trees, slots, logits, values)
        self._count = count = np.zeros(1, np.int32)

        tree = self.trees, self.nodes, lookups
        kept = np.zeros(
            (self.capacity, min(nodes, records_kept(spec, self.capacity)), words.shape[1]), np.int64
        )
        played = kept, leaves.matches, words, ends, slots, count
        self._descend = spec.backend("cpu").launcher(descend(spec), self._roots, spec.tables, *tree, *played)
        # A search that counts simulations is to give one answer in a position, however that was reached.
        self._keep_subtree: KernelCall | None = None
        if budget.is_timed and not spec.rules.resample:
            self._next_roots = np.zeros_like(self._roots)
            last, now = ((spec.records(each), each) for each in (self._roots, self._next_roots))
            arrays = last[0], spec.tables, last[1], *now, *tree, kept
            self._keep_subtree = spec.backend("cpu").launcher(keep_subtree(spec), *arrays)
        self._estimate = guide.attach(spec, leaves)
        any_game = _backend(self.nodes.dtype)
        self._back_up = any_game.launcher(back_up, *tree, ends, slots, logits, values, count)
        self._decide = any_game.launcher(decide, self.trees, self.nodes)

    def search(self, records: NDArray[np.int64], seats: NDArray[Any], seeds: NDArray[Any]) -> NDArray[Any]:
        """Grow a tree from each match's record, for that seat. They are valid until the next search."""
        began, used, count = time.perf_counter(), len(records), self._count
        trees, is_new = self.trees[:used], not self._goes_on(records)
        self._roots[:used] = records
        if is_new:
            self.trees[:] = self._blank
            trees["seat"], trees["seed"], trees["budget"] = seats, seeds, self._budget.simulations
        # A kept tree's first leaves may be in the guide's cache, and so look cheaper than they are.
        most = min(FIRST_LEAVES_WHEN_TIMED, math.inf if is_new else 2 * int(trees["first_width"][0]))
        rounds, seconds = 0, self._budget.seconds
        while True:
            count[0] = 0
            self._descend()
            if count[0]:
                self._estimate(int(count[0]), began + seconds)
            count[0] = 0
            self._back_up()
            rounds += 1
            spent = time.perf_counter() - began
            if not count[0] or spent * (rounds + min(rounds, 2)) / rounds > seconds:
                break
            if rounds == 1 and self._budget.is_timed:  # the first round has shown what a leaf costs
                leaves = 1 if is_new else int(trees["first_width"][0])
                trees["first_width"] = min(leaves * seconds / spent / 2, most)
        self._decide()
        return trees

    def _goes_on(self, records: NDArray[np.int64]) -> bool:
        """Whether part of the last tree serves for these. A timed forest has only one."""
        if self._keep_subtree is None:
            return False
        self._next_roots[:] = records
        self._keep_subtree()
        return bool(self.trees["size"][0])

    def opinion(self, number: int, seat: int) -> Opinion:
        return opinion_of(self._spec, self.trees[number], self.nodes[number], seat)


def blank_tree(spec: CompiledSpec, guide: Guide, first_width: int, training: bool) -> NDArray[Any]:
    blank, teams = np.zeros(1, tree_dtype(len(spec.seats), spec.most_flags)), max(spec.teams) + 1
    settings: dict[str, Any] = {"first_width": first_width, "training": training, "team": spec.teams}
    settings |= {"rivalry": -1 / (teams - 1) if spec.head_to_head else 0}
    for name, value in (settings | guide.settings(spec)).items():
        blank[name] = value
    return blank


def records_kept(spec: CompiledSpec, trees: int) -> int:
    """By each tree. A large record of quick rules is sooner played to than copied."""
    is_small = spec.dtype.itemsize <= 2 * node_dtype(len(spec.seats), spec.most_flags).itemsize
    if spec.rules.resample or not (is_small or allocations_a_tick(spec)):
        return 1
    return max(USUAL_BYTES // (trees * spec.dtype.itemsize), 1)


@cache
def _backend(nodes: np.dtype[Any]) -> Cpu:
    """For the work that knows no game, which games with as many seats and actions share."""
    return Cpu(nodes)


def most_trees(spec: CompiledSpec, budget: Budget) -> int:
    """That grow together. A timed search shares its time with no other."""
    return 1 if budget.is_timed else max(USUAL_BYTES // _tree_bytes(spec, within_memory(spec, budget)), 1)


def within_memory(spec: CompiledSpec, budget: Budget) -> Budget:
    """A timed search stops when its tree is full. A count of simulations that does not fit is refused."""
    fitting = budget
    while fitting.simulations > 1 and _tree_bytes(spec, fitting) > MOST_BYTES:
        fitting = fitting._replace(simulations=fitting.simulations * 9 // 10)
    if fitting != budget and not budget.is_timed:
        raise InputError(
            f"a search of {spec.id} with this budget needs more than the limit of {MOST_BYTES >> 30} GiB. "
            f"Give it at most {fitting.simulations:,} simulations."
        )
    return fitting


def _tree_bytes(spec: CompiledSpec, budget: Budget) -> int:
    a_node = node_dtype(len(spec.seats), spec.most_flags).itemsize + 12  # with its share of the hash table
    return 2 * budget.simulations * a_node + _leaves_a_round(budget)[1] * spec.dtype.itemsize


def simulation_cost(spec: CompiledSpec) -> float:
    """As a multiple of a small game's. Each copies the record, and goes through the actions of some nodes."""
    return max((spec.dtype.itemsize + node_dtype(len(spec.seats), spec.most_flags).itemsize) / SMALL_GAME, 1)


def _leaves_a_round(budget: Budget) -> tuple[int, int]:
    """At first, and at most."""
    first = FIRST_LEAVES_WHEN_TIMED if budget.is_timed else 1
    return first, most_leaves(first, budget.simulations)
