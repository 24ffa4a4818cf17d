"""The objectives of PPO and DQN."""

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
    entropy: Tensor,
    values: Tensor,
    old_log_probabilities: Tensor,
    advantages: Tensor,
    targets: Tensor,
    clip: float,
    weights: Tensor | float = 1,
) -> Losses:
    """The clipped objective (Schulman et al., 2017).

    Each tensor is (rows,), and each mean is of rows times their `weights`.

    policy loss = −mean(min(ratio · advantage, clamp(ratio, 1 ± clip) · advantage))
    value loss = mean((value − target)²)
    """
    log_ratio = log_probabilities - old_log_probabilities
    ratio = log_ratio.exp()
    clamped = ratio.clamp(1 - clip, 1 + clip)
    by_row = Losses(
        policy_loss=-torch.minimum(ratio * advantages, clamped * advantages),
        value_loss=(values - targets).square(),
        entropy=entropy,
        kl=(ratio - 1 - log_ratio).detach(),
        clip_fraction=(ratio != clamped).float(),
    )
    return Losses(*((weights * each).mean() for each in by_row))


def double_q_targets(
    returns: Tensor, discounts: Tensor, next_online: Tensor, next_target: Tensor, next_legal: Tensor
) -> Tensor:
    """Double Q-learning (van Hasselt et al., 2016): the online network picks, and the target network values.

    The last three are (actions, rows).

    target = return + discount · Q_target(next, argmax over legal actions of Q_online(next))
    """
    best = next_online.masked_fill(~next_legal, -torch.inf).argmax(0, keepdim=True)
    return returns + discounts * next_target.gather(0, best)[0]


def q_loss(values: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """mean(weight · Huber(value − target)): half the square within ±1, and straight beyond."""
    return (weights * torch.nn.functional.huber_loss(values, targets, reduction="none")).mean()
