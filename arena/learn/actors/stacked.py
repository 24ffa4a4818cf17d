"""Actors with networks of one shape, acting as one batch. Each gets its own decisions alone."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

import torch
from torch import Tensor

from arena.learn.actors.actor import Actor
from arena.learn.actors.on_policy import ActingOutput, RolloutActor
from arena.learn.experience.rollout import VECTOR_INPUT, RolloutPlace
from arena.nn.stacks import make_stack
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

FEWEST_LEARNERS_STACKED = 3


def seat_actors(actors: Sequence[Actor], spec: GameSpec, seating: Tensor) -> list[Actor]:
    """Who acts for each: itself, or its stack. In `seating`, they are numbered in order."""
    families: dict[Hashable, dict[int, Any]] = defaultdict(dict)
    for number, actor in enumerate(actors):
        actor.take_seats(spec, rows := int((seating == number).sum()))
        if rows and actor.stack_key:
            families[actor.stack_key][number] = actor
    players = list(actors)
    for family in (family for family in families.values() if len(family) >= FEWEST_LEARNERS_STACKED):
        numbers = torch.tensor(list(family))
        holders = torch.searchsorted(numbers, seating[torch.isin(seating, numbers)])
        stack = StackedActors(list(family.values()), spec, holders)
        players = [stack if number in family else player for number, player in enumerate(players)]
    return players


class StackedActors(RolloutActor):
    def __init__(self, members: list[RolloutActor], spec: GameSpec, holders: Tensor) -> None:
        """`holders` gives, for each of its rows, the member that holds it."""
        super().__init__(members[0].context)
        self._members, self._policies = members, [member.policy for member in members]
        self._holders = holders.to(self.device)
        self._columns = [(self._holders == number).nonzero().flatten() for number in range(len(members))]
        self._stack: Any = make_stack(self.policy, len(members), max(map(len, self._columns)))
        self.take_seats(spec, len(holders))

    def before_rollout(self) -> None:
        self._tick = 0
        self._stack.load(self._policies)
        self._counted_ticks = torch.stack([member.counted_ticks for member in self._members], 1)

    def after_rollout(self) -> None:
        self._stack.return_statistics(self._policies)
        for member, columns in zip(self._members, self._columns, strict=True):
            member.experience.take_ticks(self.experience, columns)

    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: RolloutPlace) -> ActingOutput:
        holders, counted = self._holders[at[1]], self._counted_ticks[self._tick]
        output = self._stack.forward(sim, rows, wanted, holders, None if self.idle(counted) else counted)
        self.experience.kept[VECTOR_INPUT][at] = output.normalised
        return self._stack.distribution(holders), output.outputs, output.values

    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        values: Tensor = self._stack.forward(sim, rows, wanted, self._holders).values
        return values
