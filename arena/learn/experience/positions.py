"""Search training's replay buffer: the latest positions, each with what the search found there."""

from functools import reduce

import torch
from torch import Tensor

from arena.game import View
from arena.learn.experience.experience import Observed
from arena.learn.experience.rollout import Rollout
from arena.learn.returns import traces
from arena.nn.network import SEAT, Network
from arena.nn.preprocessing import Inputs, TensorSpec
from arena.sim.compiled.symmetries import Permutations
from arena.sim.compiled.views import ViewMemory
from arena.sim.simulator import Parts, torch_dtype

FIRST_WINDOW = 16_000
DECISIONS_TRACED = 64  # of each row, on average
FOR_RETURNS = {
    "returns": TensorSpec((), torch.float32),
    "row": TensorSpec((), torch.int64),
    "trace": TensorSpec((), torch.float32),
}


def position_specs(view: View, actions: int) -> dict[str, TensorSpec]:
    """A view's parts are kept end to end, in a type that holds them all."""
    memory = ViewMemory(view.space)
    dtype = reduce(torch.promote_types, (torch_dtype(leaf.dtype) for leaf in memory.leaves))
    return {
        "seen": TensorSpec((sum(memory.sizes),), dtype),
        SEAT: TensorSpec((), torch.int64),
        "legal": TensorSpec((actions,), torch.bool),
        "policy": TensorSpec((actions,), torch.float32),
    }


class Positions:
    """A ring. Observations are kept as the view gives them, so that each draw can take a symmetry."""

    def __init__(self, capacity: int, view: View, specs: dict[str, TensorSpec], network: Network) -> None:
        actions, device = network.head.outputs, network.device
        self.stored = {
            name: torch.empty(capacity, *shape, dtype=dtype, device=device)
            for name, (shape, dtype) in (specs | FOR_RETURNS).items()
        }
        self.memory = ViewMemory(view.space)
        self.network, self._capacity, self._added = network, capacity, 0
        self._rollout: Rollout | None = None
        images = Permutations.of(view, actions)
        self.cell_orders, signs, self.action_orders = (torch.from_numpy(each).to(device) for each in images)
        self.signs = signs if images.signs.min() < 0 else None

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, rollout: Rollout, advantages: Tensor, decay: float) -> None:
        """The rollout's complete decisions, with λ-returns. `decay` is the discount times λ.

        A return stops at the rollout's end, so those of earlier rollouts now take in what has followed.
        """
        (_, rows), stored = rollout.acted.shape, self.stored
        shares, shrinking = traces(rollout.complete, rollout.ended, decay)
        if rollout is not self._rollout:  # its rows are other seats
            self._rollout, self._untraced = rollout, self._added
        oldest = max(self._added - min(DECISIONS_TRACED * rows, self._capacity), self._untraced)
        recent = torch.arange(oldest, self._added, device=shares.device) % self._capacity
        their_rows = stored["row"][recent]
        stored["returns"][recent] += stored["trace"][recent] * advantages[0, their_rows]
        stored["trace"][recent] *= (shrinking * rollout.acted[0])[their_rows]

        indices = rollout.complete.flatten().nonzero().flatten()[-self._capacity :]
        places = (self._added + torch.arange(len(indices), device=indices.device)) % self._capacity
        stored["row"][places] = indices % rows
        for name, column in (
            rollout.kept | {"returns": rollout.values + advantages, "trace": shares}
        ).items():
            if name in stored:
                stored[name][places] = column.flatten(0, 1)[indices]
        self._added += len(indices)

    def draw(self, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Places, and a symmetry for each. Early on the network changes fast, so only the newest count."""
        window = min(len(self), FIRST_WINDOW + self._added // 8)
        size, device = (count if len(self) else 0,), generator.device
        ages = torch.randint(max(window, 1), size, generator=generator, device=device)
        symmetries = torch.randint(max(len(self.cell_orders), 1), size, generator=generator, device=device)
        return (self._added - 1 - ages) % self._capacity, symmetries

    def clear(self) -> None:
        self._added, self._rollout = 0, None


class PositionBatch(Observed):
    """Each field has a row for each position."""

    def __init__(self, source: Positions, *tensors: Tensor) -> None:
        self.source, self.tensors = source, tensors
        self.indices, self._symmetries = tensors
        self.action_mask = self._reordered(self.column("legal"), source.action_orders)
        self.policies = self._reordered(self.column("policy"), source.action_orders)
        """The search's. They are all zeros where the seat was idle."""
        self.returns = self.column("returns")

    def column(self, name: str) -> Tensor:
        return self.source.stored[name].index_select(0, self.indices)

    def turned(self, seen: Tensor) -> Tensor:
        """A row of the view's numbers for each position, under that position's symmetry."""
        moved, signs = self._reordered(seen, self.source.cell_orders), self.source.signs
        return moved if signs is None else moved * signs.index_select(0, self._symmetries)

    def inputs_of(self, parts: Parts) -> Inputs:
        network = self.source.network
        vector, *grids = network.preprocess(parts, {SEAT: self.column(SEAT)})
        return [network.normaliser(vector), *grids]

    def _stored_inputs(self) -> Inputs:
        return self.inputs_of(self.source.memory.split(self.turned(self.column("seen"))))

    def _reordered(self, rows: Tensor, orders: Tensor) -> Tensor:
        if len(orders) == 1:
            return rows
        return rows.gather(1, orders.index_select(0, self._symmetries))
