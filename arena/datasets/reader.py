"""Reading a data set in order, a part at a time. It may be Arena's, or any .npz file with those columns."""

import itertools
import json
import math
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, NamedTuple

import numpy as np
from gymnasium.spaces import Box
from numpy.typing import NDArray

from arena.datasets.header import DATASET_FORMAT, Header
from arena.errors import Damaged, InputError, require_format, unknown
from arena.sim.catalogue import split_id
from arena.sim.masks import MASK
from arena.sim.spaces import leaves
from arena.sim.spec import GameSpec

BYTES_AT_ONCE = 2**23
ROUNDING = 1e-5
SCALARS = ("match", "seat", "player", "reward", "terminated", "truncated", "placing")

Rows = dict[str, NDArray[Any]]
"""Some rows of each column. `action` is (rows, numbers)."""


class Column(NamedTuple):
    file: IO[bytes]
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def read(self, rows: int) -> NDArray[Any]:
        size = rows * math.prod(self.shape[1:]) * self.dtype.itemsize
        return np.frombuffer(self.file.read(size), self.dtype).reshape(rows, *self.shape[1:])


class Dataset:
    """The decisions that one role made, and perhaps only one player."""

    def __init__(
        self, path: Path, spec: GameSpec, role: str, view: str, player: int | str | None = None
    ) -> None:
        self.path, self._spec, self._role, self._view = path, spec, role, view
        self.leaves, self._actions = leaves(spec.views(role)[view]), spec.actions(role)
        self._shapes = {leaf.name: leaf.shape for leaf in self.leaves}
        self._shapes |= {"action": (self._actions.width,), MASK: (self._actions.flags,)}
        self._shapes |= dict.fromkeys(SCALARS, ())
        if not path.is_file():
            raise InputError(f"there is no data set {path}.")
        with self._open() as (columns, header):
            self._require_fit(columns, header)
            self.columns, self._total = set(columns), columns["action"].shape[0]
        self._is_foreign = header is None
        self._player = self._number_of(player, header)

    def require_sound(self) -> None:
        """It reads the whole file."""
        if not self._rows_kept:
            whose = "" if self._player is None else " by that player"
            raise InputError(f"{self.path} has no decisions of the role '{self._role}'{whose}.")

    @cached_property
    def _rows_kept(self) -> int:
        return sum(len(rows["action"]) for rows in self._parts())

    def round_and_round(self, size: int, skipped: int = 0) -> Iterator[Rows]:
        """That many rows at a time, for ever, from where a reader of `skipped` rows had come to."""
        waiting: list[Rows] = []
        count, skipped = 0, skipped and skipped % (self._rows_kept or 1)
        for part in self._endless_parts():
            rows = {name: column[skipped:] for name, column in part.items()}
            skipped = max(skipped - len(part["action"]), 0)
            waiting.append(rows)
            count += len(rows["action"])
            if count >= size:
                joined = {name: np.concatenate([part[name] for part in waiting]) for name in rows}
                used, count = count - count % size, count % size
                waiting = [{name: column[used:] for name, column in joined.items()}]
                for first in range(0, used, size):
                    yield {name: column[first : first + size] for name, column in joined.items()}

    def _endless_parts(self) -> Iterator[Rows]:
        """A file that fits in one part is read only once."""
        few = list(itertools.islice(self._parts(), 2))
        if not any(len(rows["action"]) for rows in few):
            self.require_sound()
        while True:
            yield from few if len(few) == 1 else self._parts()

    def _parts(self) -> Iterator[Rows]:
        with self._open() as (columns, _):
            a_row = sum(math.prod(column.shape[1:]) * column.dtype.itemsize for column in columns.values())
            step = max(BYTES_AT_ONCE // a_row, 1)
            for first in range(0, self._total, step):
                count = min(step, self._total - first)
                rows = {name: column.read(count) for name, column in columns.items()}
                rows["action"] = rows["action"].reshape(count, -1)
                self._require_values(rows, first)
                kept = np.ones(count, np.bool_)
                if "seat" in rows and len(self._spec.roles) > 1:
                    kept &= np.isin(rows["seat"], np.flatnonzero(self._spec.plays(self._role)))
                if self._player is not None:
                    kept &= rows["player"] == self._player
                yield rows if kept.all() else {name: column[kept] for name, column in rows.items()}

    @contextmanager
    def _open(self) -> Iterator[tuple[dict[str, Column], Header | None]]:
        try:
            with ExitStack() as files:
                archive, columns = files.enter_context(zipfile.ZipFile(self.path)), {}
                for name in (name for name in self._shapes if f"{name}.npy" in archive.namelist()):
                    columns[name] = self._column(name, files.enter_context(archive.open(f"{name}.npy")))
                yield columns, self._header(archive.comment)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, RuntimeError, TokenError) as error:
            raise Damaged(f"{self.path} is damaged, or is not an .npz file: {error}") from None

    def _column(self, name: str, file: IO[bytes]) -> Column:
        first_version = np.lib.format.read_magic(file) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if first_version else np.lib.format.read_array_header_2_0
        shape, by_columns, dtype = read(file)
        if dtype.kind not in "biuf" or not shape:
            raise InputError(
                f"{self.path}: {name} must hold numbers for each row, not {dtype} of shape {shape}."
            )
        if by_columns:
            raise InputError(f"{self.path}: {name} is in Fortran order. Save np.ascontiguousarray({name}).")
        return Column(file, dtype, shape)

    def _header(self, comment: bytes) -> Header | None:
        if not comment.startswith(b"{"):
            return None
        values = json.loads(comment)
        require_format(values.get("format"), DATASET_FORMAT, self.path)
        return Header.parse(values, f"{self.path} is damaged")

    def _require_fit(self, columns: dict[str, Column], header: Header | None) -> None:
        path = self.path
        if header and split_id(header.game)[0] != split_id(self._spec.id)[0]:
            raise InputError(f"{path} was recorded in {header.game}, not {self._spec.id}.")
        if header and header.view != self._view:
            raise InputError(
                f"{path} holds the view {header.view}, and the learner has {self._view}. "
                f"Give the learner that view, or record again with --view {self._view}."
            )
        for name in (*(leaf.name for leaf in self.leaves), "action"):
            if name not in columns:
                raise InputError(f"{path} has no column named {name}.")
        for name, column in columns.items():
            total, wanted = columns["action"].shape[0], self._shapes[name]
            if column.shape[0] != total:
                raise InputError(f"{path} has {column.shape[0]:,} rows of {name}, but {total:,} of action.")
            if column.shape[1:] != wanted and (name, column.shape[1:], wanted) != ("action", (), (1,)):
                raise InputError(
                    f"{path}: each {name} has the shape {column.shape[1:]}, and this game's is {wanted}."
                )

    def _number_of(self, player: int | str | None, header: Header | None) -> int | None:
        if player is not None and "player" not in self.columns:
            raise InputError(f"{self.path} has no column named player. Leave imitation.player out.")
        if not isinstance(player, str):
            return player
        names = header.players if header else []
        if player not in names:
            raise InputError(f"{self.path}: {unknown('player', player, names)}")
        return names.index(player)

    def _require_values(self, rows: Rows, first: int) -> None:
        actions = self._actions
        choices, values = np.split(rows["action"], [len(actions.choices)], axis=1)
        floats = {name: column for name, column in rows.items() if column.dtype.kind == "f"}
        faults = {f"{name} is NaN or infinite": ~np.isfinite(column) for name, column in floats.items()}
        out_of_range = (choices < 0) | (choices >= actions.choices) | (choices != np.round(choices))
        faults[f"action is not one of {actions.space}, as an index from 0"] = out_of_range
        if self._is_foreign:  # Arena's own hold what was played, which the game then clipped to its bounds
            faults[f"action is outside {actions.space}"] = _outside(values, actions.low, actions.high)
            for leaf in self.leaves:
                stray = _outside(rows[leaf.name], *leaf.bounds())
                # An env may overstep its own Box now and then, but not in most rows.
                if not isinstance(leaf.space, Box) or stray.reshape(len(stray), -1).any(1).mean() > 0.5:
                    faults[f"{leaf.name} is outside {leaf.space}"] = stray
        for fault, where in faults.items():
            if where.any():
                row = first + int(where.reshape(len(where), -1).any(1).argmax())
                raise Damaged(f"{self.path}: in row {row:,}, {fault}.")


def _outside(values: NDArray[Any], low: Any, high: Any) -> NDArray[np.bool_]:
    low, high = np.asarray(low, np.float64), np.asarray(high, np.float64)
    least, most = low - ROUNDING * (1 + abs(low)), high + ROUNDING * (1 + abs(high))
    return np.asarray((values < least) | (values > most))
