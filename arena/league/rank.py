"""One rank's share of a league: its matches, and its copies of the learners and of the pool's players."""

import time
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any
from warnings import warn

import numpy as np
import torch
from torch import Tensor

from arena.accel.backend import Backend
from arena.config.plan import Plan
from arena.datasets.reader import Dataset
from arena.distributed.communicator import Communicator
from arena.errors import OutOfTime
from arena.forms.source import PlayerSource, PlayOptions
from arena.forms.table import resolve_player
from arena.learn.actors.pupils import DatasetPupil, LivePupil
from arena.learn.actors.stacked import seat_actors
from arena.learn.context import Critic, LearnerContext
from arena.learn.fused_ppo import FusedPPO, kernels_agree_with_torch
from arena.learn.imitation import Imitation, ImitationSettings
from arena.learn.trainer import Diverged, Trainer, update_all
from arena.matches.recording import Recording
from arena.matches.results import Integers, Results, players_in
from arena.matches.runner import Runner
from arena.matches.series import play_series
from arena.nn.policy import Policy, PolicyFile
from arena.nn.tensor_file import under, within
from arena.players.frozen import PolicyPlayer
from arena.players.player import Bot, Player
from arena.sim.devices import CPU, Devices
from arena.sim.factory import make_simulator

Statistics = dict[str, dict[str, float]]
"""By learner."""


class Rank:
    """The `RankGroup` calls each method on every rank at once, with the same arguments."""

    runner: Runner

    def __init__(self, plan: Plan, devices: Devices, backend: Backend, communicator: Communicator) -> None:
        self._plan, self._device, self._backend = plan, devices.simulation, backend
        self.communicator, self._generator = communicator, torch.Generator(devices.learning)
        self._graphs_generator = backend.for_graphs(self._generator)
        for spec in (plan.spec, *plan.lessons) if devices.learning != devices.simulation else ():
            spec.threads = devices.threads
        self.trainers = {name: self._make_trainer(name) for name in plan.policies}
        self._members: dict[int, Player] = {}
        self._sources: dict[int, tuple[str, PlayerSource]] = {}
        self._lesson: int | None = None
        self.recordings: dict[int, Recording] = {}
        """Of the last series."""

    def admit(self, sources: Mapping[int, tuple[str, PlayerSource]], dropped: Collection[int]) -> None:
        """Members of the pool, by number, each with its role."""
        for number in dropped:
            del self._members[number], self._sources[number]
        for number, (role, source) in sources.items():
            self._members[number], self._sources[number] = self._player(source, role), (role, source)

    def begin_imitation(self, name: str, teacher: PlayerSource | Path) -> None:
        """Until it ends, that learner's policy learns the teacher's choices. A path is a data set's."""
        plan, options = self._plan, self._plan.config.learners[name].imitation
        settings = ImitationSettings(**options.model_dump(), discount=plan.settings(name).discount)
        context, card = self._context(name, settings, "shared"), plan.policies[name].card
        if isinstance(teacher, Path):
            dataset = Dataset(teacher, plan.spec, card.role, card.view, options.player)
            self.trainers[name] = Trainer(Imitation, context, partial(DatasetPupil, dataset=dataset))
        else:
            player = self._player(teacher, card.role)
            self.trainers[name] = Trainer(Imitation, context, partial(LivePupil, teacher=player))

    def end_imitation(self, name: str) -> None:
        phase = self.trainers[name]
        phase.actor.close()
        value_scale = phase.policy.network.head.value_scale.tolist()
        self.trainers[name] = self._make_trainer(name)
        self.trainers[name].take_over(phase.learner.steps, value_scale)

    def open_matches(
        self, lesson: int, seating: Integers, bots: Sequence[str], first_seeds: Sequence[int]
    ) -> None:
        """In `seating`, the learners are numbered first, then the `bots`, then the pool's members."""
        if self._lesson is not None:
            self.runner.close()
        if self._lesson not in (None, lesson):
            self.runner.sim.spec.close()
        self._lesson, self._training, spec = lesson, False, self._plan.spec_of(lesson)
        seats = torch.from_numpy(seating)
        live = seat_actors([trainer.actor for trainer in self.trainers.values()], spec, seats)
        fixed = self._fixed_opponent(seating) if self._plan.opponent else [Bot(spec, bot) for bot in bots]
        self._seated = dict[int, Player](enumerate([*live, *fixed]))
        self._first_member = len(self._seated)
        sim = make_simulator(spec, len(seating), self._device)
        seeds = first_seeds[self.communicator.number] + torch.arange(sim.matches)
        self.runner = Runner(sim, self._seated.__getitem__, seats, seeds, self._graphs_generator)

    def roll_out(
        self, upcoming: Integers, at_once: bool, seed: int, seconds: float, most_seconds: float
    ) -> Results | None:
        """The new seating waits for each match's end, unless it is to hold `at_once`. None if out of time."""
        if not self._training:
            self.runner.sim.begin_training()
            self._training = True
        self.runner.seat(upcoming, at_once)
        self._keep_seated()
        self._generator.manual_seed(seed + self.communicator.number)
        self.runner.sim.deadline = time.monotonic() + most_seconds
        try:
            return self.runner.roll_out(self._plan.config.run.ticks, time.monotonic() + seconds)
        except OutOfTime:
            return None

    def contradiction(self) -> str | None:
        return self.runner.sim.contradiction()

    def learn(self, progress: Sequence[float]) -> None:
        """A GPU may still be at it when this returns."""
        update_all(list(self.trainers.values()), progress, self.communicator)

    def take_metrics(self) -> Statistics:
        """A `Diverged` from here holds the learner's name, and the cause."""
        statistics = {}
        for name, trainer in self.trainers.items():
            try:
                statistics[name] = trainer.take_metrics()
            except Diverged as cause:
                raise type(cause)(name, str(cause)) from None
        return statistics

    def start_again(self, learner: str, origin: PolicyFile) -> None:
        self.trainers[learner].start_again(Policy.assemble(origin, self._plan.code))

    def take_policy(self, learner: str, origin: PolicyFile) -> None:
        self.trainers[learner].take_weights(origin.tensors)

    def play(
        self,
        shares: Sequence[tuple[Integers, Integers]],
        watch: Collection[int],
        lesson: int,
        greedy: Collection[int],
        bots: Mapping[int, str],
        opening: int,
        seconds: float,
    ) -> Results | None:
        """Play this rank's own share of a series: a seating and its seeds. None if empty, or out of time.

        The leader records the matches that it is to `watch`.
        """
        (seating, seeds), spec = shares[self.communicator.number], self._plan.spec_of(lesson)
        self.recordings = {}
        if not len(seeds):
            return None
        watch, deadline = () if self.communicator.number else watch, time.monotonic() + seconds
        # Filming reads a match on every tick, and a GPU would wait each time.
        filmed_apart = np.isin(np.arange(len(seeds)), list(watch)) & (self._device != CPU)

        def series(matches: Integers, device: torch.device, generator: torch.Generator) -> Results:
            players: dict[int, Player] = {number: Bot(spec, bot) for number, bot in bots.items()}
            for number in set(np.unique(seating[matches]).tolist()) - set(bots):
                players[number] = self._member(number, generator, number in greedy)
            generator.manual_seed(int(seeds[0]) + (self.communicator.number << 52))
            return play_series(
                *(spec, device, players.__getitem__, seating[matches], seeds[matches]),
                watch=np.flatnonzero(np.isin(matches, list(watch))).tolist(),
                recorded=lambda place, recording: self.recordings.update({int(matches[place]): recording}),
                opening=opening,
                seconds=deadline - time.monotonic(),
                generator=self._graphs_generator,
            )

        usual, apart = np.flatnonzero(~filmed_apart), np.flatnonzero(filmed_apart)
        groups = (usual, self._device, self._generator), (apart, CPU, torch.Generator())
        try:
            parts = [series(*group) for group in groups if len(group[0])]
        except OutOfTime:
            return None
        return Results.joined(parts).take(np.r_[usual, apart].argsort())

    def save(self) -> dict[str, Tensor]:
        saved = under("runner", self.runner.save())
        for number, trainer in enumerate(self.trainers.values()):
            for name, tensor in under(f"learner/{number}/carried", trainer.actor.carried()).items():
                saved[name] = tensor.float() if tensor.is_floating_point() else tensor
            saved |= {} if self.communicator.number else under(f"learner/{number}", trainer.save())
        return {name: tensor.to("cpu", copy=True) for name, tensor in saved.items()}

    def restore(self, ranks: Sequence[Mapping[str, Tensor]], same_seating: bool) -> None:
        """From what all ranks saved. In the `same_seating`, each takes up its own matches if it can."""
        saved = ranks[self.communicator.number if same_seating else 0]
        same_matches = same_seating and self.runner.restore(within("runner", saved))
        for number, trainer in enumerate(self.trainers.values()):
            trainer.restore(within(f"learner/{number}", ranks[0]))
            for name, tensor in trainer.actor.carried().items() if same_matches else ():
                tensor.copy_(saved[f"learner/{number}/carried/{name}"].view_as(tensor))
        self._keep_seated()

    def obstacles(self) -> list[str]:
        """Why any of its work cannot be replayed as a graph."""
        graphs = [self.runner.graph]
        for trainer in self.trainers.values():
            graphs += trainer.learner.graphs
        return [graph.obstacle for graph in graphs if graph.obstacle]

    def forfeits(self) -> list[tuple[int, str]]:
        """The members that have given up a match on this rank, each with its usual reason."""
        in_training = {number - self._first_member: player for number, player in self._seated.items()}
        players = [pair for pair in (*self._members.items(), *in_training.items()) if pair[0] >= 0]
        return [(number, each.forfeits.most_common(1)[0][0]) for number, each in players if each.forfeits]

    def close(self) -> None:
        """End any programs that are still playing."""
        for player in self._seated.values() if self._lesson is not None else ():
            player.close()

    def _make_trainer(self, name: str) -> Trainer:
        plan, policy = self._plan, self._plan.policies[name]
        policy.run_on(self._backend, plan.precision(name, self._generator.device, self._backend))
        context = self._context(name, plan.settings(name), plan.config.learners[name].critic)
        fused = policy.executor.on_kernels and plan.learns_by_kernels(name) and self._kernels_agree
        return Trainer(FusedPPO if fused else plan.algorithm(name), context)

    @cached_property
    def _kernels_agree(self) -> bool:
        if not (agree := kernels_agree_with_torch(self._plan.spec)) and not self.communicator.number:
            warn(
                "PPO's code and the CPU kernels give different updates, so torch computes them.", stacklevel=1
            )
        return agree

    def _context(self, name: str, settings: Any, critic: Critic) -> LearnerContext:
        plan, run, generator = self._plan, self._plan.config.run, self._generator
        policy, seed = plan.policies[name], run.seed + list(plan.policies).index(name)
        return LearnerContext(
            policy, settings, plan.spec, run.ticks, generator, critic, seed, self._backend, self.communicator
        )

    def _player(self, source: PlayerSource, role: str, generator: torch.Generator | None = None) -> Player:
        plan, generator = self._plan, generator or self._generator
        options = PlayOptions(generator, False, plan.config.run.move_time, plan.code, self._backend)
        return source.player(plan.spec, role, options)

    def _member(self, number: int, generator: torch.Generator, greedy: bool) -> Player:
        """The player of a member of the pool, on the generator's device."""
        role, source = self._sources[number]
        player = self._members[number]
        if generator is not self._generator:
            player = self._player(source, role, generator)
        if greedy and isinstance(player, PolicyPlayer):
            return PolicyPlayer(player.policy, generator, True)
        return player

    def _fixed_opponent(self, seating: Integers) -> list[Player]:
        """Its player for each role. A role in which it never sits gets a bot, which is never asked."""
        plan, spec, opponent = self._plan, self._plan.spec, self._plan.opponent
        assert opponent is not None
        options = PlayOptions(self._generator, opponent.greedy, plan.config.run.move_time, plan.code)
        return [
            resolve_player(opponent.player, spec, role, options) if number in seating else Bot(spec, "random")
            for number, role in enumerate(spec.roles, start=len(self.trainers))
        ]

    def _keep_seated(self) -> None:
        """A member that has been dropped plays its training matches to their end."""
        numbers = set(players_in(self.runner.seated))
        for number in self._seated.keys() - numbers - set(range(self._first_member)):
            self._seated.pop(number).close()
        for number in numbers - self._seated.keys():
            member = self._members[number - self._first_member]
            role, source = self._sources[number - self._first_member]
            # One that may keep state by row cannot train and be rated as the same player.
            self._seated[number] = member if member.stateless else self._player(source, role)
