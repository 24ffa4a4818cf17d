"""The half of a simulation that knows no game: from the guide's estimates of the leaves up to the root."""

import math
from typing import Any

from arena.search.tree import (
    ABANDONED,
    CHANCE,
    EXACT,
    LOST,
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
    lookup_place,
    uniform,
    worth,
)

UNIFORM_SHARE = 0.02  # of each prior, so that a guide's blind spot can be found
UNIFORM_SHARE_IF_UNSEARCHED = 0.15  # at a turn. Such a policy overlooks wins that its rivals never allowed
UNIFORM_SHARE_IN_TRAINING = 0.15  # at a root where several seats act, which has no Gumbel noise
DECIDED, FEWEST_WHEN_DECIDED = 0.75, 8  # a value, and simulations


def set_priors(node: Node, seat: int, logits: Any, slot: int, uniform_share: float) -> None:
    """On entry they are 1 where legal. A seat with no slot gets even chances."""
    priors, legal, highest, total = node.prior[seat], 0, -math.inf, 0.0
    for action in range(len(priors)):
        if priors[action]:
            legal, highest = legal + 1, max(highest, logits[slot, action])
    for action in range(len(priors)):
        if priors[action] and slot >= 0:
            priors[action] = math.exp(max(logits[slot, action] - highest, -30))
        total += priors[action]
    for action in range(len(priors)):
        if priors[action]:
            priors[action] = (1 - uniform_share) * priors[action] / total + uniform_share / legal


def set_values(tree: Tree, node: Node, slots: Any, values: Any) -> None:
    for seat in range(len(slots)):
        if tree.values_tied or slots[seat] == NOT_ASKED:
            total, count = 0.0, 0
            for other in range(len(slots)):
                if slots[other] >= 0:
                    weight = 1 if tree.team[other] == tree.team[seat] else tree.rivalry
                    total += values[slots[other]] * weight
                    count += 1
            node.value[seat] = total / max(count, 1)
        elif slots[seat] >= 0:
            node.value[seat] = values[slots[seat]]
        node.value[seat] = min(max(node.value[seat], -tree.best_estimate), tree.best_estimate)


def expand(tree: Tree, node: Node, slots: Any, logits: Any, values: Any) -> None:
    is_root = node.parent == NO_NODE
    if node.mover == NOBODY:
        share = UNIFORM_SHARE_IN_TRAINING if is_root and tree.training else UNIFORM_SHARE
    else:
        share = UNIFORM_SHARE_IF_UNSEARCHED if tree.unsearched else UNIFORM_SHARE
    node.state = OPEN
    set_values(tree, node, slots, values)
    for seat in range(len(slots)):
        set_priors(node, seat, logits, slots[seat], share)
        if is_root:
            tree.lowest[seat], tree.highest[seat] = node.value[seat], node.value[seat]
            for action in range(node.prior.shape[1]):
                tree.noise[seat, action] = -math.log(-math.log(uniform(tree)))


def add_sample(node: Node, seat: int, action: int, value: float) -> None:
    if not node.proven[seat, action]:
        node.samples[seat, action] += 1
        node.q[seat, action] += (value - node.q[seat, action]) / node.samples[seat, action]


def credit_alternatives(tree: Tree, nodes: Any, lookup: Any, child: Node, seat: int) -> None:
    """Credit each of the seat's other actions with what it is known to earn against the same replies.

    That makes each node a game of fictitious play, whose choices approach an equilibrium.
    """
    others = child.key ^ action_key(child.parent, seat, child.action[seat])
    for action in range(child.prior.shape[1]):
        if action != child.action[seat] and nodes[child.parent].prior[seat, action] > 0:
            found = lookup[lookup_place(nodes, lookup, others ^ action_key(child.parent, seat, action))]
            if found != NO_NODE and nodes[found].visits:
                add_sample(nodes[child.parent], seat, action, worth(tree, nodes[found], seat))


def prove(tree: Tree, nodes: Any, node: Node, child: Node) -> None:
    """A turn is proven once one action wins, or once all are proven (Winands et al., 2008)."""
    seat, action = node.mover, child.action[node.mover]
    is_lost = tree.values_tied and child.winner != NOBODY and child.winner != tree.team[seat]
    node.q[seat, action], node.proven[seat, action] = worth(tree, child, seat), LOST if is_lost else EXACT
    best = child
    if child.winner != tree.team[seat]:
        for action in range(node.prior.shape[1]):
            if node.prior[seat, action] > 0 and not node.proven[seat, action]:
                return
        number = node.first_child
        while number != NO_NODE:
            if worth(tree, nodes[number], seat) > worth(tree, best, seat):
                best = nodes[number]
            number = nodes[number].sibling
    node.state, node.winner = PROVEN, best.winner
    for each in range(len(node.value)):
        node.value[each] = worth(tree, best, each)


def carry_up(tree: Tree, nodes: Any, lookup: Any, number: int) -> None:
    child = nodes[number]
    child.visits += 1
    for seat in range(len(child.value)):
        tree.carried[seat] = child.value[seat]
    while child.parent != NO_NODE:
        node = nodes[child.parent]
        node.visits += 1
        for seat in range(len(node.value)):
            value = child.reward[seat] + (1 if child.state == CHANCE else tree.discount) * tree.carried[seat]
            tree.carried[seat] = value
            tree.lowest[seat] = min(tree.lowest[seat], value)
            tree.highest[seat] = max(tree.highest[seat], value)
            if node.state != PROVEN:
                node.value[seat] += (value - node.value[seat]) / node.visits
            if child.action[seat] != NOBODY:
                add_sample(node, seat, child.action[seat], value)
                if node.mover == NOBODY:
                    credit_alternatives(tree, nodes, lookup, child, seat)
        if child.state == PROVEN and node.state == OPEN and node.mover != NOBODY:
            prove(tree, nodes, node, child)
        if node.state == PROVEN:
            for seat in range(len(node.value)):
                tree.carried[seat] = node.value[seat]
        child = node


def release(nodes: Any, number: int, counted: bool) -> None:
    """The tries on the way to that node are no longer pending."""
    child = nodes[number]
    while child.parent != NO_NODE:
        node = nodes[child.parent]
        for seat in range(len(child.action)):
            if child.action[seat] != NOBODY:
                node.pending[seat, child.action[seat]] -= 1
                node.tries[seat, child.action[seat]] -= 0 if counted else 1
        child = node


def needs_no_more(tree: Tree, root: Node) -> bool:
    """In play, a forced move needs no search. In training, a match that is as good as decided gets less."""
    if root.state == PROVEN:
        return True
    if tree.training:
        decided = tree.by_outcome and tree.values_tied and abs(root.value[0]) > DECIDED
        return bool(decided and tree.simulations >= max(tree.budget // 4, FEWEST_WHEN_DECIDED))
    choices = 0
    for action in range(root.prior.shape[1]):
        choices += root.prior[root.mover, action] > 0
    return bool(tree.simulations and root.mover != NOBODY and choices == 1)


def back_up(index: int, arrays: Any) -> None:
    """The second half of a tree's round. `unfinished` is set if it wants another."""
    trees, all_nodes, lookups, ends, slots, logits, values, unfinished = arrays
    tree, nodes, room = trees[index], all_nodes[index], len(ends) // len(trees)
    first = index * room
    for leaf in range(first, first + room):
        number, dropped = ends[leaf], slots[leaf, 0] == ABANDONED
        if number == NO_NODE:
            break
        for earlier in range(first, leaf):
            dropped |= ends[earlier] == number and nodes[number].state != PROVEN
        if nodes[number].state == NEW and not dropped:
            expand(tree, nodes[number], slots[leaf], logits, values)
        release(nodes, number, not dropped)
        if not dropped:
            carry_up(tree, nodes, lookups[index], number)
            tree.simulations += number != ROOT
    if needs_no_more(tree, nodes[ROOT]):
        tree.budget = tree.simulations
    if tree.simulations < tree.budget:
        unfinished[0] = 1
