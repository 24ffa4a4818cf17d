"""Following a run that is training. It only reads, and takes no lock."""

import time
from contextlib import suppress

from arena.errors import InputError
from arena.matches.replay import SUFFIX
from arena.runs.folder import Run
from arena.viewer.playback import Playback

SECONDS_A_LOOK = 1.0


class Live:
    def __init__(self, run: Run) -> None:
        self._run, self._looked_at = run, -SECONDS_A_LOOK
        self.title = "Live"

    def follow(self, playback: Playback) -> None:
        if time.monotonic() < self._looked_at + SECONDS_A_LOOK:
            return
        self._looked_at, library = time.monotonic(), playback.library
        held = len(library.everything)
        if library.catch_up(sorted(self._run.replays.glob(f"*{SUFFIX}"))) or held != len(library.everything):
            playback.relist(keep_playing=True)
        with suppress(InputError):
            self.title = f"Live · {self._run.database.progress()[0]:,} steps"
