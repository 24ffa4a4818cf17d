"""The encoder of Entities: the same layers for every row, each told what the rows hold together."""

import torch
from torch import Tensor, nn

from arena.nn.keys import NetworkKeys


class Units(nn.Module):
    """A deep set (Zaheer et al., 2017). Its cost grows with the rows, and not with their square."""

    def __init__(self, features: int, keys: NetworkKeys) -> None:
        super().__init__()
        width = keys.channels
        self.first = nn.Linear(features, width)
        self.own = nn.ModuleList(nn.Linear(width, width) for _ in range(keys.depth))
        self.shared = nn.ModuleList(nn.Linear(2 * width, width, bias=False) for _ in range(keys.depth))

    def initialise(self, generator: torch.Generator) -> None:
        for layer in self.modules():
            if isinstance(layer, nn.Linear):
                nn.init.orthogonal_(layer.weight, 2.0 if layer is self.first else 0.7, generator)

    def forward(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """From (batch, rows, features): what is pooled over the present rows, and each one's own features."""
        present = (rows != 0).any(2, keepdim=True)
        count = present.sum(1).clamp(min=1)

        def pooled(units: Tensor) -> Tensor:
            return torch.cat([units.sum(1) / count, units.max(1).values], 1)

        units = self.first(rows).relu_() * present
        for own, shared in zip(self.own, self.shared, strict=True):
            units = (units + own(units) + shared(pooled(units))[:, None]).relu_() * present
        return pooled(units), units
