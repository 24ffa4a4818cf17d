"""Writing the report, with the pages that it links."""

from contextlib import closing
from pathlib import Path
from warnings import warn

from arena.config.load import open_stored_game
from arena.errors import InputError, ResultWarning
from arena.files import write_whole
from arena.outputs import FILMS, PAGE, REPORT, require_replaceable
from arena.report.clips import notable_clips
from arena.report.page import report
from arena.runs.folder import Run
from arena.runs.ladder import read_ladder
from arena.runs.policies import is_unfinished
from arena.web.export import export, exported, game_of
from arena.web.replays import replays_page

KINDS = {"report": REPORT, "replays": FILMS[".html"], "play": PAGE}


def write_report(run: Run, path: Path, game: str | None, with_a_match: bool) -> dict[str, Path]:
    """Returns the files, by what they hold. `game` is the user's own name for the run's, if they gave one."""
    paths = {"report": path} | {kind: path.with_stem(f"{path.stem}-{kind}") for kind in ("replays", "play")}
    for kind, each in paths.items():
        require_replaceable(each, KINDS[kind])
    champions = list(read_ladder(run.database).champions.values())
    clips, pages = notable_clips(run, champions), {}
    if clips:
        pages["replays"] = replays_page([clip.replay for clip in clips])
    if with_a_match and champions:
        try:
            pages["play"] = _match_with(
                run, "latest" if is_unfinished(run) else " and ".join(champions), game
            )
        except InputError as error:
            if game:
                raise
            warn(f"the report links no match against the champion: {error}", ResultWarning, stacklevel=1)
    pages["report"] = report(
        run, clips, paths["replays"].name, paths["play"].name if "play" in pages else None
    )
    for kind, text in pages.items():
        write_whole(paths[kind], text.encode())
    return {kind: each for kind, each in paths.items() if kind in pages}


def _match_with(run: Run, name: str, game: str | None) -> str:
    if game is None:
        game_of(str(run.path))  # which refuses an outside env before it is opened
    with closing(open_stored_game(run, game, {})) as spec:
        return export(spec, exported(spec, str(run.path), name), ["html"])["html"].text
