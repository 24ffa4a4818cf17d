"""One match of compiled rules on NumPy arrays: what the PettingZoo view stands on. It needs no torch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from arena.sim.compiled import driver
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.compiled.views import ViewMemory
from arena.sim.spaces import nested


class SingleMatch:
    def __init__(
        self, spec: CompiledSpec, views: list[str], position: NDArray[np.int64] | None = None
    ) -> None:
        """`views` names each seat's. With the `words` of another as its `position`, it goes on from there."""
        self.spec = spec
        self.words = words = np.zeros((1, spec.dtype.itemsize // 8), np.int64)
        self._records = spec.records(words)
        self.fields = {name: self._records[name][0:1].squeeze(0) for name in spec.dtype.names or ()}
        self._seed = np.zeros(1, np.int64)
        self._restart = self._launcher(spec.restart, words, np.ones(1, np.bool_), self._seed)
        self._step = self._launcher(spec.step)

        self._observers, outputs = [], {}
        for view in dict.fromkeys(views):
            slots = [seat if view_name == view else -1 for seat, view_name in enumerate(views)]
            launch, outputs[view] = self._observer(spec.observe[view], spec.memory[view], slots)
            self._observers.append((launch, outputs[view]))
        self._parts = [
            [part[seat, ...] for part in spec.parts(view, outputs[view])] for seat, view in enumerate(views)
        ]
        spaces = (spec.rules.views[view].space for view in views)
        self.observations = list(map(nested, spaces, self._parts))
        """Each seat's, updated in place."""
        self._state: Any = None
        if position is not None and position.any():
            words[:] = position
            self._observe()

    def restart(self, seed: int) -> None:
        self._seed[0] = seed
        self._restart()
        self._observe()

    def step(self) -> None:
        self._step()
        self._observe()

    def state(self) -> Any:
        """The game's own, or else every seat's observation, end to end."""
        view = self.spec.rules.state
        if view is None:
            return np.concatenate([part.ravel() for parts in self._parts for part in parts], dtype=np.float32)
        self._state = self._state or self._observer(self.spec.observe_state, self.spec.state_memory, [0])
        launch, out = self._state
        out.fill(0)
        launch()
        return nested(view.space, [np.array(part[0]) for part in self.spec.state_memory.parts(out)])

    def record(self) -> Any:
        return self._records.view(np.recarray)[0]

    def _observe(self) -> None:
        for launch, out in self._observers:
            out.fill(0)
            launch()

    def _observer(self, body: driver.Body, memory: ViewMemory, slots: list[int]) -> tuple[Any, NDArray[Any]]:
        out = memory.zeros(len(slots))
        return self._launcher(body, np.array([slots], np.int32), memory.for_a_kernel(out)), out

    def _launcher(self, body: driver.Body, *arrays: NDArray[Any]) -> Any:
        return self.spec.backend("cpu").launcher(body, self._records, self.spec.tables, *arrays)
