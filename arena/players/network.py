"""The policy-and-value network, and choosing actions from it."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import torch
from pydantic import Field
from torch import Tensor, nn

from arena.schema import Table

ILLEGAL_LOGIT = -1e9  # finite, so that 0 · log 0 is 0 in the entropy


class Architecture(Table):
    hidden: list[Annotated[int, Field(ge=1, le=8192)]] = Field(default=[128, 128], max_length=16)


class Normaliser(nn.Module):
    """Running observation statistics. They are buffers, so they travel in the policy's file."""

    LIMIT = 5.0
    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.ones(()))
        self.register_buffer("mean", torch.zeros(features))
        self.register_buffer("variance", torch.ones(features))

    def forward(self, observations: Tensor, out: Tensor | None = None) -> Tensor:
        """(rows, ...) to (rows, features)."""
        scale = (self.variance + 1e-8).rsqrt_()
        centred = torch.sub(observations.flatten(1), self.mean, out=out)
        return centred.mul_(scale).clamp_(-self.LIMIT, self.LIMIT)

    def update(self, observations: Tensor, counted: Tensor) -> None:
        """Take in the counted rows, by the pairwise update of Chan, Golub and LeVeque."""
        self.count += counted.sum()
        weights, offsets = counted / self.count, observations.flatten(1) - self.mean
        shift = weights @ offsets
        self.mean += shift
        self.variance.mul_(1 - weights.sum()).add_(weights @ offsets.square() - shift.square()).clamp_(min=0)


class Network(nn.Module):
    """A ReLU perceptron. One last layer gives the action logits and the value."""

    def __init__(self, observation: Sequence[int], actions: int, architecture: Architecture) -> None:
        super().__init__()
        widths = [math.prod(observation), *architecture.hidden]
        self.actions = actions
        self.normaliser = Normaliser(widths[0])
        self.body = nn.ModuleList(_layer(inputs, outputs) for inputs, outputs in pairwise(widths))
        self.head = _layer(widths[-1], actions + 1)

    def initialise(self, generator: torch.Generator) -> None:
        """Orthogonal weights, with a policy that starts out nearly uniform."""
        for layer in self.body:
            assert isinstance(layer, nn.Linear)
            nn.init.orthogonal_(layer.weight, math.sqrt(2), generator)
            nn.init.constant_(layer.bias, 0.1)  # a constant observation is all zeros, and would wake no unit
        nn.init.orthogonal_(self.head.weight, 0.01, generator)

    def forward(self, features: Tensor, legal: Tensor) -> tuple[Tensor, Tensor]:
        """Log-probabilities (actions, rows) and values (rows,), from normalised features and masks.

        Actions come first because a softmax along a short last axis is slow on a CPU.
        """
        for layer in self.body:
            features = layer(features).relu_()
        logits, values = self.head(features).T.contiguous().split(self.actions)
        return logits.masked_fill(~legal.T[: self.actions], ILLEGAL_LOGIT).log_softmax(0), values[0]


def sample(log_probabilities: Tensor, generator: torch.Generator) -> Tensor:
    """(actions, rows) to (rows,), with one random number a row. An action of probability 0 is never drawn."""
    cumulative = log_probabilities.softmax(0).cumsum(0)  # exp is slow where it underflows
    draws = torch.rand(cumulative.shape[1], generator=generator, device=cumulative.device)
    return (cumulative[:-1] <= draws * cumulative[-1]).sum(0)


def _layer(inputs: int, outputs: int) -> nn.Linear:
    """Zeros, made without touching torch's global random state, which is the user's."""
    layer = nn.Linear(inputs, outputs, device="meta")
    layer.weight, layer.bias = nn.Parameter(torch.zeros(outputs, inputs)), nn.Parameter(torch.zeros(outputs))
    return layer
