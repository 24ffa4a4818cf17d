"""A search tree's layout in memory, and finding or adding a node. Like rules, it is compiled plain Python.

A node is a position, but holds no copy of it.
Values are by seat, and each seat that acts keeps statistics of its own actions.
"""

from typing import Any, TypeAlias

import numpy as np

Tree: TypeAlias = Any
"""A record of `tree_dtype`."""
Node: TypeAlias = Any
"""A record of `node_dtype`."""

ROOT, NO_NODE = 0, -1
NEW, OPEN, CHANCE, PROVEN = range(4)
"""A node awaits its estimate; or can be searched; or has a child for each outcome; or has an exact value."""
EXACT, LOST = 1, 2
"""What is proven of an action. One that lets the only rival win is worse than any estimate, however low."""
BEST_ESTIMATE = 0.99  # of a win's worth, so that a proven one outranks any guess
NOBODY = -1
"""The mover where several seats act, the winner where no team won, and the action of an idle seat."""
NOT_ASKED, FINISHED, ABANDONED = -1, -2, -3
"""In place of a seat's slot among the guide's answers: its value follows from the others', or is known, or
the guide ran out of time."""


def tree_dtype(seats: int, actions: int) -> np.dtype[np.void]:
    fields = {
        # The question.
        "seed": np.int64,
        "seat": np.int32,  # whose knowledge the search is limited to
        "budget": np.int32,
        "first_width": np.int32,  # how many leaves the first round sends to the guide together
        "training": np.int8,
        "by_outcome": np.int8,  # values are final placings, and not returns
        "outcome_first": np.int8,  # one side plays for its outcome, and rewards only break ties
        "values_tied": np.int8,  # one seat's value gives everyone's
        "guided": (np.int8, (seats,)),
        "team": (np.int32, (seats,)),
        "rivalry": np.float32,  # a seat's value for each unit of a rival's
        "discount": np.float32,
        "exploration": np.float32,
        "best_estimate": np.float32,  # the guide's values are kept within it, either way
        "unsearched": np.int8,  # the guide was trained without a search
        # Work in progress.
        "draws": np.int64,
        "size": np.int32,
        "simulations": np.int32,
        "lowest": (np.float32, (seats,)),
        "highest": (np.float32, (seats,)),
        "carried": (np.float32, (seats,)),
        **dict.fromkeys(["noise", "logits", "worth", "last_worth"], (np.float32, (seats, actions))),
        # The answer.
        "action": (np.int32, (seats,)),
        "value": (np.float32, (seats,)),
        "policy": (np.float32, (seats, actions)),
    }
    return np.dtype(list(fields.items()), align=True)


def node_dtype(seats: int, actions: int) -> np.dtype[np.void]:
    fields = {
        "key": np.int64,
        **dict.fromkeys(["parent", "first_child", "sibling", "visits", "mover", "winner"], np.int32),
        "deals": np.int32,  # of chance, from here
        "state": np.int8,
        "has_record": np.int8,  # its position is among those that the tree keeps
        "action": (np.int32, (seats,)),  # that led here
        "reward": (np.float32, (seats,)),  # on the way here
        "value": (np.float32, (seats,)),  # the mean of what followed
        "prior": (np.float32, (seats, actions)),  # 0 where illegal
        "q": (np.float32, (seats, actions)),
        "samples": (np.int32, (seats, actions)),  # of which `q` is the mean
        "tries": (np.int32, (seats, actions)),
        "pending": (np.int8, (seats, actions)),  # tries that have yet to be backed up
        "proven": (np.int8, (seats, actions)),
    }
    return np.dtype(list(fields.items()), align=True)


def most_nodes(simulations: int) -> int:
    """A simulation adds a position, and perhaps the chance before it."""
    return 2 * simulations + 1


def lookup_size(nodes: int) -> int:
    size = 1
    while size <= 3 * nodes // 2:
        size *= 2
    return size


def mix(one: int, other: int) -> Any:
    """A 64-bit hash of two integers, by SplitMix64's finaliser."""
    word = np.uint64(one) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(other) + np.uint64(1)
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(word ^ (word >> np.uint64(31)))


def uniform(tree: Tree) -> Any:
    """Between 0 and 1, and never either."""
    tree.draws += 1
    return ((mix(tree.seed, tree.draws) & 0xFFFFFF) + 0.5) / 0x1000000


def action_key(parent: int, seat: int, action: int) -> Any:
    """A child's key is the exclusive or of these, over the seats that acted."""
    return mix(parent, (seat << 32) + action)


def lookup_place(nodes: Any, lookup: Any, key: int) -> int:
    """Where the hash table holds the node with that key, or where it would."""
    place = key & (len(lookup) - 1)
    while lookup[place] != NO_NODE and nodes[lookup[place]].key != key:
        place = (place + 1) & (len(lookup) - 1)
    return place


def add_node(tree: Tree, nodes: Any, parent: int, key: int) -> int:
    number: int = tree.size
    tree.size += 1
    node = nodes[number]
    node.key, node.parent, node.first_child, node.sibling = key, parent, NO_NODE, NO_NODE
    node.visits, node.deals, node.state, node.mover, node.winner = 0, 0, NEW, NOBODY, NOBODY
    node.has_record = 0
    for seat in range(len(node.value)):
        node.action[seat], node.reward[seat], node.value[seat] = NOBODY, 0, 0
    if parent != NO_NODE:
        node.sibling, nodes[parent].first_child = nodes[parent].first_child, number
    return number


def child_with(tree: Tree, nodes: Any, lookup: Any, parent: int, key: int) -> int:
    """It is added if there is none."""
    place = lookup_place(nodes, lookup, key)
    if lookup[place] == NO_NODE:
        lookup[place] = add_node(tree, nodes, parent, key)
    return int(lookup[place])


def worth(tree: Tree, node: Node, seat: int) -> Any:
    """Of moving to the node."""
    return node.reward[seat] + (1 if node.state == CHANCE else tree.discount) * node.value[seat]


def value_unit(tree: Tree, seat: int) -> Any:
    """Half the range of the seat's values, so that no constant depends on the size of a game's rewards."""
    return 1.0 if tree.by_outcome else max((tree.highest[seat] - tree.lowest[seat]) / 2, 1e-6)


def action_value(node: Node, seat: int, action: int) -> Any:
    """An action that has not been tried is taken to be as good as the position."""
    return node.q[seat, action] if node.samples[seat, action] else node.value[seat]
