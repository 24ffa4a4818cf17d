"""Which action a simulation tries at a node."""

import math
from typing import Any

from arena.search.tree import LOST, NOBODY, Node, Tree, action_value, uniform, value_unit

UNTRIED_PENALTY = 0.1
MOST_CONSIDERED = 16
SHARPNESS_A_TRY, HEAD_START, MOST_SHARPNESS = 0.25, 50, 100.0


def by_upper_bound(tree: Tree, node: Node, seat: int, legal: Any, at_root: bool) -> int:
    """PUCT (Silver et al., 2018). A pending try counts as a loss, so that a round's leaves differ."""
    unit, choice, best = value_unit(tree, seat), 0, -math.inf
    reach = tree.exploration * unit * math.sqrt(node.visits)
    # Without noise, seats that choose at once would move in step, and every seed would give one match.
    jitters = node.mover == NOBODY or (at_root and node.visits > 1)
    for action in range(len(legal)):
        if legal[action] and node.proven[seat, action] != LOST:
            score, pending = action_value(node, seat, action), node.pending[seat, action]
            if not node.proven[seat, action]:
                bonus = reach * node.prior[seat, action] / (1 + node.tries[seat, action])
                score += bonus * (0.5 + uniform(tree)) if jitters else bonus
                score -= 0 if node.samples[seat, action] else UNTRIED_PENALTY * unit
                score -= unit * pending / (node.samples[seat, action] + pending) if pending else 0
            if score > best:
                choice, best = action, score
    return choice


def sharpness(tree: Tree, root: Node, seat: int) -> Any:
    """How many logits a unit of value outweighs in the improved policy. It grows with the evidence."""
    return min(SHARPNESS_A_TRY * (HEAD_START + most_tries(root, seat)), MOST_SHARPNESS)


def most_tries(node: Node, seat: int) -> int:
    most = 0
    for action in range(node.tries.shape[1]):
        most = max(most, node.tries[seat, action])
    return most


def by_sequential_halving(tree: Tree, root: Node, seat: int) -> int:
    """Gumbel search (Danihelka et al., 2022): a sample of actions shares each phase, and half go on."""
    legal, tried = 0, 0
    for action in range(root.prior.shape[1]):
        legal += root.prior[seat, action] > 0
        tried += root.tries[seat, action]
    considered = min(legal, MOST_CONSIDERED, max(tree.budget // 2, 2))
    phases, tries = max(math.ceil(math.log2(considered)), 1), 0
    while True:
        each = max(tree.budget // (phases * considered), 1)
        if tried < each * considered:
            return gumbel_leader(tree, root, seat, tries + tried // considered)
        tried, tries = tried - each * considered, tries + each
        considered = max(considered // 2, min(legal, 2))


def gumbel_leader(tree: Tree, root: Node, seat: int, tries: int) -> int:
    """The best by noise, prior and value, of the actions that have been tried that often."""
    weight, choice, best = sharpness(tree, root, seat) / value_unit(tree, seat), NOBODY, -math.inf
    for action in range(root.prior.shape[1]):
        if root.prior[seat, action] > 0 and root.tries[seat, action] == tries:
            score = tree.noise[seat, action] + math.log(root.prior[seat, action])
            score += weight * action_value(root, seat, action)
            if choice == NOBODY or score > best:
                choice, best = action, score
    return choice
