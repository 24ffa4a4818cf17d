"""PPO's usual case by the CPU's kernels: a perceptron, one choice an action, and a shared critic."""

import numpy as np
import torch
from torch import Tensor

from arena.kernels import learning
from arena.learn.losses import Losses
from arena.learn.optimiser import DECAYS, EPSILON
from arena.learn.ppo import PPO
from arena.learn.returns import Credit
from arena.players.compiled import CompiledLayers


class CompiledPPO(PPO):
    """It works out the same numbers, to within rounding."""

    def descend(self, learning_rate: float) -> None:
        state = (own.numpy() for own in (self.gradient, *self._optimiser.moments))
        longest = self._settings.max_gradient_norm
        learning.adam(self._layers.weights[0], *state, learning_rate, longest, DECAYS, EPSILON)

    @property
    def _layers(self) -> CompiledLayers:
        assert self.policy.network.compiled
        return self.policy.network.compiled

    def _give_credit(self) -> Credit:
        rollout = self.rollout
        given = [own.numpy() for own in (rollout.values, rollout.rewards, rollout.acted, rollout.ended)]
        credit = np.empty_like(given[0]), np.empty_like(given[2]), np.empty_like(given[0])
        learning.advantages(*given, self.discount, self._settings.gae_lambda, credit)
        return Credit(*map(torch.from_numpy, credit))

    def _differentiate(self, *batch_and_aims: Tensor) -> list[Tensor]:
        places, gains, targets, entropy_bonus = (own.numpy() for own in batch_and_aims)
        kept = (
            self.rollout.kept[name].numpy() for name in ("features", "legal", "actions", "log_probabilities")
        )
        decisions = *(own.reshape(len(gains), *own.shape[2:]) for own in kept), gains, targets
        settings, layers, figures = self._settings, self._layers, np.zeros(len(Losses._fields), np.float32)
        aims = settings.clip, settings.value_weight, float(entropy_bonus)
        learning.differentiate(
            layers.weights[0], layers.widths, decisions, places, *aims, self.gradient.numpy(), figures
        )
        return [torch.from_numpy(figures)]
