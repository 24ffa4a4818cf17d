"""Where things lie in a run's folder, and who may write there."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from arena.errors import InputError
from arena.files import InUse, file_name
from arena.matches.replay import SUFFIX, Replay, read_header, replay_name
from arena.runs.database import Database

LOCK = ".lock"
CHECKPOINT_FORMAT = 5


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
        if self.path.is_file() or (self.path.exists() and any(p.name != LOCK for p in self.path.iterdir())):
            raise InputError(f"{self.path} is not an empty folder. Choose another --out.")

    @contextmanager
    def sole_writer(self) -> Iterator[None]:
        """The system holds the lock, so it ends with the process, however that ends."""
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(self.path / LOCK, timeout=0).acquire()
        except Timeout:
            raise InputError(f"another process is training in {self.path}. Stop it first.") from None
        with held:
            yield

    def newest_checkpoint(self) -> Path | None:
        return next((path for path in (self.checkpoint, self.previous_checkpoint) if path.exists()), None)

    def policy_file(self, name: str) -> Path:
        return self.path / "policies" / f"{file_name(name)}.safetensors"

    def dataset_file(self, learner: str) -> Path:
        return self.path / "datasets" / f"{file_name(learner)}.npz"

    def add_replay(self, round_number: int, replay: Replay) -> None:
        path = self.replays / replay_name(round_number, [player.name for player in replay.header.players])
        if not path.exists() or _is_own(path, replay.header.run):
            with suppress(InUse):  # a film is not worth a run
                replay.save(path)

    def replays_by_round(self) -> dict[int, list[Path]]:
        """Those that the run recorded itself. Its folder may hold others, which are the user's."""
        rounds: dict[int, list[Path]] = {}
        run_id = self.database.facts().id
        for path in sorted(self.replays.glob(f"*{SUFFIX}")):
            if _is_own(path, run_id):
                rounds.setdefault(int(path.name.partition("-")[0]), []).append(path)
        return rounds

    def own_replays(self) -> list[Path]:
        """Those that the run recorded itself, oldest first."""
        return [path for _, paths in sorted(self.replays_by_round().items()) for path in paths]

    def trim_replays(self, megabytes: float) -> None:
        """Drop its oldest until the rest fit."""
        if sum(path.stat().st_size for path in self.replays.glob(f"*{SUFFIX}")) <= megabytes * 1e6:
            return
        sizes = {path: path.stat().st_size for path in self.own_replays()}
        excess = sum(sizes.values()) - megabytes * 1e6
        for path in (path for path in sizes if excess > 0):
            with suppress(PermissionError):  # on Windows, a viewer has it open. The next round tries again
                path.unlink()
                excess -= sizes[path]

    def keep_rounds(self, rounds: int) -> None:
        """Drop what it wrote after the last checkpoint: resuming plays that again."""
        later = [member for member in self.database.members() if member.round >= rounds]
        self.database.keep_rounds(rounds)
        for member in later:
            self.policy_file(member.name).unlink(missing_ok=True)
        for number, paths in self.replays_by_round().items():
            for path in paths if number >= rounds else ():
                path.unlink()


def _is_own(path: Path, run_id: str | None) -> bool:
    """It has the run's id, and the name that the run gave it. Before ids, only a run's own had ratings."""
    try:
        header, number = read_header(path), int(path.name.partition("-")[0])
    except ValueError:
        return False
    if header.format < 4:
        ours = all(player.elo is not None for player in header.players)
    else:
        ours = header.run is not None and header.run == run_id
    return ours and path.name == replay_name(number, [player.name for player in header.players])
