"""Advantages and returns, for seats that decide on some ticks and wait on others."""

import torch
from torch import Tensor

WAITING, ENDED = -1, -2
"""Successors that are no decision: one is yet to come, or the match has ended."""


def advantages(
    values: Tensor, rewards: Tensor, acted: Tensor, ended: Tensor, discount: float, gae_lambda: float
) -> Tensor:
    """Generalised advantage estimation (Schulman et al., 2016) over each row's own decisions.

        delta(k) = earned(k) + discount · value(k + 1) − value(k)
        advantage(k) = delta(k) + discount · lambda · advantage(k + 1)

    Inputs are (ticks, rows); `rewards` and `ended` are what followed the tick. Nothing crosses the end of
    a match: after a time-out, the caller adds the discounted final value to that tick's reward.
    A row's last decision, if its match goes on, gets 0, and serves only as a value to build on.
    """
    found, known = torch.zeros_like(values), torch.zeros_like(acted[0])
    earned, future = torch.zeros_like(values[0]), torch.zeros_like(values[0])
    for tick in reversed(range(len(values))):
        goes_on = ~ended[tick]
        earned = earned * goes_on + rewards[tick]
        future = future * goes_on
        known = known | ended[tick]
        found[tick] = (earned + discount * future - values[tick]) * (acted[tick] & known)
        future = torch.where(acted[tick], values[tick] + gae_lambda * found[tick], future)
        earned = earned * ~acted[tick]
        known = known | acted[tick]
    return found


def traces(complete: Tensor, ended: Tensor, decay: float) -> tuple[Tensor, Tensor]:
    """How much of the advantage of a row's unfinished decision belongs to each `complete` one before it.

    Inputs are (ticks, rows). The second result is what the shares of still earlier decisions shrink by.
    """
    found, share = torch.zeros(complete.shape, device=complete.device), torch.ones_like(ended[0]).float()
    for tick in reversed(range(len(complete))):
        share = share * ~ended[tick]
        found[tick] = share = torch.where(complete[tick], share * decay, share)
    return found, share


def teammates_advantages(errors: Tensor, acted: Tensor, ended: Tensor, teams: Tensor, decay: float) -> Tensor:
    """How much better than expected each row's teammates fared after each tick.

        advantage(t) = the teammates' errors that come to light after tick t + decay · advantage(t + 1)

    `errors` holds each decision's delta, which comes to light at its row's next decision or ending. `teams`
    is (rows,), with numbers below that of the rows. The rest are as for `advantages`.
    """
    news, pending = torch.zeros_like(errors), torch.zeros_like(errors[0])
    revealed = ended | torch.cat([acted[1:], ended[-1:]])
    for tick in range(len(errors)):
        pending = pending + errors[tick]
        news[tick] = pending * revealed[tick]
        pending = pending - news[tick]
    found = torch.zeros_like(news).index_add_(1, teams, news).index_select(1, teams) - news
    for tick in reversed(range(len(errors) - 1)):
        found[tick] += decay * found[tick + 1] * ~ended[tick]
    return found


def standardised(values: Tensor, counted: Tensor) -> Tensor:
    """To a mean of 0 and a standard deviation of 1 among those `counted`. The others become 0."""
    count = counted.sum().clamp(min=1)
    centred = (values - (values * counted).sum() / count) * counted
    return centred / ((centred.square().sum() / count).sqrt() + 1e-8)


def n_step_returns(
    earned: Tensor, successors: Tensor, starts: Tensor, steps: int, discount: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Follow each start's chain of decisions for up to `steps`, stopping early at one that is WAITING.

    `successors` gives, for each stored decision, the place of the same seat's next. Returns the discounted
    reward on the way, the discount on the place where it stopped (0 after an ending), and that place.
    """
    returns, weights = torch.zeros_like(earned[starts]), torch.ones_like(earned[starts])
    places = starts
    for _ in range(steps):
        following = successors[places]
        known = following != WAITING
        returns += known * weights * earned[places]
        weights = torch.where(known, weights * discount * (following != ENDED), weights)
        places = torch.where(following >= 0, following, places)
    return returns, weights, places
