"""`arena watch`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arena.cli.flags import AsJson
from arena.cli.terminal import complain, console, print_json, say
from arena.errors import InputError


def watch(
    path: Annotated[Path, Argument(metavar="PATH", help="A replay, a folder of them, or a run.")] = Path(
        "replays"
    ),
    export: Annotated[
        Path | None, Option(metavar="FILE", help="Write the newest match as a .gif, or its end as a .png.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Watch replays in a window, or export one."""
    from arena.matches.replay import Replay
    from arena.viewer.export import export as write
    from arena.viewer.library import find_replays
    from arena.viewer.window import Window

    if as_json and export is None:
        raise InputError("--json describes an export. Add --export FILE.")
    library = find_replays(path)
    out = console(stderr=as_json)
    if library.notice:
        say(out, library.notice)
    for entry in library.entries:
        if entry.fault:
            complain(f"warning: {entry.fault}")
    newest = library.entries[0].path
    if export is None:
        if len(library.entries) == 1:
            Replay.load(newest)  # with nothing else to show, damage is an error
        Window(library).run()
        return
    write(Replay.load(newest), export)
    say(out, f"Wrote {export} from {newest}")
    if as_json:
        print_json({"replay": str(newest), "export": str(export)})
