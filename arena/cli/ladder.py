"""`arena ladder`."""

from pathlib import Path
from typing import Annotated

import typer

from arena.cli.flags import AsCsv, AsJson
from arena.evaluation.standings import print_standings, standings_json, write_csv
from arena.terminal import clock, console, print_json, say


def ladder(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    csv: AsCsv = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's ratings, and what they hide."""
    from arena.evaluation.diagnosis import diagnose
    from arena.evaluation.resolve import is_unfinished
    from arena.runs.folder import Run
    from arena.runs.ladder import ladder_of

    opened = Run.open(run)
    ledger = opened.database.ledger()
    ratings = ladder_of(ledger)
    diagnosis = diagnose(ledger, ratings)
    if csv:
        write_csv(csv, ratings, diagnosis)
    if as_json:
        print_json(standings_json(ratings, diagnosis))
    else:
        out = console()
        say(out, f"{ratings.steps:,} steps in {clock(ratings.seconds)}")
        print_standings(out, ratings, diagnosis)
        if is_unfinished(opened):
            say(
                out,
                f"\nIt has held no final, so the player {run} is its last checkpoint, which is unrated.",
            )
