"""Playing a user's `Follower`: what it is told, and when."""

import math
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.errors import InputError
from arena.players.follower import Ending, Follower, SeatedMatch
from arena.players.function import UsersPlayer, matches_at_once
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.history import History, extends
from arena.sim.information import has_secrets, public_moves
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec


@dataclass
class _Seated:
    follower: Follower
    told: History = field(default_factory=list)
    """The ticks that it has been through, with the moves that were kept from it."""


class FollowingPlayer(UsersPlayer):
    """An instance is made on its seat's first turn, and catches up from the match's history.

    After a move is taken back, a new instance does the same. So none has to know how to undo.
    """

    def __init__(
        self,
        spec: GameSpec,
        role: str,
        name: str,
        found: type[Follower],
        seconds: float,
        generator: torch.Generator,
    ) -> None:
        super().__init__(spec, role, name, found, seconds)
        self.most_matches, self.needs_history = matches_at_once(found, name), True
        self._spec, self._generator = spec, generator
        self._hears_moves = found.on_move is not Follower.on_move
        self._seated: dict[int, _Seated] = {}

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        super().act(sim, rows, self.stand_in_without_history(sim, rows, wanted))

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        for row in list(self._seated):
            if self._catch_up(sim, row) and sim.over[row // len(self._spec.seats)]:
                self._call(self._seated[row].follower.on_end, _ending(sim, row))
                self._dismiss(row)

    def close(self) -> None:
        with ExitStack() as stack:  # one that raises does not keep the others open
            for row in self._seated:
                stack.callback(self._dismiss, row)

    def _choose(self, sim: Simulator, rows: Tensor) -> NDArray[Any]:
        chosen = []
        for row, seen in zip(rows.tolist(), sim.as_the_env_shows(self._view, rows), strict=True):
            sim.keep_to_deadline()
            if not (row in self._seated and self._catch_up(sim, row)):
                self._seat(sim, row)
            chosen.append(self._ask(self._seated[row].follower, *seen))
        return np.concatenate(chosen)

    def _seat(self, sim: Simulator, row: int) -> None:
        spec, (match, seat) = self._spec, divmod(row, len(self._spec.seats))
        self._seated[row] = seated = _Seated(self._call(self._found))
        seen = SeatedMatch(
            seat=spec.seats[seat].name,
            seats=tuple(each.name for each in spec.seats),
            options=deepcopy(spec.options),
            action_names=tuple(spec.seats[seat].action_names),
            seed=int(torch.randint(2**31, (), generator=self._generator, device=self._generator.device)),
            fields=partial(_fields, sim, match),
        )
        self._call(seated.follower.on_start, seen)
        self._catch_up(sim, row)

    def _catch_up(self, sim: Simulator, row: int) -> bool:
        """False if the match has gone another way than the instance was told, which dismisses it."""
        seated, (match, seat) = self._seated[row], divmod(row, len(self._spec.seats))
        history = sim.history(match)
        if history is None or not extends(history, seated.told):
            self._dismiss(row)
            return False
        for tick in history[len(seated.told) :]:
            seated.told.append(tick)
            for mover, numbers in tick if self._hears_moves else ():
                if mover == seat or self._is_public(mover, numbers):
                    its = self._spec.seats[mover]
                    self._call(
                        seated.follower.on_move, its.name, self._spec.actions(its.role).decode(numbers)
                    )
        return True

    def _is_public(self, mover: int, numbers: tuple[float, ...]) -> bool:
        """Among secrets, nothing shows whether a continuous action is seen, so it is taken not to be."""
        actions = self._spec.actions(self._spec.seats[mover].role)
        flags = [span.start + int(number) for span, number in zip(actions.spans, numbers, strict=False)]
        if actions.continuous and has_secrets(self._spec, from_teammates_too=True):
            return False
        return bool(self._public[flags].all())

    @cached_property
    def _public(self) -> NDArray[np.bool_]:
        return public_moves(self._spec)

    def _dismiss(self, row: int) -> None:
        self._call(self._seated.pop(row).follower.close)


def _fields(sim: Simulator, match: int) -> dict[str, Any]:
    if not (isinstance(sim.spec, CompiledSpec) and sim.spec.rules.perfect_information):
        raise InputError(
            f"{sim.spec.id} does not declare perfect_information, so a player cannot read its fields."
        )
    record = sim.record(match)
    return {name: record[name].copy() for name in sim.spec.rules.fields}


def _ending(sim: Simulator, row: int) -> Ending:
    names, (match, seat) = [seat.name for seat in sim.spec.seats], divmod(row, len(sim.spec.seats))
    outcomes = sim.outcomes[match].masked_fill(sim.resigned[match], -math.inf)
    return Ending(
        score=(float(sim.placings()[match, seat]) + 1) / 2 if sim.spec.head_to_head else None,
        outcomes=dict(zip(names, outcomes.tolist(), strict=True)),
        returns=dict(zip(names, sim.returns[match].tolist(), strict=True)),
        timed_out=bool(sim.timed_out[match]),
    )
