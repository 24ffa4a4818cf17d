"""AlphaZero's actor in a game of dice. It also keeps the afterstate of each turn."""

import torch
from torch import Tensor

from arena.learn.actors.searching import SearchActor
from arena.learn.context import LearnerContext
from arena.nn.preprocessing import TensorSpec
from arena.sim.compiled.simulator import CompiledSimulator
from arena.sim.simulator import Simulator, end_to_end

AFTER, ENDS_A_TURN = "after", "ends_a_turn"
"""The names under which a position keeps what its mover saw next, and whether that is an afterstate."""


class TurnSearchActor(SearchActor):
    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self.graph_safe = self._learns_when_idle = False
        self.specs |= {AFTER: self.specs["seen"], ENDS_A_TURN: TensorSpec((), torch.bool)}

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        assert isinstance(sim, CompiledSimulator)
        self._draws = sim.draws.clone()
        super().act(sim, rows, wanted)
        # Moves differ little in value. Rare inputs, if they were amplified, would drown that in noise.
        self.policy.network.normaliser.variance.clamp_(min=1)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        assert isinstance(sim, CompiledSimulator)
        rollout, slot = self.experience, 1 + self._tick
        turns_end = ~sim.over[:, None] & ((sim.draws != self._draws)[:, None] | ~sim.acting)
        rollout.kept[ENDS_A_TURN][slot] = ended = turns_end.take(rows) & rollout.acted[slot].to(sim.device)
        rollout.kept[AFTER][slot] = end_to_end(sim.observe(self.policy.card.view, rows, ended))
        super().after_tick(sim, rows)
