"""What a league asks of a player that improves."""

from abc import abstractmethod
from collections.abc import Mapping

from torch import Tensor

from arena.players.player import Player
from arena.players.policy import Policy


class Learner(Player):
    """Gathers experience as it plays. It knows no league, file or terminal."""

    steps: int
    """Decisions trained on, each counted once."""

    @abstractmethod
    def learn(self, progress: float) -> dict[str, float]:
        """Train on the play since the last call. `progress` runs from 0 to 1 over the schedules."""

    @abstractmethod
    def freeze(self) -> Policy:
        """A copy of the policy that will never change."""

    @abstractmethod
    def save(self) -> dict[str, Tensor]: ...

    @abstractmethod
    def restore(self, saved: Mapping[str, Tensor], same_matches: bool) -> None:
        """Unless the `same_matches` go on, experience that awaits their next ticks is dropped."""
