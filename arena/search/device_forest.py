"""Training's searches on a GPU. They have fixed shapes and no waits, so a graph can hold them."""

import numpy as np
import torch
from torch import Tensor

from arena.accel.machine import free_bytes
from arena.errors import InputError
from arena.nn.network import SEAT
from arena.search.backup import back_up
from arena.search.budget import Budget
from arena.search.decision import decide
from arena.search.descent import descend
from arena.search.forest import blank_tree
from arena.search.guides import PolicyGuide
from arena.search.tree import lookup_size, most_nodes, node_dtype
from arena.sim.compiled.simulator import DeviceSimulator, field_of, parts_of
from arena.sim.simulator import torch_dtype


class DeviceForest:
    """A tree for each match or, where seats know different things, for each seat. A thread grows each."""

    def __init__(self, sim: DeviceSimulator, guide: PolicyGuide, budget: Budget) -> None:
        self.sim, self._policy, self._simulations = sim, guide.policy, budget.simulations
        self._temperature = guide.temperature
        spec, backend, view = sim.spec, sim.backend, guide.policy.card.view
        seats, actions, memory = len(spec.seats), spec.most_flags, spec.memory[view]
        self._trees_a_match = seats if spec.rules.resample else 1
        count, nodes, node = (
            sim.matches * self._trees_a_match,
            most_nodes(budget.simulations),
            node_dtype(seats, actions),
        )
        if count * nodes * node.itemsize > free_bytes(sim.device):
            raise InputError(
                "the search's trees do not fit on the GPU. Lower run.matches or the simulations."
            )

        def zeros(*shape: int, dtype: torch.dtype = torch.int32) -> Tensor:
            return torch.zeros(shape, dtype=dtype, device=sim.device)

        blank = blank_tree(spec, guide, first_width=1, training=True)
        self._blank = torch.from_numpy(blank.view(np.int64)).to(sim.device)
        self._trees = zeros(count, len(self._blank), dtype=torch.int64)
        self._fields = {name: field_of(self._trees, blank.dtype, name) for name in blank.dtype.names or ()}
        self._roots, leaves = (zeros(count, sim.records.shape[1], dtype=torch.int64) for _ in range(2))
        self._slots, self._asked = zeros(count, seats), zeros(count)
        self._first_slots = torch.arange(count, device=sim.device) * seats
        self._seen = zeros(count * seats, *memory.shape, dtype=torch_dtype(memory.dtype))
        self._parts = parts_of(self._seen, memory)
        self._logits = zeros(count * seats, actions, dtype=torch.float32)
        self._values = zeros(count * seats, dtype=torch.float32)
        self._places = torch.tensor(spec.places, device=sim.device).repeat(count)

        all_nodes = backend.records(zeros(count * nodes, node.itemsize // 8, dtype=torch.int64), node)
        tree = backend.records(self._trees, blank.dtype), all_nodes.reshape(count, nodes)
        roots, words, seen = map(backend.share, (self._roots, leaves, self._seen))
        lookups, ends = map(backend.share, (zeros(count, lookup_size(nodes)), zeros(count)))
        slots, asked = map(backend.share, (self._slots, self._asked))
        logits, values = map(backend.share, (self._logits, self._values))
        matches = backend.records(leaves, spec.dtype)
        played = backend.share(zeros(count, 1, 1, dtype=torch.int64)), matches, words, ends, slots, asked
        self._descend = backend.launcher(descend(spec), roots, sim.tables, *tree, lookups, *played)
        self._observe = backend.launcher(
            spec.observe[view], matches, sim.tables, slots, memory.for_a_kernel(seen)
        )
        self._back_up = backend.launcher(back_up, *tree, lookups, ends, slots, logits, values, asked)
        self._decide = backend.launcher(decide, *tree)

    def search(self, rows: Tensor, wanted: Tensor, generator: torch.Generator) -> list[Tensor]:
        """Each row's action, policy, value and count of simulations. Only the `wanted` rows' are valid."""
        fields, seats, count = self._fields, self._slots.shape[1], len(self._trees)
        tree_of, seat = rows * self._trees_a_match // seats, rows % seats
        self._roots.view(self.sim.matches, self._trees_a_match, -1).copy_(self.sim.records[:, None])
        self._trees.copy_(self._blank)
        fields["seat"].copy_(torch.arange(count, device=rows.device) % self._trees_a_match)
        fields["seed"].copy_(torch.randint(2**62, (count,), generator=generator, device=rows.device))
        askers = torch.zeros_like(self._asked).index_add_(0, tree_of, wanted.int())
        fields["budget"].copy_(askers.clamp(max=1) * self._simulations)
        for _ in range(1 + self._simulations):  # the first round estimates the roots
            self._asked.copy_(self._first_slots)
            self._descend()
            self._estimate()
            self._back_up()
        self._decide()
        found = [fields[name][tree_of, seat] for name in ("action", "policy", "value")]
        return [*found, fields["simulations"][tree_of]]

    def _estimate(self) -> None:
        network, state, slots = self._policy.network, {}, self._slots.flatten()
        self._seen.zero_()
        self._observe()
        if network.tells_seats_apart:
            spare = torch.zeros(len(slots) + 1, dtype=torch.int64, device=slots.device)
            targets = torch.where(slots < 0, len(slots), slots.long())  # unasked seats go to the spare place
            state[SEAT] = spare.scatter_(0, targets, self._places)[:-1]
        output = self._policy(self._parts, state)
        zero, unit = network.head.value_scale
        self._logits[:, : len(output.outputs)] = output.outputs.T / self._temperature
        self._values.copy_(zero + unit * output.values)
