"""A network whose inputs are kept in a rollout as it acts, so that it can be run again with gradients."""

from collections.abc import Callable

import torch
from torch import Tensor

from arena.learn.experience.rollout import GRID_INPUT, VECTOR_INPUT, Batch, Rollout, RolloutPlace
from arena.nn.executors.plain import Executor
from arena.nn.network import MEMORY, PolicyOutput, State
from arena.nn.recurrent_state import RecurrentState
from arena.sim.simulator import Parts, Simulator

Observer = Callable[[Simulator, Tensor, Tensor], Parts]
"""What the network sees of the wanted rows."""


def observer(view: str) -> Observer:
    return lambda sim, rows, wanted: sim.observe(view, rows, wanted)


class TracedNetwork:
    """Runs a policy's or a critic's network, and stores its inputs. `prefix` keeps their names apart."""

    def __init__(
        self, executor: Executor, observe: Observer, prefix: str = "", purpose: str = "policy"
    ) -> None:
        """Its state is kept apart from that of networks with another `prefix` or `purpose`."""
        self.network = network = executor.network
        self._executor, self._observe, self._prefix = executor, observe, prefix
        self._state, inputs = RecurrentState(network, prefix or purpose), network.preprocessor.specs
        grids = [f"{GRID_INPUT}{number}" for number in range(len(inputs) - 1)]
        self._inputs = [prefix + name for name in (VECTOR_INPUT, *grids)]
        self._memory = prefix + MEMORY
        self.specs = dict(zip(self._inputs, inputs, strict=True))
        self.specs[self._inputs[0]] = inputs[0]._replace(dtype=executor.vector_dtype)
        if network.trunk.remembers:
            self.specs[self._memory] = network.state_specs[MEMORY]

    def act(
        self,
        sim: Simulator,
        rows: Tensor,
        wanted: Tensor,
        rollout: Rollout,
        at: RolloutPlace,
        counted: Tensor | None,
    ) -> PolicyOutput:
        """Take part in a decision. The rows that are `counted` go into the observation statistics."""
        parts = self._observe(sim, rows, wanted)
        output = self.trace(parts, self._state.read(sim, rows), rollout, at, counted)
        self._state.write(sim, rows, wanted, output.state)
        return output

    def trace(
        self, parts: Parts, state: State, rollout: Rollout, at: RolloutPlace, counted: Tensor | None
    ) -> PolicyOutput:
        """The same, for observations and a state that come from no simulator."""
        network = self.network
        inputs = network.preprocess(parts, state)
        if counted is not None:
            network.normaliser.update(inputs[0], counted)
        for name, grid in zip(self._inputs[1:], inputs[1:], strict=True):
            rollout.kept[name][at] = grid
        if network.trunk.remembers:
            rollout.kept[self._memory][at] = state[MEMORY]
        vectors = rollout.kept[self._inputs[0]]
        in_place = vectors[at[0]] if isinstance(at[1], slice) else None
        output = self._executor.forward(inputs, state, in_place)
        if output.normalised is not in_place:
            vectors[at] = output.normalised.to(vectors.dtype)
        return output

    def peek(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> PolicyOutput:
        """For the present observations. Nothing is kept."""
        state = self._state.read(sim, rows)
        return self._executor.forward(self.network.preprocess(self._observe(sim, rows, wanted), state), state)

    def features(self, batch: Batch, copy: Executor | None = None) -> Tensor:
        """What the last layer takes at the batch's decisions: in this network, or in a copy of it."""
        executor, rollout, rows = copy or self._executor, batch.source, batch.rows
        stored = [rollout.kept[name] for name in self._inputs]
        if rows is None:
            return executor.encode(list(map(batch.gather, stored)) if self._prefix else batch.inputs)
        acted, ended = rollout.acted[:, rows], rollout.ended[:, rows]
        indices = rollout.indices_of(rows)[acted]
        *inputs, memories = (
            tensor.flatten(0, 1).index_select(0, indices) for tensor in (*stored, rollout.kept[self._memory])
        )
        # Each row's decisions are packed together, since a seat may act on few of the ticks.
        places = (acted.cumsum(0) - 1)[acted], acted.nonzero()[:, 1]
        longest = int(places[0].max()) + 1

        def packed(by_decision: Tensor) -> Tensor:
            blank = by_decision.new_zeros(longest, len(rows), *by_decision.shape[1:])
            return blank.index_put(places, by_decision)

        matches = packed((1 + ended.cumsum(0) - ended.long())[acted])
        fresh = matches.diff(dim=0, prepend=matches[:1] - 1) != 0
        before, unrolled = packed(memories), []
        memory = before[0]  # a decision that is fresh takes up the memory that was stored with it
        for seen, kept, is_fresh in zip(packed(executor.encode(inputs)), before, fresh, strict=True):
            seen, memory = executor.network.trunk.remember(seen, torch.where(is_fresh[:, None], kept, memory))
            unrolled.append(seen)
        return torch.stack(unrolled)[places][rollout.complete[:, rows][acted]]
