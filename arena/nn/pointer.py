"""Outputs for actions that lie at places. The head gives a query, and each place answers by its features."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from arena.sim.layouts import NOWHERE, layout_of, placed_actions
from arena.sim.spaces import Leaf


class Pointer(nn.Module):
    """It has no weights. The head's are those of the whole view's actions, and then of the queries."""

    order: Tensor

    def __init__(self, parts: Sequence[Leaf], channels: int, outputs: int) -> None:
        super().__init__()
        self.channels, self.shapes = channels, [box.actions.shape for box in map(layout_of, parts) if box]
        """For each part: its places, and the actions at each."""
        placed = placed_actions(parts)
        placed[placed >= outputs] = NOWHERE  # a critic has no outputs
        whole = np.setdiff1d(np.arange(outputs), placed)
        self.whole, self.inputs = len(whole), len(whole) + channels * sum(each for _, each in self.shapes)
        """How many of the head's numbers are outputs already, and how many it takes in all."""
        sources = np.concatenate([whole, placed])
        order = np.flatnonzero(sources != NOWHERE)[sources[sources != NOWHERE].argsort()]
        self.register_buffer("order", torch.from_numpy(order), persistent=False)

    def forward(self, given: Tensor, features: Tensor) -> Tensor:
        """(rows, outputs), from the head's (rows, inputs) and the places' features, end to end."""
        whole, *queries = given.split([self.whole, *(self.channels * each for _, each in self.shapes)], 1)
        found = [whole]
        by_part = features.split([places * self.channels for places, _ in self.shapes], 1)
        for query, part, (places, each) in zip(queries, by_part, self.shapes, strict=True):
            if each:
                answers = part.unflatten(1, (places, 1, -1)) * query.unflatten(1, (1, each, -1))
                found.append(answers.sum(3).flatten(1) / self.channels**0.5)
        return torch.cat(found, 1).index_select(1, self.order)
