"""PPO with an auxiliary loss: an extra head learns to tell which moves are legal.

arena league --set learners.main.algorithm=examples/auxiliary_loss.py:PredictLegalMoves
"""

from torch import nn

import arena


class PredictLegalMoves(arena.PPO):
    class Settings(arena.PPO.Settings):
        legal_weight: float = 0.1

    def __init__(self, context):
        super().__init__(context)
        self.head = nn.Linear(self.policy.network.features, self.policy.distribution.outputs)

    def loss(self, batch):
        logits = self.head(self.evaluate(batch).features)
        legal_loss = nn.functional.binary_cross_entropy_with_logits(logits, batch.action_mask.float())
        self.log(legal_loss=legal_loss)
        return super().loss(batch) + self.settings.legal_weight * legal_loss
