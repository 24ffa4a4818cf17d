"""A finished tree, as a replay shows it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.draw.frames import MOST_ACTIONS, Opinion, SearchOpinion
from arena.search.tree import NO_NODE, NOBODY, PROVEN, ROOT, Tree
from arena.sim.spec import GameSpec

LONGEST_LINE = 12


def opinion_of(spec: GameSpec, tree: Tree, nodes: NDArray[Any], seat: int) -> Opinion:
    root = nodes[ROOT]
    tries, chosen = root["tries"][seat], int(tree["action"][seat])
    legal = np.flatnonzero(root["prior"][seat]).tolist()
    shown = sorted(sorted(legal, key=lambda action: (action != chosen, -tries[action]))[:MOST_ACTIONS])
    search = SearchOpinion(
        visits=tries[shown].tolist(),
        values=[rounded(root["q"][seat, action]) if tries[action] else None for action in shown],
        line=_expected_line(spec, tree, nodes),
        simulations=int(max(tree["simulations"], tries.sum())),  # with those kept from the move before
        proven=bool(root["state"] == PROVEN),
    )
    shares = [
        (spec.action_name(seat, action), round(int(tries[action]) / max(int(tries.sum()), 1), 3))
        for action in shown
    ]
    return Opinion(rounded(tree["value"][seat]), shares, [], search)


def _expected_line(spec: GameSpec, tree: Tree, nodes: NDArray[Any]) -> list[list[tuple[int, str]]]:
    """The chosen move, then each time the best that is proven, or else the most visited."""
    line: list[list[tuple[int, str]]] = []
    node = nodes[ROOT]
    while node["first_child"] != NO_NODE and len(line) < LONGEST_LINE:
        children, mover = _children(nodes, node), node["mover"]
        merits = [children["visits"]]
        if node["parent"] == NO_NODE:
            merits.append((children["action"] == tree["action"]).sum(1))
        elif node["state"] == PROVEN:
            merits += [(children["reward"] + children["value"])[:, mover], children["state"] == PROVEN]
        node = children[np.lexsort(merits)[-1]]
        moves = [
            (seat, spec.action_name(seat, action))
            for seat, action in enumerate(node["action"].tolist())
            if action != NOBODY
        ]
        line += [moves] if moves else []  # chance has no name
    return line


def _children(nodes: NDArray[Any], node: Any) -> NDArray[Any]:
    numbers, siblings = [node["first_child"]], nodes["sibling"]
    while siblings[numbers[-1]] != NO_NODE:
        numbers.append(siblings[numbers[-1]])
    return nodes[numbers]


def rounded(value: float) -> float:
    return float(f"{value:.3g}")
