"""`arena ladder`."""

from pathlib import Path
from typing import Annotated

import typer

from arena.cli.flags import AsCsv, AsJson
from arena.evaluation.standings import print_standings, write_csv
from arena.outputs import CSV, require_replaceable
from arena.terminal import clock, console, print_json, say


def ladder(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")],
    csv: AsCsv = None,
    as_json: AsJson = False,
) -> None:
    """Show a run's ratings, and what they hide."""
    from arena.api.ladder import ladder
    from arena.runs.folder import Run
    from arena.runs.policies import is_unfinished

    if csv:
        require_replaceable(csv, CSV)
    ratings = ladder(run)
    if csv:
        write_csv(csv, ratings)
    if as_json:
        print_json(ratings.to_dict())
    else:
        out = console()
        say(out, f"{ratings.steps:,} steps in {clock(ratings.seconds)}")
        print_standings(out, ratings)
        if is_unfinished(Run(run.expanduser())):
            say(out, f"\nIt has held no final, so the player {run} is its last checkpoint, which is unrated.")
