"""The league's loop: pair, play, learn, snapshot, rate, save."""

import time
from collections.abc import Callable

import numpy as np
import torch

from arena.league.checkpoint import Checkpoint
from arena.league.config import LearnerConfig
from arena.league.matchmaking import Matchmaker
from arena.league.plan import Plan, require_same_league
from arena.league.pool import Pool
from arena.league.progress import Progress, Status
from arena.league.referee import Referee
from arena.learn.learner import Learner
from arena.learn.ppo import PPO
from arena.matches.results import Results
from arena.matches.runner import Runner
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.players.bot import Bot
from arena.players.player import Player
from arena.players.policy import Policy, PolicyCard
from arena.runs.folder import Run
from arena.sim.devices import Devices

ROLLOUTS_A_SNAPSHOT = 48


class League:
    def __init__(self, plan: Plan, run: Run, devices: Devices) -> None:
        """Take up the run where its checkpoint left it, or at its beginning."""
        config, setup = plan.config, plan.setup
        self._config, self._setup, self._run = config, setup, run
        self._generator = torch.Generator(devices.learning)
        saved = Checkpoint.load(run)
        if saved:
            require_same_league(saved.config, plan, run)
            run.keep_rounds(saved.progress.rounds)
        self.progress = saved.progress if saved else Progress(config.run.steps, config.run.time)

        self._pool = Pool(setup, run, self._generator)
        for number in self._pool.snapshots():  # a damaged one is better found now than hours in
            self._pool.player(number)
        self._referee = Referee(setup, devices.simulation, config.rating, self._pool, run)
        self._matchmaker = Matchmaker(setup, config, self._pool)
        self._bots = [Bot(setup, bot) for bot in self._matchmaker.bots]
        seating = torch.from_numpy(self._matchmaker.first_seating())
        self._learners = {
            name: self._new_learner(own, number, rows=int((seating == number).sum()))
            for number, (name, own) in enumerate(config.learners.items())
        }
        first_seed = draw_seed(stream(config.run.seed, Purpose.TRAINING_MATCHES))
        sim = setup.simulator(config.run.matches, devices.simulation)
        self._runner = Runner(sim, self._player, seating, first_seed + torch.arange(sim.matches))

        if saved:
            self._matchmaker.records = saved.records
            same_matches = self._runner.restore(saved.runner)
            for learner, state in zip(self._learners.values(), saved.learners, strict=True):
                learner.restore(state, same_matches)

    def train(self, report: Callable[[Status], None], interrupted: Callable[[], bool]) -> None:
        """Until the budget is spent or `interrupted`. Either way, all is saved."""
        progress, budget = self.progress, self._config.run
        self._began = time.monotonic() - progress.seconds
        self._save()
        if progress.rounds == 0:
            self._pool.add_bots(self._config.rating.bots or [], 0)
            self._snapshot_and_rate(list(self._learners))

        while progress.share_of(budget) < 1 and not interrupted():
            self._pair()
            results = self._runner.roll_out(budget.ticks)
            statistics = self._learn(results)
            self._snapshot_and_rate([name for name in self._learners if self._snapshot_is_due(name)])
            progress.seconds = time.monotonic() - self._began
            if progress.seconds - self._saved_at >= budget.checkpoint_every:
                self._save()
            report(self._status(statistics))

        if progress.steps_at_final != progress.steps and not interrupted():
            self._snapshot_and_rate([name for name in self._learners if self._steps_since_snapshot(name)])
            self._referee.hold_final(progress.rounds, self._random(Purpose.RATING, progress.rounds))
            progress.rounds += 1
            progress.steps_at_final = progress.steps
            report(self._status({}))
        self._save()

    def _pair(self) -> None:
        upcoming = self._runner.upcoming.cpu()
        rollout = self.progress.rollouts
        self._matchmaker.pair(upcoming.numpy(), rollout, self._random(Purpose.ROLLOUT, rollout))
        self._runner.upcoming.copy_(upcoming)
        if rollout == 0:
            self._runner.seating.copy_(upcoming)

    def _learn(self, results: Results) -> dict[str, dict[str, float]]:
        self._matchmaker.observe(results)
        statistics = {}
        for number, (name, learner) in enumerate(self._learners.items()):
            statistics[name] = learner.learn(self.progress.along_schedules())
            held = results.seating == number
            if held.any():
                statistics[name] |= {
                    "return": results.returns[held].mean(),
                    "match_length": results.ticks[held.any(1)].mean(),
                    **dict(zip(self._setup.metrics, results.metrics[held].mean(0), strict=True)),
                }
        self.progress.steps = sum(learner.steps for learner in self._learners.values())
        self.progress.rollouts += 1
        return statistics

    def _snapshot_is_due(self, name: str) -> bool:
        """By default the gap widens as the run goes on, so a long run's pool stays small."""
        run, steps = self._config.run, self._learners[name].steps
        usual_gap = max(ROLLOUTS_A_SNAPSHOT * run.matches * run.ticks, steps // 10)
        return self._steps_since_snapshot(name) >= (self._config.learners[name].snapshot.every or usual_gap)

    def _steps_since_snapshot(self, name: str) -> int:
        latest = self._pool.members[self._pool.snapshots(learner=name)[-1]]
        return self._learners[name].steps - (latest.steps or 0)

    def _snapshot_and_rate(self, names: list[str]) -> None:
        if not names:
            return
        round_number = self.progress.rounds
        newcomers = [
            self._pool.add_snapshot(
                name, self._learners[name].freeze(), self._learners[name].steps, round_number
            )
            for name in names
        ]
        self._referee.rate_newcomers(round_number, newcomers, self._random(Purpose.RATING, round_number))
        self.progress.rounds += 1
        self._save()

    def _save(self) -> None:
        self._saved_at = self.progress.seconds = time.monotonic() - self._began
        learners = [learner.save() for learner in self._learners.values()]
        records, runner = self._matchmaker.records, self._runner.save()
        Checkpoint(self._config, self.progress, records, runner, learners).save(self._run)

    def _status(self, statistics: dict[str, dict[str, float]]) -> Status:
        progress, ladder = self.progress, self._referee.ladder
        return Status(
            progress.steps, progress.seconds, progress.share_of(self._config.run), ladder, statistics
        )

    def _random(self, purpose: Purpose, counter: int) -> np.random.Generator:
        """The stream for one piece of work. It also reseeds the generator that policies sample with."""
        random = stream(self._config.run.seed, purpose, counter)
        self._generator.manual_seed(draw_seed(random))
        return random

    def _player(self, number: int) -> Player:
        matchmaker = self._matchmaker
        if number >= matchmaker.first_member:
            return self._pool.player(number - matchmaker.first_member)
        return [*self._learners.values(), *self._bots][number]

    def _new_learner(self, own: LearnerConfig, number: int, rows: int) -> Learner:
        card = PolicyCard.for_seat(self._setup, str(own.role), str(own.view), own.network)
        network = card.build()
        seed = draw_seed(stream(self._config.run.seed, Purpose.WEIGHTS, number))
        network.initialise(torch.Generator().manual_seed(seed))
        return PPO(Policy(card, network), own.settings, self._config.run.ticks, rows, self._generator)
