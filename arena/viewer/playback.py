"""Which replay is showing, and where in it."""

from arena.errors import InputError
from arena.matches.replay import Replay
from arena.viewer.library import Entry

SLOWEST, FASTEST = 1 / 8, 32
SECONDS_AT_END = 2.5  # before the next match begins


class Playback:
    def __init__(self, entries: list[Entry]) -> None:
        self.entries = entries
        self.speed = 1.0
        self.paused = False
        self.select(0)

    @property
    def tick(self) -> int:
        return int(self._position)

    @property
    def ticks(self) -> int:
        return self.replay.header.ticks if self.replay else 0

    def select(self, index: int) -> None:
        self.selected = index % len(self.entries)
        entry = self.entries[self.selected]
        self.replay: Replay | None = None
        try:
            self.replay = Replay.load(entry.path)
        except InputError as error:
            entry.fault = str(error)
        self.seek(0)

    def seek(self, tick: float) -> None:
        self._position = max(0.0, min(tick, self.ticks))
        self._waited = 0.0

    def step(self, ticks: int) -> None:
        self.paused = True
        self.seek(self.tick + ticks)

    def toggle_pause(self) -> None:
        self.paused = not self.paused
        if not self.paused and self.tick == self.ticks:
            self.seek(0)

    def change_speed(self, factor: float) -> None:
        self.speed = max(SLOWEST, min(self.speed * factor, FASTEST))

    def advance(self, seconds: float) -> None:
        if self.paused:
            return
        if self.replay and self.tick < self.ticks:
            self.seek(self._position + seconds * self.replay.header.ticks_per_second * self.speed)
            return
        self._waited += seconds
        if self._waited >= SECONDS_AT_END:
            self.select(self.selected + 1)
