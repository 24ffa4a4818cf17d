"""Finding the replays that a path stands for, and choosing among them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from importlib.resources import files
from pathlib import Path

from arena.errors import InputError
from arena.matches.replay import SUFFIX, Header, Replay, read_header
from arena.runs.folder import Run
from arena.sim.catalogue import short_name, split_id
from arena.viewer.summary import ReplaySummary, read_summary, upset

HIGHLIGHTS = Path("replays")

ORDERS: dict[str, Callable[[ReplaySummary], float | None]] = {
    "time": lambda summary: summary.recorded.timestamp(),
    "upset": upset,
    "length": lambda summary: summary.ticks,
}
"""The greatest comes first."""


@dataclass(eq=False)
class Entry:
    path: Path
    summary: ReplaySummary | None
    fault: str = ""
    """Why it does not open."""

    @classmethod
    def of(cls, path: Path) -> "Entry":
        try:
            return cls(path, read_summary(path))
        except InputError as error:
            return cls(path, None, str(error))

    @cached_property
    def header(self) -> Header | None:
        try:
            return read_header(self.path)
        except InputError as error:
            self.fault = str(error)
            return None

    def load(self) -> Replay | None:
        try:
            return Replay.load(self.path)
        except InputError as error:
            self.fault = str(error)
            return None


@dataclass
class Library:
    everything: list[Entry]
    notice: str = ""
    game: str = ""
    player: str = ""
    """A whole name or, if nobody has it, a part of one."""
    order: str = "time"

    def games(self) -> list[str]:
        return sorted({entry.summary.game for entry in self.everything if entry.summary})

    def entries(self) -> list[Entry]:
        """Those that pass the filters, in order. Any that are damaged come last."""
        summaries = {entry: entry.summary for entry in self.everything if entry.summary}
        names = {player.name for summary in summaries.values() for player in summary.players}
        partly_named = {name for name in names if self.player.casefold() in name.casefold()}
        wanted = {self.player} & names or partly_named
        games = {id_ for id_ in self.games() if self.game in ("", id_, split_id(id_)[0], short_name(id_))}
        ranks = {
            entry: (rank is not None, rank or 0, summary.recorded, entry.path.name)
            for entry, summary in summaries.items()
            if summary.game in games and any(player.name in wanted for player in summary.players)
            for rank in [ORDERS[self.order](summary)]
        }
        is_filtered = self.game or self.player
        damaged = [] if is_filtered else [entry for entry in self.everything if entry.summary is None]
        return [*sorted(ranks, key=ranks.__getitem__, reverse=True), *damaged]

    def catch_up(self, paths: Iterable[Path]) -> list[Entry]:
        """Hold just those files, and return the ones that are new."""
        known = {entry.path: entry for entry in self.everything}
        self.everything = [known.get(path) or Entry.of(path) for path in paths]
        return [entry for entry in self.everything if entry.path not in known]


def find_replays(path: Path, only_a_runs_own: bool = False) -> Library:
    """A replay, a run, or a folder with its subfolders. An empty folder stands for the samples."""
    if path.is_file():
        return Library([Entry(path, read_summary(path))])
    if not path.exists() and path != HIGHLIGHTS:
        raise InputError(f"there is no replay, folder or run at {path}.")
    paths = [file for file in sorted(path.rglob(f"*{SUFFIX}")) if not _is_sample(file, path)]
    if only_a_runs_own and Run(path).database.path.exists():
        paths = [file for of_round in Run(path).replays_by_round().values() for file in of_round] or paths
    found = list(map(Entry.of, paths))
    if found and not any(entry.summary for entry in found):
        raise InputError(found[0].fault)
    if found:
        return Library(found)
    if Run(path).league_file.exists():
        raise InputError(
            f"the run {path} has no replays yet. They come with its snapshots: --live waits for them."
        )
    samples = Path(str(files("arena_samples"))).glob(f"*{SUFFIX}")
    return Library(list(map(Entry.of, samples)), f"No replays in {path} yet, so these are the samples.")


def _is_sample(file: Path, folder: Path) -> bool:
    """In a clone, the samples lie among the highlights."""
    return folder.name == HIGHLIGHTS.name and file.parent == folder / "samples"
