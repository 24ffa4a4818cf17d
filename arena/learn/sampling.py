"""Learning from a sample of a rollout's decisions. Most teach little, and are seldom drawn."""

import torch
from torch import Tensor

SURE_SHARE = 0.2  # of a decision's priority that stays if its action was certain: its value may still be off
FLOOR = 0.1  # of the mean priority. It bounds the weights
LEVELS = 256  # for the mean priority. Whole numbers add up exactly on any device


def priorities(advantages: Tensor, log_probabilities: Tensor) -> Tensor:
    """In proportion to about the length of each decision's gradient. All are (decisions,)."""
    return advantages.abs() * (SURE_SHARE + (1 - log_probabilities.exp()).clamp_(min=0))


def sample(priorities: Tensor, count: int, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """The places of that many draws, and their weights. A weighted mean of them estimates the mean of all.

    The draws are evenly spaced along the running total of the priorities, from a random start.
    """
    relative = (priorities / priorities.mean()).nan_to_num_(1).add_(FLOOR).clamp_(max=len(priorities) / count)
    levels = relative.mul_(LEVELS).long()
    totals, device = levels.cumsum(0), levels.device
    start = torch.randint(2**62, (1,), generator=generator, device=device) % totals[-1:]
    points = (torch.arange(count, device=device) * totals[-1:] + start) // count
    places = torch.searchsorted(totals, points, right=True)
    return places, totals[-1:] / (len(levels) * levels.index_select(0, places))
