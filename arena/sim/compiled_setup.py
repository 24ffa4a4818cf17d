"""An author's game under one set of options, ready to compile."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.errors import InputError
from arena.game import Game, Match, Rules, Shape
from arena.sim import driver
from arena.sim.backends import Backend, Cpu, Cuda
from arena.sim.record import match_dtype, pack_tables
from arena.sim.setup import Setup

if TYPE_CHECKING:
    import torch

    from arena.sim.simulator import Simulator

SomeBackend = TypeVar("SomeBackend", bound=Backend)


class CompiledSetup(Setup):
    compiled = True

    def __init__(
        self, game: Game, options: Mapping[str, Any], folders: Mapping[str, Path] | None = None
    ) -> None:
        settled = game.options.parse(options, f"{game.name}'s options", folders)
        self.rules = rules = game.rules(settled)
        self.game = game
        self.id = f"{game.name}-v{game.version}"
        self.options = settled.model_dump(mode="json", exclude_none=True)
        self.changed_options = settled.model_dump(mode="json", exclude_defaults=True)
        self.seats = rules.seats
        self.payoff = game.payoff
        self.metrics = rules.metrics
        self.max_ticks = rules.max_ticks
        self.state_space = rules.state.space if rules.state else None
        self.protocol = rules.protocol
        self.plays_illegal_actions = rules.plays_illegal_actions
        self.canvas = (rules.drawing.width, rules.drawing.height) if rules.drawing else None
        self._check(rules)

        self.dtype = match_dtype(rules, self.most_flags)
        self.tables = pack_tables(rules)
        self.restart = driver.restart(rules, tuple(self.actions(seat.role).flags for seat in self.seats))
        self.step = driver.step(rules, tuple(self.teams), game.payoff)
        self.observe = {name: driver.observe(view) for name, view in rules.views.items()}
        if rules.state:
            self.observe_state = driver.observe(rules.state)
        self.consult = {
            name: driver.consult(bot) for name, bot in {"random": driver.random_bot, **rules.bots}.items()
        }
        self.bots = list(self.consult)
        self._backends: dict[str, Backend] = {}

    def views(self, role: str) -> Mapping[str, Box]:
        return {name: view.space for name, view in self.rules.views.items() if view.role in (None, role)}

    def simulator(self, matches: int, device: torch.device, filmed: Collection[int] = ()) -> Simulator:
        from arena.sim.compiled import CompiledSimulator  # here, so the PettingZoo view needs no torch

        return CompiledSimulator(self, matches, device, self.backend(device.type))

    def backend(self, kind: str) -> Backend:
        if kind not in self._backends:
            backend = Cuda if kind == "cuda" else Cpu
            self._backends[kind] = backend((self.dtype, self.tables.dtype))
        return self._backends[kind]

    @contextmanager
    def through(self, backend: Callable[[object], SomeBackend]) -> Iterator[SomeBackend]:
        """For a while, simulators on the CPU use another back end."""
        usual = self.backend("cpu")
        self._backends["cpu"] = other = backend((self.dtype, self.tables.dtype))
        try:
            yield other
        finally:
            self._backends["cpu"] = usual

    def shapes(self, match: Match) -> list[Shape]:
        if self.rules.drawing is None:
            return []
        return list(driver.with_tables(self.rules.drawing.shapes)(match, self.tables.view(np.recarray)[0]))

    def _check(self, rules: Rules) -> None:
        for seat in rules.seats:
            if not isinstance(seat.actions, Discrete) or seat.actions.start != 0:
                raise InputError(f"seat '{seat.name}': actions must be Discrete from 0, not {seat.actions}.")
        for seat in rules.seats:
            if seat.actions != self.actions(seat.role).space:
                raise InputError(f"the seats of role '{seat.role}' differ in their actions. Split the role.")
            if not self.views(seat.role):
                raise InputError(f"role '{seat.role}' has no view to observe through.")
        for metric in rules.metrics:
            if metric not in rules.fields:
                raise InputError(f"metric '{metric}' is not one of the game's fields.")
        if "random" in rules.bots:
            raise InputError("every game already has a bot named 'random'. Rename the game's.")
