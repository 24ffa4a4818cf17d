"""Writing a row for each decision of a series. The rows wait on the disk, so memory does not grow."""

import shutil
import tempfile
import zipfile
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from numpy.typing import NDArray

from arena.datasets.header import SUFFIX, Header
from arena.errors import InputError, unknown
from arena.files import file_name, replacing
from arena.matches.results import Integers
from arena.sim.simulator import Simulator
from arena.sim.spaces import leaves
from arena.sim.spec import GameSpec

BYTES_AT_ONCE = 2**24
LONGEST_COMMENT = 65_535  # that a zip can hold
NO_ROW = -1


class DatasetWriter:
    """For roles that observe and act alike. Its rows are in order of match, seat and tick."""

    def __init__(self, path: Path, spec: GameSpec, views: dict[str, str], players: Sequence[str]) -> None:
        """`views` has each of those roles'."""
        self.path, self._spec, self._views, self.rows = path, spec, views, 0
        role, view = next(iter(views.items()))
        self._header = Header(game=spec.id, options=spec.options, view=view, players=list(players))
        self._leaves, self._actions = leaves(spec.views(role)[view]), spec.actions(role)
        action_shape = () if self._actions.width == 1 and self._actions.flags else (self._actions.width,)
        self._dtype = np.dtype(
            [
                ("match", np.int64),
                *((name, np.int32) for name in ("seat", "tick", "player")),
                *((leaf.name, leaf.dtype, leaf.shape) for leaf in self._leaves),
                ("action_mask", np.bool_, (self._actions.flags,)),
                ("action", np.float32 if self._actions.continuous else np.int64, action_shape),
                ("reward", np.float32),
                *((name, np.bool_) for name in ("terminated", "truncated")),
                ("placing", np.float32),
            ]
        )
        path.parent.mkdir(parents=True, exist_ok=True)
        self._files = ExitStack()
        self._arrivals = self._scratch_file()
        """The rows of the matches in progress, in the order that they were played."""
        self._columns = {name: self._scratch_file() for name in self._dtype.names or ()}
        self._sim: Simulator | None = None

    @contextmanager
    def tick(
        self, sim: Simulator, matches: Integers, seating: Integers, only: Collection[int] | None = None
    ) -> Iterator[None]:
        """It surrounds a tick. `only` limits it to those seats."""
        if sim is not self._sim:
            self._begin(sim)
        seats, decided = len(self._spec.seats), []
        recorded = True if only is None else np.isin(np.arange(seats), list(only))
        for role, view in self._views.items():
            rows = np.flatnonzero(sim.acting.numpy() & self._spec.plays(role) & recorded)
            found, asked = np.zeros(len(rows), self._dtype), torch.from_numpy(rows)
            for leaf, part in zip(self._leaves, sim.observe(view, asked, asked >= 0), strict=True):
                found[leaf.name] = part.numpy()
            found["action_mask"] = sim.legal(asked)[:, : self._actions.flags].numpy()
            found["match"], found["seat"] = matches[rows // seats], rows % seats
            found["tick"], found["player"] = sim.ticks.numpy()[rows // seats], seating.ravel()[rows]
            decided.append((rows, found))
        yield
        for rows, found in decided:
            played = sim.actions.flatten(0, 1).numpy()[rows, : self._actions.width]
            found["action"] = played.reshape(found["action"].shape)
            kept = ~sim.resigned.numpy().ravel()[rows]  # a forfeit is no move
            self._arrivals.write(found[kept].tobytes())
            self._arrived.append((rows[kept], self._earned[rows[kept]]))
        self._earned += sim.rewards.numpy().ravel()
        if sim.over.all():
            self._sort_out(sim)

    def finish(self) -> None:
        """Write the file, in one step."""
        comment = self._header.model_dump_json().encode()
        if len(comment) > LONGEST_COMMENT:  # the options hold a file
            comment = self._header.model_copy(update={"options": {}}).model_dump_json().encode()
        with (
            replacing(self.path) as file,
            zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ):
            archive.comment = comment
            for name, column in self._columns.items():
                kind = self._dtype[name]
                layout = {"descr": kind.base.str, "fortran_order": False, "shape": (self.rows, *kind.shape)}
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array_header_1_0(member, layout)
                    column.seek(0)
                    shutil.copyfileobj(column, member, 2**20)

    def close(self) -> None:
        self._files.close()

    def _begin(self, sim: Simulator) -> None:
        self._sim, self._earned = sim, np.zeros(sim.acting.numel())
        self._arrived: list[tuple[Integers, NDArray[Any]]] = []
        """For each tick, the rows that decided, and what they had earned until then."""
        self._arrivals.seek(0)
        self._arrivals.truncate()

    def _sort_out(self, sim: Simulator) -> None:
        """A decision earns all that its seat is paid until its next one."""
        rows, earned = map(np.concatenate, zip(*self._arrived, strict=True))
        if not len(rows):
            return
        order = rows.argsort(kind="stable")
        rows, earned = rows[order], earned[order]
        last = rows != np.r_[rows[1:], NO_ROW]
        cut_short = (sim.timed_out[:, None] & ~sim.done).numpy().ravel()[rows]
        known_now = {
            "reward": np.where(last, self._earned[rows], np.roll(earned, -1)) - earned,
            "terminated": last & ~cut_short,
            "truncated": last & cut_short,
            "placing": sim.placings().numpy().ravel()[rows],
        }
        self._arrivals.flush()
        step = max(BYTES_AT_ONCE // self._dtype.itemsize, 1)
        for part in (slice(first, first + step) for first in range(0, len(rows), step)):
            found = np.memmap(self._arrivals, self._dtype, "r")[order[part]]
            for name, column in self._columns.items():
                values = known_now[name][part] if name in known_now else found[name]
                column.write(np.ascontiguousarray(values, self._dtype[name].base).tobytes())
        self.rows += len(rows)

    def _scratch_file(self) -> IO[bytes]:
        """Beside the data set, since the system's own temporary folder may be in memory."""
        return self._files.enter_context(tempfile.TemporaryFile(dir=self.path.parent))


class DatasetWriters:
    """One file if all roles observe and act alike, and otherwise FILE-ROLE.npz for each role."""

    def __init__(self, path: Path, spec: GameSpec, view: str | None, players: Sequence[str]) -> None:
        if path.suffix != SUFFIX:
            raise InputError(f"a data set's name ends in {SUFFIX}, unlike {path}.")
        known = dict.fromkeys(name for role in spec.roles for name in spec.views(role))
        if view is not None and view not in known:
            raise unknown("view", view, known)
        views = {role: spec.view(role, view if view in spec.views(role) else None) for role in spec.roles}
        kinds = [(name, spec.actions(role).space) for role, name in views.items()]
        groups = {path: views}
        if kinds.count(kinds[0]) < len(kinds):
            groups = {path.with_stem(f"{path.stem}-{file_name(role)}"): {role: views[role]} for role in views}
        for taken in filter(Path.exists, groups):
            raise InputError(f"{taken} already exists. Move it, or choose another name.")
        self.writers = [DatasetWriter(path, spec, views, players) for path, views in groups.items()]

    @contextmanager
    def tick(self, sim: Simulator, matches: Integers, seating: Integers) -> Iterator[None]:
        with ExitStack() as stack:
            for writer in self.writers:
                stack.enter_context(writer.tick(sim, matches, seating))
            yield

    def finish(self) -> dict[str, int]:
        """Each file's rows."""
        for writer in self.writers:
            writer.finish()
        return {str(writer.path): writer.rows for writer in self.writers}

    def close(self) -> None:
        for writer in self.writers:
            writer.close()
