"""Starting and resuming leagues. Everything is checked and compiled before anything is written."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

import tomli_w
import torch

from arena.errors import InputError
from arena.files import write_whole
from arena.league.board import Board
from arena.league.league import League
from arena.league.plan import plan_league, plan_resumption
from arena.league.progress import Status
from arena.league.signals import deferred_signals
from arena.runs.folder import Run
from arena.runs.ladder import Ladder, read_ladder
from arena.sim.devices import choose_devices, trace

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
        **run_keys: Any,
    ) -> None:
        named = {"game.id": game} | {f"run.{key}": value for key, value in run_keys.items()}
        changes = dict(overrides) | {key: value for key, value in named.items() if value is not None}
        changes |= {f"game.options.{key}": value for key, value in options.items()}
        league = None if league is None else os.fspath(league)
        self._resuming = resume is not None
        self.run = None if out is None else Run(Path(out).expanduser())
        if resume is not None:
            resumed = Run.open(Path(resume).expanduser())
            if self.run and self.run.path.resolve() != resumed.path.resolve():
                raise InputError(
                    "a run resumes in its own folder. Leave out --out, or copy the folder first."
                )
            self.run, self.plan = resumed, plan_resumption(resumed, league, changes)
        else:
            self.plan = plan_league(league, changes)
            if self.run:
                self.run.require_vacant()
        self.devices = choose_devices(
            self.plan.config.run.device, self.plan.setup, self.plan.config.bots_in_play()
        )

    def compile(self) -> None:
        """Run each part of the game once, so that none compiles on the run's clock."""
        bots = self.plan.config.bots_in_play()
        trace(self.plan.setup, self.devices.simulation, bots, matches=1, ticks=len(bots))

    def folder(self) -> Run:
        self.run = self.run or Run.numbered(RUNS_FOLDER, self.plan.name)
        return self.run

    def train(self, show: Callable[[Status], None] = lambda status: None) -> Ladder:
        # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise it hands every
        # minibatch's activations back to the system, and faults them in again.
        torch.empty(30 * 2**20, dtype=torch.uint8)
        run = self.folder()
        settings = tomli_w.dumps(self.plan.config.model_dump(mode="json", exclude_none=True))
        with run.sole_writer(), deferred_signals() as interrupted:
            if not self._resuming:
                run.require_vacant()
                run.database.create()
                write_whole(run.league_file, settings.encode())
            league = League(self.plan, run, self.devices)
            write_whole(run.league_file, settings.encode())  # a new budget, now that the run is known to open
            with closing(Board(run.tensorboard, settings, league.progress)) as board:

                def report(status: Status) -> None:
                    board.update(status)
                    show(status)

                league.train(report, interrupted)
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
) -> Ladder:
    """Train a league, as `arena league` does but silently, and return its ladder.

    `options` are the game's. `overrides` are league-file keys, dotted, as for `--set`.
    """
    launch = Launch(
        league,
        game,
        out,
        resume,
        options or {},
        overrides or {},
        time=time,
        steps=steps,
        seed=seed,
        device=device,
    )
    launch.compile()
    return launch.train()
