"""`arena.watch`: a replay that shows itself in a notebook."""

import base64
import os
from dataclasses import dataclass
from html import escape
from pathlib import Path

from arena.errors import InputError
from arena.matches.replay import Replay


@dataclass(frozen=True)
class Clip:
    """The viewer is imported only when one is drawn, since pygame is slow to load."""

    path: Path
    thoughts: bool = False

    def save(self, path: str | os.PathLike[str]) -> None:
        """As a .gif, .png or .mp4."""
        from arena.viewer.export import export, require_exportable
        from arena.viewer.stage import Stage

        require_exportable(path := Path(path).expanduser())
        export(Stage([Replay.load(self.path)]), path, self.thoughts)

    def _repr_html_(self) -> str:
        from arena.viewer.export import as_gif
        from arena.viewer.stage import Stage
        from arena.viewer.summary import caption

        stage = Stage([replay := Replay.load(self.path)])
        gif = base64.b64encode(as_gif(stage, stage.natural_size(self.thoughts), self.thoughts)).decode()
        return f'<img src="data:image/gif;base64,{gif}" alt="{escape(caption(replay.header))}">'


def watch(path: str | os.PathLike[str], *, thoughts: bool = False) -> Clip:
    """A replay, or the newest of a run or a folder. With `thoughts`, it shows what the policies thought."""
    from arena.viewer.library import find_replays

    library = find_replays(Path(path).expanduser(), only_a_runs_own=True)
    if library.notice:
        raise InputError(f"there are no replays in {path}.")
    return Clip(library.entries()[0].path, thoughts)
