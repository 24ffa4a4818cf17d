"""A policy's decisions by the CPU's kernels. Importing this compiles them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from arena.kernels import acting
from arena.players.distributions import Categorical
from arena.players.normaliser import Normaliser
from arena.players.policy import Policy
from arena.sim.actions import Actions


def on_kernels(policy: Policy) -> Policy:
    """Of a rectified perceptron, which must stay on the CPU. It moves the weights into one piece."""
    network, distribution = policy.network, policy.distribution
    weights = nn.utils.parameters_to_vector(network.parameters()).detach()
    nn.utils.vector_to_parameters(weights, network.parameters())
    layers = [*network.body, network.head]
    widths = [layers[0].in_features, *(layer.out_features for layer in layers)]
    network.compiled = CompiledLayers(weights[None], widths, network.normaliser)
    if type(distribution) is Categorical:
        distribution = CompiledCategorical(Actions(policy.card.actions.build()))
    return replace(policy, distribution=distribution)


class CompiledLayers:
    """Windows onto the tensors of one perceptron, or of several on shelves."""

    def __init__(self, weights: Tensor, widths: Sequence[int], normaliser: Normaliser) -> None:
        """The `weights` are (shelves, numbers): each layer's matrix, then its bias."""
        self.weights, self.widths = weights.numpy(), np.array(widths, np.int64)
        self._statistics = [
            own.view(len(weights), -1).numpy() for own in (normaliser.mean, normaliser.variance)
        ]

    def think(
        self, features: Tensor, shelves: Tensor | None = None, into: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Outputs, values and the normalised features, which go `into` a tensor if one is given.

        A row on shelf −1 is passed over.
        """
        inputs = np.ascontiguousarray(features.numpy())
        own = np.zeros(len(inputs), np.int64) if shelves is None else shelves.numpy()
        seen = torch.from_numpy(np.zeros_like(inputs)) if into is None else into
        last = np.zeros((self.widths[-1], len(inputs)), np.float32)
        acting.think(
            self.weights, self.widths, *self._statistics, Normaliser.LIMIT, inputs, own, seen.numpy(), last
        )
        return torch.from_numpy(last[:-1]), torch.from_numpy(last[-1]), seen


class CompiledCategorical(Categorical):
    """For actions of one part."""

    def draw(self, outputs: Tensor, legal: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
        logits = outputs.numpy()
        draws = torch.rand(logits.shape[1], generator=generator).numpy()
        actions, log_probabilities = np.empty((len(draws), 1), np.int64), np.empty_like(draws)
        acting.draw(logits, legal.numpy(), draws, actions, log_probabilities)
        return torch.from_numpy(actions), torch.from_numpy(log_probabilities)

    def pick(self, outputs: Tensor, legal: Tensor, generator: torch.Generator | None) -> Tensor:
        return self.draw(outputs, legal, generator)[0] if generator else super().pick(outputs, legal, None)
