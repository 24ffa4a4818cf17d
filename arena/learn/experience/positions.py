"""Search training's replay buffer: the latest positions, each with what the search found there."""

from functools import reduce

import torch
from torch import Tensor

from arena.game import View
from arena.learn.experience.experience import Observed
from arena.learn.experience.rollout import Rollout
from arena.nn.network import SEAT, Network
from arena.nn.preprocessing import Inputs, TensorSpec, bytes_of
from arena.sim.compiled.symmetries import permutations
from arena.sim.compiled.views import ViewMemory
from arena.sim.simulator import torch_dtype

FIRST_WINDOW = 16_000


def bytes_a_position(view: View, actions: int) -> int:
    return bytes_of(position_specs(view, actions).values()) + 4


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

    def __init__(self, capacity: int, view: View, network: Network, device: torch.device) -> None:
        actions = network.head.outputs
        specs = position_specs(view, actions)
        self.stored = {
            name: torch.empty(capacity, *shape, dtype=dtype, device=device)
            for name, (shape, dtype) in (specs | {"returns": TensorSpec((), torch.float32)}).items()
        }
        self.memory = ViewMemory(view.space)
        self.network, self._capacity, self._added = network, capacity, 0
        self.cell_orders, self.action_orders = (
            torch.from_numpy(orders).to(device) for orders in permutations(view, actions)
        )

    def __len__(self) -> int:
        return min(self._added, self._capacity)

    def add(self, rollout: Rollout, returns: Tensor) -> None:
        """The rollout's complete decisions."""
        indices = rollout.complete.flatten().nonzero().flatten()[-self._capacity :]
        places = (self._added + torch.arange(len(indices), device=indices.device)) % self._capacity
        for name, store in self.stored.items():
            store[places] = (returns if name == "returns" else rollout.kept[name]).flatten(0, 1)[indices]
        self._added += len(indices)

    def draw(self, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        """Places, and a symmetry for each. Early on the network changes fast, so only the newest count."""
        window = min(len(self), FIRST_WINDOW + self._added // 8)
        size, device = (count if len(self) else 0,), generator.device
        ages = torch.randint(max(window, 1), size, generator=generator, device=device)
        symmetries = torch.randint(max(len(self.cell_orders), 1), size, generator=generator, device=device)
        return (self._added - 1 - ages) % self._capacity, symmetries

    def clear(self) -> None:
        self._added = 0


class PositionBatch(Observed):
    """Each field has a row for each position."""

    def __init__(self, source: Positions, *tensors: Tensor) -> None:
        self.source, self.tensors = source, tensors
        self.indices, self._symmetries = tensors
        self.action_mask = self._turned("legal", source.action_orders)
        self.policies = self._turned("policy", source.action_orders)
        """The search's. They are all zeros where the seat was idle."""
        self.returns = source.stored["returns"][self.indices]

    def _stored_inputs(self) -> Inputs:
        network, seats = self.source.network, self.source.stored[SEAT][self.indices]
        memory, seen = self.source.memory, self._turned("seen", self.source.cell_orders)
        parts = zip(seen.split(list(memory.sizes), 1), memory.leaves, strict=True)
        vector, *grids = network.preprocess(
            [part.reshape(-1, *leaf.shape) for part, leaf in parts], {SEAT: seats}
        )
        return [network.normaliser(vector), *grids]

    def _turned(self, name: str, orders: Tensor) -> Tensor:
        rows = self.source.stored[name].index_select(0, self.indices)
        if len(orders) == 1:
            return rows
        return rows.gather(1, orders.index_select(0, self._symmetries))
