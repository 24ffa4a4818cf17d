"""An outside env under one set of options, with its roles, teams and outcome settled."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import tomli_w
from pydantic_core import PydanticSerializationError, to_jsonable_python

from arena.errors import InputError
from arena.game import Seat
from arena.sim.arrangement import FROM_INFO, OUTCOMES, OWN_RETURN, Arrangement, Inherited, labels, places_all
from arena.sim.layouts import laid_out, layouts_for
from arena.sim.outside.gym_adapters import EntryPerAgent
from arena.sim.outside.layout import Layout, Terms
from arena.sim.outside.recipe import Recipe
from arena.sim.outside.sides import choices, doubt, infer_outcome, infer_roles, infer_teams
from arena.sim.outside.sources import Source
from arena.sim.outside.workers import Workers, usual_count
from arena.sim.payoffs import Payoffs
from arena.sim.spaces import Space, leaves
from arena.sim.spec import ENDLESS_TICKS, GameSpec, Pace, Words

USUAL_STEP_TIMEOUT = 60.0
MOST_MATCHES, MOST_SEATS, MOST_BYTES = 128, 256, 2**24  # at once: each match holds an env in memory


@dataclass(frozen=True)
class Sample:
    """What a little random play has shown."""

    payoffs: Payoffs
    pace: Pace
    last_info_keys: set[str]
    """If they were asked for."""
    used_envs_differ: bool
    """Fresh envs play a seed alike, but one that has played before does not."""


class OutsideSpec(GameSpec):
    """It can be played after `survey`, and has its roles and teams after `arrange`."""

    payoff = "outcome"
    bots = ("random",)
    protocol = None
    plays_illegal_actions = False
    is_slow = True
    views_are_relative = shows_idle_seats = follows_its_seed = False
    words = Words(
        "game.max_ticks",
        "what `step` returns or, in an AEC env, what `last()` gives",
        "a generator of the env's own, seeded in reset",
    )

    def __init__(self, source: Source, options: Mapping[str, Any], wanted: Arrangement) -> None:
        self.id, self.source = source.id, source
        self.options = self.changed_options = _storable(options)
        self.metrics = wanted.metrics or []
        self._wanted, self._ranks = wanted, 1
        self._recipe = Recipe(source.factory, self.options, wanted.wrappers or [])
        self._step_timeout = wanted.step_timeout or USUAL_STEP_TIMEOUT
        count = usual_count() if wanted.workers is None else wanted.workers
        self.workers = Workers(self.id, self._recipe, count, self._step_timeout)

    @property
    def has_a_chosen_limit(self) -> bool:
        return self.max_ticks not in (None, ENDLESS_TICKS)

    def why_not_on_a_gpu(self) -> str:
        return "the game is an outside env"

    @property
    def arrangement(self) -> Mapping[str, Any]:
        return self._arrangement

    @property
    def general_sum(self) -> bool:
        return self.terms.outcome == OWN_RETURN and not self.cooperative

    def under_hash_seed(self, seed: int) -> OutsideSpec:
        """The same game in a worker of its own, whose sets of text run in another order."""
        other = copy(self)
        other.workers = Workers(self.id, self._recipe, 1, self._step_timeout, seed)
        return other

    def views(self, role: str) -> Mapping[str, Space]:
        seat = next(index for index, each in enumerate(self.seats) if each.role == role)
        space: Any = self.layout.observations[seat]
        if tables := self._wanted.layout:
            actions = self.layout.actions[seat]
            space = laid_out(space, layouts_for(space, tables), actions.flags + actions.continuous)
        return {f"{role}-v1" if len(self.roles) > 1 else "env-v1": space}

    @cached_property
    def view_kinds(self) -> dict[str, int]:
        return {self.view(seat.role): kind for seat, kind in zip(self.seats, self.layout.kinds, strict=True)}

    def share_cores(self, ranks: int) -> None:
        self._ranks = ranks
        if self._wanted.workers is None and self.workers.count != (count := usual_count(ranks)):
            self.workers.close()
            self.workers = Workers(self.id, self._recipe, count, self._step_timeout)

    def close(self) -> None:
        self.workers.close()

    def describe(self) -> list[str]:
        def listed(groups: Any, given: object) -> str:
            parts = [f"{name} ({_some(seats)})" for name, seats in groups.items()]
            return "; ".join(parts[:8] + ["…"] * (len(parts) > 8)) + ("" if given else ", inferred")

        wanted, settled, workers = self._wanted, self.arrangement, self.workers.count
        rule = OUTCOMES.get(self.terms.outcome, f"the side with the higher {self.terms.outcome} wins")
        if len(settled["teams"]) == 1:
            rule = (OUTCOMES["return"] if self.terms.outcome == OWN_RETURN else rule).replace("side", "one")
            rule = f"there is one side, so players are compared on the same seeds: {rule}"
        lines = [
            f"{self.id}: {self.layout.api}, in "
            + (
                f"{workers} worker{'s' * (workers > 1)}{' a rank' * (self._ranks > 1)}."
                if self.workers.folder
                else "this process."
            ),
            f"  roles:   {listed(settled['roles'], wanted.roles)}",
            f"  teams:   {listed(settled['teams'], 'teams' not in settled['inferred'] and wanted.teams)}",
            f"  outcome: {rule}",
        ]
        if self.layout.text_fields:
            lines.append(f"  Networks do not see the text in: {', '.join(self.layout.text_fields)}.")
        if not self.terms.reuse:
            lines.append(
                "  A used env plays a seed differently from a fresh one, so each match gets a new env."
            )
        for key in self._unseen_keys:
            lines.append(f"  No last info had the key '{key}' in random play. Without it, it counts 0.")
        if self.canvas is None:
            lines.append(f"  Replays have no pictures: {self.layout.why_no_pictures}.")
        return lines

    def survey(self) -> None:
        wanted = self._wanted
        self.layout: Layout = self.workers.ask([("survey",)])[0]
        layout, names = self.layout, [str(agent) for agent in self.layout.agents]
        if isinstance(wanted, Inherited):
            unfit = [key for key in ("roles", "teams") if not places_all(names, getattr(wanted, key))]
            self._wanted = wanted = wanted.model_copy(update=dict.fromkeys(unfit))
        self.canvas, self.state_space, self.mask_source = layout.canvas, layout.state, layout.mask_source
        both = list(zip(layout.observations, (actions.space for actions in layout.actions), strict=True))
        self._space_numbers = [both.index(pair) for pair in both]
        outcome = wanted.outcome or "return"
        self.max_ticks = wanted.max_ticks
        limit = wanted.max_ticks or ENDLESS_TICKS
        self.terms = Terms(list(range(len(names))), outcome, list(self.metrics), limit, reuse=True)
        self._seat(names, list(map(str, self._space_numbers)), names)  # enough to take the sample with

        deciding = [outcome.removeprefix(FROM_INFO)] if outcome.startswith(FROM_INFO) else []
        self.info_keys = [*self.metrics, *deciding]
        self.infers = len(names) > 1 and not (wanted.teams and (wanted.outcome or len(wanted.teams) == 1))

    def arrange(self, sample: Sample) -> None:
        wanted, layout, spaces = self._wanted, self.layout, self._space_numbers
        names = [seat.name for seat in self.seats]
        self.ever_unequal = sample.payoffs.unequal
        self._unseen_keys = [key for key in self.info_keys if key not in sample.last_info_keys]
        teams, outcome = self._sides(names, sample)
        team_of = labels(names, teams, "teams")
        roles = wanted.roles or infer_roles(names, spaces, team_of)
        role_of = labels(names, roles, "roles")
        for name, role, kind in zip(names, role_of, spaces, strict=True):
            if kind != spaces[first := role_of.index(role)]:
                raise InputError(f"game.roles.{role}: {names[first]} and {name} have different spaces.")
        self._seat(names, role_of, team_of)

        self.sample, self.pace = sample, sample.pace
        self.terms = replace(self.terms, teams=self.teams, outcome=outcome, reuse=not sample.used_envs_differ)
        guessed = [key for key in ("teams", "outcome") if self.infers and not getattr(wanted, key)]
        self._arrangement: dict[str, Any] = wanted.given() | {
            "inferred": guessed if wanted.inferred is None else wanted.inferred,
            "roles": roles,
            "teams": teams,
            "outcome": outcome,
            "max_ticks": self.terms.max_ticks,
        }
        parts = (leaf for seen in layout.observations for leaf in leaves(seen))
        size = sum(math.prod(leaf.shape) * leaf.dtype.itemsize for leaf in parts)
        room = min(MOST_MATCHES, MOST_SEATS // len(names), MOST_BYTES // max(size, 1))
        self.most_matches = 2 ** int(math.log2(max(room, 2)))

    def _sides(self, names: list[str], sample: Sample) -> tuple[dict[str, list[str]], str]:
        """The teams and the outcome: as they were given, or else inferred."""
        wanted, payoffs, in_turns = self._wanted, sample.payoffs, sample.pace.movers_a_tick == 1
        teams = wanted.teams or infer_teams(names, payoffs)
        team_of = labels(names, teams, "teams")
        # Where rewards tell nothing: two who take turns are rivals, and entries for each agent are their own.
        may_presume = (in_turns and len(names) == 2) or self.layout.api == EntryPerAgent.api
        if not wanted.teams and (why := doubt(names, payoffs, team_of, may_presume or bool(wanted.outcome))):
            self.doubt = f"{self.id}: cannot tell who plays with whom: {why}. Add one of:\n{choices(names)}"
        return teams, wanted.outcome or infer_outcome(payoffs, team_of, in_turns)

    def _seat(self, names: list[str], roles: list[str], teams: list[str]) -> None:
        self.seats = [
            Seat(name, actions.space, role=role, team=team)
            for name, actions, role, team in zip(names, self.layout.actions, roles, teams, strict=True)
        ]
        self.forget_derived()


def _storable(options: Mapping[str, Any]) -> dict[str, Any]:
    if options.get("render_mode") is not None:
        raise InputError(
            "leave out render_mode: Arena asks for the one that it needs. `arena watch` shows matches."
        )
    try:
        plain = {key: to_jsonable_python(value) for key, value in options.items() if key != "render_mode"}
        tomli_w.dumps(plain)
        json.dumps(plain, allow_nan=False)
    except (PydanticSerializationError, TypeError, ValueError) as error:
        raise InputError(
            f"an env's options are stored, so they must be finite numbers, text, lists or tables "
            f"({error}). Pass anything else inside a factory of your own."
        ) from None
    return plain


def _some(seats: list[str]) -> str:
    return ", ".join(seats if len(seats) <= 4 else [*seats[:2], "…", seats[-1]])
