"""An author's game under one set of options, ready to compile."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from gymnasium.spaces import Box, Discrete
from numpy.typing import NDArray

from arena.errors import InputError
from arena.game import Game, Match, Rules, Shape
from arena.sim.arrangement import OWN_RETURN, Arrangement, Inherited, labels, places_all
from arena.sim.compiled import driver
from arena.sim.compiled.backends import CheckedCpu, CheckedCuda, Cpu, Cuda, RulesBackend
from arena.sim.compiled.binding import mentions
from arena.sim.compiled.move_parts import with_whole_moves
from arena.sim.compiled.views import ViewMemory
from arena.sim.layouts import laid_out
from arena.sim.record import flag_fields, match_dtype, pack_tables
from arena.sim.spaces import Space
from arena.sim.spec import GameSpec

MOST_BYTES = 2**28  # of records, in one series

SomeBackend = TypeVar("SomeBackend", bound=RulesBackend)


class CompiledSpec(GameSpec):
    can_be_walked = True

    def __init__(
        self,
        game: Game,
        options: Mapping[str, Any],
        folders: Mapping[str, Path] | None = None,
        wanted: Arrangement | None = None,
    ) -> None:
        settled = game.options.parse(options, f"{game.name}'s options", folders)
        self.rules = rules = with_whole_moves(game.rules(settled))
        self.game = game
        self.id = f"{game.name}-v{game.version}"
        self.options = settled.model_dump(mode="json", exclude_none=True)
        self.changed_options = settled.model_dump(mode="json", exclude_defaults=True)
        self.seats = rules.seats
        self.payoff = game.payoff
        self.metrics = rules.metrics
        self.max_ticks = rules.max_ticks
        self.state_space = rules.state.space if rules.state else None
        self.protocol, self.controls = rules.protocol, rules.controls
        self.plays_illegal_actions = rules.plays_illegal_actions
        self.canvas = (rules.drawing.width, rules.drawing.height) if rules.drawing else None
        self.ticks_per_second = rules.drawing.ticks_per_second if rules.drawing else GameSpec.ticks_per_second
        self.action_area = rules.drawing.action_area if rules.drawing else None
        self._parents: dict[str, str] = {}
        self.returns_balance: bool | None = None
        """Whether rivals who play for their returns share a fixed total. None if that is not known."""
        self._roles_given: dict[str, Any] = {}
        self._views: dict[str, dict[str, Space]] = {}
        self.memory = {name: ViewMemory(view.space) for name, view in rules.views.items()}
        self._check(rules)
        self._arrange(wanted or Arrangement())

        bounds = self._bounds()
        self.dtype = match_dtype(rules, self.most_flags, None if bounds is None else bounds.shape[2])
        self.rota = rules.rota
        self.hides_information = True if rules.resample else False if rules.perfect_information else None
        self.can_resample = rules.resample is not None
        self.bytes_a_match = self.dtype.itemsize
        self.most_matches = max(min(GameSpec.most_matches, MOST_BYTES // self.dtype.itemsize), 1)
        self.tables = pack_tables(rules)
        self.layout = self.dtype, self.tables.dtype, flag_fields(rules)
        """What a back end compiles for."""
        self.restart = driver.restart(rules, tuple(self.actions(seat.role).flags for seat in self.seats))
        self.paid_by_outcome = game.payoff == "outcome" and not mentions(rules.step, "reward")
        self.step = driver.step(rules, tuple(self.teams), game.payoff, bounds, self.paid_by_outcome)
        self.step_with_chosen = driver.step_with_chosen(self.step, continuous=bounds is not None)
        self.observe = {name: driver.observe(view) for name, view in rules.views.items()}
        if rules.state:
            self.observe_state, self.state_memory = driver.observe(rules.state), ViewMemory(rules.state.space)
        self.resample = driver.resample(rules.resample) if rules.resample else None
        self.consult = driver.bots(rules, bounds)
        self.bots = list(self.consult)
        self._draw = driver.with_tables(rules.drawing.shapes) if rules.drawing else None
        self.draws_seats = self._draw is not None and _takes_a_seat(self._draw)
        self._drawn_tables = self.tables.view(np.recarray)[0]
        self._backends: dict[str, RulesBackend] = {}

    @property
    def arrangement(self) -> Mapping[str, Any]:
        if self.payoff != "return" or self.cooperative:
            return self._roles_given
        return self._roles_given | {"outcome": OWN_RETURN if self.general_sum else "return"}

    def views(self, role: str) -> Mapping[str, Space]:
        suited = (None, self.parent_role(role))
        if role not in self._views:
            actions, self._views[role] = self.actions(role), {}
            for name, view in self.rules.views.items():
                if view.role in suited:
                    self._views[role][name] = laid_out(
                        view.space, view.layout, actions.flags + actions.continuous
                    )
        return self._views[role]

    def parts(self, view: str, kept: NDArray[Any]) -> list[NDArray[Any]]:
        return self.memory[view].parts(kept)

    @property
    def general_sum(self) -> bool:
        return self.returns_balance is False

    def parent_role(self, role: str) -> str:
        return self._parents.get(role, role)

    def why_not_on_a_gpu(self) -> str:
        bodies = self.restart, self.step, *self.observe.values(), *self.consult.values()
        if self.rules.check_indices and any(mentions(body, "flat") for body in bodies):
            return "CUDA cannot check an index into .flat"
        return ""

    def records(self, words: NDArray[np.int64]) -> NDArray[Any]:
        """The same memory as those rows of 64-bit words."""
        return words.reshape(-1).view(self.dtype)

    def run(self, body: driver.Body, words: NDArray[np.int64], *arrays: NDArray[Any]) -> None:
        """On the CPU, for the match in each row of words."""
        self.backend("cpu").launcher(body, self.records(words), self.tables, *arrays)()

    def observations(self, view: str, words: NDArray[np.int64], asked: NDArray[np.bool_]) -> NDArray[Any]:
        """A row for each seat that is `asked`, of (matches, seats). `memory[view]` gives its parts."""
        seen, slots = self.memory[view].zeros(int(asked.sum())), np.full(asked.shape, -1, np.int32)
        slots[asked] = np.arange(len(seen))
        self.run(self.observe[view], words, slots, self.memory[view].for_a_kernel(seen))
        return seen

    @property
    def cpu_backend(self) -> type[Cpu]:
        return CheckedCpu if self.rules.check_indices else Cpu

    def backend(self, kind: str) -> RulesBackend:
        if kind not in self._backends:
            on_cuda = CheckedCuda if self.rules.check_indices else Cuda
            backend = on_cuda if kind == "cuda" else self.cpu_backend
            self._backends[kind] = backend(self.layout)
        return self._backends[kind]

    @contextmanager
    def through(self, backend: Callable[[object], SomeBackend]) -> Iterator[SomeBackend]:
        """For a while, simulators on the CPU use another back end."""
        usual = self.backend("cpu")
        self._backends["cpu"] = other = backend(self.layout)
        try:
            yield other
        finally:
            self._backends["cpu"] = usual

    def shapes(self, match: Match, seat: int | None = None) -> list[Shape]:
        return list(self._draw(match, *[seat] * self.draws_seats, self._drawn_tables)) if self._draw else []

    def _arrange(self, wanted: Arrangement) -> None:
        """A league may split the game's roles, so that teammates learn apart."""
        names, inherited = [seat.name for seat in self.seats], isinstance(wanted, Inherited)
        by_return = self.payoff == "return" and wanted.outcome in ("return", OWN_RETURN)
        if by_return:
            self.returns_balance = wanted.outcome != OWN_RETURN or self.cooperative
        for key in () if inherited else wanted.given().keys() - {"roles", *["outcome"] * by_return}:
            raise InputError(
                f"game.{key} is for outside envs. {self.game.name} is compiled, and its rules settle that."
            )
        if wanted.roles is None or (inherited and not places_all(names, wanted.roles)):
            return
        roles = labels(names, wanted.roles, "roles")
        for seat, role in zip(self.seats, roles, strict=True):
            if self._parents.setdefault(role, seat.role) != seat.role:
                raise InputError(
                    f"game.roles.{role} joins the game's roles '{self._parents[role]}' and '{seat.role}'. "
                    "A compiled game's roles can only be split."
                )
        self.seats = [replace(seat, role=role) for seat, role in zip(self.seats, roles, strict=True)]
        self._roles_given = {"roles": wanted.roles}
        self.forget_derived()

    def _bounds(self) -> driver.Bounds | None:
        boxes = [seat.actions for seat in self.seats if isinstance(seat.actions, Box)]
        if not boxes:
            return None
        bounds = np.zeros((2, len(boxes), max(box.low.size for box in boxes)), np.float32)
        for seat, box in enumerate(boxes):
            bounds[:, seat, : box.low.size] = box.low, box.high
        return bounds

    def _check(self, rules: Rules) -> None:
        for seat in rules.seats:
            if not _can_be_compiled(seat.actions):
                raise InputError(
                    f"seat '{seat.name}': actions must be Discrete from 0, a Move, or a bounded Box of "
                    f"floats with one axis, not {seat.actions}."
                )
        if len({isinstance(seat.actions, Box) for seat in rules.seats}) > 1:
            raise InputError("the seats' actions must be all Discrete, or all Boxes.")
        for seat in rules.seats:
            if seat.actions != self.actions(seat.role).space:
                raise InputError(f"the seats of role '{seat.role}' differ in their actions. Split the role.")
            if not self.views(seat.role):
                raise InputError(f"role '{seat.role}' has no view to observe through.")
        for metric in rules.metrics:
            if metric not in rules.fields:
                raise InputError(f"metric '{metric}' is not one of the game's fields.")
        if rules.perfect_information and rules.resample:
            raise InputError(
                "a game with perfect_information has nothing to resample. Leave one of them out."
            )
        if "random" in rules.bots:
            raise InputError("every game already has a bot named 'random'. Rename the game's.")


def _takes_a_seat(shapes: Callable[..., Any]) -> bool:
    """Between the match and the tables."""
    return len(inspect.signature(shapes).parameters) == 3


def _can_be_compiled(actions: Space) -> bool:
    if isinstance(actions, Box):
        return actions.low.ndim == 1 and actions.low.dtype.kind == "f" and actions.is_bounded()
    return isinstance(actions, Discrete) and bool(actions.start == 0)
