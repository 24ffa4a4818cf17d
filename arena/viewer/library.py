"""Finding the replays that a path stands for."""

from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from arena.errors import InputError
from arena.matches.replay import SUFFIX, Header, read_header
from arena.runs.folder import Run

HIGHLIGHTS = Path("replays")


@dataclass
class Entry:
    path: Path
    header: Header | None
    fault: str = ""
    """Why it does not open."""


@dataclass(frozen=True)
class Library:
    entries: list[Entry]
    """Newest first, and any that are damaged last."""
    notice: str = ""


def find_replays(path: Path) -> Library:
    """A replay, a run, or a folder with its subfolders. An empty folder stands for the samples."""
    if path.is_file():
        return Library([Entry(path, read_header(path))])
    if not path.exists() and path != HIGHLIGHTS:
        raise InputError(f"there is no replay, folder or run at {path}.")
    found = [file for file in path.rglob(f"*{SUFFIX}") if not _is_sample(file, path)]
    if found:
        return Library(_listed(found))
    if Run(path).league_file.exists():
        raise InputError(f"the run {path} has no replays yet. They come with its snapshots.")
    samples = list(Path(str(files("arena_samples"))).glob(f"*{SUFFIX}"))
    return Library(_listed(samples), f"No replays in {path} yet, so these are the samples.")


def _is_sample(file: Path, folder: Path) -> bool:
    """In a clone, the samples lie among the highlights."""
    return folder.name == HIGHLIGHTS.name and file.parent == folder / "samples"


def _listed(paths: list[Path]) -> list[Entry]:
    entries = []
    for path in sorted(paths, reverse=True):
        try:
            entries.append(Entry(path, read_header(path)))
        except InputError as error:
            entries.append(Entry(path, None, str(error)))
    entries.sort(key=lambda entry: -entry.header.recorded.timestamp() if entry.header else float("inf"))
    if entries[0].header is None:
        raise InputError(entries[0].fault)
    return entries
