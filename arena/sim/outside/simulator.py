"""The simulator over outside envs. Its tensors are windows onto memory that the workers write."""

from __future__ import annotations

import itertools
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.draw.frames import Shown
from arena.errors import InternalError
from arena.sim.audit import audit
from arena.sim.hashing import splitmix
from arena.sim.outside.layout import Block
from arena.sim.outside.spec import OutsideSpec
from arena.sim.outside.team_watch import TeamWatch
from arena.sim.simulator import Parts, Simulator

SHORTEST_STAGGERED = 16  # ticks

_keys = itertools.count()


class OutsideSimulator(Simulator):
    """Worker n of N holds matches n, n + N, and so on, so each has its share of every kind of pairing."""

    spec: OutsideSpec

    def __init__(self, spec: OutsideSpec, matches: int, filmed: Collection[int]) -> None:
        super().__init__(spec, matches, torch.device("cpu"), filmed)
        self._workers, self._key = spec.workers, next(_keys)
        if not self._workers.close.alive:
            raise InternalError(f"{spec.id} was used after its workers had been closed.")
        file = self._workers.folder and self._workers.folder / f"{self._key}.block"
        self._block = block = Block(spec.layout, spec.terms, matches, file)
        shared = {key: torch.from_numpy(each) for key, each in block.arrays.items() if isinstance(key, str)}
        self.actions, self.resigned = shared["actions"], shared["resigned"]
        self.acting, self.done = shared["acting"], shared["done"]
        self.rewards, self.returns, self.outcomes = shared["rewards"], shared["returns"], shared["outcomes"]
        self.seeds, self.ticks = shared["seeds"], shared["ticks"]
        self.over, self.timed_out = shared["over"], shared["timed_out"]
        self.metrics = dict(zip(spec.metrics, shared["metrics"].unbind(2), strict=True))
        self.over.fill_(True)
        self._watch: TeamWatch | None = None

        rows = matches * len(spec.seats)
        self._masks = block.arrays["legal"].reshape(rows, spec.most_flags)
        self._parts = {
            kind: [part.reshape(rows, *part.shape[2:]) for part in block.parts[kind]]
            for kind in spec.layout.kinds
        }
        self._shares = [range(first, matches, self._workers.count) for first in range(self._workers.count)]
        request = "open", self._key, spec.layout, spec.terms, file or block
        self._workers.ask([(*request, share, filmed) for share in self._shares])
        with suppress(OSError):  # all have mapped it; Windows keeps it until they close
            if file:
                file.unlink()

    def _begin(self, which: Tensor, seeds: Tensor) -> None:
        begins = self._block.arrays["restart"]
        begins[:] = which.numpy()
        if begins.any():
            # Some envs hand their seed to a C int.
            self._block.arrays["seeds"][begins] = seeds.numpy()[begins] % 2**31
            self._ask_those_with(begins, "restart")

    def _step(self) -> None:
        arrays = self._block.arrays
        arrays["rewards"].fill(0)
        playing = ~arrays["done"]
        self._ask_those_with(~arrays["over"], "step")
        if self._watch:
            returns = arrays["returns"][self.finished_naturally().numpy()]
            self._watch.add_tick(arrays["rewards"], playing, returns)

    def observe(self, view: str, rows: Tensor, wanted: Tensor) -> Parts:
        parts = [part[rows.numpy()] for part in self._parts[self.spec.view_kinds[view]]]
        unwanted = ~wanted.numpy()
        for part in parts:
            part[unwanted] = 0
        return tuple(map(torch.from_numpy, parts))

    def state(self) -> Parts:
        self._workers.ask_all("write_state", self._key)
        return tuple(map(torch.from_numpy, self._block.parts["state"]))

    def as_the_env_shows(self, view: str, rows: Tensor) -> list[tuple[Any, Any]]:
        seats = [divmod(row, len(self.spec.seats)) for row in rows.tolist()]
        seen = ChainMap(*self._workers.ask_all("seen", self._key, seats))
        return [seen[seat] for seat in seats]

    def legal(self, rows: Tensor) -> Tensor:
        return torch.from_numpy(self._masks[rows.numpy()])

    def bot_actions(self, bot: str, rows: Tensor, wanted: Tensor) -> Tensor:
        """The only bot is `random`. Its draws follow from the match's seed, the tick and the seat."""
        match, seat = np.divmod(rows.numpy(), len(self.spec.seats))
        keys = self.seeds.numpy()[match], self.ticks.numpy()[match], seat
        return self.random_actions(rows, wanted, _hashed(keys, self.actions.shape[2]))

    def shapes(self, match: int, seat: int | None = None) -> list[Shown]:
        return list(self._ask_about(match, "picture", seat)) if self.spec.canvas else []

    def action_names(self, row: int, flags: Sequence[int]) -> list[str]:
        match, seat = divmod(row, len(self.spec.seats))
        own = self._ask_about(match, "action_names", seat) if self.spec.names_moves else {}
        return [own.get(flag) or self.spec.action_name(seat, flag) for flag in flags]

    def _ask_about(self, match: int, request: str, seat: int | None) -> Any:
        requests = [(request, self._key, match, seat) if match in share else None for share in self._shares]
        return self._workers.ask(requests)[0]

    def save(self) -> dict[str, Tensor]:
        return {}  # most envs lose their state when copied

    def restore(self, saved: Mapping[str, Tensor]) -> bool:
        return False

    def begin_training(self) -> None:
        """Envs in lockstep show a learner one phase of the game at a time, and it forgets the others."""
        super().begin_training()
        if self.spec.arrangement["inferred"] and self.matches > 1:
            self._watch = TeamWatch(self.spec)
        ticks = self.spec.pace.lockstep_ticks if self.spec.pace else 0
        if ticks >= SHORTEST_STAGGERED:
            limits = [1 + ticks * match // self.matches for match in range(self.matches)]
            self._workers.ask_all("limit", self._key, limits)

    def finished_naturally(self) -> Tensor:
        return self.over & ~torch.from_numpy(self._block.arrays["staggered"])

    def contradiction(self) -> str | None:
        return self._watch.contradiction() if self._watch else None

    def close(self) -> None:
        if self._workers.close.alive and self._shares:
            self._shares = []
            self._workers.ask_all("release", self._key)

    def _ask_those_with(self, flags: np.ndarray, request: str) -> None:
        """Send the request to each worker that holds a flagged match, and check what they wrote."""
        needed = [flags[share.start :: share.step].any() for share in self._shares]
        self._workers.ask([(request, self._key) if is_needed else None for is_needed in needed])
        audit(self, itertools.chain(*self._parts.values()), self._masks)


def _hashed(keys: Sequence[np.ndarray], count: int) -> np.ndarray:
    """(rows, count) numbers in [0, 1) that only the row's keys fix, by SplitMix64's mixing function."""
    word = np.zeros((1, 1), np.uint64)
    for key in (*(column[:, None] for column in keys), np.arange(count)):
        word = splitmix(word + key.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15))
    return np.asarray((word >> 11) / 2**53)
