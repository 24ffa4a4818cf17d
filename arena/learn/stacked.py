"""Learners with networks of one shape, acting as one batch. Each learns from its own decisions alone."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from arena.learn.collector import ActingOutput, Collector
from arena.learn.learner import Learner
from arena.learn.rollout import VECTOR_INPUT, RolloutPlace
from arena.nn.stacked import StackedMLP
from arena.players.player import Player
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

FEWEST_LEARNERS_STACKED = 3


def players_for(learners: Sequence[Learner], spec: GameSpec, seating: Tensor) -> list[Player]:
    """Who acts for each learner: itself, or its stack. In `seating`, they are numbered in order."""
    families: dict[Hashable, dict[int, Learner]] = defaultdict(dict)
    for number, learner in enumerate(learners):
        learner.take_seats(spec, rows := int((seating == number).sum()))
        if rows and learner.stack_key:
            families[learner.stack_key][number] = learner
    players: list[Player] = list(learners)
    for family in (family for family in families.values() if len(family) >= FEWEST_LEARNERS_STACKED):
        numbers = torch.tensor(list(family))
        holders = torch.searchsorted(numbers, seating[torch.isin(seating, numbers)])
        stack = StackedLearners(list(family.values()), spec, holders)
        players = [stack if number in family else player for number, player in enumerate(players)]
    return players


class StackedLearners(Collector):
    graph_safe = True

    def __init__(self, members: list[Learner], spec: GameSpec, holders: Tensor) -> None:
        """`holders` gives, for each of its rows, the member that holds it."""
        super().__init__()
        first = members[0]
        self._members, self._policies = members, [member.policy for member in members]
        self.generator, self._holders = first.generator, holders.to(first.device)
        self._columns = [(self._holders == number).nonzero().flatten() for number in range(len(members))]
        self._stack = StackedMLP(first.policy, len(members), max(map(len, self._columns)))
        self._make_rollout(first.policy, spec, len(first.counted_ticks), len(holders), first.input_specs)

    @property
    def discount(self) -> float:
        return self._members[0].discount

    def before_rollout(self) -> None:
        self._tick = 0
        self._stack.load(self._policies)
        self._counted_ticks = torch.stack([member.counted_ticks for member in self._members], 1)

    def after_rollout(self) -> None:
        self._stack.return_statistics(self._policies)
        for member, columns in zip(self._members, self._columns, strict=True):
            member.rollout.take_ticks(self.rollout, columns)

    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: RolloutPlace) -> ActingOutput:
        holders, counted = self._holders[at[1]], self._counted_ticks[self._tick]
        output = self._stack.forward(sim, rows, wanted, holders, None if self.idle(counted) else counted)
        self.rollout.kept[VECTOR_INPUT][at] = output.normalised
        return self._stack.distribution(holders), output.outputs, output.values

    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        return self._stack.forward(sim, rows, wanted, self._holders).values
