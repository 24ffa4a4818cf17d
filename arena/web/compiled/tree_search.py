"""The entry that grows one search tree. It is a `Forest` of one, with no Python between its rounds."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from arena.accel.wasm.memory import address_of, array_at, copy_bytes, empty, milliseconds, put, zeros
from arena.search.backup import back_up
from arena.search.decision import decide
from arena.search.descent import PLAYED_OUT, descend, most_leaves, roll_out
from arena.search.tree import ABANDONED, PROVEN, ROOT, lookup_size, most_nodes, node_dtype
from arena.web.compiled.policy import Evaluate, put_summary
from arena.web.compiled.rules import Entry, opener

if TYPE_CHECKING:
    from arena.sim.compiled.spec import CompiledSpec

TICKS_BETWEEN_CLOCKS = 16

Estimate = Callable[[Any, int, float], None]
"""Of the leaves, tables, trees, slots, logits and values; the address of a network; and a deadline."""


def by_a_network(evaluate: Evaluate, temperature: float) -> Estimate:
    def estimate(arrays: Any, numbers: int, deadline: float) -> None:
        leaves, tables, _, slots, logits, values = arrays
        for leaf in range(len(leaves)):
            for seat in range(slots.shape[1]):
                slot = slots[leaf, seat]
                if slot >= 0:
                    outputs = evaluate(leaves[leaf], tables[0], seat, numbers, False)
                    for action in range(len(outputs) - 1):
                        logits[slot, action] = outputs[action] / temperature
                    values[slot] = outputs[-1]

    return estimate


def by_rollouts(spec: CompiledSpec, bot: str) -> Estimate:
    play = roll_out(spec, bot)

    def estimate(arrays: Any, numbers: int, deadline: float) -> None:
        leaves, tables, trees, slots, _, values = arrays
        played, allowance = zeros(len(leaves), np.int32), zeros(1, np.int64)
        movers, actions = zeros(slots.shape, np.int32), zeros((slots.shape[1], 1), np.int32)
        for slot in range(len(values)):
            values[slot] = 0
        for leaf in range(len(leaves)):
            while True:
                allowance[0] = TICKS_BETWEEN_CLOCKS
                play(leaf, (leaves, tables, trees, slots, values, played, allowance, movers, actions))
                if played[leaf] == PLAYED_OUT:
                    break
                if deadline < math.inf and milliseconds() > deadline:
                    slots[leaf, 0] = ABANDONED
                    break

    return estimate


def tree_search_entry(spec: CompiledSpec, blank: NDArray[Any], estimate: Estimate, most_kept: int) -> Entry:
    """The `blank` tree has the guide's settings. Up to `most_kept` nodes keep their records."""
    opened, grow, seats, flags = opener(spec), descend(spec), len(spec.seats), spec.most_flags
    of_a_match, of_a_tree, of_a_node = spec.dtype, blank.dtype, node_dtype(seats, flags)
    width, settings = spec.dtype.itemsize // 8, np.frombuffer(blank.tobytes(), np.uint8)

    def search(
        match: int, tables: int, seat: int, numbers: int, seed: int, simulations: int, microseconds: int
    ) -> None:
        deadline = milliseconds() + microseconds / 1000 if microseconds else math.inf
        trees, constants, size = empty(1, of_a_tree), opened(match, tables)[1], most_nodes(simulations)
        copy_bytes(address_of(trees), address_of(settings), len(settings))
        tree, room = trees[0], 1 if microseconds else most_leaves(1, simulations)
        tree.seat, tree.seed, tree.budget = seat, seed, simulations

        nodes, lookups = empty((1, size), of_a_node), empty((1, lookup_size(size)), np.int32)
        kept, words = empty((1, min(size, most_kept), width), np.int64), empty((room, width), np.int64)
        roots, leaves = array_at(match, (1, width), np.int64), array_at(address_of(words), room, of_a_match)
        ends, slots, count = zeros(room, np.int32), zeros((room, seats), np.int32), zeros(1, np.int32)
        logits, values = zeros((room * seats, flags), np.float32), zeros(room * seats, np.float32)
        while True:
            count[0] = 0
            grow(0, (roots, constants, trees, nodes, lookups, kept, leaves, words, ends, slots, count))
            estimate((leaves, constants, trees, slots, logits, values), numbers, deadline)
            count[0] = 0
            back_up(0, (trees, nodes, lookups, ends, slots, logits, values, count))
            if not count[0] or (microseconds and milliseconds() > deadline):
                break
        decide(0, (trees, nodes))

        root = nodes[0, ROOT]
        put_summary(tree.value[seat], tree.simulations, root.state == PROVEN)
        for action in range(flags):
            put(root.tries[seat, action] / max(tree.simulations, 1))
            put(root.q[seat, action] if root.tries[seat, action] else math.nan)
        put(trees[0].action[seat])

    return search
