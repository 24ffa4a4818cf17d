"""`arena report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arena.cli.flags import AsJson, reporting
from arena.errors import InputError
from arena.terminal import console, print_json, say


def report(
    run: Annotated[Path, Argument(metavar="RUN", help="A run's folder.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: RUN/report.html]")] = None,
    game: Annotated[
        str | None,
        Option("--game", metavar="GAME", help="Your own rules, for the match against the champion."),
    ] = None,
    play: Annotated[
        bool, Option(help="Export the champion to a page beside it, which takes a while.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Write a run's story as an HTML file that needs no network."""
    from arena.report.files import write_report
    from arena.runs.folder import Run

    opened, out = Run.open(run), out or run / "report.html"
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write the report to {out}: the name must end in .html.")
    with reporting(as_json):
        written = write_report(opened, out, game, play)
        say(console(), f"Wrote {', '.join(map(str, written.values()))}")
    if as_json:
        print_json({kind: str(path) for kind, path in written.items()})
