"""A PPO learner's recent experience, allocated once."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from arena.learn.returns import Credit
from arena.players.senses import Form


class Batch(NamedTuple):
    decisions: Tensor
    """Places in the rollout's flattened (slots, rows)."""
    rows: Tensor | None
    """For a network with memory: the whole rows that hold those decisions."""


class Rollout:
    """Tensors of (1 + ticks, rows, ...). `kept` holds those that describe a decision, by name.

    Slot 0 holds each row's unfinished decision from the rollout before, with the reward that it has earned
    so far. So no decision is lost or counted twice, however long a seat waits for its next turn.
    """

    def __init__(self, ticks: int, rows: int, forms: Mapping[str, Form], device: torch.device) -> None:
        def zeros(shape: tuple[int, ...] = (), dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(1 + ticks, rows, *shape, dtype=dtype, device=device)

        self.log_probabilities, self.values, self.rewards = zeros(), zeros(), zeros()
        self.acted, self.ended = zeros(dtype=torch.bool), zeros(dtype=torch.bool)
        self.kept = {name: zeros(*form) for name, form in forms.items()}
        self.kept |= {"log_probabilities": self.log_probabilities, "values": self.values}

    def pick(self, name: str, places: Tensor) -> Tensor:
        return self.kept[name].flatten(0, 1).index_select(0, places)

    def places(self, rows: Tensor) -> Tensor:
        """(slots, rows): where those rows lie when flattened."""
        slots, width = self.acted.shape
        return torch.arange(slots, device=rows.device)[:, None] * width + rows

    def batches(
        self, complete: Tensor, count: int, whole_rows: bool, size: int | None, generator: torch.Generator
    ) -> Iterator[Tensor]:
        """The complete decisions' places, or the rows that hold any, shuffled and dealt into `count` batches.

        Given a `size`, all have it: the shuffle goes round again to fill the last.
        """
        units = (complete.any(0) if whole_rows else complete.flatten()).nonzero().flatten()
        shuffled = units[torch.randperm(len(units), generator=generator, device=units.device)]
        if size and len(units):
            shuffled = shuffled[torch.arange(count * size, device=units.device) % len(units)]
        yield from shuffled.tensor_split(count)

    def take_ticks(self, other: "Rollout", columns: Tensor) -> None:
        """All but slot 0, from those rows of a wider rollout."""
        for name, own in self._tensors().items():
            torch.index_select(other._tensors()[name][1:], 1, columns, out=own[1:])

    def carried(self) -> dict[str, Tensor]:
        """Slot 0 of every tensor, in place."""
        return {name: tensor[0] for name, tensor in self._tensors().items() if name != "ended"}

    def carry_over(self, credit: Credit) -> None:
        unfinished, tick = (self.acted & ~credit.complete).max(0)
        row = torch.arange(len(tick), device=tick.device)
        for tensor in self.kept.values():
            tensor[0] = tensor[tick, row]
        self.rewards[0] = credit.earned[tick, row] * unfinished
        self.acted[0] = unfinished

    def _tensors(self) -> dict[str, Tensor]:
        return self.kept | {"rewards": self.rewards, "acted": self.acted, "ended": self.ended}
