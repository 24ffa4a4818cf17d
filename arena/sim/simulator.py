"""The interface between games and everything that plays them."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor

from arena.game import Match, Shape
from arena.sim.setup import Setup


class Simulator(ABC):
    """Many matches of one game, stepped together.

    The tensors below are updated in place. A *row* is one seat of one match, numbered
    `match * seats + seat`; `tensor.take(rows)` reads them from any (matches, seats) tensor.
    A match that is over stays as it ended, and can be observed and drawn, until it is restarted.
    """

    setup: Setup
    matches: int
    device: torch.device

    actions: Tensor
    """(matches, seats): what the next step plays. Ignored for seats that are not acting."""
    resigned: Tensor
    """(matches, seats): set it, and the next step ends the match with that seat's team last."""

    acting: Tensor
    """(matches, seats): who decides on this tick. Turns, death and late entry are all this mask."""
    done: Tensor
    """(matches, seats): whose part has ended. A time-out leaves it unset."""
    rewards: Tensor
    """(matches, seats): from the last step, for acting and idle seats alike."""
    returns: Tensor
    """(matches, seats): the rewards so far."""
    outcomes: Tensor
    """(matches, seats): once the match is over, the higher beat the lower."""
    metrics: Mapping[str, Tensor]
    """(matches, seats) each."""

    ticks: Tensor
    """(matches,): steps played."""
    over: Tensor
    """(matches,): ended or timed out."""
    timed_out: Tensor
    """(matches,): cut short, so the seats that are not done still had a future."""

    @abstractmethod
    def restart(self, which: Tensor, seeds: Tensor) -> None:
        """Begin a new match wherever `which` (matches,) is set, from its seed."""

    @abstractmethod
    def step(self) -> None:
        """Play one tick of every match that is not over."""

    @abstractmethod
    def observe(self, view: str, rows: Tensor, wanted: Tensor) -> Tensor:
        """(rows, ...): zeros where not `wanted`. Valid until the next call."""

    @abstractmethod
    def legal(self, rows: Tensor) -> Tensor:
        """(rows, actions): the action masks, as wide as the role with most actions."""

    @abstractmethod
    def bot_actions(self, bot: str, rows: Tensor, wanted: Tensor) -> Tensor:
        """(rows,): what the game's bot of that name would play. Valid until the next call."""

    @abstractmethod
    def record(self, match: int) -> Match:
        """One match's state on the host, for the game's text protocol."""

    @abstractmethod
    def shapes(self, match: int) -> list[Shape]:
        """One match's picture."""

    @abstractmethod
    def save(self) -> dict[str, Tensor]:
        """Every match in progress, for `restore`."""

    @abstractmethod
    def restore(self, saved: Mapping[str, Tensor]) -> bool:
        """Take up saved matches. False, with nothing changed, if they no longer fit the game."""

    def submit(self, rows: Tensor, wanted: Tensor, actions: Tensor) -> None:
        """Set the actions of the wanted rows, and leave the others to whoever holds them."""
        actions = actions.to(self.device, self.actions.dtype)
        self.actions.put_(rows, torch.where(wanted, actions, self.actions.take(rows)))
