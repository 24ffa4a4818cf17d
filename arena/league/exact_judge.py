"""Each snapshot's exact exploitability, in a game so small that it costs next to nothing."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Self

from arena.config.plan import Plan
from arena.errors import GameError
from arena.evaluation.exploitability import views_known
from arena.exact.best_response import best_responses
from arena.exact.positions import NoExactAnswer
from arena.exact.strategies import of_policy
from arena.exact.tree import GameTree, walk
from arena.nn.policy import Policy

MOST_POSITIONS, MOST_SLOW_POSITIONS = 1_000_000, 50_000
MOST_PRODUCTS = 10**10  # a network's weights, times the information sets that it is run on


class ExactJudge:
    def __init__(self, tree: GameTree) -> None:
        self._tree = tree

    @classmethod
    def if_cheap(cls, plan: Plan) -> Self | None:
        """Only where the champion is chosen by it, or good play must mix."""
        spec, cards = plan.spec, [policy.card for policy in plan.policies.values()]
        wanted = plan.config.run.equilibrium or plan.config.rating.champion == "least_exploitable"
        if not wanted or any(card.simulations for card in cards):
            return None
        views = [
            views_known(spec, seat.role, [card.view for card in cards if card.role == seat.role])
            for seat in spec.seats
        ]
        with suppress(NoExactAnswer, GameError):  # a fault is reported where training meets it
            tree = walk(spec, views, spec.affordable(MOST_POSITIONS, MOST_SLOW_POSITIONS))
            weights = max(policy.network.parameter_count for policy in plan.policies.values())
            if weights * sum(len(sets.legal) for sets in tree.sets) <= MOST_PRODUCTS:
                return cls(tree)
        return None

    def exploitability(self, by_role: Sequence[Policy]) -> float:
        tree, roles = self._tree, self._tree.spec.role_numbers
        strategies = [[(of_policy(tree, seat, by_role[role]), 1.0)] for seat, role in enumerate(roles)]
        return best_responses(tree, strategies).exploitability
