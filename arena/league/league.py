"""The league's loop: pair, play, learn, snapshot, rate, save."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain
from statistics import fmean

import numpy as np

from arena.config.plan import Plan, require_same_league
from arena.config.schema import Target
from arena.errors import GameError, InputError, OutOfTime, PlayerFailed, RulesFailed
from arena.league.callbacks import Callback, Status
from arena.league.checkpoint import Checkpoint
from arena.league.evaluator import Evaluator
from arena.league.exact_judge import ExactJudge
from arena.league.imitation import ImitationPhase
from arena.league.matchmaking import WinRates
from arena.league.pool import Pool
from arena.league.progress import Progress, Reached
from arena.league.rank import Rank, Statistics
from arena.league.rank_group import RankGroup
from arena.league.rated_matches import RatedMatches
from arena.league.rating_budget import A_ROUND, RatingBudget
from arena.league.snapshot_schedule import SnapshotSchedule
from arena.league.targets import Examiner
from arena.league.training_matches import TrainingMatches
from arena.learn.trainer import Diverged
from arena.matches.results import Numbers, Results
from arena.matches.seeds import Purpose, stream
from arena.nn.policy import PolicyFile
from arena.runs.folder import Run
from arena.runs.ladder import Ladder, ladder_of
from arena.stopwatch import Stopwatch

PHASES = ("simulate", "act", "play", "learn", "rate", "save")


class League:
    def __init__(self, plan: Plan, run: Run, rank: Rank, judge: ExactJudge | None = None) -> None:
        """Take up the run where its checkpoint left it, or at its beginning."""
        config, spec = plan.config, plan.spec
        self._plan, self._config, self._run, self._trainers = plan, config, run, rank.trainers
        self._judge = judge
        self._news: list[str] = []
        self._told: set[str] = set()
        self._endless: str | None = None
        self._stopwatch = Stopwatch()
        saved = Checkpoint.load(run)
        if saved:
            require_same_league(saved.config, plan, run)
            run.keep_rounds(saved.progress.rounds)
        self.progress = saved.progress if saved else Progress(config.run.steps, config.run.time)
        if saved and saved.config.run.stop_at != config.run.stop_at:
            self.progress.reached = None

        self._pool = Pool(plan, run, self.progress.guests)
        members = len(self._pool.members)
        if self.progress.rounds:  # a new target may name a new guest
            self._pool.add_guests(self.progress.rounds)
            if len(self._pool.members) > members:  # a resume drops the members of an unfinished round
                self.progress.rounds += 1
        self._pool.require_sound()
        self._ranks = RankGroup(rank, self._pool)
        self._budget = budget = RatingBudget(config, self.progress, self._clock)
        self._rated = RatedMatches(spec, self._ranks, run, budget, config.rating.opening or 0)
        self._evaluator = None if plan.opponent else Evaluator(spec, config, self._pool, self._rated, budget)
        self._ladder: Ladder | None = None
        self._imitation = ImitationPhase(plan, run, self._pool, self._ranks, self.progress)
        self._open_matches()
        if saved:
            self._training.keep_win_rates([WinRates(record) for record in saved.records])
            self._training.restore(saved.ranks)
        elif self._ranks.size > 1:  # only the leader has read the policies that learners start from
            self._ranks.each(Rank.restore, [rank.save()], same_seating=False)

    def train(self, callbacks: Sequence[Callback], interrupted: Callable[[], bool]) -> None:
        """Until the budget is spent, the target is reached, a callback stops it, or it is `interrupted`."""
        self._callbacks, self._stopped = callbacks, False
        self._began = time.monotonic() - self.progress.seconds
        config, progress = self._config, self.progress
        self._schedule = SnapshotSchedule(config, self._trainers, self._pool, progress, self._clock)
        self._has_interim = False
        self._save()
        try:
            self._train(interrupted)
        except RulesFailed as error:  # its matches are half played, so they are not saved
            saved = f"Once that is mended, --resume {self._run.path} goes on from the last checkpoint."
            raise GameError(self._with_advice(error, saved)) from None
        except (GameError, PlayerFailed) as error:
            self._save()
            saved = f"The run is saved in {self._run.path}. --resume goes on with it."
            kind = GameError if isinstance(error, GameError) else PlayerFailed
            raise kind(self._with_advice(error, saved)) from error.__cause__
        self._save()
        self._ranks.each(Rank.close)
        self._notify("on_finish", self._status())

    def phases(self) -> dict[str, float]:
        return {phase: self._stopwatch.seconds[phase] for phase in PHASES if phase in self._stopwatch.seconds}

    def _train(self, interrupted: Callable[[], bool]) -> None:
        progress, budget, timing = self.progress, self._config.run, self._stopwatch.timing
        if progress.rounds == 0:
            with timing("rate"):
                self._begin()

        while not (progress.is_finished(budget) or self._stopped or interrupted()):
            try:
                results = self._play()
            except OutOfTime:
                self._abandon_matches()
                break
            with timing("learn"):
                statistics = self._learn(results)
            if contradiction := self._training.contradiction():
                self._save()
                raise InputError(self._with_advice(contradiction, f"The run is saved in {self._run.path}."))
            with timing("rate"):
                taught = self._end_imitations()
                due = [name for name in self._trainers if self._schedule.is_due(name, self._win_rates(name))]
                self._snapshot_and_rate([name for name in self._trainers if name in taught + due])
            progress.seconds = self._clock()
            if progress.seconds - self._saved_at >= budget.checkpoint_every:
                self._save()
            with timing("save"):
                self._notify("on_update", self._status(statistics, matches=len(results.seeds)))
                if names := self._schedule.due_an_interim_one():
                    self._take_interim_snapshots()
                    self._schedule.note(names, self._clock())

        with timing("rate"):
            if interrupted():
                self._snapshot_as_it_stops()
            elif progress.steps_at_final != progress.steps:
                self._hold_final()

    def _play(self) -> Results:
        """A GPU runs behind the host, so there the two phases cannot be timed apart."""
        sims = [ground.runner.sim for ground in self._ranks.local.grounds]
        with self._stopwatch.timing("act" if sims[0].device.type == "cpu" else "play"):
            before = sum(sim.seconds for sim in sims)
            results = self._training.roll_out(*self._budget.seconds_for_a_rollout())
            if sims[0].device.type == "cpu":
                self._stopwatch.add("simulate", sum(sim.seconds for sim in sims) - before)
        return results

    def _learn(self, results: Results) -> Statistics:
        self._ranks.each(Rank.learn, list(map(self._along_schedules, self._trainers)))
        if not self._endless:
            self._endless = self._rated.endless or self._training.spec.endless_matches(results.ticks)
        self._training.matchmaker.observe(results)  # while a GPU works through the update
        played = [self._match_statistics(results, number) for number in range(len(self._trainers))]
        try:
            ranks = self._ranks.each(Rank.take_metrics)
        except Diverged as error:
            name, cause = error.args
            checkpoint = f"its checkpoint from {self._saved_steps:,} steps"
            kept = f"{self._run.path} keeps its snapshots, and {checkpoint}."
            what = f"{name} diverged after {self.progress.steps:,} steps: {cause}"
            raise Diverged(self._with_advice(what, kept)) from None
        statistics = {}
        for name, of_matches in zip(self._trainers, played, strict=True):
            by_rank = [rank[name] for rank in ranks]
            statistics[name] = {key: fmean(one[key] for one in by_rank if key in one) for key in by_rank[0]}
            statistics[name] |= of_matches
        self.progress.steps = sum(trainer.learner.steps for trainer in self._trainers.values())
        self.progress.rollouts += 1
        return statistics

    def _match_statistics(self, results: Results, learner: int) -> dict[str, float]:
        if not (held := results.seating == learner).any():
            return {}
        return {
            "return": results.returns[held].mean(),
            "match_length": results.ticks[held.any(1)].mean(),
            **dict(zip(self._training.spec.metrics, results.metrics[held].mean(0), strict=True)),
        }

    def _along_schedules(self, name: str) -> float:
        """A learner that restarts runs its schedules each time or, with no set length, holds them."""
        learner, along = self._config.learners[name], self.progress.along_schedules()
        share = learner.imitation.share if learner.imitate else 0
        if self._imitation.is_on(name):
            return along / share
        if learner.snapshot.then == "continue":
            return max(along - share, 0) / (1 - share)
        return self._schedule.steps_since(name) / (self._schedule.gap(name) or float("inf"))

    def _end_imitations(self) -> list[str]:
        if names := self._imitation.hand_over():
            for name in names:
                self._news.append(f"{name} has finished imitating, as {self.progress.taught[name]}.")
            self.progress.rollouts_before_lesson = self.progress.rollouts
            self._open_matches()
        return names

    def _snapshot_as_it_stops(self) -> None:
        """They are not rated. They are interim ones wherever a real one would change what follows."""
        learners = self._config.learners.values()
        restarts = any(each.snapshot.then == "reset" or each.imitation.keep for each in learners)
        if self._config.run.steps or restarts:
            self._take_interim_snapshots()
        elif names := self._schedule.trained_since():
            self._end_round(self._take_snapshots(names))

    def _take_interim_snapshots(self) -> None:
        """These play no matches, and the next replace them. So the clock cannot change a seeded run."""
        self._drop_interim_snapshots()
        for name in self._schedule.trained_since():
            learner, self._has_interim = self._trainers[name].learner, True
            self._pool.show_snapshot(name, learner.published, learner.steps, self.progress.rounds)

    def _drop_interim_snapshots(self) -> None:
        if self._has_interim:
            self._run.keep_rounds(self.progress.rounds)
            self._has_interim = False

    def _win_rates(self, name: str) -> WinRates:
        return self._training.matchmaker.win_rates[list(self._trainers).index(name)]

    def _begin(self) -> None:
        self._pool.add_bots(self._config.rated_bots(), 0)
        self._pool.add_guests(0)
        first = self._take_snapshots(list(self._trainers))
        if self._evaluator:
            self._evaluator.rate_first_members(self._random(Purpose.RATING))
        self._schedule.note(list(self._trainers), 0)
        self._end_round(first)

    def _hold_final(self) -> None:
        self._snapshot_and_rate(self._schedule.trained_since(), last=True)
        if self._evaluator:
            self._evaluator.hold_final(self.progress.rounds, self._random(Purpose.RATING))
        self.progress.steps_at_final = self.progress.steps
        self._end_round()

    def _take_snapshots(self, names: Sequence[str]) -> list[int]:
        numbers = list(map(self._snapshot, names))
        if self._judge:
            for number in numbers:
                policies = list(map(self._pool.policy, self._pool.line_up(number)))
                self._run.database.add_exploitability(number, self._judge.exploitability(policies))
        return numbers

    def _snapshot(self, name: str) -> int:
        learner = self._trainers[name].learner
        self._win_rates(name).start_afresh()
        self.progress.snapshot_rollouts[name] = self.progress.rollouts
        return self._pool.add_snapshot(name, learner.published, learner.steps, self.progress.rounds)

    def _snapshot_and_rate(self, names: list[str], last: bool = False) -> None:
        """The `last` snapshots only mark the end of a budget, so they restart no learner."""
        if not names:
            return
        self._drop_interim_snapshots()
        taken_at, seconds_left = self._clock(), partial(self._budget.seconds_until, A_ROUND)
        for name in names:
            steps, random = self._schedule.steps_since(name), self._random(Purpose.EXAMINATION)
            with suppress(OutOfTime):
                if last_good := self._imitation.keep_what_was_taught(name, steps, random, seconds_left):
                    worse = "did worse against its teacher than at the handover"
                    self._news.append(f"{name} {worse}, and goes back to {last_good}.")
        newcomers = self._take_snapshots(names)
        for name in names:
            resets = self._config.learners[name].snapshot.then == "reset"
            if resets and not (last or self._imitation.is_on(name)):
                first = self.progress.taught.get(name, f"{name}-0")
                self._ranks.each(Rank.start_again, name, PolicyFile.read(self._run.policy_file(first)))
                self._win_rates(name).record.clear()
        if self._evaluator:
            self._evaluator.rate_newcomers(self.progress.rounds, self._random(Purpose.RATING))
        with suppress(OutOfTime):
            self._check_targets(newcomers, taken_at)
        self._schedule.note(names, taken_at)
        self._end_round(newcomers)

    def _end_round(self, snapshots: Sequence[int] = ()) -> None:
        self.progress.rounds += 1
        self._ladder = None
        self._run.trim_replays(self._config.run.replay_megabytes)
        self._save()
        for number in snapshots:
            self._notify("on_snapshot", self._status(snapshot=self._pool.members[number].name))

    def _check_targets(self, newcomers: list[int], taken_at: float) -> None:
        progress, lessons = self.progress, self._config.lessons
        seconds_left = partial(self._budget.seconds_until, A_ROUND)
        random = self._random(Purpose.EXAMINATION)
        examiner = Examiner(self._plan, self._pool, self._ranks, random, seconds_left)

        def reached(target: Target, lesson: int) -> Reached | None:
            for number in newcomers:
                if marks := examiner.marks(target, number, lesson):
                    name = self._pool.members[number].name
                    return Reached(player=name, marks=marks, steps=progress.steps, seconds=taken_at)
            return None

        if self._config.run.stop_at:
            progress.reached = reached(self._config.run.stop_at, len(lessons))
        lesson = lessons[progress.lesson] if progress.lesson < len(lessons) and not progress.reached else None
        if lesson and lesson.until and (passed := reached(lesson.until, progress.lesson)):
            progress.lesson, progress.rollouts_before_lesson = progress.lesson + 1, progress.rollouts
            self._news.append(
                f"Lesson {progress.lesson} of {len(lessons)} is passed: {passed.player} has {passed.marks}."
            )
            self._open_matches()

    def _open_matches(self) -> None:
        self._training = TrainingMatches(self._plan, self._pool, self._ranks, self._mixture, self.progress)

    def _abandon_matches(self) -> None:
        """A half-played tick cannot be saved, so new matches begin."""
        win_rates = self._training.matchmaker.win_rates
        self.progress.rollouts_before_lesson = self.progress.rollouts
        self._open_matches()
        self._training.keep_win_rates(win_rates)

    def _save(self) -> None:
        with self._stopwatch.timing("save"):
            self._saved_at = self.progress.seconds = self._clock()
            records = [rates.record for rates in self._training.matchmaker.win_rates]
            Checkpoint(self._config, self.progress, records, self._ranks.each(Rank.save)).save(self._run)
            self._saved_steps = self.progress.steps

    def _with_advice(self, fault: object, about_the_folder: str) -> str:
        """A best response's folder is temporary."""
        return str(fault) if self._plan.opponent else f"{fault}\n{about_the_folder}"

    def _notify(self, event: str, status: Status) -> None:
        try:
            for callback in self._callbacks:
                getattr(callback, event)(status)
        except Exception:  # a fault in a user's callback costs no training
            self._save()
            raise

    def _status(
        self, statistics: Statistics | None = None, matches: int = 0, snapshot: str | None = None
    ) -> Status:
        progress = self.progress
        self._ladder = self._ladder or ladder_of(self._rated.ledger)
        return Status(
            run=str(self._run.path),
            steps=progress.steps,
            seconds=progress.seconds,
            share_done=progress.share_of(self._config.run),
            ladder=self._ladder,
            learners=statistics or {},
            phases=self.phases(),
            stop=partial(setattr, self, "_stopped", True),
            matches=matches,
            snapshot=snapshot,
            lessons_passed=progress.lesson if self._config.lessons else None,
            news=self._take_news() if statistics else (),
        )

    def _take_news(self) -> list[str]:
        """Each standing matter is told once."""
        rank, members = self._ranks.local, self._pool.members
        unrecorded = "A CUDA graph could not be recorded, so that work goes on without"
        standing = {each: f"{unrecorded}: {each}" for each in rank.obstacles()}
        standing |= {self._endless: self._endless} if self._endless else {}
        for number, reason in chain(*self._ranks.each(Rank.forfeits)):
            standing.setdefault(name := members[number].name, f"{name} has forfeited a match: it {reason}.")
        news, self._news = self._news + [standing[key] for key in standing if key not in self._told], []
        self._told.update(standing)
        return news

    def _mixture(self, snapshots: Sequence[int]) -> Numbers:
        return self._rated.ledger.mixture(snapshots)

    def _clock(self) -> float:
        return time.monotonic() - self._began

    def _random(self, purpose: Purpose) -> np.random.Generator:
        """The stream for one piece of this round's work."""
        return stream(self._config.run.seed, purpose, self.progress.rounds)
