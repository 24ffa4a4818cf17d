"""A network's last part: its outputs and its value, and what they mean."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arena.nn.distributions import ILLEGAL_LOGIT, Categorical, Distribution, EpsilonGreedy, Gaussian, Hybrid
from arena.nn.pointer import Pointer
from arena.sim.actions import Actions

FROZEN_EPSILON = 0.01  # so that two greedy policies do not play the same match for ever
ACTION_VALUE_GAP = 0.05  # in standard deviations of the return, for each unit of a teacher's log-odds


class Head(nn.Module):
    """One linear layer gives the parameters of a distribution over actions, and then a value."""

    value_scale: Tensor
    """The return that a value of 0 stands for, and what each unit adds. Zeros if values mean nothing."""
    gives_chances = True
    """Its distribution is the way that it means to play, and does not only add noise to one best action."""

    __call__: Callable[..., tuple[Tensor, Tensor]]

    def __init__(self, features: int, outputs: int, pointer: Pointer | None = None) -> None:
        super().__init__()
        self.outputs, self.pointer = outputs, pointer
        self.weight, self.bias = nn.Linear(
            features, (pointer.inputs if pointer else outputs) + 1
        ).parameters()
        self.register_buffer("value_scale", torch.zeros(2), persistent=outputs > 0)  # a critic has none

    @classmethod
    def distribution(cls, actions: Actions) -> Distribution:
        return (Categorical if not actions.continuous else Hybrid if actions.flags else Gaussian)(actions)

    def initialise(self, generator: torch.Generator) -> None:
        """The policy starts out nearly uniform."""
        nn.init.orthogonal_(self.weight, 0.01, generator)
        self.bias.zero_()

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs (outputs, rows) and values (rows,)."""
        own = self.weight.shape[1]
        last = nn.functional.linear(features[:, :own] if self.pointer else features, self.weight, self.bias)
        if self.pointer:
            last = torch.cat([self.pointer(last[:, :-1], features[:, own:]), last[:, -1:]], 1)
        outputs, values = last.T.contiguous().split([self.outputs, 1])
        return outputs, values[0]

    def position_values(self, outputs: Tensor, values: Tensor, legal: Tensor) -> Tensor:
        """(rows,), before they are scaled."""
        return values

    def estimates(self, outputs: Tensor, values: Tensor, legal: Tensor) -> Tensor:
        """(rows,): what the positions are worth, in the game's own units."""
        return self.value_scale[0] + self.value_scale[1] * self.position_values(outputs, values, legal)

    def prior_logits(self, outputs: Tensor) -> Tensor:
        """For a search."""
        return outputs

    def imitating(self, distribution: Distribution, outputs: Tensor, legal: Tensor) -> Tensor:
        """The parameters of the distribution under which a teacher's actions are to be likely."""
        return distribution.parameters_from(outputs, legal)

    @property
    def has_values(self) -> bool:
        return bool(self.value_scale[1])

    def set_value_scale(self, zero: float | Tensor, unit: float | Tensor) -> None:
        for place, number in enumerate((zero, unit)):
            self.value_scale[place].fill_(number.reshape(()) if isinstance(number, Tensor) else number)

    @torch.no_grad()
    def give_plain_returns(self, zero: float, unit: float) -> None:
        """Fold that scale of its values into the weights."""
        if unit:
            in_those_units = slice(-1 if self.gives_chances else 0, None)
            self.weight[in_those_units] *= unit
            self.bias[in_those_units] *= unit
            self.bias[-1] += zero
        self.set_value_scale(0, 1)

    @staticmethod
    def in_numpy(arrays: Any, features: Any, legal: Any) -> tuple[Any, Any]:
        """For `--python`: one row's logits and means, and its position's value. `legal()` gives the mask."""
        last = arrays["weight"] @ features + arrays["bias"]
        return last[:-1], last[-1]


class ActionValueHead(Head):
    """Duelling (Wang et al., 2016): an action is worth the value, plus its output less the outputs' mean."""

    gives_chances = False

    @classmethod
    def distribution(cls, actions: Actions) -> Distribution:
        return EpsilonGreedy(actions, FROZEN_EPSILON)

    def position_values(self, outputs: Tensor, values: Tensor, legal: Tensor) -> Tensor:
        """Of the best legal action. Where none is legal, all count."""
        allowed = legal.T[: len(outputs)]
        return values + outputs.masked_fill(~allowed & allowed.any(0), -torch.inf).amax(0) - outputs.mean(0)

    def prior_logits(self, outputs: Tensor) -> Tensor:
        """They do not depend on the size of the rewards."""
        advantages = outputs - outputs.mean(0)
        return advantages / (advantages.square().mean(0) + 1e-12).sqrt()

    def imitating(self, distribution: Distribution, outputs: Tensor, legal: Tensor) -> Tensor:
        """The teacher's action is to have the highest value."""
        logits = outputs / ACTION_VALUE_GAP
        return logits.masked_fill(~legal.T[: len(outputs)], ILLEGAL_LOGIT).log_softmax(0)

    @staticmethod
    def in_numpy(arrays: Any, features: Any, legal: Any) -> tuple[Any, Any]:
        last = arrays["weight"] @ features + arrays["bias"]
        best = np.where(legal(), last[:-1], -np.inf).argmax()
        logits = np.where(np.arange(len(last) - 1) == best, 0, -np.inf)
        return logits, last[-1] + last[best] - last[:-1].mean()
