"""The phase in which learners imitate: finding their teachers, handing over, and keeping what was taught."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np

from arena.config.outsiders import is_recorded_play
from arena.config.plan import Plan
from arena.config.resolve import under_key
from arena.datasets.header import SUFFIX
from arena.datasets.replays import dataset_from_replays
from arena.errors import InputError
from arena.forms.source import PlayerSource
from arena.forms.stored import StoredSource
from arena.league.pool import Pool
from arena.league.progress import Progress
from arena.league.rank import Rank
from arena.league.rank_group import RankGroup
from arena.league.retention import gain_since_handover
from arena.nn.policy import PolicyFile
from arena.runs.folder import Run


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
        names = [
            name
            for name, share in shares.items()
            if share < 1 and self._progress.along_schedules() / share >= 1
        ]
        for name in names:
            self._ranks.each(Rank.end_imitation, name)
            self._progress.taught[name] = f"{name}-{len(self._pool.snapshots(learner=name))}"
        return names

    def keep_what_was_taught(
        self, name: str, steps: int, random: np.random.Generator, seconds_left: Callable[[], float]
    ) -> str | None:
        """One that scores below its handover goes back to the last snapshot that clearly did not.

        Returns that snapshot's name. The learner has trained for `steps` since its newest.
        """
        plan, progress, learner = self._plan, self._progress, self._learners[name]
        line = {self._pool.members[number].name: number for number in self._pool.snapshots(learner=name)}
        if (
            progress.taught.get(name) not in line
            or not learner.imitation.keep
            or learner.snapshot.then == "reset"
        ):
            return None
        pupil, teacher = (
            StoredSource.of(name, self._ranks.local.trainers[name].learner.published.frozen()),
            None,
        )
        if not is_recorded_play(text := str(learner.imitate)):
            with suppress(InputError):  # its file may have gone since the handover
                teacher = plan.outsiders.find(text, plan.spec, str(learner.role))
        spec, taught, seeds = (
            plan.spec_of(progress.lesson),
            line[progress.taught[name]],
            plan.config.rating.matches,
        )
        gain = gain_since_handover(
            spec,
            progress.lesson,
            self._pool,
            self._ranks,
            taught,
            pupil,
            teacher,
            steps,
            seeds,
            random,
            seconds_left,
        )
        if gain.mean < 0:
            last = progress.verified.get(name, progress.taught[name])
            self._ranks.each(Rank.take_policy, name, PolicyFile.read(self._run.policy_file(last)))
            return last
        if gain.is_clear:  # one that passed by luck must not be what it goes back to
            progress.verified[name] = f"{name}-{len(line)}"
        return None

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
