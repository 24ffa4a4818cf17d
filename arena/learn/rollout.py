"""A learner's recent experience, allocated once."""

import torch
from torch import Tensor

from arena.learn.returns import Credit


class Rollout:
    """Tensors of (1 + ticks, rows, ...).

    Slot 0 holds each row's unfinished decision from the rollout before, with the reward that it has earned
    so far. So no decision is lost or counted twice, however long a seat waits for its next turn.
    """

    def __init__(self, ticks: int, rows: int, features: int, actions: int, device: torch.device) -> None:
        def zeros(*shape: int, dtype: torch.dtype = torch.float32) -> Tensor:
            return torch.zeros(1 + ticks, rows, *shape, dtype=dtype, device=device)

        self.features = zeros(features)
        self.legal = zeros(actions, dtype=torch.bool)
        self.actions = zeros(dtype=torch.int64)
        self.log_probabilities = zeros()
        self.values = zeros()
        self.rewards = zeros()
        self.acted = zeros(dtype=torch.bool)
        self.ended = zeros(dtype=torch.bool)

    def carried(self) -> dict[str, Tensor]:
        """Slot 0 of every tensor, in place."""
        return {name: tensor[0] for name, tensor in vars(self).items()}

    def carry_over(self, credit: Credit) -> None:
        unfinished, tick = (self.acted & ~credit.complete).max(0)
        row = torch.arange(len(tick), device=tick.device)
        for tensor in (self.features, self.legal, self.actions, self.log_probabilities, self.values):
            tensor[0] = tensor[tick, row]
        self.rewards[0] = credit.earned[tick, row] * unfinished
        self.acted[0] = unfinished
