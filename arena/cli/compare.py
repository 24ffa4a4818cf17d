"""`arena compare`."""

from __future__ import annotations

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from arena.cli import flags
from arena.errors import InputError
from arena.terminal import clock, console, print_json, say, table

if TYPE_CHECKING:
    from arena.league.compare import Spread


def compare(
    leagues: Annotated[list[str], Argument(metavar="LEAGUE...", help="Ready leagues' names, or TOML files.")],
    vary: Annotated[
        list[str] | None, Option(metavar="DOTTED.KEY=A,B", help="Try each value of a key. May be repeated.")
    ] = None,
    seeds: Annotated[int, Option(metavar="N", min=1, max=32, help="Runs of each league.")] = 3,
    steps: Annotated[str | None, Option(metavar="N", help="Each run's budget: 500000, 2M.")] = None,
    time: Annotated[str | None, Option("--time", metavar="TIME", help="Each run's budget: 90s, 5m.")] = None,
    matches: Annotated[int, Option(metavar="N", min=1, max=1_000_000, help="For each two runs.")] = 200,
    jobs: Annotated[int, Option(metavar="N", min=1, max=256, help="Runs at once, sharing the cores.")] = 1,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Runs already there are resumed. [default: runs/compare-N]")
    ] = None,
    device: flags.Device = None,
    options: flags.GameOptions = None,
    overrides: flags.Overrides = None,
    code: flags.Code = None,
    as_json: flags.AsJson = False,
) -> None:
    """Train leagues on one budget, and judge them by cross-play and by best response."""
    if steps is None and time is None:
        raise InputError("give the budget that each run gets, such as --steps 10M or --time 2m.")
    run_keys = {"run.time": time, "run.steps": steps, "run.device": device}
    keys = flags.assignments("--set", overrides)
    keys |= {key: value for key, value in run_keys.items() if value is not None}
    keys |= {f"game.options.{key}": value for key, value in flags.assignments("--option", options).items()}
    varied = dict(map(_alternatives, vary or ()))
    from arena.league.compare import Compare
    from arena.league.launch import RUNS_FOLDER
    from arena.runs.folder import Run

    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        terminal, plan = console(), Compare(leagues, keys, code or (), varied)
        folder = out or Run.numbered(RUNS_FOLDER, "compare").path
        say(terminal, f"If this stops, the same command with --out {folder} goes on with it.")
        found = plan.run(folder, seeds, matches, jobs, partial(say, terminal))
    if as_json:
        print_json(asdict(found))
        return

    rows = [
        (recipe.name, _cell(recipe.cross_play), _cell(recipe.best_response), clock(recipe.seconds))
        for recipe in sorted(found.leagues, key=lambda recipe: -recipe.cross_play.mean)
    ]
    say(terminal)
    terminal.print(table(["league", "cross-play", "best response", "time"], rows))
    say(terminal, f"\nCross-play is the {found.payoff} against the other leagues' runs.")
    say(terminal, f"Best response is a fresh learner's {found.payoff} against the run: lower is safer.")
    for recipe in (recipe for recipe in found.leagues if recipe.failed_responses):
        say(
            terminal,
            f"{recipe.failed_responses} of the responses to {recipe.name} failed, and count as what needs no "
            "training. A larger budget would tell more.",
        )
    say(terminal, f"Each is the mean ± the standard deviation over {seeds} seed{'s' * (seeds > 1)}.")
    verdict = f"{found.winner} leads" if found.winner else "No league leads"
    say(terminal, f"{verdict} by more than the spread over seeds.")


def _alternatives(text: str) -> tuple[str, list[Any]]:
    """Commas inside brackets or quotes belong to a value."""
    key, _, listed = text.partition("=")
    values = flags.assignments("--vary", [f"values=[{listed}]"])["values"]
    if isinstance(values, str):  # some are words
        words = filter(str.strip, listed.split(","))
        values = [flags.assignments("--vary", [f"value={word}"])["value"] for word in words]
    if len(values) < 2 or not key.strip():
        raise InputError(f"--vary takes a key and two values or more, as in run.ticks=8,16, not '{text}'.")
    return key.strip(), values


def _cell(figure: Spread | None) -> str:
    if figure is None:
        return ""
    return f"{figure.mean:.3f}" + ("" if figure.spread is None else f" ± {figure.spread:.3f}")
