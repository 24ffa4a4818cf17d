"""One rank's training matches on one set of options, and the trainers that learn from them."""

import time
from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor

from arena.errors import OutOfTime
from arena.learn.actors.stacked import seat_actors
from arena.learn.trainer import Trainer
from arena.matches.results import Integers, Results, players_in
from arena.matches.runner import Runner
from arena.nn.tensor_file import under, within
from arena.players.player import Player
from arena.sim.simulator import Simulator


class TrainingGround:
    """In a seating, the trainers are numbered first, then the `fixed` players, then the pool's members."""

    def __init__(
        self,
        sim: Simulator,
        trainers: Sequence[Trainer],
        fixed: Sequence[Player],
        member: Callable[[int], Player],
        seating: Integers,
        first_seed: int,
        generator: torch.Generator | None,
    ) -> None:
        """`member` makes the player of a member of the pool. The `generator` is for graphs."""
        self.trainers, self._member, self._begun = trainers, member, False
        seats = torch.from_numpy(seating)
        live = seat_actors([trainer.actor for trainer in trainers], sim.spec, seats)
        self._seated = dict[int, Player](enumerate([*live, *fixed]))
        self._first_member = len(self._seated)
        seeds = first_seed + torch.arange(sim.matches)
        self.runner = Runner(sim, self._seated.__getitem__, seats, seeds, generator)

    def roll_out(
        self, upcoming: Integers, at_once: bool, ticks: int, seconds: float, most_seconds: float
    ) -> Results | None:
        """The new seating waits for each match's end, unless it is to hold `at_once`. None if out of time."""
        if not self._begun:
            self.runner.sim.begin_training()
            self._begun = True
        self.runner.seat(upcoming, at_once)
        self._keep_seated()
        self.runner.sim.deadline = time.monotonic() + most_seconds
        try:
            return self.runner.roll_out(ticks, time.monotonic() + seconds)
        except OutOfTime:
            return None

    def save(self) -> dict[str, Tensor]:
        saved = under("runner", self.runner.save())
        for number, trainer in enumerate(self.trainers):
            for name, tensor in under(f"learner/{number}/carried", trainer.actor.carried()).items():
                saved[name] = tensor.float() if tensor.is_floating_point() else tensor
        return saved

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        """Its matches, and the decisions that await them, if they still fit the game."""
        if self.runner.restore(within("runner", saved)):
            for number, trainer in enumerate(self.trainers):
                carried, kept = trainer.actor.carried(), within(f"learner/{number}/carried", saved)
                # A changed setting may have it keep more of each decision.
                for name, tensor in carried.items() if carried.keys() <= kept.keys() else ():
                    tensor.copy_(kept[name].view_as(tensor))
        self._keep_seated()

    def members(self) -> list[tuple[int, Player]]:
        """Those that are seated, by their numbers in the pool."""
        first = self._first_member
        return [(number - first, player) for number, player in self._seated.items() if number >= first]

    def close_players(self) -> None:
        for player in self._seated.values():
            player.close()

    def _keep_seated(self) -> None:
        """A member that has been dropped plays its training matches to their end."""
        numbers = set(players_in(self.runner.seated))
        for number in self._seated.keys() - numbers - set(range(self._first_member)):
            self._seated.pop(number).close()
        for number in numbers - self._seated.keys():
            self._seated[number] = self._member(number - self._first_member)


def of_ground(number: int, saved: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """Its part of what a rank saved."""
    return within(f"options/{number}", saved) if number else saved
