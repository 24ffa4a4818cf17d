"""Deep Q-learning (Mnih et al., 2015): double, duelling, n-step and prioritised."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, NamedTuple

import torch
from gymnasium.spaces import Discrete
from pydantic import Field
from torch import Tensor

from arena.accel.machine import on_host
from arena.errors import InputError
from arena.learn.buffer import Buffer, Transitions, bytes_a_decision
from arena.learn.collector import endings
from arena.learn.critic import Critic
from arena.learn.gradient_learner import GradientLearner
from arena.learn.learner import LearnerContext
from arena.learn.losses import double_q_targets, q_loss
from arena.learn.returns import n_step_returns
from arena.learn.settings import LearnerSettings, Schedule, scheduled
from arena.nn.distributions import EpsilonGreedy
from arena.nn.network import Network, State
from arena.nn.policy import PolicyCard
from arena.nn.preprocessing import Inputs, TensorSpec
from arena.nn.recurrent_state import RecurrentState
from arena.schema import Count
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

TICKS_HELD = 4  # the buffer holds at least this many ticks of every seat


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

    Settings = DQNSettings
    settings: DQNSettings
    outputs = "action_values"
    slow_game_settings: ClassVar[Mapping[str, Any]] = {"minibatch": 256, "replays": 8.0}
    settings_after_imitation: ClassVar[Mapping[str, Any]] = {
        "epsilon": [0.05, 0.02],
        "learning_rate": [3e-4, 1e-4],
    }

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        network = self.policy.network
        network.value_scale.copy_(torch.tensor([0, 1]))
        self._target = deepcopy(network).requires_grad_(False)
        self._state = RecurrentState(network)
        self._epsilon = torch.tensor(scheduled(self.settings.epsilon, 0), device=self.device)
        self._exploring = EpsilonGreedy(context.spec.actions(self.policy.card.role), self._epsilon)
        self._gradient_steps, self._steps_owed, self._gathered = 0, 0.0, 0
        self._buffer: Buffer | None = None
        self._postponed: list[tuple[Callable[..., None], tuple[Any, ...]]] = []

    def update(self) -> None:
        settings, new = self.settings, sum(self._decisions)
        epsilon = scheduled(settings.epsilon, self.progress / settings.exploration)
        self._epsilon.fill_(epsilon)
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
                self._target.load_state_dict(self.policy.network.state_dict())

    def loss(self, batch: Transitions) -> Tensor:
        with torch.no_grad():
            ahead = batch.next_inputs
            online, target = (
                _q_values(each, each.encode(ahead)) for each in (self.policy.network, self._target)
            )
            targets = double_q_targets(
                batch.returns, batch.discounts, online, target, batch.next_action_mask.T
            )
        values = self.evaluate(batch).values
        loss = q_loss(values, targets, batch.weights / batch.weights.mean())
        self.buffer.reprioritise(batch.indices, values.detach() - targets, self.settings.priority)
        self.log(q_loss=loss, q_value=values)
        return loss

    def evaluate(self, batch: Transitions) -> QEvaluation:
        features = self.policy.network.encode(batch.inputs)
        q_values = _q_values(self.policy.network, features)
        return QEvaluation(q_values.gather(0, batch.actions.T)[0], features, q_values.T)

    def _draw_batches(self, count: int) -> Iterator[Transitions]:
        if not count:
            return
        settings, buffer = self.settings, self.buffer
        size = -(-settings.minibatch // len(self._decisions))
        indices, weights = buffer.draw(count * size, self.scheduled(settings.importance), self.generator)
        ahead = n_step_returns(buffer.earned, buffer.successors, indices, settings.n_step, settings.discount)
        for tensors in zip(
            *(column.tensor_split(count) for column in (indices, weights, *ahead)), strict=True
        ):
            yield self._batch_of(*tensors)

    def _batch_of(self, *tensors: Tensor) -> Transitions:
        return Transitions(self.buffer, self.policy.network.normaliser, *tensors)

    # Its checks and memory needs.

    @classmethod
    def check(cls, card: PolicyCard, settings: DQNSettings, critic: Critic) -> None:
        if not isinstance(actions := card.actions.build(), Discrete):
            raise InputError(f"DQN needs Discrete actions, not {type(actions).__name__}. Use PPO.")
        if card.network.memory:
            raise InputError(
                "DQN learns from single decisions, so it has no memory. Stack frames, or use PPO."
            )
        super().check(card, settings, critic)

    @classmethod
    def bytes_needed(
        cls, settings: Any, inputs: Sequence[TensorSpec], rows: int, ticks: int
    ) -> dict[str, int]:
        whole = settings.buffer * bytes_a_decision(inputs, 0)
        return {"settings.buffer_megabytes": min(whole, settings.buffer_megabytes << 20)}

    # Acting: into the buffer, in place of a rollout.

    @property
    def buffer(self) -> Buffer:
        assert self._buffer is not None
        return self._buffer

    def take_seats(self, spec: GameSpec, rows: int) -> None:
        self._seats = spec, rows
        inputs, actions, settings = (
            self.policy.network.preprocessor.specs,
            self._exploring.outputs,
            self.settings,
        )
        room = (settings.buffer_megabytes << 20) // bytes_a_decision(inputs, actions)
        capacity = max(min(settings.buffer, room), TICKS_HELD * rows)
        if self._buffer is None or self._buffer.capacity < capacity:
            self._buffer, self._counted_so_far = Buffer(capacity, inputs, actions, self.device), 0
        self._buffer.follow(rows)

    def before_rollout(self) -> None:
        super().before_rollout()
        self._postponed = []

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        network, exploring = self.policy.network, self._exploring
        state, inputs, legal = self._observe(sim, rows, wanted)
        if (counted := self._counted(wanted)) is not None:
            network.normaliser.update(inputs[0], counted)
        output = network.forward(inputs, state)
        self._state.write(sim, rows, wanted, output.state)
        actions = exploring.choose(exploring.parameters_from(output.outputs, legal), self.generator)
        self._store(Buffer.add, legal, actions[:, 0], wanted, *inputs)
        sim.submit(rows, wanted, actions)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        self._store(Buffer.pay, sim.rewards.take(rows))
        ended, cut_short = endings(sim, rows)
        if cut_short is not None:
            _, inputs, legal = self._observe(sim, rows, cut_short)
            legal = legal | ~legal.any(1, keepdim=True)  # a finished match may offer nothing
            self._store(Buffer.add, legal, torch.zeros_like(rows), cut_short, *inputs)
        self._store(Buffer.close, ended, *([] if cut_short is None else [cut_short]))
        self._tick += 1

    def count_decisions(self) -> int:
        for method, tensors in self._postponed:
            method(self.buffer, *tensors)
        new, self._counted_so_far = self.buffer.completed - self._counted_so_far, self.buffer.completed
        return new

    def _observe(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> tuple[State, Inputs, Tensor]:
        state = self._state.read(sim, rows)
        inputs = self.policy.network.preprocess(sim.observe(self.policy.card.view, rows, wanted), state)
        return state, inputs, sim.legal(rows)[:, : self._exploring.outputs].to(self.device)

    def _store(self, method: Callable[..., None], *tensors: Tensor) -> None:
        """The buffer's shapes depend on the play, so on a GPU it is filled once the rollout is over."""
        if on_host(self.device):
            method(self.buffer, *tensors)
        else:
            self._postponed.append((method, tuple(tensor.to(self.device, copy=True) for tensor in tensors)))

    def _after_update(self) -> None:
        """Unfinished decisions wait in the buffer."""

    def _experience(self) -> tuple[Iterable[Tensor], Tensor]:
        held = len(self.buffer)
        return [store[:held] for store in self.buffer.inputs], self.buffer.earned[:held]

    # Saving and starting again.

    def carried(self) -> dict[str, Tensor]:
        return {}

    def save(self) -> dict[str, Tensor]:
        return super().save() | {"updates": torch.tensor(self._gradient_steps), "epsilon": self._epsilon}

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        super().restore(saved)
        self._gradient_steps = int(saved["updates"])
        self._epsilon.copy_(saved["epsilon"])

    def _adopt_values(self, zero: float, unit: float) -> None:
        super()._adopt_values(zero, unit)
        self._target.load_state_dict(self.policy.network.state_dict())

    def _forget_experience(self) -> None:
        self._target.load_state_dict(self.policy.network.state_dict())
        self._epsilon.fill_(scheduled(self.settings.epsilon, 0))
        self._buffer, self._steps_owed, self._gathered = None, 0.0, 0
        self.take_seats(*self._seats)


def _q_values(network: Network, features: Tensor) -> Tensor:
    """(actions, rows): the value, plus each action's output less their mean (Wang et al., 2016)."""
    outputs, values = network.heads(features)
    return values + outputs - outputs.mean(0)
