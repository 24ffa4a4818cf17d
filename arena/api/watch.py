"""`arena.watch`: a replay that shows itself in a notebook."""

import os
from dataclasses import dataclass
from html import escape
from pathlib import Path

from arena.errors import InputError
from arena.files import write_whole
from arena.matches.replay import Replay


@dataclass(frozen=True)
class Clip:
    """The viewer is imported only when one is drawn, since pygame is slow to load."""

    path: Path
    thoughts: bool = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """As an .html page, a .gif, a .png or an .mp4."""
        from arena.viewer.export import export, require_exportable
        from arena.viewer.stage import Stage

        require_exportable(path := Path(path).expanduser())
        if path.suffix.lower() == ".html":
            write_whole(path, self._page().encode())
        else:
            export(Stage([Replay.load(self.path)]), path, self.thoughts)

    def _repr_html_(self) -> str:
        style = "width: 100%; height: 620px; border: 0; border-radius: 8px"
        page = escape(self._page())
        return f'<iframe title="A replay" sandbox="allow-scripts" style="{style}" srcdoc="{page}"></iframe>'

    def _page(self) -> str:
        from arena.web.replays import replays_page

        return replays_page([Replay.load(self.path)])


def watch(path: str | os.PathLike[str], *, thoughts: bool = False) -> Clip:
    """A replay, or the newest of a run or a folder. `thoughts` adds those to a picture or a video."""
    from arena.viewer.library import find_replays

    library = find_replays(Path(path).expanduser(), only_a_runs_own=True)
    if library.notice:
        raise InputError(f"there are no replays in {path}.")
    return Clip(library.entries()[0].path, thoughts)
