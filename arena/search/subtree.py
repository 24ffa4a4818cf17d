"""Keeping the part of a tree that lies below the moves since played."""

from functools import lru_cache
from typing import Any

from arena.search.descent import movers
from arena.search.tree import (
    CHANCE,
    NEW,
    NO_NODE,
    NOBODY,
    OPEN,
    PROVEN,
    ROOT,
    Tree,
    action_key,
    lookup_place,
    worth,
)
from arena.sim.compiled.driver import Body
from arena.sim.compiled.spec import CompiledSpec


def make_root(tree: Tree, nodes: Any, places: Any, kept: Any, root: int) -> None:
    """Move that node and those below it to the front. `places` is scratch space, with room for every node.

    It drops the outcomes of chance, whose keys cannot be worked out again, and leaves that were abandoned.
    """
    size, tree.size = tree.size, 0
    for old in range(size):
        parent = places[nodes[old].parent] if old > root else NO_NODE
        places[old] = NO_NODE
        if old == root or (parent != NO_NODE and nodes[parent].state != CHANCE and nodes[old].state != NEW):
            new = places[old] = tree.size
            tree.size += 1
            nodes[new] = nodes[old]
            node = nodes[new]
            node.parent, node.first_child, node.sibling = parent, NO_NODE, NO_NODE
            if parent != NO_NODE:
                node.sibling, nodes[parent].first_child = nodes[parent].first_child, new
            for word in range(kept.shape[1] if node.has_record else 0):
                kept[new, word] = kept[old, word]


def renew_keys(tree: Tree, nodes: Any, lookup: Any) -> None:
    """A key depends on the parent's number."""
    for place in range(len(lookup)):
        lookup[place] = NO_NODE
    for number in range(1, tree.size):
        node = nodes[number]
        node.key = 0
        for seat in range(len(node.action)):
            node.key ^= action_key(node.parent, seat, node.action[seat]) if node.action[seat] != NOBODY else 0
        lookup[lookup_place(nodes, lookup, node.key)] = number


def renew_range(tree: Tree, nodes: Any) -> None:
    """Of the values, which sets how much the search explores."""
    for seat in range(len(tree.lowest)):
        tree.lowest[seat], tree.highest[seat] = nodes[ROOT].value[seat], nodes[ROOT].value[seat]
        for number in range(1, tree.size):
            tree.lowest[seat] = min(tree.lowest[seat], worth(tree, nodes[number], seat))
            tree.highest[seat] = max(tree.highest[seat], worth(tree, nodes[number], seat))


@lru_cache(16)
def keep_subtree(spec: CompiledSpec) -> Body:
    """Play each seat's latest action from the last root. The tree is emptied unless that gives the new root.

    So nothing is kept after chance, a move taken back, or a search of another match.
    """
    step = spec.step

    def body(index: int, arrays: Any) -> None:
        last_roots, tables, last_words, roots, words, trees, all_nodes, lookups, kept = arrays
        tree, nodes, lookup, match = trees[index], all_nodes[index], lookups[index], last_roots[index]
        number = ROOT
        for _ in range(roots[index].tick - match.tick if tree.size else 0):
            key = 0
            for seat in range(len(match.acting)):
                if match.acting[seat]:
                    match.action[seat] = roots[index].action[seat]
                    key ^= action_key(number, seat, match.action[seat])
            number = lookup[lookup_place(nodes, lookup, key)] if movers(match) else number
            if number == NO_NODE:
                break
            step(index, (last_roots, tables))
        is_same = number > ROOT and (nodes[number].state == OPEN or nodes[number].state == PROVEN)
        for word in range(words.shape[1]):
            is_same &= words[index, word] == last_words[index, word]
        if is_same:
            make_root(tree, nodes, lookup, kept[index], number)
            renew_keys(tree, nodes, lookup)
            renew_range(tree, nodes)
            tree.simulations, tree.budget = 0, (len(nodes) - tree.size) // 2
            tree.first_width = max(tree.first_width, 1)
        else:
            tree.size = 0

    return body
