"""The league's loop: pair, play, learn, snapshot, rate, save."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from statistics import fmean

import numpy as np

from arena.errors import GameError, InputError
from arena.league.allowance import A_ROUND, Allowance
from arena.league.checkpoint import Checkpoint
from arena.league.config import Target
from arena.league.examiner import examine
from arena.league.field import Field
from arena.league.form import Form
from arena.league.guests import load_guests
from arena.league.matchmaking import ROLLOUTS_A_RIVAL
from arena.league.plan import Plan, require_same_league
from arena.league.pool import Pool
from arena.league.progress import Progress, Reached, Status
from arena.league.ranks.crew import Crew
from arena.league.ranks.station import Station, Statistics
from arena.league.referee import Referee
from arena.league.umpire import Umpire
from arena.learn.learner import Diverged
from arena.matches.results import Numbers, Results
from arena.matches.seeds import Purpose, stream
from arena.matches.series import OutOfTime
from arena.players.policy import PolicyFile
from arena.runs.folder import Run
from arena.runs.ladder import Ladder, ladder_of
from arena.stopwatch import Stopwatch

ROLLOUTS_A_SNAPSHOT = 48
PHASES = ("simulate", "act", "play", "learn", "rate", "save")


class League:
    def __init__(self, plan: Plan, run: Run, station: Station) -> None:
        """Take up the run where its checkpoint left it, or at its beginning."""
        config, setup = plan.config, plan.setup
        self._plan, self._config, self._run, self._learners = plan, config, run, station.learners
        self._news: list[str] = []
        self._obstacles: set[str] = set()
        self._stopwatch = Stopwatch()
        saved = Checkpoint.load(run)
        if saved:
            require_same_league(saved.config, plan, run)
            run.keep_rounds(saved.progress.rounds)
        self.progress = saved.progress if saved else Progress(config.run.steps, config.run.time)
        if saved and saved.config.run.stop_at != config.run.stop_at:
            self.progress.reached = None

        self._pool = Pool(setup, run)
        self._pool.require_sound(plan.code)
        self._crew = Crew(station, self._pool)
        self._allowance = allowance = Allowance(config, self.progress, self._clock)
        self._umpire = Umpire(setup, self._crew, run, allowance, config.rating.opening or 0)
        self._referee = Referee(setup, config, self._pool, self._umpire, allowance)
        self._ladder: Ladder | None = None
        self._open_field()
        if saved:
            self._field.matchmaker.forms = [Form(record) for record in saved.records]
            self._field.restore(saved.ranks)
        elif self._crew.size > 1:  # only the leader has read the policies that learners start from
            self._crew.each(Station.restore, [station.save()], same_field=False)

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

    def phases(self) -> dict[str, float]:
        return {phase: self._stopwatch.seconds[phase] for phase in PHASES if phase in self._stopwatch.seconds}

    def _train(self, report: Callable[[Status], None], interrupted: Callable[[], bool]) -> None:
        progress, budget, timing = self.progress, self._config.run, self._stopwatch.timing
        if progress.rounds == 0:
            with timing("rate"):
                self._open_season()

        while not progress.is_finished(budget) and not interrupted():
            results = self._play()
            with timing("learn"):
                statistics = self._learn(results)
            if contradiction := self._field.contradiction():
                self._save()
                raise InputError(f"{contradiction}\nThe run is saved in {self._run.path}.")
            with timing("rate"):
                self._snapshot_and_rate([name for name in self._learners if self._snapshot_is_due(name)])
            progress.seconds = self._clock()
            if progress.seconds - self._saved_at >= budget.checkpoint_every:
                self._save()
            with timing("save"):
                report(self._status(statistics))

        if progress.steps_at_final != progress.steps and not interrupted():
            with timing("rate"):
                self._close_season()
            report(self._status({}))

    def _play(self) -> Results:
        """A GPU runs behind the host, so there the two phases cannot be timed apart."""
        sim = self._crew.station.runner.sim
        with self._stopwatch.timing("act" if sim.device.type == "cpu" else "play"):
            results = self._field.roll_out(self._allowance.seconds_for_a_rollout())
            if sim.device.type == "cpu":
                self._stopwatch.add("simulate", sim.stopwatch.seconds.pop("simulate", 0))
        return results

    def _learn(self, results: Results) -> Statistics:
        try:
            ranks = self._crew.each(Station.learn, list(map(self._along_schedules, self._learners)))
        except Diverged as error:
            name, cause = error.args
            raise Diverged(
                f"{name} diverged after {self.progress.steps:,} steps: {cause}\n"
                f"{self._run.path} keeps its snapshots, and its checkpoint from {self._saved_steps:,} steps."
            ) from None
        statistics = {}
        for number, name in enumerate(self._learners):
            own = [rank[name] for rank in ranks]
            statistics[name] = {key: fmean(one[key] for one in own if key in one) for key in own[0]}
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

    def _along_schedules(self, name: str) -> float:
        """A learner that restarts runs its schedules each time or, with no set length, holds them."""
        snapshot = self._config.learners[name].snapshot
        if snapshot.then == "continue":
            return self.progress.along_schedules()
        return self._steps_since_snapshot(name) / (self._gap(name) or float("inf"))

    def _gap(self, name: str) -> int | None:
        """Steps between snapshots. By default it widens, so a long run's pool stays small."""
        run, snapshot = self._config.run, self._config.learners[name].snapshot
        usual = max(ROLLOUTS_A_SNAPSHOT * run.matches * run.ticks, self._learners[name].steps // 10)
        return snapshot.every or (usual if snapshot.at_score is None else None)

    def _snapshot_is_due(self, name: str) -> bool:
        gap, score = self._gap(name), self._config.learners[name].snapshot.at_score
        if gap is not None and self._steps_since_snapshot(name) >= gap:
            return True
        rollouts = self.progress.rollouts - self.progress.snapshot_rollouts.get(name, 0)
        return score is not None and rollouts >= ROLLOUTS_A_RIVAL and self._form(name).has_passed(score)

    def _form(self, name: str) -> Form:
        return self._field.matchmaker.forms[list(self._learners).index(name)]

    def _steps_since_snapshot(self, name: str) -> int:
        latest = next(member for member in reversed(self._pool.members) if member.learner == name)
        return self._learners[name].steps - (latest.steps or 0)

    def _open_season(self) -> None:
        self._pool.add_bots(self._config.rating.bots or [], 0)
        for (name, role), policy in load_guests(self._config, self._plan.setup, self._plan.code).items():
            self._pool.add_guest(name, role, policy)
        for name in self._learners:
            self._snapshot(name)
        self._referee.open_season(self._random(Purpose.RATING))
        self._end_round()

    def _close_season(self) -> None:
        self._snapshot_and_rate(
            [name for name in self._learners if self._steps_since_snapshot(name)], last=True
        )
        self._referee.hold_final(self.progress.rounds, self._random(Purpose.RATING))
        self.progress.steps_at_final = self.progress.steps
        self._end_round()

    def _snapshot(self, name: str) -> int:
        learner = self._learners[name]
        self._form(name).start_afresh()
        self.progress.snapshot_rollouts[name] = self.progress.rollouts
        return self._pool.add_snapshot(name, learner.policy, learner.steps, self.progress.rounds)

    def _snapshot_and_rate(self, names: list[str], last: bool = False) -> None:
        """The `last` snapshots only mark the end of a budget, so they restart no learner."""
        if not names:
            return
        taken_at, newcomers = self._clock(), list(map(self._snapshot, names))
        for name in names:
            if self._config.learners[name].snapshot.then == "reset" and not last:
                first = self._pool.members[self._pool.snapshots(learner=name)[0]]
                self._crew.each(Station.start_again, name, PolicyFile.read(self._run.policy_file(first.name)))
                self._form(name).record.clear()
        self._referee.rate_newcomers(self.progress.rounds, self._random(Purpose.RATING))
        with suppress(OutOfTime):
            self._examine(newcomers, taken_at)
        self._end_round()

    def _end_round(self) -> None:
        self.progress.rounds += 1
        self._ladder = None
        self._run.trim_replays(self._config.run.replay_megabytes)
        self._save()

    def _examine(self, newcomers: list[int], taken_at: float) -> None:
        progress, lessons = self.progress, self._config.lessons
        random = self._random(Purpose.EXAMINATION)
        seconds_left = partial(self._allowance.seconds_until, A_ROUND)

        def reached(target: Target, lesson: int) -> Reached | None:
            setup = self._plan.setup_of(lesson)
            for number in newcomers:
                if marks := examine(
                    target, number, self._pool, self._crew, lesson, setup, random, seconds_left
                ):
                    name = self._pool.members[number].name
                    return Reached(player=name, marks=marks, steps=progress.steps, seconds=taken_at)
            return None

        if self._config.run.stop_at:
            progress.reached = reached(self._config.run.stop_at, len(lessons))
        lesson = lessons[progress.lesson] if progress.lesson < len(lessons) and not progress.reached else None
        if lesson and (passed := reached(lesson.until, progress.lesson)):
            progress.lesson, progress.rollouts_before_lesson = progress.lesson + 1, progress.rollouts
            self._news.append(
                f"Lesson {progress.lesson} of {len(lessons)} is passed: "
                f"{passed['player']} has {passed['marks']}."
            )
            self._open_field()

    def _open_field(self) -> None:
        self._field = Field(self._plan, self._pool, self._crew, self._mixture, self.progress)

    def _save(self) -> None:
        with self._stopwatch.timing("save"):
            self._saved_at = self.progress.seconds = self._clock()
            records = [form.record for form in self._field.matchmaker.forms]
            Checkpoint(self._config, self.progress, records, self._crew.each(Station.save)).save(self._run)
            self._saved_steps = self.progress.steps

    def _status(self, statistics: Statistics) -> Status:
        progress, news, self._news = self.progress, self._news, []
        for obstacle in set(self._crew.station.obstacles()) - self._obstacles:
            self._obstacles.add(obstacle)
            news.append(f"A CUDA graph could not be recorded, so that work goes on without: {obstacle}")
        share = progress.share_of(self._config.run)
        lesson = progress.lesson if self._config.lessons else None
        self._ladder = self._ladder or ladder_of(self._umpire.ledger)
        return Status(
            progress.steps, progress.seconds, share, self._ladder, statistics, self.phases(), lesson, news
        )

    def _mixture(self, snapshots: Sequence[int]) -> Numbers:
        return self._umpire.ledger.mixture(snapshots)

    def _clock(self) -> float:
        return time.monotonic() - self._began

    def _random(self, purpose: Purpose) -> np.random.Generator:
        """The stream for one piece of this round's work."""
        return stream(self._config.run.seed, purpose, self.progress.rounds)
