"""PPO's objective."""

from typing import NamedTuple

import torch
from torch import Tensor


class Losses(NamedTuple):
    policy_loss: Tensor
    value_loss: Tensor
    entropy: Tensor
    kl: Tensor
    """From the old policy to the new, estimated as ratio − 1 − log ratio."""
    clip_fraction: Tensor


def ppo_losses(
    log_probabilities: Tensor,
    values: Tensor,
    actions: Tensor,
    old_log_probabilities: Tensor,
    advantages: Tensor,
    targets: Tensor,
    clip: float,
) -> Losses:
    """The clipped objective (Schulman et al., 2017).

    `log_probabilities` is (actions, rows), and the rest are (rows,).

    policy loss = −mean(min(ratio · advantage, clamp(ratio, 1 ± clip) · advantage))
    value loss = mean((value − target)²)
    """
    log_ratio = log_probabilities.gather(0, actions[None])[0] - old_log_probabilities
    ratio = log_ratio.exp()
    clamped = ratio.clamp(1 - clip, 1 + clip)
    with torch.no_grad():
        kl, clip_fraction = (ratio - 1 - log_ratio).mean(), (ratio != clamped).float().mean()
    return Losses(
        policy_loss=-torch.minimum(ratio * advantages, clamped * advantages).mean(),
        value_loss=torch.nn.functional.mse_loss(values, targets),
        entropy=-(log_probabilities.softmax(0) * log_probabilities).sum() / len(actions),
        kl=kl,
        clip_fraction=clip_fraction,
    )
