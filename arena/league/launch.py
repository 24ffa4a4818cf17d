"""Starting and resuming leagues. Everything is checked and compiled before anything is written."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any
from warnings import warn

import tomli_w

from arena.check.suite import quick_check
from arena.errors import InputError, WriteFailed, described
from arena.files import write_whole
from arena.league.board import Board
from arena.league.checkpoint import Checkpoint
from arena.league.league import League
from arena.league.memory import require_room
from arena.league.plan import plan_league, plan_resumption
from arena.league.progress import Reached, Status
from arena.league.ranks.follower import follow
from arena.league.ranks.muster import Muster, share_out
from arena.league.ranks.station import Station
from arena.league.ranks.torchrun import joined, launched_rank
from arena.league.same_rules import require_same_rules
from arena.league.signals import deferred_signals
from arena.league.warm_up import warm_up
from arena.learn.rank import Rank, RankLost
from arena.runs.folder import Run
from arena.runs.ladder import Ladder, read_ladder
from arena.runs.no_progress import failures_to_learn
from arena.runs.resolve import listed
from arena.schema import plain
from arena.sim.catalogue import names_code
from arena.sim.devices import choose_devices

RUNS_FOLDER = Path("runs")

PathText = str | os.PathLike[str]


class Launch:
    """A league that is ready to go. The arguments are those of `train`."""

    def __init__(
        self,
        league: PathText | None,
        game: str | None,
        out: PathText | None,
        resume: PathText | None,
        options: Mapping[str, Any],
        overrides: Mapping[str, Any],
        code: Sequence[str] = (),
        **run_keys: Any,
    ) -> None:
        options, overrides, run_keys = map(plain, (options, overrides, run_keys))
        named = {"game.id": game} | {f"run.{key}": value for key, value in run_keys.items()}
        changes = dict(overrides) | {key: value for key, value in named.items() if value is not None}
        changes |= {f"game.options.{key}": value for key, value in options.items()}
        league = None if league is None else os.fspath(league)
        self.reached: Reached | None = None
        self.rating_seconds = 0.0
        self.phases: dict[str, float] = {}
        self.run = None if out is None else Run(Path(out).expanduser())
        if launched_rank() and resume is None:  # after a lost rank, torchrun repeats the command
            if out is None and int(os.environ.get("TORCHELASTIC_MAX_RESTARTS", 0)):
                raise InputError("give --out RUN, so that a restart can find the run and resume it.")
            resume = out if self.run and self.run.league_file.exists() else None
        self._resuming = resume is not None
        if resume is not None:
            resumed = Run.open(Path(resume).expanduser())
            if self.run and self.run.path.resolve() != resumed.path.resolve():
                raise InputError(
                    "a run resumes in its own folder. Leave out --out, or copy the folder first."
                )
            self.run, self.plan = resumed, plan_resumption(resumed, league, changes, code)
        else:
            if self.run:
                self.run.require_vacant()
            self.plan = plan_league(league, changes, code)
        try:
            config = self.plan.config
            saved = Checkpoint.load(self.folder()) if self._resuming else None
            devices = choose_devices(config.run.device, self.plan.setup, config.bots_in_play())
            self.devices = share_out(self.plan, devices, len(saved.ranks) if saved else None)
            require_room(self.plan, self.devices)
        except InputError:
            self.plan.close()
            raise
        self._muster = Muster(self.devices)

    def prepare(self) -> list[str]:
        """Check the game, and compile all of it before the run's clock starts. Returns warnings."""
        warnings = []
        for setup in (self.plan.setup, *self.plan.lessons):
            warnings += quick_check(
                setup, names_code(self.plan.config.game.id), self.plan.config.bots_in_play()
            )
        warm_up(self.plan, self.devices)
        self._facts = self.plan.new_facts()
        if self._resuming:
            require_same_rules(self.folder(), self.plan.setup, self._facts.behaviour)
        return list(dict.fromkeys(warnings))

    def close(self) -> None:
        self._muster.close()
        self.plan.close()

    def folder(self) -> Run:
        self.run = self.run or Run.numbered(RUNS_FOLDER, self.plan.name)
        return self.run

    def train(self, show: Callable[[Status], None] = lambda status: None) -> Ladder:
        run, plan, devices = self.folder(), self.plan, self.devices
        with (
            run.sole_writer(),
            self._muster.assembled() as rank,
            deferred_signals() as interrupted,
            devices.in_use(),
        ):
            try:
                rank.broadcast((plan.config, plan.code, devices.learning.type, devices.threads))
                self._lead(run, rank, show, interrupted)
            except (OSError, RankLost, WriteFailed) as error:
                if not run.newest_checkpoint():
                    raise
                raise InputError(
                    f"{described(error)}\n--resume {run.path} goes on from the last checkpoint."
                ) from error
            ladder: Ladder = rank.broadcast(read_ladder(run.database))
        return ladder

    def _lead(
        self, run: Run, rank: Rank, show: Callable[[Status], None], interrupted: Callable[[], bool]
    ) -> None:
        settings = tomli_w.dumps(self.plan.config.model_dump(mode="json", exclude_none=True))
        if not self._resuming:
            run.require_vacant()
            run.database.create(self._facts)
            write_whole(run.league_file, settings.encode())
        league = League(self.plan, run, Station(self.plan, self.devices, rank))
        run.database.upgrade(self._facts)
        write_whole(run.league_file, settings.encode())  # a new budget, now that the run is known to open
        with closing(Board(run, settings, league.progress)) as board:

            def report(status: Status) -> None:
                board.update(status)
                show(status)

            league.train(report, interrupted)
        self.reached, self.rating_seconds = league.progress.reached, league.progress.rating_seconds
        self.phases = league.phases()


def follow_if_launched() -> Ladder | None:
    """The whole of the work of a rank that torchrun started, unless it is the leader."""
    if not (rank := launched_rank()) or rank.number == 0:
        return None
    with joined(rank):
        return follow(rank)


def train(
    league: PathText | None = None,
    *,
    game: str | None = None,
    out: PathText | None = None,
    resume: PathText | None = None,
    time: float | str | None = None,
    steps: int | str | None = None,
    seed: int | None = None,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    code: str | Sequence[str] | None = None,
) -> Ladder:
    """Train a league, as `arena league` does but silently, and return its ladder.

    `options` are the game's. `overrides` are league-file keys, dotted, as for `--set`. `code` names
    the encoders of your own that a stored run or policy needs.
    """
    if ladder := follow_if_launched():
        return ladder
    launch = Launch(
        league,
        game,
        out,
        resume,
        options or {},
        overrides or {},
        listed(code),
        time=time,
        steps=steps,
        seed=seed,
        device=device,
    )
    with closing(launch):
        for fault in launch.prepare():
            warn(fault, stacklevel=2)
        ladder = launch.train()
        for finding in failures_to_learn(launch.folder().database.ledger()):
            warn(finding, stacklevel=2)
        return ladder
