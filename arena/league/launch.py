"""Starting and resuming leagues. Everything is checked and compiled before anything is written."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import tomli_w

from arena.accel.backend import Backend, select_backend
from arena.check.suite import quick_check
from arena.config.keys import under_key
from arena.config.load import option_keys
from arena.config.plan import Plan, plan_league, plan_resumption
from arena.config.symmetries import require_true_symmetries
from arena.distributed.communicator import Communicator, RankLost
from arena.distributed.launcher import Launcher, launched_rank
from arena.distributed.signals import deferred_signals
from arena.errors import InputError, WriteFailed, described
from arena.files import PathText, write_whole
from arena.league.callbacks import Callback, load_callback
from arena.league.checkpoint import Checkpoint
from arena.league.exact_judge import ExactJudge
from arena.league.follower import follow
from arena.league.league import League
from arena.league.progress import TrainingResult
from arena.league.rank import Rank
from arena.league.resources import fills_a_gpu, has_few_steps, is_heavy, require_room, share_out
from arena.league.same_rules import require_same_rules
from arena.league.tensorboard import TensorBoardLogger
from arena.league.warm_up import fill_cache, warm_up
from arena.nn.executors.choice import fits_kernels
from arena.runs.folder import Run
from arena.schema import plain
from arena.sim.catalogue import names_code
from arena.sim.devices import CPU, choose_devices, threads
from arena.sim.outside.handover import Handover
from arena.sim.outside.spec import OutsideSpec
from arena.sim.random_play import usual_opening
from arena.user_code.pickling import dumps

RUNS_FOLDER = Path("runs")
ONE_PROCESS = (
    "run.processes is ignored: a league has one process on Windows, or if it uses code that the running "
    "script or notebook defines. Put that code in a module."
)


class Launch:
    """A league that is ready to go. It takes charge of the plan, and closes it."""

    def __init__(self, plan: Plan, run: Run | None, resuming: bool = False) -> None:
        """With no `run`, it gets a numbered folder."""
        self.plan, self.run, self._resuming = plan, run, resuming
        config = plan.config
        with ExitStack() as on_failure:
            on_failure.callback(plan.close)
            with under_key("run.callbacks"):
                self._callbacks = list(map(load_callback, config.run.callbacks))
            # A damaged checkpoint is refused now. The league reads it again once it holds the run's lock.
            saved = Checkpoint.load(self.folder()) if resuming else None
            tried = config.bots_in_play(), config.views_to_try()
            devices = choose_devices(config.run.device, plan.spec, *tried, is_heavy(plan), fills_a_gpu(plan))
            self.devices = share_out(plan, devices, len(saved.ranks) if saved else None)
            networks = (policy.network for policy in plan.policies.values() if fits_kernels(policy.network))
            sizes = [sum(map(math.prod, pairwise(network.widths))) for network in networks]
            machine = self.devices.learning, self.devices.threads
            self.backend = select_backend(config.run.backend, *machine, has_few_steps(plan), sizes)
            require_room(plan, self.devices)
            for spec in () if launched_rank() else plan.specs:
                spec.share_cores(self.devices.processes)
            on_failure.pop_all()
        self._launcher = Launcher(follow.__module__, self.devices.processes, self.devices.threads)

    @classmethod
    def of(
        cls,
        league: str | Mapping[str, Any] | None,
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
        changes |= option_keys(options)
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
        on_kernels = self.backend is Backend.KERNELS
        by_torch = [name for name in plan.policies if on_kernels and not plan.learns_by_kernels(name)]
        return line + (f". Torch computes the updates of {', '.join(by_torch)}." if by_torch else ".")

    def prepare(self) -> list[str]:
        """Check the game, and compile all of it before the run's clock starts. Returns warnings."""
        plan, config, warnings = self.plan, self.plan.config, []
        fill_cache(plan, self.backend)
        bots, views = config.bots_in_play(), config.views_in_play()
        for spec in plan.specs:
            warnings += quick_check(spec, names_code(config.game.id), bots, views)
        for name in plan.policies:
            require_true_symmetries(config, name, plan.spec, plan.algorithm(name).league_setup.searches)
        if (config.run.processes or 1) > 1 == self.devices.processes and self.devices.learning == CPU:
            warnings.append(ONE_PROCESS)
        warm_up(plan, self.devices, self.backend)
        if config.rating.opening is None:  # the one default that waits until all is compiled
            rating = config.rating.model_copy(update={"opening": usual_opening(plan.spec, views)})
            self.plan = replace(plan, config=config.model_copy(update={"rating": rating}))
        self._facts = plan.new_facts()
        self._judge = ExactJudge.if_cheap(plan)
        if self._resuming:
            require_same_rules(self.folder(), plan.spec, self._facts.behaviour)
        return list(dict.fromkeys(warnings))

    def describe_the_champion(self) -> list[str]:
        """After `prepare`, if it is not chosen by a test of matches."""
        if self.plan.config.rating.champion != "least_exploitable":
            return []
        if self._judge:
            return ["The champion is the snapshot that a best response wins least from, worked out exactly."]
        return [
            "The champion is the newest snapshot: near an equilibrium, matches cannot tell which is safest."
        ]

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
            threads(devices.torch_threads),
        ):
            try:
                machine = devices.learning.type, devices.threads, self.backend
                league = plan.config, plan.code, plan.opponent, dumps(self._handover())
                communicator.broadcast((*league, *machine))
                result = self._lead(run, communicator, [*callbacks, *self._callbacks], interrupted)
            except (OSError, RankLost, WriteFailed) as error:
                if not run.newest_checkpoint() or plan.opponent:
                    raise
                raise InputError(
                    f"{described(error)}\n--resume {run.path} goes on from the last checkpoint."
                ) from error
            communicator.broadcast(result)
        return result

    def _handover(self) -> Handover:
        """Torchrun's ranks find the env themselves, since their machines may have other paths."""
        specs = [spec for spec in self.plan.specs if isinstance(spec, OutsideSpec)]
        if not specs or self.devices.processes == 1:
            return Handover()
        sources = {} if launched_rank() else {self.plan.config.game.id: specs[0].source}
        return Handover(sources, {Handover.key(spec.options): spec.sample for spec in specs})

    def _lead(
        self, run: Run, communicator: Communicator, callbacks: list[Callback], interrupted: Callable[[], bool]
    ) -> TrainingResult:
        settings = tomli_w.dumps(self.plan.config.model_dump(mode="json", exclude_none=True))
        if not self._resuming:
            run.require_vacant()
            run.database.create(self._facts)
            write_whole(run.league_file, settings.encode())
        with closing(Rank(self.plan, self.devices, self.backend, communicator)) as rank:
            league = League(self.plan, run, rank, self._judge)
            if self._resuming:  # only now that the run is known to open
                run.database.upgrade(self._facts)
                write_whole(run.league_file, settings.encode())  # it may have a new budget
            with closing(TensorBoardLogger(run, settings, league.progress)) as logger:
                league.train([logger, *callbacks], interrupted)
        progress = league.progress
        return TrainingResult.of(
            run.database.ledger(),
            run=str(run.path),
            reached=progress.reached,
            rating_seconds=progress.rating_seconds,
            phases=league.phases(),
        )
