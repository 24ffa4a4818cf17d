"""`arena league`."""

from __future__ import annotations

import os
import sys
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from arena.cli.advice import next_steps, resumption
from arena.cli.flags import AsJson, Code, Device, GameOptions, Overrides, assignments
from arena.evaluation.standings import print_standings
from arena.terminal import clock, command_line, complain, console, print_json, say

if TYPE_CHECKING:
    from rich.console import Console

    from arena.league.launch import Launch
    from arena.league.progress import TrainingResult

SNAPSHOTS_AT_THE_END = 10


def league(
    league: Annotated[
        str | None, Argument(metavar="LEAGUE", help="A ready league's name, or a TOML file.")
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
    device: Device = None,
    options: GameOptions = None,
    overrides: Overrides = None,
    resume: Annotated[Path | None, Option(metavar="RUN", help="Go on with this run.")] = None,
    code: Code = None,
    as_json: AsJson = False,
) -> None:
    """Train a league. With no arguments: Tron, for two minutes."""
    changes = assignments("--option", options), assignments("--set", overrides)
    os.environ.setdefault("SDL_VIDEODRIVER", "dummy")  # no env needs a window to draw its frames
    from arena.league.follower import follow_if_launched
    from arena.league.launch import Launch

    if follow_if_launched():
        return
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        budget: dict[str, Any] = {"time": time, "steps": steps, "seed": seed, "device": device}
        with closing(Launch.of(league, game, out, resume, *changes, code or (), **budget)) as launch:
            result = _train(console(), launch)
    if as_json:
        print_json(result.to_dict())


def _train(out: Console, launch: Launch) -> TrainingResult:
    from arena.league.display import Display, profile

    config, spec = launch.plan.config, launch.plan.spec
    for line in [launch.describe(), *spec.describe(), *launch.plan.remarks]:
        say(out, line)
    with out.status("Checking the game."):
        faults = launch.prepare()
    if ticks := launch.plan.config.rating.opening:
        say(out, f"Rated matches open with {ticks} random tick{'s' * (ticks > 1)}, from both sides.")
    for line in launch.describe_the_champion():
        say(out, line)
    for fault in faults:
        complain(f"warning: {fault}")
    budget = [f"{config.run.steps:,} steps"] if config.run.steps else []
    budget += [clock(config.run.time)] if config.run.time else []
    learners, folder = ", ".join(config.learners), launch.folder().path
    say(out, f"Training {learners} on {config.game.id} up to {' or '.join(budget)}, in {folder}")
    try:
        with closing(Display(out, not spec.head_to_head)) as display:
            result = launch.train([display])
    except (KeyboardInterrupt, SystemExit):
        say(out, f"Stopped. Go on from the last checkpoint with:\n  {command_line(*resumption(launch))}")
        raise

    if reached := result.reached:
        say(out, f"{reached.player} met the target after {clock(reached.seconds)}: {reached.marks}.")
    elif not display.saw_training:
        say(out, "That budget was already spent. A larger one extends the run.")
    rating = clock(result.rating_seconds)
    say(out, f"\n{result.steps:,} steps in {clock(result.seconds)}, with {rating} of rating")
    if display.saw_training:
        say(out, profile(result.phases))
    print_standings(out, result, SNAPSHOTS_AT_THE_END)
    say(out, "\nNext:")
    for words in next_steps(launch, result):
        say(out, f"  {command_line(*words)}")
    return result
