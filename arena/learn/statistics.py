"""Running statistics: the means of an update's metrics, and normalisers pooled over ranks."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import torch
from torch import Tensor

from arena.accel.transfers import to_host
from arena.distributed.communicator import Communicator
from arena.learn.experience.rollout import Rollout
from arena.nn.heads import Head
from arena.nn.normaliser import Normaliser


class RunningMeans:
    """Tensors are summed in place on their device, so that adding to them can be part of a CUDA graph."""

    def __init__(self) -> None:
        self.paused = False
        """While it is set, what is added is dropped: the mean of an empty batch is NaN."""
        self._sums: dict[tuple[str, ...], Tensor] = {}  # one for each name, and then their count
        self._numbers: dict[str, list[float]] = defaultdict(list)

    def add(self, metrics: Mapping[str, Tensor | float]) -> None:
        if self.paused:
            return
        tensors = {name: value for name, value in metrics.items() if isinstance(value, Tensor)}
        for name in (name for name in metrics if name not in tensors):
            self._numbers[name].append(float(metrics[name]))
        if tensors:
            values = torch.stack([each.float().mean() if each.dim() else each for each in tensors.values()])
            if (names := tuple(tensors)) not in self._sums:
                self._sums[names] = torch.zeros(len(names) + 1, device=values.device)
            self._sums[names][:-1] += values.detach()
            self._sums[names][-1] += 1

    def take(self) -> dict[str, float]:
        """The means since the last call."""
        means = {name: fmean(values) for name, values in self._numbers.items()}
        self._numbers.clear()
        for (names, sums), copy in zip(self._sums.items(), to_host([*self._sums.values()]), strict=True):
            *totals, count = copy.tolist()
            means |= {name: total / count for name, total in zip(names, totals, strict=True) if count}
            sums.zero_()
        return means


def pool_statistics(ranks: Communicator, normalisers: Sequence[Normaliser], *others: Tensor) -> None:
    """Give each the statistics of all ranks' data. The `others` are averaged in the same exchange."""
    if ranks.size > 1:
        moments = [normaliser.moments() for normaliser in normalisers]
        ranks.average([*others, *moments])
        for normaliser, pooled in zip(normalisers, moments, strict=True):
            normaliser.take_moments(pooled)


def standardise_returns(rollout: Rollout, scale: Normaliser, head: Head, ranks: Communicator) -> None:
    """In place, by their running mean and spread, which become the scale of the head's values."""
    scale.update(rollout.returns.view(-1, 1), rollout.complete.flatten())
    pool_statistics(ranks, [scale])
    rollout.returns.sub_(scale.mean).div_(scale.spread())
    head.set_value_scale(scale.mean, scale.spread())
