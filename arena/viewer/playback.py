"""Which replays are showing, and where in them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

from arena.errors import InputError
from arena.matches.replay import SUFFIX
from arena.runs.folder import Run
from arena.viewer.library import Library
from arena.viewer.stage import MOST_ON_A_WALL, Stage

SLOWEST, FASTEST = 1 / 8, 32
SECONDS_AT_END = 2.5  # before the next match begins
SECONDS_A_LOOK = 1.0

T = TypeVar("T")


def one_after(now: T, choices: Sequence[T]) -> T:
    """The next choice, going round. The first, if `now` is not among them."""
    return choices[(choices.index(now) + 1) % len(choices) if now in choices else 0]


class Playback:
    def __init__(
        self, library: Library, wall: bool = False, live: bool = False, viewer: str | None = None
    ) -> None:
        """A `live` one goes back to the top of the list after each match. `viewer` is a seat's name."""
        self.viewer = viewer
        self.library, self.wall, self._live = library, wall, live
        self.speed, self.paused = 1.0, False
        self.entries = library.entries()
        self.select(0)

    @property
    def tick(self) -> int:
        return int(self.position)

    @property
    def ticks(self) -> int:
        return self.stage.ticks if self.stage else 0

    def select(self, index: int) -> None:
        self.selected = index % max(len(self.entries), 1)
        first = self.selected - self.selected % self._at_once()
        page = self.entries[first : first + self._at_once()]
        replays = {entry: replay for entry in page if (replay := entry.load())}
        self.staged = list(replays)
        self.stage = Stage(list(replays.values()), self.viewer) if replays else None
        self.seek(0)

    def move(self, steps: int) -> None:
        """To another match or, on a wall, another page of them."""
        pages = max(-(-len(self.entries) // self._at_once()), 1)
        self.select((self.selected // self._at_once() + steps) % pages * self._at_once())

    def relist(self, keep_playing: bool = False) -> None:
        """After a change to the library."""
        self.entries = self.library.entries()
        if keep_playing and self.staged and self.staged[0] in self.entries:
            self.selected = self.entries.index(self.staged[0])
        else:
            self.select(0)

    def toggle_wall(self) -> None:
        self.wall = not self.wall
        self.select(self.selected)

    def next_viewer(self) -> None:
        """Each seat in turn, and then all."""
        position = self.position
        self.viewer = one_after(self.viewer, [None, *(self.stage.viewers if self.stage else ())])
        self.select(self.selected)
        self.seek(position)

    def seek(self, tick: float) -> None:
        self.position = max(0.0, min(tick, self.ticks))
        self._waited = 0.0

    def step(self, ticks: int) -> None:
        self.paused = True
        self.seek(self.tick + ticks)

    def toggle_pause(self) -> None:
        self.paused = not self.paused
        self.seek(0 if not self.paused and self.tick == self.ticks else self.tick)

    def change_speed(self, factor: float) -> None:
        self.speed = max(SLOWEST, min(self.speed * factor, FASTEST))

    def advance(self, seconds: float) -> None:
        if self.paused:
            return
        if self.stage and self.tick < self.ticks:
            self.seek(self.position + seconds * self.stage.ticks_per_second * self.speed)
            return
        self._waited += seconds
        if self._waited >= SECONDS_AT_END:
            self.select(0) if self._live else self.move(1)

    def _at_once(self) -> int:
        return MOST_ON_A_WALL if self.wall else 1


class Live:
    """Follows a run that is training. It only reads, and takes no lock."""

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
