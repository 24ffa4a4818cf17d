"""The update of a phase of imitation: it learns to choose as another does, and a value too.

A league gives it a learner's policy and a pupil for an actor, until it hands over to that learner.
"""

import math

from pydantic import Field
from torch import Tensor

from arena.learn.actors.pupils import Pupil
from arena.learn.context import LearnerContext
from arena.learn.experience.rollout import Batch
from arena.learn.gradient_learner import GradientLearner
from arena.learn.returns import advantages
from arena.learn.settings import LearnerSettings, Schedule
from arena.learn.statistics import standardise_returns
from arena.nn.distributions import ILLEGAL_LOGIT, Gaussian
from arena.schema import Table

TD_LAMBDA, VALUE_WEIGHT = 0.9, 0.25
LEAST_SPREAD = 0.15  # of continuous actions, so that the next algorithm can still explore
FEWEST_BATCHES = 16  # in an update, however few its decisions


class ImitationOptions(Table):
    share: float = Field(default=0.2, gt=0, le=1)
    """Of the run's budget. With 1, it never hands over."""
    keep: bool = False
    """After the handover, undo any training that loses ground against the teacher. New runs do."""
    player: int | str | None = None
    """Of a data set's, the only one to learn from."""
    learning_rate: Schedule = [4e-3, 2e-4]  # noqa: RUF012
    minibatch: int = Field(default=1024, ge=2, le=2**20)
    epochs: int = Field(default=1, ge=1, le=100)


class ImitationSettings(ImitationOptions, LearnerSettings):
    max_gradient_norm: float = 1.0


class Imitation(GradientLearner):
    settings: ImitationSettings
    _actor: Pupil

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._return_scale = self._actor.return_scale

    def update(self) -> None:
        rollout, head, settings = self.rollout, self.policy.network.head, self.settings
        values = self._return_scale.undo(rollout.values)
        rollout.returns.copy_(values + advantages(values, *rollout.history[1:], settings.discount, TD_LAMBDA))
        standardise_returns(rollout, self._return_scale, head, self._context.communicator)
        if not self._actor.learns_values:
            head.set_value_scale(0, 0)

        learning_rate = self.scheduled(settings.learning_rate)
        size = max(min(settings.minibatch, sum(self.new_decisions) // FEWEST_BATCHES), 2)
        for _ in range(settings.epochs):
            for batch in self.minibatches(size):
                self.minimise(batch, learning_rate)
        if isinstance(distribution := self.policy.distribution, Gaussian):
            distribution.log_spread.data.clamp_(min=math.log(LEAST_SPREAD))
        self.log(learning_rate=learning_rate)

    def loss(self, batch: Batch) -> Tensor:
        head, distribution, legal = self.policy.network.head, self.policy.distribution, batch.action_mask
        outputs, values = head(self._actor.traced.features(batch))
        values = head.position_values(outputs, values, legal)
        log_probs = distribution.log_probability(head.imitating(distribution, outputs, legal), batch.actions)
        is_legal = log_probs > ILLEGAL_LOGIT / 2
        imitation_loss = -(log_probs * is_legal).mean()
        value_loss = (values - batch.returns).square().mean() * self._actor.learns_values
        self.log(imitation_loss=imitation_loss, value_loss=value_loss)
        return imitation_loss + VALUE_WEIGHT * value_loss
