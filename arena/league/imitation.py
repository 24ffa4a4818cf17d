"""The phase in which learners imitate: finding their teachers, handing over, and keeping what was taught."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.random import Generator

from arena.config.keys import under_key
from arena.config.outsiders import is_recorded_play
from arena.config.plan import Plan
from arena.datasets.header import SUFFIX
from arena.datasets.replays import dataset_from_replays
from arena.errors import InputError
from arena.forms.source import PlayerSource
from arena.forms.stored import StoredSource
from arena.league.pool import Pool
from arena.league.progress import Progress
from arena.league.rank import Rank
from arena.league.rank_group import RankGroup
from arena.matches.results import Numbers
from arena.matches.seating import both_sides, on_shared_seeds
from arena.matches.seeds import draw_seed
from arena.nn.policy import PolicyFile
from arena.rating.head_to_head import cluster_means
from arena.runs.folder import Run

PUPIL, TEACHER = 2**31, 2**31 + 1  # numbers that no member of the pool has
CLEAR = 2.5  # standard errors
SHARE_OF_TRAINING = 0.1  # the most ticks that a comparison plays, for each step since the last snapshot


class ImitationPhase:
    def __init__(self, plan: Plan, run: Run, pool: Pool, ranks: RankGroup, progress: Progress) -> None:
        """It begins for each learner that has a teacher, and has not handed over yet."""
        self._plan, self._run, self._pool, self._ranks, self._progress = plan, run, pool, ranks, progress
        self._learners = plan.config.learners
        for name in filter(self.is_on, self._learners):
            with under_key(f"learners.{name}.imitate"):
                teacher = self._teacher(name)
            ranks.each(Rank.begin_imitation, name, teacher)

    def is_on(self, name: str) -> bool:
        return bool(self._learners[name].imitate) and name not in self._progress.taught

    def hand_over(self) -> list[str]:
        """Each learner whose time has come goes on by its own algorithm. Each is then due a snapshot."""
        shares = {name: self._learners[name].imitation.share for name in filter(self.is_on, self._learners)}
        along = self._progress.along_schedules()
        names = [name for name, share in shares.items() if share < 1 and along / share >= 1]
        for name in names:
            self._ranks.each(Rank.end_imitation, name)
            self._progress.taught[name] = f"{name}-{len(self._pool.snapshots(learner=name))}"
        return names

    def keep_what_was_taught(
        self, name: str, steps: int, random: Generator, seconds_left: Callable[[], float]
    ) -> str | None:
        """One that scores below its handover goes back to the last snapshot that clearly did not.

        Self-play can drift from what was taught, and early updates undo it. Returns that snapshot's name.
        The learner has trained for `steps` since its newest.
        """
        progress, learner = self._progress, self._learners[name]
        line = {self._pool.members[number].name: number for number in self._pool.snapshots(learner=name)}
        taught = progress.taught.get(name)
        if taught not in line or not learner.imitation.keep or learner.snapshot.then == "reset":
            return None
        gain, is_clear = self._gain_since_handover(name, line[taught], steps, random, seconds_left)
        if gain < 0:
            last = progress.verified.get(name, taught)
            self._ranks.each(Rank.take_policy, name, PolicyFile.read(self._run.policy_file(last)))
            return last
        if is_clear:  # one that passed by luck must not be what it goes back to
            progress.verified[name] = f"{name}-{len(line)}"
        return None

    def _gain_since_handover(
        self, name: str, taught: int, steps: int, random: Generator, seconds_left: Callable[[], float]
    ) -> tuple[float, bool]:
        """How much more the learner scores against its teacher than the `taught` snapshot, and if clearly.

        Both play the same seeds, in batches that double until the gap is clear. For recorded play, that
        snapshot stands in for the teacher.
        """
        plan, pool, lesson = self._plan, self._pool, self._progress.lesson
        spec, role, teacher = plan.spec_of(lesson), pool.members[taught].role, None
        pupil = StoredSource.of(name, self._ranks.local.trainers[name].learner.published.frozen())
        if not is_recorded_play(text := str(self._learners[name].imitate)):
            with suppress(InputError):  # its file may have gone since the handover
                teacher = plan.outsiders.find(text, plan.spec, role)
        visitors = {PUPIL: (role, pupil), TEACHER: (role, teacher or pool.source(taught)[1])}
        partners = dict(zip(spec.roles, pool.line_up(pool.snapshots(role)[-1]), strict=True))

        def payoffs(player: int, seeds: int, first_seed: int) -> tuple[Numbers, int]:
            """By seed, and the ticks that they took."""
            line_ups = (list((partners | {role: each}).values()) for each in (player, TEACHER))
            seatings = both_sides(spec, *line_ups)
            series = on_shared_seeds(seatings, seeds * len(seatings), first_seed)
            results, _ = self._ranks.play(*series, lesson=lesson, visitors=visitors, seconds=seconds_left())
            duels = results.duels(*spec.scoring)
            own, ticks = duels.player == player, int(results.ticks.sum())
            return cluster_means(duels.payoffs()[own], results.seeds[duels.match[own]]), ticks

        gains, ticks = np.zeros(0), 0
        while True:
            batch = max(len(gains), plan.config.rating.matches, 2), draw_seed(random)
            (now, some_ticks), (before, more_ticks) = (payoffs(player, *batch) for player in (PUPIL, taught))
            gains, ticks = np.r_[gains, now - before], ticks + some_ticks + more_ticks
            is_clear = abs(gains.mean()) >= CLEAR * gains.std(ddof=1) / np.sqrt(len(gains))
            if is_clear or 2 * ticks > SHARE_OF_TRAINING * steps:
                return float(gains.mean()), bool(is_clear)

    def _teacher(self, name: str) -> PlayerSource | Path:
        """A player, or a data set's file. Replays are made into one, which the run keeps."""
        plan, text, card = self._plan, str(self._learners[name].imitate), self._plan.policies[name].card
        if not (kept := self._run.dataset_file(name)).exists():
            if not is_recorded_play(text):
                return plan.outsiders.find(text, plan.spec, card.role)
            if text.endswith(SUFFIX):
                return Path(text).expanduser().resolve()
            dataset_from_replays(Path(text).expanduser(), plan.spec, card.role, card.view, kept)
        return kept.resolve()
