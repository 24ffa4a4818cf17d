"""Deep Q-learning (Mnih et al., 2015): double, duelling, n-step and prioritised."""

from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, NamedTuple

import torch
from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor

from arena.errors import InputError
from arena.learn.actors.off_policy import BufferActor
from arena.learn.context import Critic, LearnerContext
from arena.learn.experience.buffer import Buffer, Transitions, bytes_a_decision
from arena.learn.gradient_learner import GradientLearner
from arena.learn.losses import double_q_targets, q_loss
from arena.learn.returns import n_step_returns
from arena.learn.settings import LearnerSettings, Schedule, scheduled
from arena.learn.setup import Setup
from arena.nn.network import Network
from arena.nn.policy import PolicyCard
from arena.nn.preprocessing import TensorSpec
from arena.schema import Count


class DQNSettings(LearnerSettings):
    learning_rate: Schedule = [1e-3, 1e-4]  # noqa: RUF012
    epsilon: Schedule = [1.0, 0.05]  # noqa: RUF012
    exploration: float = Field(default=0.2, gt=0, le=1)
    """The share of the budget over which epsilon falls."""
    n_step: int = Field(default=3, ge=1, le=100)
    minibatch: int = Field(default=1024, ge=2, le=2**20)
    replays: float = Field(default=2.0, gt=0, le=1024)
    """How many decisions are drawn from the buffer for each new one."""
    target_every: int = Field(default=100, ge=1, le=10**7)
    buffer: Count = Field(default=500_000, ge=16, le=2**30)
    buffer_megabytes: int = Field(default=1024, ge=1, le=2**20)
    warm_up: Count = Field(default=2000, ge=1, le=2**30)
    priority: float = Field(default=0.6, ge=0, le=1)
    importance: Schedule = [0.4, 1.0]  # noqa: RUF012
    max_gradient_norm: float = Field(default=10.0, gt=0, le=1e6)


class DQNSetup(Setup):
    actor = BufferActor
    outputs = "action_values"
    slow_game_settings: ClassVar[Mapping[str, Any]] = {"minibatch": 256, "replays": 8.0}
    costly_network_settings: ClassVar[Mapping[str, Any]] = {"minibatch": 256}
    settings_after_imitation: ClassVar[Mapping[str, Any]] = {
        "epsilon": [0.05, 0.02],
        "learning_rate": [3e-4, 1e-4],
    }

    def check(self, card: PolicyCard, settings: DQNSettings, critic: Critic) -> None:
        if not isinstance(actions := card.actions.build(), Discrete):
            raise InputError(f"DQN needs Discrete actions, not {type(actions).__name__}. Use PPO.")
        if card.network.memory:
            raise InputError(
                "DQN learns from single decisions, so it has no memory. Stack frames, or use PPO."
            )
        super().check(card, settings, critic)

    def bytes_needed(
        self, settings: Any, inputs: Sequence[TensorSpec], rows: int, ticks: int
    ) -> dict[str, int]:
        whole = settings.buffer * bytes_a_decision(inputs, 0)
        return {"settings.buffer_megabytes": min(whole, settings.buffer_megabytes << 20)}


class QEvaluation(NamedTuple):
    """What the present network makes of a batch, with gradients. Each has a row for each decision."""

    values: Tensor
    """Of the actions that were taken."""
    features: Tensor
    """What the last layer sees."""
    outputs: Tensor
    """Each action's value."""


class DQN(GradientLearner):
    """The buffer is not saved: after a resume it fills again, and training waits for `warm_up`."""

    Settings, league_setup = DQNSettings, DQNSetup()
    settings: DQNSettings
    _actor: BufferActor

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self.policy.network.head.set_value_scale(0, 1)
        self._target = deepcopy(self.policy.network).requires_grad_(False)
        self._exploring = self._actor.exploring  # checkpoints count it among the modules
        self._gradient_steps, self._steps_owed, self._gathered = 0, 0.0, 0

    def update(self) -> None:
        settings, new = self.settings, sum(self.new_decisions)
        epsilon = scheduled(settings.epsilon, self.progress / settings.exploration)
        self._actor.epsilon.fill_(epsilon)
        self.log(epsilon=epsilon, buffer=len(self.buffer))

        self._gathered += new
        if self._gathered >= min(settings.warm_up, self.buffer.capacity):
            self._steps_owed += new * settings.replays / settings.minibatch
        steps, self._steps_owed = int(self._steps_owed), self._steps_owed % 1
        learning_rate = self.scheduled(settings.learning_rate)
        for batch in self._draw_batches(steps):
            self.minimise(batch, learning_rate)
            self.log(learning_rate=learning_rate)
            self._gradient_steps += 1
            if self._gradient_steps % settings.target_every == 0:
                self._refresh_target()

    def loss(self, batch: Transitions) -> Tensor:
        with torch.no_grad():
            ahead = batch.next_inputs
            online = _q_values(self.policy.network, self.policy.executor.encode(ahead))
            target = _q_values(self._target, self._target.encode(ahead))
            legal = batch.next_action_mask.T
            targets = double_q_targets(batch.returns, batch.discounts, online, target, legal)
        values = self.evaluate(batch).values
        loss = q_loss(values, targets, batch.weights / batch.weights.mean())
        self.buffer.reprioritise(batch.indices, values.detach() - targets, self.settings.priority)
        self.log(q_loss=loss, q_value=values)
        return loss

    def evaluate(self, batch: Transitions) -> QEvaluation:
        features = self.policy.executor.encode(batch.inputs)
        q_values = _q_values(self.policy.network, features)
        return QEvaluation(q_values.gather(0, batch.actions.T)[0], features, q_values.T)

    def _draw_batches(self, count: int) -> Iterator[Transitions]:
        if not count:
            return
        settings, buffer = self.settings, self.buffer
        size = -(-settings.minibatch // len(self.new_decisions))
        indices, weights = buffer.draw(count * size, self.scheduled(settings.importance), self.generator)
        ahead = n_step_returns(buffer.earned, buffer.successors, indices, settings.n_step, settings.discount)
        columns = [column.tensor_split(count) for column in (indices, weights, *ahead)]
        for tensors in zip(*columns, strict=True):
            yield self._batch_of(*tensors)

    def _batch_of(self, *tensors: Tensor) -> Transitions:
        return Transitions(self.buffer, self.policy.network.normaliser, *tensors)

    @property
    def buffer(self) -> Buffer:
        return self._actor.experience

    def _refresh_target(self) -> None:
        self._target.load_state_dict(self.policy.network.state_dict())

    def adopt_values(self, zero: float, unit: float) -> None:
        super().adopt_values(zero, unit)
        self._refresh_target()

    def extra_state(self) -> dict[str, Tensor]:
        return super().extra_state() | {"updates": torch.tensor(self._gradient_steps)}

    def take_extra_state(self, saved: Mapping[str, Tensor]) -> None:
        super().take_extra_state(saved)
        if saved:
            self._gradient_steps = int(saved["updates"])
        else:
            self._refresh_target()
            self._actor.epsilon.fill_(scheduled(self.settings.epsilon, 0))
            self._steps_owed, self._gathered = 0.0, 0


def _q_values(network: Network, features: Tensor) -> Tensor:
    """(actions, rows): the value, plus each action's output less their mean (Wang et al., 2016)."""
    outputs, values = network.head(features)
    return values + outputs - outputs.mean(0)
