"""`arena report`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arena.cli.flags import AsJson
from arena.errors import InputError
from arena.files import write_whole
from arena.outputs import REPORT, require_replaceable
from arena.terminal import console, print_json, say


def report(
    run: Annotated[Path, Argument(metavar="RUN", help="A run's folder.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="[default: RUN/report.html]")] = None,
    as_json: AsJson = False,
) -> None:
    """Write a run's story as one HTML file that needs no network."""
    from arena.report.page import report as page
    from arena.runs.folder import Run

    opened, out = Run.open(run), out or run / "report.html"
    if out.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"cannot write the report to {out}: the name must end in .html.")
    require_replaceable(out, REPORT)
    write_whole(out, page(opened).encode())
    say(console(stderr=as_json), f"Wrote {out}")
    if as_json:
        print_json({"report": str(out)})
