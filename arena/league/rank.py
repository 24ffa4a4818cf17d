"""One rank's share of a league: its matches, and its copies of the learners and of the pool's players."""

import time
from collections.abc import Collection, Iterable, Mapping, Sequence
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
from arena.league.training_ground import TrainingGround, of_ground
from arena.learn.actors.pupils import DatasetPupil, LivePupil
from arena.learn.context import Critic, LearnerContext
from arena.learn.fused_ppo import FusedPPO, kernels_agree_with_torch
from arena.learn.imitation import Imitation, ImitationSettings
from arena.learn.trainer import Diverged, Trainer, update_all
from arena.matches.recording import Recording
from arena.matches.results import Integers, Results
from arena.matches.series import play_series
from arena.nn.policy import Policy, PolicyFile
from arena.nn.tensor_file import under, within
from arena.players.frozen import PolicyPlayer
from arena.players.player import Bot, Player
from arena.sim.devices import CPU, Devices
from arena.sim.factory import make_simulator
from arena.sim.spec import GameSpec

Statistics = dict[str, dict[str, float]]
"""By learner."""


class Rank:
    """The `RankGroup` calls each method on every rank at once, with the same arguments."""

    def __init__(self, plan: Plan, devices: Devices, backend: Backend, communicator: Communicator) -> None:
        self._plan, self._device, self._backend = plan, devices.simulation, backend
        self.communicator, self._generator = communicator, torch.Generator(devices.learning)
        self._graphs_generator = backend.for_graphs(self._generator)
        for spec in plan.specs if devices.learning != devices.simulation else ():
            spec.threads = devices.threads
        self.trainers = {name: self._make_trainer(name) for name in plan.policies}
        self._members: dict[int, Player] = {}
        self._sources: dict[int, tuple[str, PlayerSource]] = {}
        self._variants = [
            [self._make_trainer(name, spec) for name in plan.policies] for spec in plan.variants
        ]
        """For each of the `training_options`. They borrow the learners' state for a rollout."""
        self.grounds: list[TrainingGround] = []
        self._turn = 0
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
        context, card = (
            self._context(name, plan.policies[name], plan.spec, settings, "shared"),
            plan.policies[name].card,
        )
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
        self, lesson: int, seatings: Sequence[Integers], bots: Sequence[str], first_seeds: Sequence[int]
    ) -> None:
        """A ground for each seating. In those, the `bots` are numbered after the learners."""
        specs, learners = self._plan.training_specs(lesson), list(self.trainers.values())
        for ground in self.grounds:
            ground.runner.close()
            if ground.runner.sim.spec not in specs:
                ground.runner.sim.spec.close()
        for trainer in learners if self._variants else ():
            trainer.actor.take_seats(self._plan.spec, 0)
        self.grounds = []
        for spec, trainers, seating in zip(specs, self._variants or [learners], seatings, strict=True):
            fixed = self._fixed_opponent(seating) if self._plan.opponent else [Bot(spec, bot) for bot in bots]
            sim, member = (
                make_simulator(spec, len(seating), self._device),
                partial(self._sparring_partner, spec),
            )
            seed = first_seeds[self.communicator.number]
            self.grounds.append(
                TrainingGround(sim, trainers, fixed, member, seating, seed, self._graphs_generator)
            )

    def roll_out(
        self, turn: int, upcoming: Integers, at_once: bool, seed: int, seconds: float, most_seconds: float
    ) -> Results | None:
        """On the ground whose `turn` it is."""
        self._turn, ground = turn, self.grounds[turn]
        _hand_over(self.trainers.values(), ground.trainers)
        self._generator.manual_seed(seed + self.communicator.number)
        return ground.roll_out(upcoming, at_once, self._plan.config.run.ticks, seconds, most_seconds)

    def contradiction(self) -> str | None:
        return self.grounds[self._turn].runner.sim.contradiction()

    def learn(self, progress: Sequence[float]) -> None:
        """A GPU may still be at it when this returns."""
        trainers = self.grounds[self._turn].trainers
        update_all(trainers, progress, self.communicator)
        _hand_over(trainers, self.trainers.values())

    def take_metrics(self) -> Statistics:
        """A `Diverged` from here holds the learner's name, and the cause."""
        statistics = {}
        for name, trainer in zip(self.trainers, self.grounds[self._turn].trainers, strict=True):
            try:
                statistics[name] = trainer.take_metrics()
            except Diverged as cause:
                raise type(cause)(name, str(cause)) from None
        return statistics

    def start_again(self, learner: str, origin: PolicyFile) -> None:
        number, policy = list(self.trainers).index(learner), Policy.assemble(origin, self._plan.code)
        for trainer in (self.trainers[learner], *(trainers[number] for trainers in self._variants)):
            trainer.start_again(policy)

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
        saved: dict[str, Tensor] = {}
        for number, ground in enumerate(self.grounds):
            saved |= under(f"options/{number}", ground.save()) if number else ground.save()
        for number, trainer in enumerate(self.trainers.values()) if not self.communicator.number else ():
            saved |= under(f"learner/{number}", trainer.save())
        return {name: tensor.to("cpu", copy=True) for name, tensor in saved.items()}

    def restore(self, ranks: Sequence[Mapping[str, Tensor]], same_seating: bool) -> None:
        """From what all ranks saved. In the `same_seating`, each takes up its own matches if it can."""
        for number, trainer in enumerate(self.trainers.values()):
            trainer.restore(within(f"learner/{number}", ranks[0]))
        for number, ground in enumerate(self.grounds) if same_seating else ():
            ground.restore(of_ground(number, ranks[self.communicator.number]))

    def obstacles(self) -> list[str]:
        """Why any of its work cannot be replayed as a graph."""
        graphs = [ground.runner.graph for ground in self.grounds]
        graphs += [
            graph for ground in self.grounds for each in ground.trainers for graph in each.learner.graphs
        ]
        return [graph.obstacle for graph in graphs if graph.obstacle]

    def forfeits(self) -> list[tuple[int, str]]:
        """The members that have given up a match on this rank, each with its usual reason."""
        players = [*self._members.items(), *(pair for ground in self.grounds for pair in ground.members())]
        return [(number, each.forfeits.most_common(1)[0][0]) for number, each in players if each.forfeits]

    def close(self) -> None:
        """End any programs that are still playing."""
        for ground in self.grounds:
            ground.close_players()

    def _make_trainer(self, name: str, variant: GameSpec | None = None) -> Trainer:
        plan = self._plan
        policy = plan.policy_for(name, variant) if variant else plan.policies[name]
        policy.run_on(self._backend, plan.precision(name, self._generator.device, self._backend))
        critic = plan.config.learners[name].critic
        context = self._context(name, policy, variant or plan.spec, plan.settings(name), critic)
        fused = policy.executor.on_kernels and plan.learns_by_kernels(name) and self._kernels_agree
        return Trainer(FusedPPO if fused else plan.algorithm(name), context)

    @cached_property
    def _kernels_agree(self) -> bool:
        if not (agree := kernels_agree_with_torch(self._plan.spec)) and not self.communicator.number:
            warn(
                "PPO's code and the CPU kernels give different updates, so torch computes them.", stacklevel=1
            )
        return agree

    def _context(
        self, name: str, policy: Policy, spec: GameSpec, settings: Any, critic: Critic
    ) -> LearnerContext:
        run, generator = self._plan.config.run, self._generator
        seed = run.seed + list(self._plan.policies).index(name)
        return LearnerContext(
            policy, settings, spec, run.ticks, generator, critic, seed, self._backend, self.communicator
        )

    def _player(
        self,
        source: PlayerSource,
        role: str,
        generator: torch.Generator | None = None,
        spec: GameSpec | None = None,
    ) -> Player:
        plan, generator = self._plan, generator or self._generator
        options = PlayOptions(generator, False, plan.config.run.move_time, plan.code, self._backend)
        return source.player(spec or plan.spec, role, options)

    def _sparring_partner(self, spec: GameSpec, number: int) -> Player:
        """One that may keep state by row cannot train and be rated as the same player."""
        role, source = self._sources[number]
        if self._variants:
            return self._player(source, role, spec=spec)
        return self._members[number] if self._members[number].stateless else self._player(source, role)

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


def _hand_over(sources: Iterable[Trainer], targets: Iterable[Trainer]) -> None:
    for source, target in zip(sources, targets, strict=True):
        if source is not target:
            target.restore(source.save())
