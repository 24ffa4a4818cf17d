"""`arena league`."""

from __future__ import annotations

import os
import shutil
import sys
from contextlib import closing, redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from arena.cli.flags import AsJson, Code, GameOptions, as_typed, assignments
from arena.cli.ladder import print_ladder
from arena.cli.terminal import clock, command_line, complain, console, print_json, say

if TYPE_CHECKING:
    from rich.console import Console

    from arena.league.launch import Launch
    from arena.runs.folder import Run
    from arena.runs.ladder import Ladder

SNAPSHOTS_AT_THE_END = 10


def league(
    league: Annotated[
        str | None,
        typer.Argument(metavar="LEAGUE", help="A ready league's name, or a TOML file."),
    ] = None,
    game: Annotated[str | None, Option("--game", metavar="GAME", help="Train on this game.")] = None,
    out: Annotated[
        Path | None, Option(metavar="RUN", help="The new run's folder. [default: runs/NAME-N]")
    ] = None,
    time: Annotated[
        str | None, Option("--time", metavar="TIME", help="The whole run's budget: 90s, 5m, 2h.")
    ] = None,
    steps: Annotated[str | None, Option(metavar="N", help="The whole run's budget: 500000, 2M.")] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="With --steps, it fixes the run. [default: 0]")
    ] = None,
    device: Annotated[str | None, Option(metavar="auto|cpu|cuda|mps", help="[default: auto]")] = None,
    options: GameOptions = None,
    overrides: Annotated[
        list[str] | None,
        Option("--set", metavar="DOTTED.KEY=VALUE", help="A league-file key. May be repeated."),
    ] = None,
    resume: Annotated[Path | None, Option(metavar="RUN", help="Go on with this run.")] = None,
    code: Code = None,
    as_json: AsJson = False,
) -> None:
    """Train a league. With no arguments: Tron, for two minutes."""
    changes = assignments("--option", options), assignments("--set", overrides)
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # no env needs a window to draw its frames
    from arena.league.launch import Launch

    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        budget: dict[str, Any] = {"time": time, "steps": steps, "seed": seed, "device": device}
        with closing(Launch(league, game, out, resume, *changes, code or (), **budget)) as launch:
            ladder = _train(console(), launch)
    if as_json:
        print_json(asdict(ladder) | {"run": str(launch.folder().path), "reached": launch.reached})


def _train(out: Console, launch: Launch) -> Ladder:
    from arena.cli.display import Display
    from arena.sim.catalogue import names_code, split_id

    config, setup = launch.plan.config, launch.plan.setup
    for line in [launch.devices.describe(), *setup.describe()]:
        say(out, line)
    with out.status(
        "Compiling and checking the game. It is cached for next time."
        if setup.compiled
        else "Checking the game."
    ):
        faults = launch.prepare()
    for fault in faults:
        complain(f"warning: {fault}")
    run, game = launch.folder(), config.game.id
    budget = [f"{config.run.steps:,} steps"] if config.run.steps else []
    budget += [clock(config.run.time)] if config.run.time else []
    say(out, f"Training {', '.join(config.learners)} on {game} up to {' or '.join(budget)}, in {run.path}")
    resume = ["arena", "league", "--resume", run.path, *(["--game", game] if names_code(game) else [])]
    code = [word for reference in launch.plan.code for word in ("--code", reference)]
    resume += code
    try:
        with closing(Display(out, setup.cooperative)) as display:
            ladder = launch.train(display.update)
    except (KeyboardInterrupt, SystemExit):
        say(out, f"Stopped. Go on from the last checkpoint with:\n  {command_line(*resume)}")
        raise

    if launch.reached:
        reached = launch.reached
        say(
            out,
            f"{reached['player']} reached the target after {clock(reached['seconds'])}: {reached['marks']}.",
        )
        resume += ["--set", "run.stop_at={}"]
    elif not display.saw_training:
        say(out, "That budget was already spent. A larger one extends the run.")
    say(out)
    print_ladder(out, ladder, SNAPSHOTS_AT_THE_END)
    changed = setup.changed_options
    rival = next((player.name for player in ladder.players if player.kind == "bot"), "bot:random")
    match = [
        "arena",
        "match",
        split_id(game)[0] if setup.compiled and not names_code(game) else game,
        run.path,
        rival,
        *code,
    ]
    match += [
        word
        for key, value in changed.items()
        if "\n" not in str(value)
        for word in ("--option", f"{key}={as_typed(value)}")
    ]
    longer = (
        ["--steps", 2 * ladder.steps] if config.run.steps else ["--time", f"{round(2 * ladder.seconds)}s"]
    )
    say(out, "\nNext:")
    for words in (
        ["arena", "watch", _copy_highlights(run)],
        ["arena", "ladder", run.path],
        match,
        [*resume, *longer],
        ["tensorboard", "--logdir", run.tensorboard],
    ):
        say(out, f"  {command_line(*words)}")
    return ladder


def _copy_highlights(run: Run) -> Path:
    """Copy the final's replays to `replays/`, and say where to watch them."""
    from arena.viewer.library import HIGHLIGHTS

    rounds, folder = run.replays_by_round(), HIGHLIGHTS / run.path.resolve().name
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for path in rounds[max(rounds)] if rounds else ():
            shutil.copy(path, folder)
    except OSError as error:
        complain(f"The highlights stay in the run: cannot write {folder}: {error.strerror}.")
        return run.path
    return HIGHLIGHTS
