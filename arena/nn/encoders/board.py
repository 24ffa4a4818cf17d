"""The encoder of a Grid: residual convolutions that keep a few features for every cell."""

import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from arena.nn.keys import NetworkKeys


class Board(nn.Module):
    """Its weights are (down, across, inputs, outputs), as the CPU kernels read them.

    Halfway, the mean over the board is added to every cell, so that each knows how the whole game stands.
    """

    def __init__(self, planes: int, keys: NetworkKeys) -> None:
        super().__init__()
        width = keys.channels
        self.first = nn.Parameter(torch.empty(3, 3, planes + 1, width))  # a plane of ones shows the edges
        self.layers = nn.Parameter(torch.empty(keys.depth, 3, 3, width, width))
        self.biases = nn.Parameter(torch.zeros(keys.depth, width))
        self.from_the_mean = nn.Parameter(torch.empty(width, width))

    def initialise(self, generator: torch.Generator) -> None:
        depth, width = self.biases.shape
        self.first.normal_(0, (2 / self.first[..., 0].numel()) ** 0.5, generator=generator)
        self.layers.normal_(0, (2 / (9 * width * depth)) ** 0.5, generator=generator)
        self.from_the_mean.normal_(0, (1 / (width * depth)) ** 0.5, generator=generator)

    def forward(self, grids: Tensor) -> tuple[Tensor, Tensor]:
        """From (rows, height, width, planes): what is pooled over the cells, and (rows, cells, channels)."""
        planes = nn.functional.pad(grids, (0, 1), value=1).permute(0, 3, 1, 2)
        cells = conv2d(planes, self.first.permute(3, 2, 0, 1), padding=1)
        for number, (weights, bias) in enumerate(zip(self.layers, self.biases, strict=True)):
            active = cells.relu()
            cells = cells + conv2d(active, weights.permute(3, 2, 0, 1), bias, padding=1)
            if number == len(self.layers) // 2:
                cells = cells + (active.mean((2, 3)) @ self.from_the_mean)[:, :, None, None]
        cells = cells.relu().permute(0, 2, 3, 1).flatten(1, 2)
        return torch.cat([cells.mean(1), cells.max(1).values], 1), cells
