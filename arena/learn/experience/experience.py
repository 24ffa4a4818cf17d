"""What a trainer asks of stored experience, and what a loss may ask of any batch."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from torch import Tensor

from arena.nn.preprocessing import Inputs


class Experience(ABC):
    @abstractmethod
    def count_new(self) -> int:
        """Call once a rollout is over. Returns how many decisions it has made ready to learn from."""

    @abstractmethod
    def forget(self) -> None: ...

    @abstractmethod
    def inputs_and_rewards(self) -> tuple[Iterable[Tensor], Tensor]:
        """To find the cause of a divergence."""

    def carry_over(self) -> None:  # noqa: B027
        """Get ready for the next rollout, once the last has been learned from."""

    def carried(self) -> dict[str, Tensor]:
        """What awaits the next ticks of this rank's matches, in place, for a checkpoint."""
        return {}


class Observed(ABC):
    """A batch's observations: as a user sees them, and as a network takes them."""

    @abstractmethod
    def _stored_inputs(self) -> Inputs: ...

    @cached_property
    def observations(self) -> Any:
        """The normalised vector, then each grid: a tensor if there is only one, and otherwise a tuple."""
        vector, *grids = self._stored_inputs()
        parts = [vector.float()] * (vector.shape[1] > 0) + grids
        return parts[0] if len(parts) == 1 else tuple(parts)

    @property
    def inputs(self) -> Inputs:
        """A loss may have replaced the `observations`, as in data augmentation."""
        stored = self._stored_inputs()
        if "observations" not in vars(self):
            return stored
        parts = [self.observations] if isinstance(self.observations, Tensor) else list(self.observations)
        return [stored[0]] * (len(parts) < len(stored)) + parts
