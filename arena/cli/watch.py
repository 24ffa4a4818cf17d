"""`arena watch`."""

import sys
from contextlib import ExitStack, closing, redirect_stdout
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from arena.cli import flags
from arena.errors import InputError, unknown
from arena.files import write_whole
from arena.terminal import complain, console, print_json, say

if TYPE_CHECKING:
    from arena.viewer.library import Entry


def watch(
    path: Annotated[Path, Argument(metavar="PATH", help="A replay, a folder of them, or a run.")] = Path(
        "replays"
    ),
    export: Annotated[
        Path | None,
        Option(
            metavar="FILE", help="Write the matches as an .html page, or the first as a .gif, .mp4 or .png."
        ),
    ] = None,
    game: Annotated[str | None, Option("--game", metavar="GAME", help="Only this game's matches.")] = None,
    player: Annotated[str, Option(metavar="NAME", help="Only this player's matches.")] = "",
    seat: Annotated[
        str | None, Option(metavar="NAME", help="Show only what this seat saw. [default: all]")
    ] = None,
    sort: Annotated[str, Option(metavar="time|upset|length", help="The greatest comes first.")] = "time",
    wall: Annotated[bool, Option("--wall", help="Show up to 12 matches at once.")] = False,
    live: Annotated[bool, Option("--live", help="Follow a run that is training.")] = False,
    generations: Annotated[
        bool, Option("--generations", help="A wall of one start, played by a run's snapshots.")
    ] = False,
    thoughts: Annotated[bool, Option("--thoughts", help="Export what the policies thought, too.")] = False,
    seed: Annotated[int, Option(metavar="N", min=0, help="Fixes the start of --generations.")] = 0,
    code: flags.Code = None,
    as_json: flags.AsJson = False,
) -> None:
    """Watch replays in a window, or export them."""
    from arena.draw.screen import require_display
    from arena.game import Game
    from arena.runs.folder import Run
    from arena.sim.catalogue import find_game, names_code
    from arena.viewer.export import export as write
    from arena.viewer.export import require_exportable
    from arena.viewer.library import ORDERS, Library, find_replays
    from arena.viewer.playback import Live, Playback
    from arena.viewer.window import Window

    if as_json and export is None:
        raise InputError("--json describes an export. Add --export FILE.")
    if live and (export or generations):
        raise InputError("--live follows a run in a window. Leave out --export and --generations.")
    if sort not in ORDERS:
        raise unknown("order", sort, ORDERS)
    require_exportable(export) if export else require_display()
    with ExitStack() as stack, redirect_stdout(sys.stderr if as_json else sys.stdout):
        source = path
        if generations:
            from arena.config.load import open_stored_game
            from arena.evaluation.generations import film_generations

            source, wall = Path(stack.enter_context(TemporaryDirectory())), True
            run = Run.open(path)
            with closing(open_stored_game(run, game, {})) as spec:
                film_generations(run, spec, seed, code or [], source)
        following = Live(Run.open(path)) if live else None
        library = Library([]) if live else find_replays(source, only_a_runs_own=bool(export))
        if game and names_code(game) and not generations:
            found = find_game(game)
            game = found.name if isinstance(found, Game) else found.id
        library.game, library.player, library.order = "" if generations else game or "", player, sort
        if library.notice:
            say(console(), library.notice)
        for fault in (entry.fault for entry in library.everything if entry.fault):
            complain(f"warning: {fault}")
        playback = Playback(library, wall, live, seat)
        if not playback.entries and not live:
            raise InputError(
                f"no match in {path} has that game and player. Its games are {', '.join(library.games())}."
            )
        if playback.stage is None and (export or len(playback.entries) == 1):
            raise InputError(playback.entries[0].fault)
        if seat is not None and playback.stage and seat not in playback.stage.viewers:
            if playback.stage.viewers:
                raise unknown("seat", seat, playback.stage.viewers)
            raise InputError(
                "--seat needs a match whose game draws each seat's view, by shapes(match, seat)."
            )
        if export is None:
            Window(playback, following).run()
            return
        assert playback.stage is not None
        first = path if generations else playback.staged[0].path
        if export.suffix.lower() == ".html":
            say(console(), _write_page(playback.entries, seat, export))
        else:
            write(playback.stage, export, thoughts)
            say(console(), f"Wrote {export} from {path if wall else first}")
    if as_json:
        print_json({"replay": str(first), "export": str(export)})


def _write_page(entries: "list[Entry]", seat: str | None, path: Path) -> str:
    """With a `seat`, it leaves out the matches that cannot be shown as that seat saw them."""
    from arena.web.replays import MOST_REPLAYS, replays_page

    loaded = filter(None, (entry.load() for entry in entries))
    replays = [
        each.seen_by(seat)
        for each in islice((each for each in loaded if seat in (None, *each.viewers)), MOST_REPLAYS)
    ]
    write_whole(path, replays_page(replays).encode())
    return f"Wrote {path}, with {len(replays)} of {len(entries)} match{'es' * (len(entries) > 1)}"
