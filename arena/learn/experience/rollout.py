"""A learner's recent experience, allocated once, and the batches that are drawn from it."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property

import torch
from torch import Tensor

from arena.accel.machine import on_host
from arena.accel.transfers import flagged_first
from arena.learn.experience.experience import Experience, Observed
from arena.learn.sampling import priorities, sample
from arena.nn.network import MEMORY
from arena.nn.preprocessing import Inputs, TensorSpec
from arena.players.player import Places

VECTOR_INPUT, GRID_INPUT = "features", "grid_"
"""The names of a policy's inputs in a rollout. Each grid's is followed by its number."""
BESIDE_INPUTS = ("legal", "actions", "policy", "log_probabilities", "values")

RolloutPlace = tuple[int, Places]
"""A slot, and some rows."""


class Rollout(Experience):
    """Tensors of (1 + ticks, rows, ...). `kept` holds those that describe a decision, by name.

    Slot 0 holds each row's unfinished decision from the rollout before, with the reward that it has earned
    so far. So no decision is lost or counted twice, however long a seat waits for its next turn.
    """

    def __init__(self, ticks: int, rows: int, specs: Mapping[str, TensorSpec], device: torch.device) -> None:
        def zeros(shape: tuple[int, ...] = (), dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(1 + ticks, rows, *shape, dtype=dtype, device=device)

        self.log_probabilities, self.values, self.rewards = zeros(), zeros(), zeros()
        self.advantages, self.returns = zeros(), zeros()
        self.weights = zeros() + 1
        """Of each decision in a loss. They undo the bias of a sample."""
        self.acted, self.ended = zeros(dtype=torch.bool), zeros(dtype=torch.bool)
        self.complete = zeros(dtype=torch.bool)
        """Decisions that can be learned from: the seat has decided again, or its match has ended."""
        self._count = 0
        self.kept = {name: zeros(*spec) for name, spec in specs.items()}
        self.kept |= {"log_probabilities": self.log_probabilities, "values": self.values}
        self.recurrent = MEMORY in specs
        """If so, a batch is made of whole rows."""
        self.most_batches = rows if self.recurrent else self.acted.numel()

    @property
    def history(self) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """What advantages are estimated from."""
        return self.values, self.rewards, self.acted, self.ended

    def count_new(self) -> int:
        followed = torch.zeros_like(self.acted[0])
        for slot in reversed(range(len(self.acted))):
            followed |= self.ended[slot]
            torch.logical_and(self.acted[slot], followed, out=self.complete[slot])
            followed |= self.acted[slot]
        self._count = int(self.complete.sum())
        return self._count

    def batches(
        self, count: int, size: int | None, generator: torch.Generator, share: float = 1
    ) -> Iterator["Batch"]:
        """The complete decisions, or the rows that hold any, shuffled and dealt into `count` batches.

        Given a `size`, all have it: the shuffle goes round again to fill the last. With a `share` below 1,
        they hold only a sample of the decisions.
        """
        if self.recurrent or on_host(self.complete.device):
            units = (self.complete.any(0) if self.recurrent else self.complete.flatten()).nonzero().flatten()
        else:
            units = flagged_first(self.complete.flatten())[: self._count]
        if share < 1 and len(units):
            units = self._sample(units, math.ceil(share * len(units)), generator)
        shuffled = units[torch.randperm(len(units), generator=generator, device=units.device)]
        if size and len(units):
            shuffled = shuffled[torch.arange(count * size, device=units.device) % len(units)]
        return (Batch(self, part) for part in shuffled.tensor_split(count))

    def _sample(self, indices: Tensor, count: int, generator: torch.Generator) -> Tensor:
        columns = (
            each.flatten().index_select(0, indices) for each in (self.advantages, self.log_probabilities)
        )
        places, weights = sample(priorities(*columns), count, generator)
        drawn = indices.index_select(0, places)
        self.weights.view(-1)[drawn] = weights
        return drawn

    def indices_of(self, rows: Tensor) -> Tensor:
        """(slots, rows): where those rows lie when flattened."""
        slots, width = self.acted.shape
        return torch.arange(slots, device=rows.device)[:, None] * width + rows

    def columns(self) -> list[Tensor]:
        """All that PPO's kernel reads, with a row for each index."""
        kept = (self.kept[name] for name in (VECTOR_INPUT, "legal", "actions", "log_probabilities"))
        return [tensor.flatten(0, 1) for tensor in (*kept, self.advantages, self.returns, self.weights)]

    def take_ticks(self, other: "Rollout", columns: Tensor) -> None:
        """All but slot 0, from those rows of a wider rollout."""
        for name, tensor in self._tensors().items():
            torch.index_select(other._tensors()[name][1:], 1, columns, out=tensor[1:])

    def carried(self) -> dict[str, Tensor]:
        """Slot 0 of every tensor, in place."""
        return {name: tensor[0] for name, tensor in self._tensors().items() if name != "ended"}

    def carry_over(self) -> None:
        """Move each row's unfinished decision to slot 0."""
        unfinished, slot = (self.acted & ~self.complete).max(0)
        row = torch.arange(len(slot), device=slot.device)
        for tensor in self.kept.values():
            tensor[0] = tensor[slot, row]
        since_then = torch.arange(len(self.acted), device=slot.device)[:, None] >= slot
        self.rewards[0] = (self.rewards * since_then).sum(0) * unfinished
        self.acted[0] = unfinished

    def forget(self) -> None:
        self.acted[0] = False

    def inputs_and_rewards(self) -> tuple[Iterable[Tensor], Tensor]:
        return [tensor for name, tensor in self.kept.items() if name not in BESIDE_INPUTS], self.rewards

    def _tensors(self) -> dict[str, Tensor]:
        return self.kept | {"rewards": self.rewards, "acted": self.acted, "ended": self.ended}


def _gathered(column: Callable[[Rollout], Tensor]) -> cached_property[Tensor]:
    return cached_property(lambda batch: batch.gather(column(batch.source)))


class Batch(Observed):
    """Some of a rollout's decisions. Each field has a row for each, and is gathered when it is first read."""

    action_mask = _gathered(lambda rollout: rollout.kept["legal"])
    actions = _gathered(lambda rollout: rollout.kept["actions"])
    log_probs = _gathered(lambda rollout: rollout.log_probabilities)
    advantages = _gathered(lambda rollout: rollout.advantages)
    returns = _gathered(lambda rollout: rollout.returns)
    weights = _gathered(lambda rollout: rollout.weights)

    def __init__(self, source: Rollout, *tensors: Tensor) -> None:
        """The one tensor has indices into the flattened rollout or, if that is recurrent, whole rows."""
        self.source, self.tensors, (units,) = source, tensors, tensors
        self.rows = units if source.recurrent else None
        self.indices = source.indices_of(units)[source.complete[:, units]] if source.recurrent else units

    def gather(self, stored: Tensor) -> Tensor:
        return stored.flatten(0, 1).index_select(0, self.indices)

    def _stored_inputs(self) -> Inputs:
        names = (name for name in self.source.kept if name == VECTOR_INPUT or name.startswith(GRID_INPUT))
        return [self.gather(self.source.kept[name]) for name in names]
