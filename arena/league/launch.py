"""Starting and resuming leagues. Everything is checked and compiled before anything is written."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any
from warnings import warn

import tomli_w
import torch

from arena.check.suite import quick_check
from arena.errors import InputError
from arena.files import write_whole
from arena.league.board import Board
from arena.league.league import League
from arena.league.plan import plan_league, plan_resumption
from arena.league.progress import Reached, Status
from arena.league.signals import deferred_signals
from arena.runs.folder import Run
from arena.runs.ladder import Ladder, read_ladder
from arena.runs.resolve import listed
from arena.sim.catalogue import names_code
from arena.sim.devices import choose_devices, trace

RUNS_FOLDER = Path("runs")
# Parameters. On an outside env's small batches, more threads only take cores from its workers.
SMALL_NETWORK = 300_000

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
        named = {"game.id": game} | {f"run.{key}": value for key, value in run_keys.items()}
        changes = dict(overrides) | {key: value for key, value in named.items() if value is not None}
        changes |= {f"game.options.{key}": value for key, value in options.items()}
        league = None if league is None else os.fspath(league)
        self.reached: Reached | None = None
        self.rating_seconds = 0.0
        self._resuming = resume is not None
        self.run = None if out is None else Run(Path(out).expanduser())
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
        self.devices = choose_devices(
            self.plan.config.run.device, self.plan.setup, self.plan.config.bots_in_play()
        )
        networks = [policy.network for policy in self.plan.policies.values()]
        sizes = [sum(weights.numel() for weights in network.parameters()) for network in networks]
        if (
            self.plan.setup.pace
            and max(sizes) < SMALL_NETWORK
            and not any(net.senses.grids for net in networks)
        ):
            self.devices = replace(self.devices, threads=1)

    def prepare(self) -> list[str]:
        """Check the game, and compile all of it before the run's clock starts. Returns warnings."""
        config, warnings = self.plan.config, []
        bots = config.bots_in_play()
        for setup in (self.plan.setup, *self.plan.lessons):
            warnings += quick_check(setup, guard_indices=names_code(config.game.id))
            if setup.compiled:
                trace(setup, self.devices.simulation, bots, matches=1, ticks=len(bots))
        return list(dict.fromkeys(warnings))

    def close(self) -> None:
        self.plan.close()

    def folder(self) -> Run:
        self.run = self.run or Run.numbered(RUNS_FOLDER, self.plan.name)
        return self.run

    def train(self, show: Callable[[Status], None] = lambda status: None) -> Ladder:
        # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands every
        # minibatch's activations back to the system, and faults them in again.
        torch.empty(30 * 2**20, dtype=torch.uint8)
        run = self.folder()
        settings = tomli_w.dumps(self.plan.config.model_dump(mode="json", exclude_none=True))
        with run.sole_writer(), deferred_signals() as interrupted, self.devices.in_use():
            if not self._resuming:
                run.require_vacant()
                run.database.create(self.plan.facts)
                write_whole(run.league_file, settings.encode())
            league = League(self.plan, run, self.devices)
            run.database.upgrade(self.plan.facts)
            write_whole(run.league_file, settings.encode())  # a new budget, now that the run is known to open
            with closing(Board(run, settings, league.progress)) as board:

                def report(status: Status) -> None:
                    board.update(status)
                    show(status)

                league.train(report, interrupted)
            self.reached, self.rating_seconds = league.progress.reached, league.progress.rating_seconds
        return read_ladder(run.database)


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
        return launch.train()
