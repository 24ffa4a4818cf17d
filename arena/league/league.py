"""The league's loop: pair, play, learn, snapshot, rate, save."""

import time
from collections.abc import Callable

import numpy as np
import torch

from arena.errors import GameError
from arena.league.checkpoint import Checkpoint
from arena.league.config import Target
from arena.league.examiner import examine
from arena.league.field import Field
from arena.league.plan import Plan, require_same_league
from arena.league.pool import Pool
from arena.league.progress import Progress, Reached, Status
from arena.league.recruits import recruit
from arena.league.referee import Referee
from arena.learn.learner import Diverged
from arena.matches.results import Results
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.runs.folder import Run
from arena.sim.devices import Devices
from arena.sim.setup import Setup

ROLLOUTS_A_SNAPSHOT = 48


class League:
    def __init__(self, plan: Plan, run: Run, devices: Devices) -> None:
        """Take up the run where its checkpoint left it, or at its beginning."""
        config, setup = plan.config, plan.setup
        self._plan, self._config, self._run, self._device = plan, config, run, devices.simulation
        self._generator = torch.Generator(devices.learning)
        self._news: list[str] = []
        saved = Checkpoint.load(run)
        if saved:
            require_same_league(saved.config, plan, run)
            run.keep_rounds(saved.progress.rounds)
        self.progress = saved.progress if saved else Progress(config.run.steps, config.run.time)
        if saved and saved.config.run.stop_at != config.run.stop_at:
            self.progress.reached = None

        self._pool = Pool(setup, run, self._generator, plan.code)
        for number in self._pool.snapshots():  # a damaged one is better found now than hours in
            self._pool.player(number)
        self._referee = Referee(setup, self._device, config.rating, self._pool, run)
        self._learners = {
            name: recruit(
                own, plan.policies[name], setup, config.run.ticks, self._generator, config.run.seed + number
            )
            for number, (name, own) in enumerate(config.learners.items())
        }
        self._open_field()
        if saved:
            self._field.matchmaker.records = saved.records
            same_matches = self._field.runner.restore(saved.runner)
            for learner, state in zip(self._learners.values(), saved.learners, strict=True):
                learner.restore(state, same_matches)

    def train(self, report: Callable[[Status], None], interrupted: Callable[[], bool]) -> None:
        """Until the budget is spent, the target is reached, or it is `interrupted`. All is then saved."""
        self._began = time.monotonic() - self.progress.seconds
        self._save()
        try:
            self._train(report, interrupted)
        except GameError as error:
            self._save()
            raise GameError(
                f"{error}\nThe run is saved in {self._run.path}. --resume goes on with it."
            ) from None
        self._save()

    def _train(self, report: Callable[[Status], None], interrupted: Callable[[], bool]) -> None:
        progress, budget = self.progress, self._config.run
        if progress.rounds == 0:
            self._pool.add_bots(self._config.rating.bots or [], 0)
            self._snapshot_and_rate(list(self._learners))

        while not progress.is_finished(budget) and not interrupted():
            random = self._random(Purpose.ROLLOUT, progress.rollouts)
            self._field.pair(progress.rollouts - progress.rollouts_before_lesson, random)
            statistics = self._learn(self._field.runner.roll_out(budget.ticks))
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

    def _learn(self, results: Results) -> dict[str, dict[str, float]]:
        self._field.matchmaker.observe(results)
        statistics = {}
        for number, (name, learner) in enumerate(self._learners.items()):
            try:
                statistics[name] = learner.learn(self.progress.along_schedules())
            except Diverged as cause:
                raise Diverged(
                    f"{name} diverged after {self.progress.steps:,} steps: {cause}\n"
                    f"{self._run.path} keeps its snapshots, "
                    f"and its checkpoint from {self._saved_steps:,} steps."
                ) from None
            held = results.seating == number
            if held.any():
                statistics[name] |= {
                    "return": results.returns[held].mean(),
                    "match_length": results.ticks[held.any(1)].mean(),
                    **dict(zip(self._field.setup.metrics, results.metrics[held].mean(0), strict=True)),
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
        round_number, taken_at = self.progress.rounds, time.monotonic() - self._began
        newcomers = [
            self._pool.add_snapshot(
                name, self._learners[name].policy, self._learners[name].steps, round_number
            )
            for name in names
        ]
        self._referee.rate_newcomers(round_number, newcomers, self._random(Purpose.RATING, round_number))
        if round_number > 0:
            self._examine(newcomers, taken_at)
        self.progress.rounds += 1
        self._save()

    def _examine(self, newcomers: list[int], taken_at: float) -> None:
        progress, lessons = self.progress, self._config.lessons
        random = self._random(Purpose.EXAMINATION, progress.rounds)

        def reached(target: Target, setup: Setup) -> Reached | None:
            for number in newcomers:
                if marks := examine(target, number, self._pool, setup, self._device, random):
                    name = self._pool.members[number].name
                    return Reached(player=name, marks=marks, steps=progress.steps, seconds=taken_at)
            return None

        if self._config.run.stop_at:
            progress.reached = reached(self._config.run.stop_at, self._plan.setup)
        lesson = lessons[progress.lesson] if progress.lesson < len(lessons) and not progress.reached else None
        if lesson and (passed := reached(lesson.until, self._field.setup)):
            self._field.runner.close()
            self._field.setup.close()
            progress.lesson, progress.rollouts_before_lesson = progress.lesson + 1, progress.rollouts
            self._news.append(
                f"Lesson {progress.lesson} of {len(lessons)} is passed: "
                f"{passed['player']} has {passed['marks']}."
            )
            self._open_field()

    def _open_field(self) -> None:
        lesson, learners = self.progress.lesson, list(self._learners.values())
        setup = [*self._plan.lessons, self._plan.setup][lesson]
        first_seed = draw_seed(stream(self._config.run.seed, Purpose.TRAINING_MATCHES, lesson))
        self._field = Field(setup, self._device, self._config, self._pool, learners, first_seed)

    def _save(self) -> None:
        self._saved_at = self.progress.seconds = time.monotonic() - self._began
        self._saved_steps = self.progress.steps
        learners = [learner.save() for learner in self._learners.values()]
        records, runner = self._field.matchmaker.records, self._field.runner.save()
        Checkpoint(self._config, self.progress, records, runner, learners).save(self._run)

    def _status(self, statistics: dict[str, dict[str, float]]) -> Status:
        progress, news, self._news = self.progress, self._news, []
        share = progress.share_of(self._config.run)
        lesson = progress.lesson if self._config.lessons else None
        return Status(progress.steps, progress.seconds, share, self._referee.ladder, statistics, lesson, news)

    def _random(self, purpose: Purpose, counter: int) -> np.random.Generator:
        """The stream for one piece of work. It also reseeds the generator that policies sample with."""
        random = stream(self._config.run.seed, purpose, counter)
        self._generator.manual_seed(draw_seed(random))
        return random
