"""What a finished search concludes at its root: an improved policy, a value and an action for each seat."""

import math
from typing import Any

from arena.search.selection import MOST_SHARPNESS, gumbel_leader, most_tries, sharpness
from arena.search.tree import (
    EXACT,
    NO_NODE,
    NOBODY,
    PROVEN,
    ROOT,
    Node,
    Tree,
    action_value,
    uniform,
    value_unit,
    worth,
)

STEP = 0.4
STEPS_A_LOGIT = 8
MOST_WORK = 100_000  # steps times the root's children


def set_policy(tree: Tree, root: Node, seat: int) -> None:
    """The prior, tilted by `tree.logits`."""
    highest, total = -math.inf, 0.0
    for action in range(root.prior.shape[1]):
        highest = max(highest, tree.logits[seat, action]) if root.prior[seat, action] else highest
    for action in range(root.prior.shape[1]):
        tilt = min(max(tree.logits[seat, action] - highest, -40), 0)
        tree.policy[seat, action] = root.prior[seat, action] * math.exp(tilt)
        total += tree.policy[seat, action]
    for action in range(root.prior.shape[1]):
        tree.policy[seat, action] /= total if total else 1


def chance_of(tree: Tree, child: Node, but: int) -> float:
    """That the policies choose the child's actions, in every seat `but` one."""
    chance = 1.0
    for seat in range(len(child.action)):
        chance *= tree.policy[seat, child.action[seat]] if child.action[seat] != NOBODY and seat != but else 1
    return chance


def set_worth(tree: Tree, nodes: Any, seat: int) -> None:
    """Of each action, against the others' policies. A joint action that is unknown gets the action's mean."""
    root = nodes[ROOT]
    for action in range(root.prior.shape[1]):
        tree.worth[seat, action] = action_value(root, seat, action)
    number = root.first_child
    while number != NO_NODE:
        child = nodes[number]
        if child.visits and child.action[seat] != NOBODY:
            surprise = worth(tree, child, seat) - action_value(root, seat, child.action[seat])
            tree.worth[seat, child.action[seat]] += chance_of(tree, child, seat) * surprise
        number = child.sibling


def find_equilibrium(tree: Tree, nodes: Any) -> None:
    """The logit equilibrium round the priors, by optimistic multiplicative weights (Cen et al., 2021)."""
    root, seats, children = nodes[ROOT], len(tree.value), 0
    number = root.first_child
    while number != NO_NODE:
        number, children = nodes[number].sibling, children + 1
    sharp = 0.0
    for seat in range(seats):
        sharp = max(sharp, sharpness(tree, root, seat))
    # In play a move is drawn to win and not to explore, so a short search's evidence and prior are amplified.
    emphasis = 1.0 if tree.training else MOST_SHARPNESS / sharp
    sharp *= emphasis
    for step in range(min(int(STEPS_A_LOGIT * sharp), MOST_WORK // (children * seats + 1))):
        for seat in range(seats):
            set_worth(tree, nodes, seat)
        for seat in range(seats):
            for action in range(root.prior.shape[1]):
                now = (tree.worth[seat, action] - root.value[seat]) / value_unit(tree, seat)
                predicted = 2 * now - tree.last_worth[seat, action] if step else now
                tree.last_worth[seat, action] = now
                prior = root.prior[seat, action]
                anchor = (emphasis - 1) * math.log(prior) if prior else 0
                tree.logits[seat, action] += STEP * (predicted + (anchor - tree.logits[seat, action]) / sharp)
            set_policy(tree, root, seat)


def best_turn(tree: Tree, nodes: Any) -> int:
    """A proven win. Otherwise the action that the search favoured, unless a proven one is worth more."""
    root = nodes[ROOT]
    seat, number = root.mover, root.first_child
    while number != NO_NODE:
        if nodes[number].state == PROVEN and nodes[number].winner == tree.team[seat]:
            return int(nodes[number].action[seat])
        number = nodes[number].sibling
    choice, best = NOBODY, -math.inf
    for action in range(root.prior.shape[1]):
        support = root.tries[seat, action] + tree.policy[seat, action]
        if root.prior[seat, action] and not root.proven[seat, action] and support > best:
            choice, best = action, support
    if tree.training and choice != NOBODY:
        leader = gumbel_leader(tree, root, seat, most_tries(root, seat))
        choice = choice if root.proven[seat, leader] else leader
    has_hope = choice != NOBODY
    for action in range(root.prior.shape[1]):
        is_candidate = root.proven[seat, action] == EXACT or (root.proven[seat, action] and not has_hope)
        if is_candidate and (choice == NOBODY or root.q[seat, action] > action_value(root, seat, choice)):
            choice = action
    return choice


def draw_action(tree: Tree, seat: int) -> int:
    choice, left = 0, uniform(tree)
    for action in range(tree.policy.shape[1]):
        choice = action if left > 0 and tree.policy[seat, action] > 0 else choice
        left -= tree.policy[seat, action]
    return choice


def decide(index: int, arrays: Any) -> None:
    tree, nodes = arrays[0][index], arrays[1][index]
    root = nodes[ROOT]
    if not tree.size:
        return
    for seat in range(len(tree.value)):
        weight = sharpness(tree, root, seat) / value_unit(tree, seat)
        for action in range(root.prior.shape[1]):
            tree.logits[seat, action] = weight * (action_value(root, seat, action) - root.value[seat])
        set_policy(tree, root, seat)
    if root.mover == NOBODY:
        find_equilibrium(tree, nodes)
        for seat in range(len(tree.value)):
            tree.action[seat] = draw_action(tree, seat)
    else:
        tree.action[root.mover] = best_turn(tree, nodes)
        if root.winner == tree.team[root.mover]:
            for action in range(root.prior.shape[1]):
                tree.policy[root.mover, action] = action == tree.action[root.mover]

    for seat in range(len(tree.value)):
        tree.value[seat], number = root.value[seat], root.first_child
        while number != NO_NODE and root.state != PROVEN:
            child = nodes[number]
            if child.visits:
                surprise = worth(tree, child, seat) - root.value[seat]
                tree.value[seat] += chance_of(tree, child, NOBODY) * surprise
            number = child.sibling
