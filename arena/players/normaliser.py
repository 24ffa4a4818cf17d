"""Running statistics, to bring inputs and values to a size that networks learn well at."""

import torch
from torch import Tensor, nn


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

    def spread(self) -> Tensor:
        return (self.variance + 1e-8).sqrt_()

    def update(self, observations: Tensor, counted: Tensor) -> None:
        """Take in the counted rows, by the pairwise update of Chan, Golub and LeVeque."""
        self.count += counted.sum()
        weights, offsets = counted / self.count, observations.flatten(1) - self.mean
        shift = weights @ offsets
        self.mean += shift
        self.variance.mul_(1 - weights.sum()).add_(weights @ offsets.square() - shift.square()).clamp_(min=0)
