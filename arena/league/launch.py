"""Starting and resuming leagues. Everything is checked and compiled before anything is written."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path
from typing import Any, Self
from warnings import warn

import tomli_w

from arena.accel.backend import Backend, select_backend
from arena.check.suite import quick_check
from arena.config.plan import Plan, plan_league, plan_resumption
from arena.config.resolve import under_key
from arena.distributed.communicator import Communicator, RankLost
from arena.distributed.launcher import Launcher, launched_rank
from arena.distributed.signals import deferred_signals
from arena.errors import InputError, WriteFailed, described
from arena.evaluation.diagnosis import NO_PROGRESS, diagnose
from arena.evaluation.resolve import listed
from arena.files import write_whole
from arena.league.callbacks import Callback, load_callback, require_callback
from arena.league.checkpoint import Checkpoint
from arena.league.display import Display
from arena.league.follower import follow, follow_if_launched
from arena.league.league import League
from arena.league.progress import TrainingResult
from arena.league.rank import Rank, warm_up
from arena.league.resources import require_room, share_out
from arena.league.same_rules import require_same_rules
from arena.league.tensorboard import TensorBoardLogger
from arena.runs.folder import Run
from arena.runs.ladder import ladder_of
from arena.schema import plain
from arena.sim.catalogue import names_code
from arena.sim.devices import choose_devices, threads
from arena.sim.user_code import reference_to
from arena.terminal import console, say

RUNS_FOLDER = Path("runs")

PathText = str | os.PathLike[str]


class Launch:
    """A league that is ready to go. It takes charge of the plan, and closes it."""

    def __init__(self, plan: Plan, run: Run | None, resuming: bool = False) -> None:
        """With no `run`, it gets a numbered folder."""
        self.plan, self.run, self._resuming, config = plan, run, resuming, plan.config
        with ExitStack() as on_failure:
            on_failure.callback(plan.close)
            with under_key("run.callbacks"):
                self._callbacks = list(map(load_callback, config.run.callbacks))
            saved = Checkpoint.load(self.folder()) if resuming else None
            devices = choose_devices(config.run.device, plan.spec, config.bots_in_play())
            self.devices = share_out(plan, devices, len(saved.ranks) if saved else None)
            networks = (policy.network for policy in plan.policies.values() if policy.network.fits_kernels)
            sizes = [sum(map(math.prod, pairwise(network.widths))) for network in networks]
            machine = self.devices.learning, self.devices.threads
            self.backend = select_backend(
                config.run.backend, *machine, config.run.precision, plan.spec.compiled, sizes
            )
            require_room(plan, self.devices)
            on_failure.pop_all()
        self._launcher = Launcher(follow.__module__, self.devices.processes, self.devices.threads)

    @classmethod
    def of(
        cls,
        league: PathText | None,
        game: str | None,
        out: PathText | None,
        resume: PathText | None,
        options: Mapping[str, Any],
        overrides: Mapping[str, Any],
        code: Sequence[str] = (),
        **run_keys: Any,
    ) -> Self:
        """The arguments are those of `train`."""
        options, overrides, run_keys = map(plain, (options, overrides, run_keys))
        named = {"game.id": game} | {f"run.{key}": value for key, value in run_keys.items()}
        changes = dict(overrides) | {key: value for key, value in named.items() if value is not None}
        changes |= {f"game.options.{key}": value for key, value in options.items()}
        league = None if league is None else os.fspath(league)
        run = None if out is None else Run(Path(out).expanduser())
        if launched_rank() and resume is None:  # after a lost rank, torchrun repeats the command
            if out is None and int(os.environ.get("TORCHELASTIC_MAX_RESTARTS", 0)):
                raise InputError("give --out RUN, so that a restart can find the run and resume it.")
            resume = out if run and run.league_file.exists() else None
        if resume is None:
            if run:
                run.require_vacant()
            return cls(plan_league(league, changes, code), run)
        resumed = Run.open(Path(resume).expanduser())
        if run and run.path.resolve() != resumed.path.resolve():
            raise InputError("a run resumes in its own folder. Leave out --out, or copy the folder first.")
        return cls(plan_resumption(resumed, league, changes, code), resumed, resuming=True)

    def describe(self) -> str:
        """The devices and the back end, with any learner that it does not train."""
        plan, line = self.plan, f"{self.devices.describe()}, with {self.backend.describe()}"
        by_torch = [
            name
            for name, learner in plan.config.learners.items()
            if self.backend is Backend.KERNELS
            and not plan.algorithm(name).learns_by_kernels(
                plan.policies[name], plan.settings(name), learner.critic
            )
        ]
        return line + (f". Torch computes the updates of {', '.join(by_torch)}." if by_torch else ".")

    def prepare(self) -> list[str]:
        """Check the game, and compile all of it before the run's clock starts. Returns warnings."""
        plan, warnings = self.plan, []
        for spec in (plan.spec, *plan.lessons):
            warnings += quick_check(spec, names_code(plan.config.game.id), plan.config.bots_in_play())
        warm_up(plan, self.devices, self.backend)
        self._facts = plan.new_facts()
        if self._resuming:
            require_same_rules(self.folder(), plan.spec, self._facts.behaviour)
        return list(dict.fromkeys(warnings))

    def close(self) -> None:
        self._launcher.close()
        self.plan.close()

    def folder(self) -> Run:
        self.run = self.run or Run.numbered(RUNS_FOLDER, self.plan.name)
        return self.run

    def train(self, callbacks: Sequence[Callback] = ()) -> TrainingResult:
        run, plan, devices = self.folder(), self.plan, self.devices
        with (
            run.sole_writer(),
            self._launcher.assembled() as communicator,
            deferred_signals() as interrupted,
            threads(devices.threads),
        ):
            try:
                machine = devices.learning.type, devices.threads, self.backend
                communicator.broadcast((plan.config, plan.code, plan.opponent, *machine))
                result = self._lead(run, communicator, [*callbacks, *self._callbacks], interrupted)
            except (OSError, RankLost, WriteFailed) as error:
                if not run.newest_checkpoint() or plan.opponent:
                    raise
                raise InputError(
                    f"{described(error)}\n--resume {run.path} goes on from the last checkpoint."
                ) from error
            communicator.broadcast(result)
        return result

    def _lead(
        self, run: Run, communicator: Communicator, callbacks: list[Callback], interrupted: Callable[[], bool]
    ) -> TrainingResult:
        settings = tomli_w.dumps(self.plan.config.model_dump(mode="json", exclude_none=True))
        if not self._resuming:
            run.require_vacant()
            run.database.create(self._facts)
            write_whole(run.league_file, settings.encode())
        league = League(self.plan, run, Rank(self.plan, self.devices, self.backend, communicator))
        run.database.upgrade(self._facts)
        write_whole(run.league_file, settings.encode())  # a new budget, now that the run is known to open
        with closing(TensorBoardLogger(run, settings, league.progress)) as logger:
            league.train([logger, *callbacks], interrupted)
        ledger = run.database.ledger()
        ladder = ladder_of(ledger)
        self.diagnosis = diagnose(ledger, ladder)
        return TrainingResult.of(run, ladder, self.diagnosis, league.progress, league.phases())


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
    code: str | type | Sequence[str | type] | None = None,
    callbacks: Sequence[Callback] = (),
    progress: bool | None = None,
) -> TrainingResult:
    """Train a league, as `arena league` does, and return its ladder.

    `options` are the game's. `overrides` are league-file keys, dotted, as for `--set`. `code` names the
    classes of your own that a stored run or policy needs. `progress` shows by default in a terminal or a
    notebook.
    """
    changes, named = _with_references(overrides or {}), listed(code)
    callbacks = [require_callback(callback, "each of the callbacks") for callback in callbacks]
    if result := follow_if_launched():
        return result
    budget: dict[str, Any] = {"time": time, "steps": steps, "seed": seed, "device": device}
    with ExitStack() as stack:
        launch = Launch.of(league, game, out, resume, options or {}, changes, named, **budget)
        stack.callback(launch.close)
        terminal, shown = console(stderr=True), []
        if terminal.is_terminal or terminal.is_jupyter if progress is None else progress:
            say(terminal, launch.describe())
            shown = [stack.enter_context(closing(Display(terminal, not launch.plan.spec.head_to_head)))]
        for fault in launch.prepare():
            warn(fault, stacklevel=2)
        result = launch.train([*shown, *callbacks])
    for finding in (line for line in result.findings if line.startswith(NO_PROGRESS)):
        warn(finding, stacklevel=2)
    return result


def _with_references(value: Any) -> Any:
    """With `module:name` in place of each class, so that it can be written in the run's league file."""
    if isinstance(value, Mapping):
        return {key: _with_references(item) for key, item in value.items()}
    return [_with_references(item) for item in value] if isinstance(value, list) else reference_to(value)
