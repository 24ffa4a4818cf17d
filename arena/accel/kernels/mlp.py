"""The CPU kernels, over torch's tensors."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from arena.accel.kernels import acting, learning
from arena.accel.kernels.layers import TILE, aligned_zeros, new_room, new_sums


class KernelMLP:
    """One perceptron of rectified layers, or several of one shape. It works on the tensors' own memory."""

    def __init__(
        self, weights: Tensor, widths: Sequence[int], mean: Tensor, variance: Tensor, precision: torch.dtype
    ) -> None:
        """The `weights` are (networks, numbers): each layer's matrix, then its bias."""
        self._weights, self._widths = weights.numpy(), np.array(widths, np.int64)
        self._statistics = [tensor.view(len(weights), -1).numpy() for tensor in (mean, variance)]
        self._tile = aligned_zeros(sum(widths), TILE)
        self._room = new_room(widths, precision == torch.bfloat16)
        self._scratch = self._tile, self._room, np.empty(TILE, np.int64), np.empty(widths[0], np.float32)

    @cached_property
    def _sums(self) -> tuple[Any, ...]:
        return new_sums(self._widths.tolist())

    def forward(
        self, vectors: Tensor, limit: float, networks: Tensor | None = None, into: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Outputs, values, and the vectors normalised to ±`limit`, which go `into` a tensor if one is given.

        `networks` says which one each row is for. A row for network −1 is passed over.
        """
        inputs = np.ascontiguousarray(vectors.numpy())
        chosen = np.zeros(len(inputs), np.int64) if networks is None else networks.numpy()
        normalised = torch.from_numpy(np.zeros_like(inputs)) if into is None else into
        last = np.zeros((self._widths[-1], len(inputs)), np.float32)
        network = self._weights, self._widths, *self._statistics
        acting.outputs_of(*network, limit, inputs, chosen, normalised.numpy(), last, self._scratch)
        return torch.from_numpy(last[:-1]), torch.from_numpy(last[-1]), normalised

    def ppo_gradient(
        self,
        columns: Sequence[Tensor],
        indices: Tensor,
        coefficients: Sequence[float],
        magnet: Self,
        gradient: Tensor,
    ) -> list[float]:
        """Fills `gradient` from those rows of the rollout's columns, and returns the parts of the loss.

        The coefficients are the clip, and the weights of the value, entropy, `magnet` and barrier.
        """
        if not len(indices):
            gradient.zero_()
            return [0.0] * learning.LOSSES
        actions, losses = self._widths[-1] - 1, np.zeros(learning.LOSSES, np.float32)
        scratch = self._tile, self._room, np.empty(actions, np.float32), np.zeros((TILE, actions), np.float32)
        batch = tuple(column.numpy() for column in columns), indices.numpy()
        objective = tuple(map(float, coefficients)), magnet._weights[0]
        self._sums[0].fill(0)
        learning.ppo_gradient(
            self._weights[0], self._widths, *batch, *objective, gradient.numpy(), losses, scratch, self._sums
        )
        return list(losses.tolist())


def draw_actions(outputs: Tensor, legal: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """One discrete action for each row, and its log-probability."""
    draws = torch.rand(outputs.shape[1], generator=generator).numpy()
    actions, log_probabilities = np.empty((len(draws), 1), np.int64), np.empty_like(draws)
    odds = np.empty(outputs.shape[0], np.float32)
    acting.draw(outputs.numpy(), legal.numpy(), draws, actions, log_probabilities, odds)
    return torch.from_numpy(actions), torch.from_numpy(log_probabilities)


def kernel_advantages(
    values: Tensor, rewards: Tensor, acted: Tensor, ended: Tensor, discount: float, gae_lambda: float
) -> Tensor:
    found = torch.empty_like(values)
    history = (tensor.numpy() for tensor in (values, rewards, acted, ended))
    learning.advantages(*history, discount, gae_lambda, found.numpy())
    return found
