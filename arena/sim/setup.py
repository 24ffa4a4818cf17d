"""A game with its options settled: all that the layers above know of it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gymnasium.spaces import Box

from arena.errors import unknown
from arena.game import Seat, TextProtocol

if TYPE_CHECKING:
    import torch

    from arena.sim.simulator import Simulator


class Setup(ABC):
    id: str
    """The name with its version, such as 'tron-v1'."""
    options: dict[str, Any]
    changed_options: dict[str, Any]
    """Those that differ from their defaults."""
    seats: Sequence[Seat]
    payoff: str
    bots: Sequence[str]
    metrics: Sequence[str]
    canvas: tuple[float, float] | None
    """The width and height of the drawing, if there is one."""
    protocol: TextProtocol | None
    plays_illegal_actions: bool

    @abstractmethod
    def views(self, role: str) -> Mapping[str, Box]:
        """The views that a role may use, the default first."""

    @abstractmethod
    def simulator(self, matches: int, device: torch.device) -> Simulator: ...

    @cached_property
    def roles(self) -> list[str]:
        return list(dict.fromkeys(seat.role for seat in self.seats))

    @cached_property
    def role_numbers(self) -> list[int]:
        """Each seat's place in `roles`."""
        return [self.roles.index(seat.role) for seat in self.seats]

    @cached_property
    def teams(self) -> list[int]:
        """Each seat's team, numbered from 0 in order of appearance."""
        labels = [index if seat.team is None else seat.team for index, seat in enumerate(self.seats)]
        order = list(dict.fromkeys(labels))
        return [order.index(label) for label in labels]

    @property
    def most_actions(self) -> int:
        return max(self.actions(role) for role in self.roles)

    def actions(self, role: str) -> int:
        """How many actions a role has."""
        space: Any = next(seat.actions for seat in self.seats if seat.role == role)
        return int(space.n)

    def view(self, role: str, name: str | None = None) -> str:
        """The view of that name, or the role's default."""
        views = self.views(role)
        if name is not None and name not in views:
            raise unknown("view", name, views)
        return name or next(iter(views))
