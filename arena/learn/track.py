"""One network's part in a rollout: playing through it, and going over it again with gradients."""

from collections.abc import Callable

from torch import Tensor

from arena.learn.rollout import Batch, Rollout
from arena.players.network import MEMORY, Network, Thought
from arena.players.player import Places
from arena.players.recollection import Recollection
from arena.sim.simulator import Parts, Simulator

Observer = Callable[[Simulator, Tensor, Tensor], Parts]
"""What the network sees of the wanted rows."""


class Track:
    """The policy has one, and so has a critic with a network of its own. `prefix` keeps their names apart."""

    def __init__(self, network: Network, observe: Observer, prefix: str = "") -> None:
        self.network, self._observe = network, observe
        self._recollection = Recollection(network, prefix or "policy")
        grids = (f"grid_{number}" for number in range(len(network.senses.grids)))
        self.inputs = [prefix + name for name in ("features", *grids)]
        self._memory = prefix + MEMORY
        self.forms = dict(zip(self.inputs, network.senses.forms, strict=True))
        self.forms[self.inputs[0]] = network.senses.forms[0]._replace(dtype=network.precision)
        if network.memory:
            self.forms[self._memory] = network.state_forms[MEMORY]

    def follow(
        self,
        sim: Simulator,
        rows: Tensor,
        wanted: Tensor,
        rollout: Rollout,
        at: tuple[int, Places],
        counted: Tensor | None,
    ) -> Thought:
        """Take part in a decision. The rows that are `counted` go into the observation statistics."""
        network, state = self.network, self._recollection.read(sim, rows)
        inputs = network.look(self._observe(sim, rows, wanted), state)
        if counted is not None:
            network.normaliser.update(inputs[0], counted)
        for name, grid in zip(self.inputs[1:], inputs[1:], strict=True):
            rollout.kept[name][at] = grid
        if network.memory:
            rollout.kept[self._memory][at] = state[MEMORY]
        features = rollout.kept[self.inputs[0]]
        in_place = features[at[0]] if isinstance(at[1], slice) else None
        thought = network.think(inputs, state, in_place)
        if thought.seen is not in_place:
            features[at] = thought.seen
        self._recollection.write(sim, rows, wanted, thought.state)
        return thought

    def glance(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Thought:
        """What it would think now. Nothing is kept."""
        state = self._recollection.read(sim, rows)
        return self.network.think(self.network.look(self._observe(sim, rows, wanted), state), state)

    def replay(self, rollout: Rollout, batch: Batch, complete: Tensor) -> Tensor:
        """What the network's `conclude` takes, at the batch's decisions."""
        network, rows = self.network, batch.rows
        if rows is None:
            return network.encode([rollout.pick(name, batch.decisions) for name in self.inputs])
        acted = rollout.acted[:, rows]
        encoded = network.encode([rollout.pick(name, rollout.places(rows)[acted]) for name in self.inputs])
        features = encoded.new_zeros(*acted.shape, encoded.shape[1])
        features[acted] = encoded
        recalled = network.recall(
            features, rollout.kept[self._memory][:, rows], acted, rollout.ended[:, rows]
        )
        return recalled[complete[:, rows]]
