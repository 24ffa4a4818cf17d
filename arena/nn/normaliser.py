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

    def forward(self, observations: Tensor) -> Tensor:
        """(rows, features). Buffers stacked as (networks, 1, ...) take (networks, rows, features)."""
        scale = (self.variance + 1e-8).rsqrt_()
        return (observations - self.mean).mul_(scale).clamp_(-self.LIMIT, self.LIMIT)

    def spread(self) -> Tensor:
        return (self.variance + 1e-8).sqrt_()

    def undo(self, standardised: Tensor) -> Tensor:
        return standardised * self.spread() + self.mean

    def update(self, observations: Tensor, counted: Tensor) -> None:
        """Take in the counted rows, by the pairwise update of Chan, Golub and LeVeque."""
        self.count += counted.sum(-1).view_as(self.count)
        weights, offsets = counted / self.count, observations - self.mean
        shift, kept = weights @ offsets, 1 - weights.sum(-1, keepdim=True)
        self.mean += shift
        self.variance.mul_(kept).add_(weights @ offsets.square() - shift.square()).clamp_(min=0)

    def moments(self) -> Tensor:
        """The count, the sums and the sums of squares, on the host. Those of several add up."""
        count, mean, variance = (buffer.cpu().double() for buffer in (self.count, self.mean, self.variance))
        return torch.cat([count[None], count * mean, count * (variance + mean.square())])

    def take_moments(self, moments: Tensor) -> None:
        mean, square = (moments[1:] / moments[0]).view(2, len(self.mean))
        self.count.copy_(moments[0])
        self.mean.copy_(mean)
        self.variance.copy_((square - mean.square()).clamp(min=0))
