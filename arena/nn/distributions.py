"""From a network's outputs to actions.

Outputs are (outputs, rows), because a softmax along a short last axis is slow on a CPU. Masks are
(rows, flags), and actions (rows, numbers).
"""

import math
from abc import ABC, abstractmethod
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from arena.sim.actions import Actions

ILLEGAL_LOGIT = -1e9  # finite, so that 0 · log 0 is 0 in the entropy
FIRST_SPREAD = 0.6


class Distribution(nn.Module, ABC):
    outputs: int
    dtype: torch.dtype
    """Of the actions."""
    is_one_softmax = False

    @abstractmethod
    def parameters_from(self, outputs: Tensor, legal: Tensor) -> Tensor:
        """(outputs, rows): what the methods below take."""

    @abstractmethod
    def choose(self, given: Tensor, generator: torch.Generator | None) -> Tensor:
        """With no generator, the likeliest."""

    @abstractmethod
    def log_probability(self, given: Tensor, actions: Tensor) -> Tensor: ...

    @abstractmethod
    def entropy(self, given: Tensor) -> Tensor:
        """(rows,)"""

    @abstractmethod
    def divergence(self, given: Tensor, other: Self, others_given: Tensor) -> Tensor:
        """(rows,): KL(this ‖ other)."""

    def log_barrier(self, given: Tensor, legal: Tensor) -> Tensor:
        """(rows,): the mean of −log π over the legal actions. It grows without bound as one dies out."""
        return given.new_zeros(given.shape[1])

    def first_outputs(self) -> Tensor:
        """Of an untrained policy."""
        return torch.zeros(self.outputs)

    def for_the_game(self, actions: Tensor) -> Tensor:
        return actions

    def from_the_game(self, actions: Tensor) -> Tensor:
        """The reverse."""
        return actions.to(self.dtype)


class Categorical(Distribution):
    """An independent choice for each part of the action. Its parameters are log-probabilities."""

    dtype = torch.int64
    starts: Tensor

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.outputs, self._choices = actions.flags, actions.choices
        starts = torch.from_numpy(np.cumsum([0, *self._choices[:-1]]))
        self.register_buffer("starts", starts, persistent=False)
        self.is_one_softmax = type(self) is Categorical and len(self._choices) == 1

    def parameters_from(self, outputs: Tensor, legal: Tensor) -> Tensor:
        logits = outputs.masked_fill(~legal.T[: self.outputs], ILLEGAL_LOGIT)
        if len(self._choices) == 1:
            return logits.log_softmax(0)
        return torch.cat([choice.log_softmax(0) for choice in logits.split(self._choices)])

    def choose(self, given: Tensor, generator: torch.Generator | None) -> Tensor:
        choices = given.split(self._choices)
        return torch.stack([sample(each, generator) if generator else each.argmax(0) for each in choices], 1)

    def log_probability(self, given: Tensor, actions: Tensor) -> Tensor:
        return given.gather(0, (actions + self.starts).T).sum(0)

    def entropy(self, given: Tensor) -> Tensor:
        choices = given.split(self._choices) if len(self._choices) > 1 else [given]
        return -torch.stack([(choice.softmax(0) * choice).sum(0) for choice in choices]).sum(0)

    def divergence(self, given: Tensor, other: Self, others_given: Tensor) -> Tensor:
        chances = torch.cat([choice.softmax(0) for choice in given.split(self._choices)])
        return (chances * (given - others_given)).sum(0)

    def log_barrier(self, given: Tensor, legal: Tensor) -> Tensor:
        parts = zip(given.split(self._choices), legal.T[: self.outputs].split(self._choices), strict=True)
        means = [(part * mask).sum(0) / mask.sum(0).clamp(min=1) for part, mask in parts]
        return -torch.stack(means).sum(0)


class EpsilonGreedy(Categorical):
    """The legal action of highest value or, with chance epsilon, any legal one."""

    def __init__(self, actions: Actions, epsilon: float | Tensor) -> None:
        super().__init__(actions)
        self.epsilon = epsilon

    def parameters_from(self, outputs: Tensor, legal: Tensor) -> Tensor:
        allowed = legal.T[: self.outputs]
        best = outputs.masked_fill(~allowed, ILLEGAL_LOGIT).argmax(0)
        is_best = torch.arange(self.outputs, device=best.device)[:, None] == best
        # The small bonus keeps the best action the likeliest when epsilon is 1.
        chances = is_best * (1 - self.epsilon + 1e-6) + allowed * (self.epsilon / allowed.sum(0).clamp(min=1))
        return chances.log().clamp(min=ILLEGAL_LOGIT)


class Gaussian(Distribution):
    """Over units in which the bounds are −1 and 1. The game gets the draw clipped; learning uses it whole.

    Its parameters are the means. The spread does not depend on the observation.
    """

    dtype = torch.float32

    def __init__(self, actions: Actions) -> None:
        super().__init__()
        self.outputs = actions.continuous
        self.log_spread = nn.Parameter(torch.full((self.outputs,), math.log(FIRST_SPREAD)))
        low, high = actions.low, actions.high
        bounded = np.isfinite(low) & np.isfinite(high)
        near, far = np.where(bounded, low, -1), np.where(bounded, high, 1)
        centre, reach = ((near + far) / 2).clip(low, high), (far - near) / 2
        for name, values in {"centre": centre, "reach": reach, "low": low, "high": high}.items():
            self.register_buffer(name, torch.from_numpy(values).float(), persistent=False)

    def first_outputs(self) -> Tensor:
        """A control from 0 to 1 starts off, not half on: a car that half brakes never learns to drive."""
        outputs = super().first_outputs()
        from_off_to_on = (self.get_buffer("low") == 0) & (self.get_buffer("high") == 1)
        outputs[-len(from_off_to_on) :][from_off_to_on] = -1
        return outputs

    def parameters_from(self, outputs: Tensor, legal: Tensor) -> Tensor:
        return outputs

    def choose(self, given: Tensor, generator: torch.Generator | None) -> Tensor:
        if generator is None:
            return given.T
        noise = torch.randn(given.T.shape, generator=generator, device=given.device)
        return given.T + noise * self.log_spread.exp()

    def log_probability(self, given: Tensor, actions: Tensor) -> Tensor:
        distance = (actions - given.T) / self.log_spread.exp()
        return -(distance.square() / 2 + self.log_spread + math.log(math.tau) / 2).sum(1)

    def entropy(self, given: Tensor) -> Tensor:
        return (self.log_spread + math.log(math.tau * math.e) / 2).sum().expand(given.shape[1])

    def divergence(self, given: Tensor, other: Self, others_given: Tensor) -> Tensor:
        wider = self.log_spread - other.log_spread
        apart = (given - others_given).T / other.log_spread.exp()
        return (((2 * wider).exp() + apart.square() - 1) / 2 - wider).sum(1)

    def for_the_game(self, actions: Tensor) -> Tensor:
        centre, reach, low, high = map(self.get_buffer, ("centre", "reach", "low", "high"))
        return (centre + reach * actions).clamp(low, high)

    def from_the_game(self, actions: Tensor) -> Tensor:
        centre, reach, low, high = map(self.get_buffer, ("centre", "reach", "low", "high"))
        return (actions.float().clamp(low, high) - centre) / reach.clamp(min=1e-30)


class Hybrid(Gaussian):
    """Choices and continuous numbers in one action, independent of one another. The choices come first."""

    def __init__(self, actions: Actions) -> None:
        super().__init__(actions)
        self.categorical = Categorical(actions)
        self.outputs += actions.flags
        self._flags, self._choices = actions.flags, len(actions.choices)

    def parameters_from(self, outputs: Tensor, legal: Tensor) -> Tensor:
        logits, means = self._halves(outputs)
        return torch.cat([self.categorical.parameters_from(logits, legal), means])

    def choose(self, given: Tensor, generator: torch.Generator | None) -> Tensor:
        chances, means = self._halves(given)
        choices = self.categorical.choose(chances, generator).float()
        return torch.cat([choices, super().choose(means, generator)], 1)

    def log_probability(self, given: Tensor, actions: Tensor) -> Tensor:
        chances, means = self._halves(given)
        of_choices = self.categorical.log_probability(chances, actions[:, : self._choices].long())
        return of_choices + super().log_probability(means, actions[:, self._choices :])

    def entropy(self, given: Tensor) -> Tensor:
        chances, means = self._halves(given)
        return self.categorical.entropy(chances) + super().entropy(means)

    def divergence(self, given: Tensor, other: Self, others_given: Tensor) -> Tensor:
        (chances, means), (others_chances, others_means) = map(self._halves, (given, others_given))
        of_choices = self.categorical.divergence(chances, other.categorical, others_chances)
        return of_choices + super().divergence(means, other, others_means)

    def log_barrier(self, given: Tensor, legal: Tensor) -> Tensor:
        return self.categorical.log_barrier(self._halves(given)[0], legal)

    def for_the_game(self, actions: Tensor) -> Tensor:
        values = super().for_the_game(actions[:, self._choices :])
        return torch.cat([actions[:, : self._choices], values], 1)

    def from_the_game(self, actions: Tensor) -> Tensor:
        values = super().from_the_game(actions[:, self._choices :])
        return torch.cat([actions[:, : self._choices].float(), values], 1)

    def _halves(self, given: Tensor) -> tuple[Tensor, Tensor]:
        return given[: self._flags], given[self._flags :]


def sample(log_probabilities: Tensor, generator: torch.Generator) -> Tensor:
    """(actions, rows) to (rows,), with one random number a row. An action of probability 0 is never drawn."""
    cumulative = log_probabilities.softmax(0).cumsum(0)  # exp is slow where it underflows
    draws = torch.rand(cumulative.shape[1], generator=generator, device=cumulative.device)
    return (cumulative[:-1] <= draws * cumulative[-1]).sum(0)
