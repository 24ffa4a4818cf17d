"""Learning to choose as another does: from a data set, or from a live teacher (DAgger; Ross et al., 2011).

An imitator stands in for a learner, on the same policy, until it hands over. It learns a value too.
"""

import itertools
import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from arena.datasets.reader import Dataset, Rows
from arena.learn.gradient_learner import GradientLearner
from arena.learn.learner import LearnerContext
from arena.learn.returns import advantages
from arena.learn.rollout import Batch
from arena.learn.settings import LearnerSettings, Schedule
from arena.learn.statistics import pool_statistics
from arena.learn.traced_network import TracedNetwork, observer
from arena.nn.distributions import ILLEGAL_LOGIT, Categorical, Gaussian, best_action_values
from arena.nn.network import SEAT
from arena.nn.normaliser import Normaliser
from arena.nn.preprocessing import TensorSpec, bytes_of
from arena.players.frozen import PolicyPlayer
from arena.players.player import Player
from arena.schema import Table
from arena.sim.masks import MASK
from arena.sim.simulator import HIDE_SEAT_EVERY, NO_SEAT, Simulator
from arena.sim.spec import GameSpec

TD_LAMBDA, VALUE_WEIGHT = 0.9, 0.25
ACTION_VALUE_GAP = 0.05  # in standard deviations of the return, for each unit of log-odds
LEAST_SPREAD = 0.15  # of continuous actions, so that the next algorithm can still explore
TEACHER_PLAYS = 0.1  # the share of imitation over which the pupil takes over the moves
FEWEST_BATCHES = 16  # in an update, however few its decisions
RUN_LENGTH = 128  # consecutive rows of a data set that memory is trained through
FEWEST_ROWS, MOST_BYTES = 8192, 2**27  # of a data set, in an update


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


class Imitator(GradientLearner):
    """Its rollout's actions are the teacher's. Its values count standard deviations of the return."""

    settings: ImitationSettings
    learns_values = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        policy, self.graph_safe = self.policy, False
        # A teacher with the same kind of memory must not share the pupil's.
        self._actor = TracedNetwork(policy.network, observer(policy.card.view), purpose="pupil")
        self._return_scale = Normaliser(1)
        self._actions = context.spec.actions(policy.card.role)
        self._choices = Categorical(self._actions) if policy.card.outputs == "action_values" else None

    def update(self) -> None:
        rollout, scale, settings = self.rollout, self._return_scale, self.settings
        values = self._as_returns(rollout.values)
        returns = values + advantages(values, *rollout.history[1:], self.discount, TD_LAMBDA)
        scale.update(returns.view(-1, 1), rollout.complete.flatten())
        pool_statistics(self._context.communicator, [scale])
        rollout.returns.copy_((returns - scale.mean) / scale.spread())
        self.policy.network.value_scale.copy_(torch.cat([scale.mean, scale.spread()]) * self.learns_values)

        learning_rate = self.scheduled(settings.learning_rate)
        size = max(min(settings.minibatch, sum(self._decisions) // FEWEST_BATCHES), 2)
        for _ in range(settings.epochs):
            for batch in self.minibatches(size):
                self.minimise(batch, learning_rate)
        if isinstance(distribution := self.policy.distribution, Gaussian):
            distribution.log_spread.data.clamp_(min=math.log(LEAST_SPREAD))
        self.log(learning_rate=learning_rate)

    def loss(self, batch: Batch) -> Tensor:
        outputs, values = self.policy.network.heads(self._actor.features(batch))
        distribution = self._choices or self.policy.distribution
        values = self._standard_values(outputs, values, batch.action_mask)
        if self._choices:  # the teacher's action is to have the highest value
            outputs = outputs / ACTION_VALUE_GAP
        log_probs = distribution.log_probability(
            distribution.parameters_from(outputs, batch.action_mask), batch.actions
        )
        is_legal = log_probs > ILLEGAL_LOGIT / 2
        imitation_loss = -(log_probs * is_legal).mean()
        value_loss = (values - batch.returns).square().mean() * self.learns_values
        self.log(imitation_loss=imitation_loss, value_loss=value_loss)
        return imitation_loss + VALUE_WEIGHT * value_loss

    def _batch_of(self, *tensors: Tensor) -> Batch:
        return Batch(self.rollout, *tensors)

    def _standard_values(self, outputs: Tensor, values: Tensor, legal: Tensor) -> Tensor:
        return best_action_values(outputs, values, legal) if self._choices else values

    def _as_returns(self, values: Tensor) -> Tensor:
        return values * self._return_scale.spread() + self._return_scale.mean


class TeacherImitator(Imitator):
    """The pupil plays, so it learns to mend its own mistakes. The teacher says what it would do."""

    def __init__(self, context: LearnerContext, teacher: Player) -> None:
        super().__init__(context)
        self._teacher, self.most_matches = teacher, teacher.most_matches

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        self._teacher.act(sim, rows, wanted)
        taught = sim.actions.flatten(0, 1)[rows, : self._actions.width]
        super().act(sim, rows, wanted)
        self.rollout.kept["actions"][1 + self._tick] = self.policy.distribution.from_the_game(
            taught.float().to(self.device)  # Apple GPUs have no float64
        )
        self.rollout.acted[1 + self._tick] &= ~sim.resigned.take(rows).to(self.device)
        if self.progress < TEACHER_PLAYS:
            draws = torch.rand(len(rows), generator=self.generator, device=self.device).to(sim.device)
            sim.submit(rows, wanted & (draws > self.progress / TEACHER_PLAYS), taught)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        self._teacher.after_tick(sim, rows)
        super().after_tick(sim, rows)
        if self.policy.card.values == "outcome":
            self.rollout.rewards[self._tick] = (sim.placings() * sim.over[:, None]).take(rows)

    def close(self) -> None:
        self._teacher.close()

    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: Any) -> Any:
        distribution, outputs, values = super()._forward(sim, rows, wanted, at)
        return distribution, outputs, self._standard_values(outputs, values, self.rollout.kept["legal"][at])

    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        outputs, values, *_ = self._actor.peek(sim, rows, wanted)
        return self._as_returns(self._standard_values(outputs, values, sim.legal(rows).to(self.device)))


class DatasetImitator(Imitator):
    """Each update takes the file's next rows as its rollout. Its own matches only show how it is doing."""

    def __init__(self, context: LearnerContext, dataset: Dataset) -> None:
        super().__init__(context)
        self._dataset, self._rows_read = dataset, 0
        self._player = PolicyPlayer(self.policy, self.generator)
        self._paid_by = "placing" if self.policy.card.values == "outcome" else "reward"
        self.learns_values = {self._paid_by, "terminated"} <= dataset.columns

    def take_seats(self, spec: GameSpec, rows: int) -> None:
        seen = [TensorSpec(leaf.shape, torch.float32) for leaf in self._dataset.leaves]
        most = MOST_BYTES // bytes_of([*seen, *self.input_specs.values()])
        self._lanes = max(min(max(2 * rows * self._context.ticks, FEWEST_ROWS), most) // RUN_LENGTH, 1)
        self._make_rollout(self.policy, spec, RUN_LENGTH, self._lanes, self.input_specs)
        self._places = np.array([*spec.places, NO_SEAT])
        self._start_reading()

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        self._player.act(sim, rows, wanted)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        pass

    def count_decisions(self) -> int:
        self._fill(next(self._stream))
        self._rows_read += self._lanes * RUN_LENGTH * self._context.communicator.size
        return super().count_decisions()

    def carried(self) -> dict[str, Tensor]:
        return {}

    def save(self) -> dict[str, Tensor]:
        return super().save() | {"rows_read": torch.tensor(self._rows_read)}

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        super().restore(saved)
        self._rows_read = int(saved["rows_read"])
        self._start_reading()

    def _start_reading(self) -> None:
        """The ranks take turns."""
        ranks, size = self._context.communicator, self._lanes * RUN_LENGTH
        stream = self._dataset.round_and_round(size, self._rows_read)
        self._stream = itertools.islice(stream, ranks.number, None, ranks.size)

    @torch.no_grad()
    def _fill(self, rows: Rows) -> None:
        """Each lane of the rollout is a run of consecutive rows."""
        rollout, network, count = self.rollout, self.policy.network, len(rows["action"])

        def by_tick(column: Any) -> Tensor:
            lanes = torch.from_numpy(np.require(column, column.dtype.newbyteorder("="), "W"))
            return lanes.view(self._lanes, RUN_LENGTH, *lanes.shape[1:]).transpose(0, 1)

        terminated = rows.get("terminated", np.zeros(count)) != 0
        truncated = rows.get("truncated", np.zeros(count)) != 0
        ended = terminated | truncated
        for name in rows.keys() & {"match", "seat"}:
            ended[:-1] |= np.diff(rows[name]) != 0
        ended[RUN_LENGTH - 1 :: RUN_LENGTH] = True
        paid = rows.get(self._paid_by, np.zeros(count)).astype(np.float32)
        if self._paid_by == "placing":  # a time-out is an ending for a search
            terminated = terminated | truncated
            paid = paid * terminated
        rollout.acted[1:], rollout.ended[1:], rollout.rewards[1:] = True, by_tick(ended), by_tick(paid)
        rollout.kept["legal"][1:] = by_tick(rows[MASK] != 0) if MASK in rows else True
        actions = torch.from_numpy(rows["action"].astype(np.float64)).to(torch.float32).to(self.device)
        rollout.kept["actions"][1:] = by_tick(self.policy.distribution.from_the_game(actions).cpu().numpy())

        seen = [by_tick(rows[leaf.name].astype(leaf.dtype, copy=False)) for leaf in self._dataset.leaves]
        seats = (
            rows.get("seat", np.full(count, NO_SEAT)).astype(np.int64).clip(NO_SEAT, len(self._places) - 1)
        )
        places, state = by_tick(self._places[seats]), network.blank_state(self._lanes)
        places[:, HIDE_SEAT_EVERY - 1 :: HIDE_SEAT_EVERY] = NO_SEAT
        everyone = torch.ones(self._lanes, device=self.device)
        for tick in range(RUN_LENGTH):
            counted = everyone if self._rollouts == 0 or tick == self._rollouts % RUN_LENGTH else None
            parts, at = tuple(part[tick] for part in seen), (1 + tick, slice(None))
            output = self._actor.trace(parts, state | {SEAT: places[tick]}, rollout, at, counted)
            rollout.values[1 + tick] = self._standard_values(
                output.outputs, output.values, rollout.kept["legal"][at]
            )
            goes_on = ~rollout.ended[1 + tick]
            state = {
                name: part * goes_on.view(-1, *[1] * (part.dim() - 1)) for name, part in output.state.items()
            }
        # What follows a run that is cut short is unknown, and taken to be worth as much as its last position.
        cut_short = by_tick(ended & ~terminated).to(self.device)
        rollout.rewards[1:] += self.discount * self._as_returns(rollout.values[1:]) * cut_short
