"""What a user subclasses to write a player that follows its match."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class SeatedMatch:
    """A match, as one of its seats may know it."""

    seat: str
    seats: tuple[str, ...]
    options: dict[str, Any]
    action_names: tuple[str, ...]
    seed: int
    """For the player's own draws. It is not the game's, which would give away the cards and the dice."""
    fields: Callable[[], dict[str, Any]] = field(repr=False)
    """Copies of the game's fields as they are now, if it is compiled and has `perfect_information`."""


@dataclass(frozen=True)
class Ending:
    """How a match ended."""

    score: float | None
    """The share of rivals that the seat's team beat, a tie counting half. None where there are no winners."""
    outcomes: dict[str, float]
    """By seat. The higher beat the lower, and a forfeit is minus infinity."""
    returns: dict[str, float]
    timed_out: bool


class Follower(ABC):
    """A player class that is told what happens. Each seat of each match gets a new instance."""

    @abstractmethod
    def act(self, observation: Any) -> Any:
        """The seat's action."""

    def on_start(self, match: SeatedMatch) -> None:  # noqa: B027
        """Called first."""

    def on_move(self, seat: str, action: Any) -> None:  # noqa: B027
        """Called for each move that this seat may know of, in order, its own among them."""

    def on_end(self, ending: Ending) -> None:  # noqa: B027
        """Called if the match is played to its end."""

    def close(self) -> None:  # noqa: B027
        """Called last, even if the match is abandoned."""
