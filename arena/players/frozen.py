"""Playing a frozen policy in a simulator."""

import torch
from torch import Tensor

from arena.players.opinions import disclose
from arena.players.player import Player
from arena.players.policy import Policy
from arena.players.recollection import Recollection
from arena.sim.simulator import Simulator


class PolicyPlayer(Player):
    """Plays on the generator's device."""

    def __init__(self, policy: Policy, generator: torch.Generator, greedy: bool = False) -> None:
        super().__init__()
        policy.modules().to(generator.device)
        self.policy, self._recollection = policy, Recollection(policy.network)
        self.device, self.generator = generator.device, None if greedy else generator

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if self.idle(wanted):
            return
        places = self.narrowed(wanted)
        rows, wanted = rows[places], wanted[places]
        network, distribution = self.policy.network, self.policy.distribution
        state = self._recollection.read(sim, rows)
        thought = network.think(network.look(sim.observe(self.policy.card.view, rows, wanted), state), state)
        self._recollection.write(sim, rows, wanted, thought.state)
        legal = sim.legal(rows).to(self.device)
        sim.submit(
            rows, wanted, distribution.for_the_game(distribution.pick(thought.outputs, legal, self.generator))
        )
        if sim.filmed:
            disclose(sim, rows, wanted, legal, thought, lambda place: self.policy)
