"""The update: what an algorithm writes, and what it may call. docs/algorithms.md shows how."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from arena.accel.graphs import Graphed
from arena.accel.machine import on_host
from arena.learn.context import LearnerContext
from arena.learn.experience.rollout import Batch, Rollout
from arena.learn.returns import advantages
from arena.learn.settings import LearnerSettings, scheduled
from arena.learn.setup import Setup


class Evaluation(NamedTuple):
    """What the present network makes of a batch, with gradients. Each has a row for each decision."""

    log_probs: Tensor
    """Of the actions that were taken."""
    entropy: Tensor
    values: Tensor
    features: Tensor
    """What the last layer sees."""
    outputs: Tensor
    """Each action's log-probability or, if it is continuous, its mean."""


class Learner(ABC):
    """Improves a policy. Its context holds the actor that plays it, and `update` learns from what that met.

    Attributes that are modules, parameters or torch optimisers are moved to its device, kept alike on all
    ranks, and saved in checkpoints.
    """

    Settings: ClassVar[type[LearnerSettings]] = LearnerSettings
    league_setup: ClassVar[Setup] = Setup()
    graphs: Sequence[Graphed] = ()

    def __init__(self, context: LearnerContext) -> None:
        self.policy, self.settings, self.generator = context.policy, context.settings, context.generator
        self.device, self._context, self._actor = context.generator.device, context, context.actor
        self.published = self.policy
        """What its snapshots are copies of."""
        self.steps = 0
        """Decisions trained on, each counted once, on all ranks."""
        self.new_decisions: Sequence[int] = ()
        """Of this update, on each rank."""
        self._advantages_graph = Graphed(self._estimate, context.backend.for_graphs(self.generator))

    @abstractmethod
    def update(self) -> None:
        """Learn from the last rollout. Every rank calls it at once."""

    @property
    def progress(self) -> float:
        """From 0 to 1 over the run's first budget."""
        return float(self._actor.progress)

    @property
    def rollout(self) -> Rollout:
        rollout: Rollout = self._actor.experience
        return rollout

    def estimate_advantages(self, gae_lambda: float) -> None:
        """Fill in the `advantages` and `returns` of the batches to come."""
        self.rollout.advantages.copy_(self._advantages(gae_lambda))
        torch.add(self.rollout.advantages, self.rollout.values, out=self.rollout.returns)
        self.policy.network.head.set_value_scale(0, 1)

    def _advantages(self, gae_lambda: float) -> Tensor:
        """Valid until the next call."""
        self._decays = self.settings.discount, gae_lambda
        return self._advantages_graph((self.rollout, self._decays))[0]

    def _estimate(self) -> list[Tensor]:
        return [advantages(*self.rollout.history, *self._decays)]

    def minibatches(self, size: int | None = None) -> Iterator[Batch]:
        """The rollout's decisions, shuffled. Every rank gets as many batches, so one may be empty."""
        return self._minibatches(size)

    def _minibatches(self, size: int | None, share: float = 1) -> Iterator[Batch]:
        rollout = self.rollout
        size = min(-(-(size or self.settings.minibatch) // len(self.new_decisions)), rollout.acted.numel())
        count = min(-(-max(self.new_decisions) // size), rollout.most_batches)
        fixed_size = None if rollout.recurrent or on_host(self.device) else math.ceil(share * size)
        for batch in rollout.batches(count, fixed_size, self.generator, share):
            self._actor.metrics.paused = not len(batch.tensors[0])
            yield batch
        self._actor.metrics.paused = False

    def evaluate(self, batch: Any) -> Any:
        """The batch's `Evaluation`."""
        distribution, features = self.policy.distribution, self._actor.traced.features(batch)
        outputs, values = self.policy.network.head(features)
        given = distribution.parameters_from(outputs, batch.action_mask)
        log_probs = distribution.log_probability(given, batch.actions)
        return Evaluation(log_probs, distribution.entropy(given), values, features, given.T)

    def parameters(self) -> list[nn.Parameter]:
        """The policy's, then those of its modules and parameters, in the order that they were assigned."""
        return list(nn.ModuleList([self.policy.modules(), own_modules(self)]).parameters())

    def scheduled(self, schedule: float | Sequence[float]) -> float:
        """A number as it is, or the present point on the line from `[start, end]`."""
        return scheduled(schedule, self.progress)

    def log(self, **metrics: Tensor | float) -> None:
        """Their means over this update go to TensorBoard and the callbacks."""
        self._actor.metrics.add(metrics)

    # What its trainer tells it.

    def finish_building(self) -> None:  # noqa: B027
        """Its modules are on its device."""

    def adopt_values(self, zero: float, unit: float) -> None:
        """The policy comes from imitation, with values on that scale."""
        self.policy.network.head.give_plain_returns(zero, unit)

    def extra_state(self) -> dict[str, Tensor]:
        """What it has to save, beside its modules and torch optimisers."""
        return {}

    def take_extra_state(self, saved: Mapping[str, Tensor]) -> None:  # noqa: B027
        """If that is empty, it starts again."""


def own_optimisers(learner: Learner) -> list[torch.optim.Optimizer]:
    return [value for value in vars(learner).values() if isinstance(value, torch.optim.Optimizer)]


def own_modules(learner: Learner) -> nn.ModuleList:
    """Checkpoints number them in this order."""
    modules = [value for value in vars(learner).values() if isinstance(value, nn.Module)]
    loose = [value for value in vars(learner).values() if isinstance(value, nn.Parameter)]
    return nn.ModuleList([*modules, *([nn.ParameterList(loose)] if loose else [])])
