"""`arena check`."""

from __future__ import annotations

import sys
from contextlib import closing, redirect_stdout
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from arena.cli.flags import GAME_HELP, AsJson, GameOptions, assignments
from arena.errors import GameError
from arena.terminal import console, print_json, say, table

if TYPE_CHECKING:
    from rich.console import Console

    from arena.check.pace import Figures


def check(
    game: Annotated[str, Argument(metavar="GAME", help=GAME_HELP)],
    options: GameOptions = None,
    cuda: Annotated[bool, Option(help="Also say whether compiled rules could run on CUDA.")] = True,
    as_json: AsJson = False,
) -> None:
    """Look for a game's faults, and measure its speed and fairness. Faults exit 1."""
    from arena.check.suite import Report, full_check
    from arena.config.load import open_named_game

    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        out = console()
        try:
            with closing(open_named_game(game, assignments("--option", options))) as spec:
                for line in spec.describe():
                    say(out, line)
                with out.status(f"Checking {spec.id}"):
                    report = full_check(spec, cuda)
        except GameError as fault:
            report = Report([str(fault)])
        if report.figures:
            _show(out, report.figures)
        advice = report.cuda.in_words() if report.cuda else []
        for line in [*advice, *report.skipped, *(f"fault: {fault}" for fault in report.faults)]:
            say(out, line)
        count = len(report.faults)
        say(out, f"{count} fault{'s' * (count > 1)}." if count else "No faults found.")
    if as_json:
        figures = asdict(report.figures) if report.figures else {}
        found = {"game": game, "faults": report.faults, "skipped": report.skipped}
        print_json(found | figures | {"cuda": report.cuda and report.cuda.as_json()})
    if report.faults:
        raise Exit(1)


def _show(out: Console, figures: Figures) -> None:
    length = (
        f"{figures.matches:,} finished, in {figures.mean_ticks:.1f} ticks on average"
        if figures.matches
        else "that was too short a time for a match to end"
    )
    say(out, f"Random play: {figures.steps_per_second:,.0f} agent-steps/s; {length}.")
    rows = [
        (
            seat.name,
            seat.role,
            *(
                ("", "")
                if seat.score is None
                else (f"{seat.score:.3f}", f"{seat.low:.3f} to {seat.high:.3f}")
            ),
            f"{seat.mean_return:.3f}",
        )
        for seat in figures.seats
    ]
    if rows:
        say(out)
        out.print(table(["seat", "role", "score", "95% interval", "return"], rows, left=(0, 1)))
        say(out)
