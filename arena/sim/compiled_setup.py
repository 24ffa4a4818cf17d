"""An author's game under one set of options, ready to compile."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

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


class CompiledSetup(Setup):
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
        self.protocol = rules.protocol
        self.plays_illegal_actions = rules.plays_illegal_actions
        self.canvas = (rules.drawing.width, rules.drawing.height) if rules.drawing else None
        self._check(rules)

        self.dtype = match_dtype(rules, self.most_actions)
        self.tables = pack_tables(rules)
        self.restart = driver.restart(rules, tuple(self.actions(seat.role) for seat in self.seats))
        self.step = driver.step(rules, tuple(self.teams), game.payoff)
        self.observe = {name: driver.observe(view) for name, view in rules.views.items()}
        self.consult = {
            name: driver.consult(bot) for name, bot in {"random": driver.random_bot, **rules.bots}.items()
        }
        self.bots = list(self.consult)
        self._backends: dict[str, Backend] = {}

    def views(self, role: str) -> Mapping[str, Box]:
        return {name: view.space for name, view in self.rules.views.items() if view.role in (None, role)}

    def simulator(self, matches: int, device: torch.device) -> Simulator:
        from arena.sim.compiled import CompiledSimulator  # here, so the PettingZoo view needs no torch

        return CompiledSimulator(self, matches, device, self.backend(device.type))

    def backend(self, kind: str) -> Backend:
        if kind not in self._backends:
            backend = Cuda if kind == "cuda" else Cpu
            self._backends[kind] = backend((self.dtype, self.tables.dtype))
        return self._backends[kind]

    def shapes(self, match: Match) -> list[Shape]:
        if self.rules.drawing is None:
            return []
        return list(driver.with_tables(self.rules.drawing.shapes)(match, self.tables.view(np.recarray)[0]))

    def _check(self, rules: Rules) -> None:
        for seat in rules.seats:
            if not isinstance(seat.actions, Discrete) or seat.actions.start != 0:
                raise InputError(f"seat '{seat.name}': actions must be Discrete from 0, not {seat.actions}.")
            if seat.actions.n != self.actions(seat.role):
                raise InputError(f"the seats of role '{seat.role}' differ in their actions. Split the role.")
            if not self.views(seat.role):
                raise InputError(f"role '{seat.role}' has no view to observe through.")
        for metric in rules.metrics:
            if metric not in rules.fields:
                raise InputError(f"metric '{metric}' is not one of the game's fields.")
        if "random" in rules.bots:
            raise InputError("every game already has a bot named 'random'. Rename the game's.")
