"""The half of a simulation that plays the game: from a copy of the root's match down to a leaf.

No copy keeps the match's seed, so a search cannot foresee chance.
"""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from arena.game import Match
from arena.search.selection import by_sequential_halving, by_upper_bound
from arena.search.tree import (
    CHANCE,
    FINISHED,
    NEW,
    NO_NODE,
    NOBODY,
    NOT_ASKED,
    OPEN,
    PROVEN,
    ROOT,
    Node,
    Tree,
    action_key,
    add_node,
    child_with,
    mix,
)
from arena.sim.compiled.driver import Body, mean_outcome, placing, with_tables
from arena.sim.compiled.spec import CompiledSpec

MOST_DEPTH = 128  # in decisions. It keeps a search's time in proportion to its simulations
MOST_TICKS = 1000  # of a rollout, and of a wait in which nobody acts
FEWEST_OUTCOMES = 16
TIE_BREAK = 1e-3
PLAYED_OUT = -1
SIMULATIONS_A_LEAF = 48  # a round sends one more leaf to the guide for each of these that the tree has had
MOST_LEAVES = 48


def most_leaves(first: int, simulations: int) -> int:
    """Of one tree in a round, if its first round has `first`."""
    return min(first + simulations // SIMULATIONS_A_LEAF, MOST_LEAVES)


def earned(tree: Tree, match: Match, seat: int) -> Any:
    """The seat's reward for the tick just played."""
    if tree.outcome_first:
        return TIE_BREAK * match.reward[seat] + (mean_outcome(match) if match.over else 0.0)
    return np.float64(match.reward[seat])


def fresh_seed(tree: Tree, number: int, sample: int) -> Any:
    return mix(mix(tree.seed, -1 - number), sample) & 0x7FFFFFFFFFFFFFFF


def next_sample(node: Node) -> Any:
    """Samples repeat more as they add up, so that the tree deepens even where no two outcomes are alike."""
    node.deals += 1
    return node.deals % int(FEWEST_OUTCOMES + 8 * math.sqrt(node.deals))


def movers(match: Match) -> int:
    count = 0
    for seat in range(len(match.acting)):
        count += 1 if match.acting[seat] else 0
    return count


def choose_actions(tree: Tree, nodes: Any, number: int, match: Match) -> Any:
    """Writes them into the match, and returns their child's key."""
    node, key = nodes[number], 0
    for seat in range(len(match.acting)):
        if match.acting[seat]:
            if number == ROOT and tree.training and node.mover == seat:
                action = by_sequential_halving(tree, node, seat)
            else:
                action = by_upper_bound(tree, node, seat, match.legal[seat], number == ROOT)
            match.action[seat] = action
            node.tries[seat, action] += 1
            node.pending[seat, action] += 1
            key ^= action_key(number, seat, action)
    return key


def describe_leaf(tree: Tree, node: Node, match: Match, has_winners: bool) -> None:
    """Note what the rules say of a new node."""
    node.state = PROVEN if match.over else NEW
    for seat in range(len(match.acting)):
        if match.over or match.done[seat]:
            place = placing(match, tree.team, seat) if has_winners else 0.0
            node.value[seat] = place if tree.by_outcome else 0
            node.winner = tree.team[seat] if match.over and place == 1 else node.winner
        node.mover = seat if match.acting[seat] and movers(match) == 1 else node.mover
        for action in range(node.prior.shape[1]):
            node.prior[seat, action] = 1 if match.acting[seat] and match.legal[seat, action] else 0
            node.q[seat, action], node.samples[seat, action], node.tries[seat, action] = 0, 0, 0
            node.pending[seat, action], node.proven[seat, action] = 0, 0


def ask_guide(tree: Tree, match: Match, slots: Any, asked: Any, counter: int) -> None:
    """Give a slot among the guide's answers to each seat whose estimate is needed."""
    movers_suffice = False
    for seat in range(len(slots)):
        movers_suffice |= tree.values_tied != 0 and match.acting[seat] != 0 and tree.guided[seat] != 0
    for seat in range(len(slots)):
        if match.done[seat]:
            slots[seat] = FINISHED
        elif tree.guided[seat] and (match.acting[seat] or not movers_suffice):
            slots[seat] = asked[counter]
            asked[counter] += 1


def _nothing_hidden(match: Match, seat: int, tables: Any) -> None:
    pass


@lru_cache(16)  # a back end compiles each body once
def descend(spec: CompiledSpec) -> Body:
    """One round of a tree: each of its leaves' rows is left holding a match, and `ends` names its node.

    `asked` has the next free slot: one for all the trees or, where they grow in parallel, one for each.
    The nodes that have room in `kept` keep their records there, which saves playing down to them again.
    """
    step, hidden, has_winners = spec.step, spec.rules.resample is not None, spec.has_winners
    resample: Callable[..., None] = with_tables(spec.rules.resample or _nothing_hidden)

    def simulate(
        tree: Tree, nodes: Any, lookup: Any, kept: Any, leaf: int, game: Any, words: Any
    ) -> tuple[int, bool]:
        """The node that it ends at, and whether that is new."""
        match, number = game[0][leaf], ROOT
        match.seed, match.draws = fresh_seed(tree, ROOT, next_sample(nodes[ROOT]) if hidden else 0), 0
        resample(match, tree.seat, game[1][0])
        for _ in range(MOST_DEPTH):
            if nodes[number].state != OPEN:
                break
            parent, size = number, tree.size
            number = child_with(tree, nodes, lookup, parent, choose_actions(tree, nodes, parent, match))
            node = nodes[number]
            if node.has_record and node.state != CHANCE:
                for word in range(len(words)):
                    words[word] = kept[number, word]
                continue
            for seat in range(len(match.acting)):
                node.action[seat] = match.action[seat] if match.acting[seat] else NOBODY
                tree.carried[seat] = 0
            match.seed = fresh_seed(tree, number, next_sample(node) if node.state == CHANCE else 0)
            match.draws = 0
            for _ in range(MOST_TICKS):
                step(leaf, game)
                for seat in range(len(match.acting)):
                    tree.carried[seat] += 0 if tree.by_outcome else earned(tree, match, seat)
                if match.over or movers(match):
                    break
            if match.draws or node.state == CHANCE or (hidden and parent == ROOT):
                node.state, match.seed, match.draws = CHANCE, 0, 0
                key = mix(number, -1)
                for word in words:
                    key = mix(key, word)
                number = child_with(tree, nodes, lookup, number, key)
            if number >= size:
                for seat in range(len(match.acting)):
                    nodes[number].reward[seat] = tree.carried[seat]
                nodes[number].has_record = number < len(kept)
                for word in range(len(words) if number < len(kept) else 0):
                    kept[number, word] = words[word]
                return number, True
        return number, False

    def body(index: int, arrays: Any) -> None:
        roots, tables, trees, all_nodes, lookups, kept, leaves, words, ends, slots, asked = arrays
        tree, nodes, room = trees[index], all_nodes[index], len(leaves) // len(trees)
        width = min(tree.first_width + tree.simulations // SIMULATIONS_A_LEAF, tree.budget - tree.simulations)
        starting = tree.size == 0 and width > 0
        if starting:
            add_node(tree, nodes, NO_NODE, 0)
            for place in range(lookups.shape[1]):
                lookups[index, place] = NO_NODE
        for place in range(room):
            leaf = index * room + place
            ends[leaf] = NO_NODE
            for seat in range(slots.shape[1]):
                slots[leaf, seat] = NOT_ASKED
            if place < (1 if starting else width):
                for word in range(words.shape[1]):
                    words[leaf, word] = roots[index, word]
                number, is_new = simulate(
                    tree, nodes, lookups[index], kept[index], leaf, (leaves, tables), words[leaf]
                )
                ends[leaf], match = number, leaves[leaf]
                if is_new or starting:
                    describe_leaf(tree, nodes[number], match, has_winners)
                    if not match.over:
                        match.seed, match.draws = fresh_seed(tree, number, -1), 0
                        ask_guide(tree, match, slots[leaf], asked, index % len(asked))

    return body


@lru_cache(16)
def roll_out(spec: CompiledSpec, bot: str) -> Body:
    """The bot plays a leaf's match on in every seat, and the result is each asked seat's estimate.

    So that a clock can be read meanwhile, the leaves together play at most `allowance[0]` ticks in a call.
    `played` has each one's ticks so far, until it is PLAYED_OUT.
    """
    step, consult = spec.step, spec.consult[bot]

    def body(index: int, arrays: Any) -> None:
        leaves, tables, trees, slots, values, played, allowance, movers, actions = arrays
        match, tree, seats = leaves[index], trees[index // (len(leaves) // len(trees))], slots.shape[1]
        wanted = False
        for seat in range(seats):
            wanted |= slots[index, seat] >= 0
        if not wanted or played[index] == PLAYED_OUT:
            played[index] = PLAYED_OUT
            return
        weight = np.float64(tree.discount) ** played[index]
        while not match.over and played[index] < MOST_TICKS:
            if allowance[0] == 0:
                return
            allowance[0], played[index] = allowance[0] - 1, played[index] + 1
            for seat in range(seats):
                movers[index, seat] = seat if match.acting[seat] else NOT_ASKED
            consult(index, (leaves, tables, movers, actions))
            for seat in range(seats):
                match.action[seat] = actions[seat, 0] if match.acting[seat] else match.action[seat]
            step(index, (leaves, tables))
            for seat in range(seats):
                if slots[index, seat] >= 0:
                    values[slots[index, seat]] += weight * earned(tree, match, seat)
            weight *= tree.discount
        played[index] = PLAYED_OUT
        for seat in range(seats):
            if slots[index, seat] >= 0 and tree.by_outcome:
                values[slots[index, seat]] = weight * placing(match, tree.team, seat)

    return body
