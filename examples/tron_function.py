"""A Tron player as a function. It just follows the territory figures of the default view.

arena match tron examples/tron_function.py:act bot:voronoi
"""

from typing import Any


def act(observation: dict[str, Any]) -> int:
    """The free move with the greatest lead; among equals, away from a head-on, then along a wall."""
    free, _, _, lead, _, contested, exits = observation["observation"][-28:].reshape(4, 7).T
    legal = observation["action_mask"]
    return max(
        range(4), key=lambda move: (legal[move], free[move], lead[move], -contested[move], -exits[move])
    )
