"""A bonus for rare decisions, by hashed counts (Tang et al., 2017), for as long as matches reach no ending.

Where steps cost, the quickest gain is to keep still, and a policy learns that before it finds the goal.
"""

import torch
from torch import Tensor, nn

from arena.distributed.communicator import Communicator
from arena.learn.experience.rollout import VECTOR_INPUT, Rollout
from arena.learn.returns import standardised

AXES = 4  # of the grid that observations are counted on. A cell is about one standard deviation wide
COUNTS = 16_381  # a prime
LEAST_COST = 0.01  # so that it explores where steps are free, too


class Novelty(nn.Module):
    axes: Tensor
    multipliers: Tensor
    counts: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("axes", torch.randn(features, AXES) / features**0.5)
        self.register_buffer("multipliers", torch.randint(1, COUNTS, (AXES + 1,)))
        self.register_buffer("counts", torch.zeros(COUNTS))

    def bonuses(self, rollout: Rollout, endings: Tensor, ranks: Communicator) -> Tensor:
        """For each complete decision. They average 0, and their spread is the usual cost of a step.

        They fade where they are not needed: as the rollout's `endings` grow, which leave out time-outs, and
        where one reward predicts the next, since rewards then tell good states from bad.
        """
        counted, keys = rollout.complete, self._keys(rollout)
        visits = torch.zeros_like(self.counts).index_add_(0, keys.flatten(), counted.flatten().float())
        ranks.average([visits])
        self.counts += visits * ranks.size
        rarity = standardised(self.counts[keys].clamp(min=1).rsqrt(), counted)
        paid = counted & ~rollout.ended  # a time-out's reward holds a value too
        cost = ((-rollout.rewards).clamp(min=0) * paid).sum() / paid.sum().clamp(min=1)
        rewards = standardised(rollout.rewards, paid)
        correlation = (rewards[1:] * rewards[:-1]).sum() / (paid[1:] & paid[:-1]).sum().clamp(min=1)
        need = 0.5 ** (endings * ranks.size) * (1 - correlation.clamp(0, 1))
        return rarity * cost.clamp(min=LEAST_COST) * need

    def _keys(self, rollout: Rollout) -> Tensor:
        cells = (rollout.kept[VECTOR_INPUT].float() @ self.axes).floor().long()
        actions = rollout.kept["actions"][..., :1]
        choice = torch.zeros_like(actions).long() if actions.is_floating_point() else actions
        return (torch.cat([cells, choice], -1) * self.multipliers).sum(-1) % COUNTS
