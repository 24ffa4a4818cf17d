"""Where things lie in a run's folder, and who may write there."""

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from arena.errors import InputError
from arena.files import file_name
from arena.matches.replay import SUFFIX, read_header, replay_name
from arena.runs.database import Database

LOCK = ".lock"


class Run:
    """Nothing in a run names its own location, so the folder can be moved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.league_file = path / "league.toml"
        self.checkpoint = path / "checkpoint.safetensors"
        self.previous_checkpoint = path / "checkpoint-previous.safetensors"
        self.replays = path / "replays"
        self.tensorboard = path / "tensorboard"
        self.database = Database(path / "results.sqlite")

    @classmethod
    def open(cls, path: Path) -> Self:
        run = cls(path)
        if not run.league_file.is_file():
            inside = sorted(str(found.parent) for found in path.glob("*/league.toml"))[:5]
            hint = f" Did you mean one of: {', '.join(inside)}?" if inside else ""
            fault = "it has no league.toml" if path.is_dir() else "there is no such folder"
            raise InputError(f"{path} is not a run: {fault}.{hint}")
        run.database.progress()  # a newer format says so here, before any of its other files can confuse
        return run

    @classmethod
    def numbered(cls, parent: Path, name: str) -> Self:
        """A new, empty folder: the first of `name-1`, `name-2`, ... that no other run has claimed."""
        parent.mkdir(parents=True, exist_ok=True)
        for number in itertools.count(1):
            path = parent / f"{name}-{number}"
            with suppress(FileExistsError):
                path.mkdir()
                break
        return cls(path)

    def require_vacant(self) -> None:
        if self.league_file.exists():
            raise InputError(
                f"{self.path} already holds a run. Go on with it by --resume, or choose another --out."
            )
        if self.path.exists() and (
            self.path.is_file() or any(found.name != LOCK for found in self.path.iterdir())
        ):
            raise InputError(f"{self.path} is not an empty folder. Choose another --out.")

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """The system holds the lock, so it ends with the process, however that ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self.path / LOCK, blocking=False)
        try:
            lock.acquire()
        except Timeout:
            raise InputError(f"another process is training in {self.path}. Stop it first.") from None
        try:
            yield
        finally:
            lock.release()

    def newest_checkpoint(self) -> Path | None:
        return next((path for path in (self.checkpoint, self.previous_checkpoint) if path.exists()), None)

    def policy_file(self, name: str) -> Path:
        return self.path / "policies" / f"{file_name(name)}.safetensors"

    def replay_file(self, round_number: int, players: Sequence[str]) -> Path:
        return self.replays / replay_name(round_number, players)

    def replays_by_round(self) -> dict[int, list[Path]]:
        rounds: dict[int, list[Path]] = {}
        for path in sorted(self.replays.glob(f"*{SUFFIX}")):
            if (number := path.name.partition("-")[0]).isdecimal():
                rounds.setdefault(int(number), []).append(path)
        return rounds

    def trim_replays(self, megabytes: float) -> None:
        """Drop the oldest until the rest fit. Those from before there was a budget are left alone."""
        paths = [path for _, own in sorted(self.replays_by_round().items()) for path in own]
        excess = sum(path.stat().st_size for path in paths) - megabytes * 1e6
        if excess > 0:
            exempt = {path for path in paths if not _is_budgeted(path)}
            excess -= sum(path.stat().st_size for path in exempt)
            for path in (path for path in paths if path not in exempt and excess > 0):
                excess -= path.stat().st_size
                path.unlink()

    def keep_rounds(self, rounds: int) -> None:
        """Drop what was written after the last checkpoint: resuming plays it again."""
        later = [member for member in self.database.members() if member.round >= rounds]
        self.database.keep_rounds(rounds)
        for member in later:
            self.policy_file(member.name).unlink(missing_ok=True)
        for number, paths in self.replays_by_round().items():
            for path in paths if number >= rounds else ():
                path.unlink()


def _is_budgeted(replay: Path) -> bool:
    try:
        return read_header(replay).format >= 3
    except InputError:
        return False
