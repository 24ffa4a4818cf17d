"""Frozen policies with networks of one shape, acting as one batch."""

from collections.abc import Hashable, Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.accel.transfers import upload
from arena.nn.executors.choice import is_perceptron
from arena.nn.policy import Policy
from arena.nn.stacks import Stack, make_stack
from arena.players.frozen import PolicyPlayer, record_opinions
from arena.players.player import Player
from arena.sim.simulator import Simulator

SLOT_COST = 16  # rows' worth of time that it takes to read one more slot's weights
USUAL_RIVALS = 4  # that a stack with slots to spare is laid out for, at least


def stack_key(player: Player, any_network: bool) -> Hashable | None:
    """Equal for players that can be stacked. Only perceptrons are the faster for it."""
    if isinstance(player, PolicyPlayer) and (any_network or is_perceptron(player.policy.network)):
        return player.policy.build, player.generator
    return None


class StackedPlayer(Player):
    graph_safe = True

    def __init__(self, like: PolicyPlayer, seating: Tensor) -> None:
        """`seating` is the runner's, which says who holds each row from tick to tick."""
        super().__init__()
        self._like, self._seating = like, seating
        self._stack: Stack | None = None
        self._table = torch.empty(3, 0, dtype=torch.int64)
        self.layout = 0
        """Counts the times that its tensors were replaced, which outdates a graph."""

    def seat(
        self, players: Mapping[int, PolicyPlayer], numbers: NDArray[np.int64], keep_layout: bool
    ) -> None:
        """`numbers` is (2, rows): who holds each row now, and who will in its next match."""
        like = self._like.policy
        held = [np.flatnonzero((numbers == number).any(0)) for number in players]
        sizes = np.array([len(rows) for rows in held])
        stack = self._stack
        if stack is None or not keep_layout or (-(-sizes // stack.width)).sum() > stack.slots:
            if keep_layout:  # twice over, as a row has two holders until its match ends
                rivals = max(len(players), USUAL_RIVALS)
                width, count = -(-numbers.shape[1] // rivals), 2 * rivals + 2
            else:
                width = int(min(sizes, key=lambda size: (-(-sizes // size)).sum() * (size + SLOT_COST)))
                count = 0
            stack = self._stack = make_stack(like, max(count, int((-(-sizes // width)).sum())), width)
            self.layout += 1

        slots = np.zeros_like(numbers)
        policies: list[Policy] = []
        for (number, player), rows in zip(players.items(), held, strict=True):
            its_slots = len(policies) + np.arange(len(rows)) // stack.width
            for holders, in_slots in zip(numbers, slots, strict=True):
                its_own = holders.take(rows) == number
                in_slots[rows[its_own]] = its_slots[its_own]
            policies += [player.policy] * (its_slots[-1] + 1 - len(policies))
        stack.load(policies)
        self._policies, self._changing = policies, keep_layout or bool((numbers[0] != numbers[1]).any())
        table = np.concatenate([numbers[:1], slots])
        if table.shape != self._table.shape:
            self._table = self._seating.new_empty(table.shape)
            self._columns = self._table.unbind()
        upload(table, self._table)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if self.idle(wanted):
            return
        assert self._stack is not None
        device, slots = self._like.device, self._slots(rows)
        if not self._stack.skips_unwanted_rows:
            places = self.narrowed(wanted)
            rows, wanted, slots = rows[places], wanted[places], slots[places]
        slots = slots.to(device)
        output, legal = self._stack.forward(sim, rows, wanted, slots), sim.legal(rows).to(device)
        distribution = self._stack.distribution(slots)
        actions = self._like.policy.executor.pick(distribution, output.outputs, legal, self._like.generator)
        sim.submit(rows, wanted, distribution.for_the_game(actions))
        if sim.filmed:
            record_opinions(sim, rows, wanted, legal, output, lambda place: self._policies[slots[place]])

    def _slots(self, rows: Tensor) -> Tensor:
        first_holders, present, upcoming = self._columns
        if not self._changing:
            return present
        return torch.where(self._seating.take(rows) == first_holders, present, upcoming)
