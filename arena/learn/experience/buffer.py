"""The replay buffer: a ring of decisions, of bounded size, drawn from by priority."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import torch
from torch import Tensor

from arena.learn.experience.experience import Experience, Observed
from arena.learn.returns import ENDED, WAITING
from arena.nn.normaliser import Normaliser
from arena.nn.preprocessing import Inputs, TensorSpec, bytes_of

NOWHERE = -1
SMALLEST_ERROR = 1e-3  # so that no decision's chance falls to nothing


def bytes_a_decision(specs: Sequence[TensorSpec], actions: int) -> int:
    return bytes_of(specs) + actions + 24


class Buffer(Experience):
    """Each decision is stored once, with all that it earned until its seat's next, and that one's place.

    It can be drawn once its successor is known. That is always newer, so the ring never breaks a chain.
    """

    def __init__(
        self, capacity: int, specs: Sequence[TensorSpec], actions: int, device: torch.device
    ) -> None:
        def empty(shape: tuple[int, ...] = (), dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.empty(capacity, *shape, dtype=dtype, device=device)

        self.capacity = capacity
        self.inputs = [empty(*spec) for spec in specs]
        self.legal, self.actions = empty((actions,), torch.bool), empty(dtype=torch.int64)
        self.earned, self.successors = empty(), empty(dtype=torch.int64)
        self._priorities, self._greatest = empty(), torch.ones((), device=device)
        self.follow(0)
        self.forget()

    def forget(self) -> None:
        self._added = self._counted = self.completed = 0
        """The last is how many decisions have ever become ready to draw."""
        self._greatest.fill_(1)
        self._latest.fill_(NOWHERE)

    def count_new(self) -> int:
        new, self._counted = self.completed - self._counted, self.completed
        return new

    def inputs_and_rewards(self) -> tuple[Iterable[Tensor], Tensor]:
        return [store[: len(self)] for store in self.inputs], self.earned[: len(self)]

    def __len__(self) -> int:
        return min(self._added, self.capacity)

    def follow(self, rows: int) -> None:
        """Begin on new seats."""
        self._latest = torch.full((rows,), NOWHERE, device=self.earned.device)  # counted from the first ever

    def add(self, legal: Tensor, actions: Tensor, wanted: Tensor, *inputs: Tensor) -> None:
        rows = wanted.nonzero().flatten()
        numbers = self._added + torch.arange(len(rows), device=rows.device)
        places = numbers % self.capacity
        self._added += len(rows)
        self._complete(rows, places)
        stores = *self.inputs, self.legal, self.actions
        for store, values in zip(stores, (*inputs, legal, actions), strict=True):
            store[places] = values[rows]
        self.earned[places], self.successors[places], self._priorities[places] = 0, WAITING, 0
        self._latest[rows] = numbers

    def pay(self, rewards: Tensor) -> None:
        held = self._still_held(self._latest)
        self.earned[self._latest[held] % self.capacity] += rewards[held]

    def close(self, ended: Tensor, cut_short: Tensor | None = None) -> None:
        """A row that was cut short has had its final observation added, which is left to wait for ever."""
        rows = (ended if cut_short is None else ended & ~cut_short).nonzero().flatten()
        self._complete(rows, torch.full_like(rows, ENDED))
        self._latest[ended] = NOWHERE

    def draw(self, count: int, importance: float, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Places in proportion to their priority, and weights that undo that bias (Schaul et al., 2016)."""
        priorities = self._priorities[: len(self)]
        if not self.completed:  # on this rank, though others may have plenty
            return self.successors[:0], priorities[:0]
        cumulative = priorities.cumsum(0, dtype=torch.float64 if priorities.device.type != "mps" else None)
        draws = 1 - torch.rand(count, generator=generator, dtype=cumulative.dtype, device=priorities.device)
        places = torch.searchsorted(cumulative, draws * cumulative[-1])
        return places, priorities[places] ** -importance

    def reprioritise(self, places: Tensor, errors: Tensor, exponent: float) -> None:
        self._priorities[places] = priorities = (errors.abs() + SMALLEST_ERROR) ** exponent
        self._greatest.clamp_(min=priorities.max())

    def _complete(self, rows: Tensor, successors: Tensor) -> None:
        held = self._still_held(self._latest[rows])
        places = self._latest[rows][held] % self.capacity
        self.successors[places], self._priorities[places] = successors[held], self._greatest
        self.completed += len(places)

    def _still_held(self, numbers: Tensor) -> Tensor:
        return numbers >= max(self._added - self.capacity, 0)


class Transitions(Observed):
    """Some of a buffer's decisions, each with what followed it. Each field has a row for each."""

    def __init__(self, source: Buffer, normaliser: Normaliser, *tensors: Tensor) -> None:
        """`returns` is the reward over the next steps, and `discounts` weighs the value that follows them."""
        self.source, self._normaliser, self.tensors = source, normaliser, tensors
        self.indices, self.weights, self.returns, self.discounts, self._next_indices = tensors

    @cached_property
    def action_mask(self) -> Tensor:
        return self.source.legal[self.indices]

    @cached_property
    def actions(self) -> Tensor:
        """(rows, 1)"""
        return self.source.actions[self.indices, None]

    @property
    def next_inputs(self) -> Inputs:
        return self._inputs_at(self._next_indices)

    @property
    def next_action_mask(self) -> Tensor:
        return self.source.legal[self._next_indices]

    def _stored_inputs(self) -> Inputs:
        return self._inputs_at(self.indices)

    def _inputs_at(self, indices: Tensor) -> Inputs:
        """Normalised as they are drawn, because the statistics move while they lie in the buffer."""
        vector, *grids = (store.index_select(0, indices) for store in self.source.inputs)
        return [self._normaliser(vector), *grids]
