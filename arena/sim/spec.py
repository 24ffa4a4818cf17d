"""A game with its options settled: all that the layers above know of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError, unknown
from arena.game import GTP, Controls, Seat, TextProtocol
from arena.game.rules import ActionArea
from arena.schema import as_typed
from arena.sim.actions import Actions
from arena.sim.masks import MaskSource
from arena.sim.spaces import Space

USUAL_RECORD = 2**14  # bytes of a match. A larger one suggests costly rules
ENDLESS_TICKS = 10_000
"""A match with no limit of its own that lasts this long is taken never to end, and times out."""


class Pace(NamedTuple):
    """Under random play."""

    decisions_a_match: float
    movers_a_tick: float
    lockstep_ticks: int
    """How long matches that begin together stay together. 0 if their lengths differ."""
    decisions_a_second: float


class Words(NamedTuple):
    """Where a game's author sets these things, for messages."""

    time_limit: str
    rewards: str
    chance: str


class Scoring(NamedTuple):
    """How results are read as duels between players."""

    teams: Sequence[int]
    has_stakes: bool = False
    general_sum: bool = False


class GameSpec(ABC):
    id: str
    """The name with its version, such as 'tron-v1'."""
    options: dict[str, Any]
    changed_options: dict[str, Any]
    """Those that differ from their defaults."""
    seats: Sequence[Seat]
    payoff: str
    bots: Sequence[str]
    metrics: Sequence[str]
    state_space: Space | None
    max_ticks: int | None
    """The limit that the rules or the user set."""
    canvas: tuple[float, float] | None
    """The width and height of the drawing, if there is one."""
    names_moves = False
    """Its moves' names depend on the position, so they come from the simulator."""
    draws_seats = False
    """The drawing can show a match as one seat sees it."""
    ticks_per_second: float = 10
    controls: Controls | None = None
    action_area: ActionArea | None = None
    protocol: TextProtocol | GTP | None
    plays_illegal_actions: bool
    most_matches = 1024
    """How many a series plays at once."""
    threads = 1
    """How many a simulator on the CPU may share its matches among."""
    bytes_a_match = 0
    """Of its state, where that is known."""
    rota = 1
    """Consecutive seeds, from a multiple of this, play the game's set starts in order."""
    pace: Pace | None = None
    """Measured for a game that `is_slow`, so that a league can be sized to it."""

    is_slow = False
    """A step costs a thousand times a network's decision, so steps are spent sparingly."""
    views_are_relative = True
    """Each seat sees the game from its own side, so a policy need not be told which seat it has."""
    shows_idle_seats = True
    """A seat can observe when it is not its turn."""
    follows_its_seed = True
    """It is sure to, on every machine. Otherwise that has to be tried."""
    can_resample = False
    """What a seat cannot know can be dealt again."""
    words = Words("max_ticks in the game's Rules", "`match.reward`", "random_below")

    hides_information: bool | None = None
    """Whether it declares that a seat cannot know something. None if it declares neither way."""
    can_be_walked = False
    """Its positions can be copied, and the outcomes of its chance listed."""

    mask_source: MaskSource | None = None
    """Where it gives the legal actions, if not in the observation."""
    paid_by_outcome = False
    """Its rules pay no rewards, so the outcome is paid on the last tick."""

    doubt: str | None = None
    """Why its teams could not be inferred, with the choices. Such a game can be checked, but not rated."""

    @property
    @abstractmethod
    def arrangement(self) -> Mapping[str, Any]:
        """Its roles and outcome and, for an outside env, its wrappers and teams, as in a league file."""

    @abstractmethod
    def views(self, role: str) -> Mapping[str, Space]:
        """The views that a role may use, the default first."""

    def parts(self, view: str, kept: NDArray[Any]) -> list[NDArray[Any]]:
        """Of observations that are kept as one array."""
        return [kept]

    def parent_role(self, role: str) -> str:
        """The game's own role that a league split this one from. Its policies can play here too."""
        return role

    def with_options(self) -> str:
        """Its id, and the options that differ from their defaults."""
        listed = (
            f"{key}=({value.count(chr(10))} lines of a file)"
            if "\n" in str(value)
            else f"{key}={as_typed(value)}"
            for key, value in self.changed_options.items()
        )
        return f"{self.id} with {', '.join(listed)}" if self.changed_options else self.id

    def describe(self) -> list[str]:
        """What was inferred about the game, for the user to check."""
        return []

    def endless_matches(self, ticks: NDArray[np.int64]) -> str | None:
        """In words, if some of the matches that lasted so long met a limit that nobody chose."""
        if self.has_a_chosen_limit or not (count := int((ticks >= ENDLESS_TICKS).sum())):
            return None
        return (
            f"{count:,} of {len(ticks):,} matches timed out after {ENDLESS_TICKS:,} ticks. "
            f"For another limit, set {self.words.time_limit}."
        )

    @property
    def has_a_chosen_limit(self) -> bool:
        return self.max_ticks is not None

    def affordable(self, usual: int, if_slow: int) -> int:
        """How many matches or ticks to spend on finding something out."""
        return if_slow if self.is_slow else usual

    def why_not_on_a_gpu(self) -> str:
        """As far as can be told without compiling. Nothing if it may be simulated there."""
        return ""

    def share_cores(self, ranks: int) -> None:  # noqa: B027
        """So many ranks on this machine will each play it. No simulator is open."""

    def close(self) -> None:  # noqa: B027
        """End any processes. No simulator steps after this."""

    @cached_property
    def roles(self) -> list[str]:
        return list(self._actions)

    @cached_property
    def role_numbers(self) -> list[int]:
        """Each seat's place in `roles`."""
        return [self.roles.index(seat.role) for seat in self.seats]

    @cached_property
    def places(self) -> list[int]:
        """Each seat's place among the seats of its role."""
        return [self.role_numbers[:seat].count(role) for seat, role in enumerate(self.role_numbers)]

    @cached_property
    def teams(self) -> list[int]:
        """Each seat's team, numbered from 0 in order of appearance."""
        labels = [index if seat.team is None else seat.team for index, seat in enumerate(self.seats)]
        order = list(dict.fromkeys(labels))
        return [order.index(label) for label in labels]

    @property
    def cooperative(self) -> bool:
        """There is one side, so players never meet."""
        return max(self.teams) == 0

    @property
    @abstractmethod
    def general_sum(self) -> bool:
        """There are several sides, but one's gain need not be another's loss. Each has its own return."""

    @property
    def head_to_head(self) -> bool:
        """A match has winners and losers. Otherwise players are compared in one seat, seed and company."""
        return not (self.cooperative or self.general_sum)

    @property
    def has_winners(self) -> bool:
        """Rivals play to place above one another, by however little."""
        return self.payoff == "outcome" and self.head_to_head

    @property
    def has_stakes(self) -> bool:
        """Rivals play for their returns, so how much a match is won by matters."""
        return self.payoff == "return" and self.head_to_head

    @property
    def scoring(self) -> Scoring:
        return Scoring(self.teams, self.has_stakes, self.general_sum)

    def require_known_teams(self) -> None:
        if self.doubt:
            raise InputError(self.doubt)

    @property
    def roles_are_rivals(self) -> bool:
        return any(self.opposes(*two) for two in combinations(self.roles, 2))

    def opposes(self, role: str, other: str) -> bool:
        """Whether players of these roles get results against one another."""
        teams = [
            {team for seat, team in zip(self.seats, self.teams, strict=True) if seat.role == each}
            for each in (role, other)
        ]
        return len(teams[0] | teams[1]) > 1 if self.head_to_head else role == other

    @property
    def most_flags(self) -> int:
        """The width of the widest action mask."""
        return max(actions.flags for actions in self._actions.values())

    def actions(self, role: str) -> Actions:
        return self._actions[role]

    def action_name(self, seat: int, flag: int) -> str:
        """Of a flag in the mask or, for a Box, of a number in the action."""
        names, actions = self.seats[seat].action_names, self.actions(self.seats[seat].role)
        return names[flag] if flag < len(names) else actions.label(flag)

    def plays(self, role: str) -> NDArray[np.bool_]:
        """(seats,): which have that role."""
        return np.equal(self.role_numbers, self.roles.index(role))

    def view(self, role: str, name: str | None = None) -> str:
        """The view of that name, or the role's default."""
        views = self.views(role)
        if name is not None and name not in views:
            raise unknown("view", name, views)
        return name or next(iter(views))

    def bot(self, name: str) -> str:
        """That name, if the game has such a bot."""
        if name not in self.bots:
            raise unknown("bot", name, self.bots)
        return name

    def forget_derived(self) -> None:
        """Call after changing `seats`."""
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    @cached_property
    def _actions(self) -> dict[str, Actions]:
        spaces = {seat.role: seat.actions for seat in self.seats}
        return {role: Actions(space) for role, space in spaces.items()}
