"""Predicting what becomes of each cell, so that a match teaches more than who won (Wu, 2019)."""

from torch import Tensor, nn

from arena.learn.experience.endings import MATCH, Endings
from arena.learn.experience.positions import PositionBatch
from arena.nn.network import Network


class EndingHeads(nn.ModuleList):
    """For each board, from a cell's features to its last planes. They are no part of a policy's file."""

    def loss(self, network: Network, features: Tensor, batch: PositionBatch, endings: Endings) -> Tensor:
        """The mean over the cells of the squared error, in the positions whose matches have ended."""
        known, seen = endings.of(batch.column(MATCH))
        _, *boards = batch.inputs_of(batch.source.memory.split(batch.turned(seen)))
        _, *by_board = features.split(
            [network.trunk.features, *(each.place_features for each in network.encoder)], 1
        )
        errors = features.new_zeros(len(features))
        for head, encoder, cells, board in zip(self, network.encoder, by_board, boards, strict=True):
            predicted = head(cells.unflatten(1, (-1, head.in_features)))
            errors = errors + (predicted - encoder.scaled(board).flatten(1, 2)).square().sum(2).mean(1)
        return (errors * known).sum() / known.sum().clamp(min=1)
