"""One rank's share of a league: its matches, and its copies of the learners and of the pool's players."""

import time
from collections.abc import Collection, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor

from arena.league.plan import Plan
from arena.league.recruits import quickest, recruit
from arena.learn.learner import Diverged
from arena.learn.rank import Rank
from arena.learn.together import learn_together
from arena.learn.troupe import players_for
from arena.matches.recording import Recording
from arena.matches.results import Integers, Results
from arena.matches.runner import Runner
from arena.matches.series import OutOfTime, play_series
from arena.players.bot import Bot
from arena.players.frozen import PolicyPlayer
from arena.players.player import Player
from arena.players.policy import Policy, PolicyFile
from arena.players.tensor_file import under, within
from arena.sim.devices import Devices

Statistics = dict[str, dict[str, float]]
"""By learner."""


class Station:
    """The crew calls each method on every rank at once, with the same arguments."""

    runner: Runner

    def __init__(self, plan: Plan, devices: Devices, rank: Rank) -> None:
        self._plan, self._device, self.rank = plan, devices.simulation, rank
        self._generator, run = torch.Generator(devices.learning), plan.config.run
        self.learners = {
            name: recruit(own, plan.policies[name], plan.setup, run, self._generator, run.seed + number)
            for number, (name, own) in enumerate(plan.config.learners.items())
        }
        self._members: dict[int, Player] = {}
        self._lesson: int | None = None
        self.recordings: dict[int, Recording] = {}
        """Of the last series."""

    def admit(self, sources: Mapping[int, str | PolicyFile], dropped: Collection[int]) -> None:
        """Members of the pool, by number."""
        plan = self._plan
        for number in dropped:
            del self._members[number]
        for number, source in sources.items():
            if isinstance(source, str):
                self._members[number] = Bot(plan.setup, source)
            else:
                policy = Policy.assemble(source, plan.code)
                policy = quickest(policy, plan.setup, plan.config.run, self._generator.device)
                self._members[number] = PolicyPlayer(policy, self._generator)

    def open_field(
        self, lesson: int, seating: Integers, bots: Sequence[str], first_seeds: Sequence[int]
    ) -> None:
        """In `seating`, the learners are numbered first, then the `bots`, then the pool's members."""
        if self._lesson is not None:
            self.runner.close()
            self._plan.setup_of(self._lesson).close()
        self._lesson, self._training, setup = lesson, False, self._plan.setup_of(lesson)
        seats = torch.from_numpy(seating)
        live = players_for(list(self.learners.values()), setup, seats, self._generator)
        self._seated = dict(enumerate([*live, *(Bot(setup, bot) for bot in bots)]))
        self._first_member = len(self._seated)
        sim = setup.simulator(len(seating), self._device)
        seeds = first_seeds[self.rank.number] + torch.arange(sim.matches)
        self.runner = Runner(sim, self._seated.__getitem__, seats, seeds, self._generator)

    def roll_out(self, upcoming: Integers, at_once: bool, seed: int, seconds: float) -> Results:
        """The new seating waits for each match's end, unless it is to hold `at_once`."""
        if not self._training:
            self.runner.sim.begin_training()
            self._training = True
        self.runner.upcoming.copy_(torch.from_numpy(upcoming))
        if at_once:
            self.runner.seating.copy_(self.runner.upcoming)
        self._keep_seated()
        self._generator.manual_seed(seed + self.rank.number)
        return self.runner.roll_out(self._plan.config.run.ticks, time.monotonic() + seconds)

    def contradiction(self) -> str | None:
        return self.runner.sim.contradiction()

    def learn(self, progress: Sequence[float]) -> Statistics:
        """A `Diverged` from here holds the learner's name, and the cause."""
        learn_together(list(self.learners.values()), progress, self.rank)
        statistics = {}
        for name, learner in self.learners.items():
            try:
                statistics[name] = learner.conclude()
            except Diverged as cause:
                raise type(cause)(name, str(cause)) from None
        return statistics

    def start_again(self, learner: str, origin: PolicyFile) -> None:
        self.learners[learner].start_again(Policy.assemble(origin, self._plan.code))

    def play(
        self,
        shares: Sequence[tuple[Integers, Integers]],
        watch: Collection[int],
        lesson: int,
        greedy: bool,
        bots: Mapping[int, str],
        opening: int,
        seconds: float,
    ) -> Results | None:
        """Its own seating and seeds, among the `shares`. The leader records those that it is to `watch`.

        None if it has no share, or ran out of time.
        """
        (seating, seeds), setup = shares[self.rank.number], self._plan.setup_of(lesson)
        self.recordings = {}
        if not len(seeds):
            return None
        players = self._members | {number: Bot(setup, bot) for number, bot in bots.items()}
        for number in np.unique(seating).tolist() if greedy else ():
            if isinstance(own := players[number], PolicyPlayer):
                players[number] = PolicyPlayer(own.policy, self._generator, greedy)
        self._generator.manual_seed(int(seeds[0]) + (self.rank.number << 52))
        watch = () if self.rank.number else watch
        series = setup, self._device, players.__getitem__, seating, seeds, watch, self.recordings.__setitem__
        try:
            return play_series(*series, opening=opening, seconds=seconds)
        except OutOfTime:
            return None

    def save(self) -> dict[str, Tensor]:
        saved = under("runner", self.runner.save())
        for number, learner in enumerate(self.learners.values()):
            carried = {
                name: own.float() if own.is_floating_point() else own
                for name, own in learner.carried().items()
            }
            saved |= under(f"learner/{number}/carried", carried)
            saved |= {} if self.rank.number else under(f"learner/{number}", learner.save())
        return {name: tensor.to("cpu", copy=True) for name, tensor in saved.items()}

    def restore(self, ranks: Sequence[Mapping[str, Tensor]], same_field: bool) -> None:
        """From what all ranks saved. In the `same_field`, each takes up its own matches if it can."""
        own = ranks[self.rank.number if same_field else 0]
        same_matches = same_field and self.runner.restore(within("runner", own))
        for number, learner in enumerate(self.learners.values()):
            learner.restore(within(f"learner/{number}", ranks[0]))
            for name, tensor in learner.carried().items() if same_matches else ():
                tensor.copy_(own[f"learner/{number}/carried/{name}"].view_as(tensor))
        self._keep_seated()

    def obstacles(self) -> list[str]:
        """Why any of its work cannot be replayed as a graph."""
        graphs = [self.runner.graph, *(own for learner in self.learners.values() for own in learner.graphs)]
        return [graph.obstacle for graph in graphs if graph.obstacle]

    def _keep_seated(self) -> None:
        """A member that has been dropped plays its training matches to their end."""
        numbers = set(torch.cat([self.runner.seating, self.runner.upcoming]).unique().tolist())
        for number in [own for own in self._seated if own >= self._first_member and own not in numbers]:
            del self._seated[number]
        for number in numbers - self._seated.keys():
            self._seated[number] = self._members[number - self._first_member]
