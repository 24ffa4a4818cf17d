"""PPO learners of one build, acting as one player. Each still learns from its own decisions alone."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import torch
from torch import Tensor

from arena.learn.collector import Collector, Judgement
from arena.learn.learner import Learner
from arena.learn.ppo import PPO
from arena.players.player import Places, Player
from arena.players.stack import Stack
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator

FEWEST_IN_A_TROUPE = 3


def players_for(
    learners: Sequence[Learner], setup: Setup, seating: Tensor, generator: torch.Generator
) -> list[Player]:
    """Who acts for each learner: itself, or its troupe. In `seating`, they are numbered in order."""
    families: dict[Hashable, dict[int, PPO]] = defaultdict(dict)
    for number, learner in enumerate(learners):
        learner.take_seats(setup, rows=int((seating == number).sum()))
        if isinstance(learner, PPO) and learner.policy.build and learner.values_are_its_own:
            families[learner.policy.build, learner.discount][number] = learner
    players: list[Player] = list(learners)
    for family in (own for own in families.values() if len(own) >= FEWEST_IN_A_TROUPE):
        numbers = torch.tensor(list(family))
        shelves = torch.searchsorted(numbers, seating[torch.isin(seating, numbers)])
        troupe = Troupe(list(family.values()), setup, shelves, generator)
        players = [troupe if number in family else own for number, own in enumerate(players)]
    return players


class Troupe(Collector):
    def __init__(self, members: list[PPO], setup: Setup, shelves: Tensor, generator: torch.Generator) -> None:
        """`shelves` gives, for each of its rows, the member that holds it."""
        super().__init__()
        first = members[0]
        self._members, self._policies = members, [member.policy for member in members]
        self._generator, self.discount, self._shelves = (
            generator,
            first.discount,
            shelves.to(generator.device),
        )
        self._columns = [(self._shelves == shelf).nonzero().flatten() for shelf in range(len(members))]
        self._stack = Stack(first.policy, len(members), max(map(len, self._columns)))
        self._make_room(first.policy, setup, len(first.counting), len(shelves), first.input_forms)

    def before_rollout(self) -> None:
        self._tick = 0
        self._stack.load(self._policies)
        self._counting = torch.stack([member.counting for member in self._members], 1)

    def after_rollout(self) -> None:
        self._stack.return_statistics(self._policies)
        for member, columns in zip(self._members, self._columns, strict=True):
            member.rollout.take_ticks(self.rollout, columns)

    def _judge(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: tuple[int, Places]) -> Judgement:
        shelves, counting = self._shelves[at[1]], self._counting[self._tick]
        thought = self._stack.think(sim, rows, wanted, shelves, None if self.idle(counting) else counting)
        self.rollout.kept["features"][at] = thought.seen
        return Judgement(self._stack.distribution(shelves), thought.outputs, thought.values)

    def _appraise(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        return self._stack.think(sim, rows, wanted, self._shelves).values
