"""The actors of imitation. Their rollouts' actions are a live teacher's, or a data set's."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.datasets.reader import Dataset, Rows
from arena.learn.actors.on_policy import ActingOutput, RolloutActor
from arena.learn.context import LearnerContext
from arena.learn.experience.rollout import RolloutPlace
from arena.nn.network import SEAT
from arena.nn.normaliser import Normaliser
from arena.nn.preprocessing import TensorSpec, bytes_of
from arena.players.frozen import PolicyPlayer
from arena.players.player import Player
from arena.sim.masks import MASK
from arena.sim.simulator import HIDE_SEAT_EVERY, NO_SEAT, Simulator
from arena.sim.spec import GameSpec

TEACHER_PLAYS = 0.1  # the share of imitation over which the pupil takes over the moves
RUN_LENGTH = 128  # consecutive rows of a data set that memory is trained through
FEWEST_ROWS, MOST_BYTES = 8192, 2**27  # of a data set, in an update


class Pupil(RolloutActor):
    graph_safe = False
    learns_values = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context, purpose="pupil")  # a teacher must not share its memory
        self.return_scale = Normaliser(1)
        """Its values count standard deviations of the return."""


class LivePupil(Pupil):
    """It plays, so it learns to mend its own mistakes (DAgger; Ross et al., 2011). The teacher advises."""

    def __init__(self, context: LearnerContext, teacher: Player) -> None:
        super().__init__(context)
        self._teacher, self.most_matches = teacher, teacher.most_matches
        self.needs_history = teacher.needs_history
        self._actions = context.spec.actions(self.policy.card.role)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        self._teacher.act(sim, rows, wanted)
        taught = sim.actions.flatten(0, 1)[rows, : self._actions.width]
        super().act(sim, rows, wanted)
        on_device = taught.float().to(self.device)  # Apple GPUs have no float64
        self.experience.kept["actions"][1 + self._tick] = self.policy.distribution.from_the_game(on_device)
        self.experience.acted[1 + self._tick] &= ~sim.resigned.take(rows).to(self.device)
        if self.progress < TEACHER_PLAYS:
            draws = torch.rand(len(rows), generator=self.generator, device=self.device).to(sim.device)
            sim.submit(rows, wanted & (draws > self.progress / TEACHER_PLAYS), taught)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        self._teacher.after_tick(sim, rows)
        super().after_tick(sim, rows)
        if self.policy.card.values == "outcome":
            self.experience.rewards[self._tick] = (sim.placings() * sim.over[:, None]).take(rows)

    def close(self) -> None:
        self._teacher.close()

    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: RolloutPlace) -> ActingOutput:
        distribution, outputs, values = super()._forward(sim, rows, wanted, at)
        legal = self.experience.kept["legal"][at]
        return distribution, outputs, self.policy.network.head.position_values(outputs, values, legal)

    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        outputs, values, *_ = self.traced.peek(sim, rows, wanted)
        legal = sim.legal(rows).to(self.device)
        return self.return_scale.undo(self.policy.network.head.position_values(outputs, values, legal))


class DatasetPupil(Pupil):
    """Each update takes the file's next rows as its rollout. Its own matches only show how it is doing."""

    def __init__(self, context: LearnerContext, dataset: Dataset) -> None:
        super().__init__(context)
        self._dataset, self._rows_read = dataset, 0
        self._player = PolicyPlayer(self.policy, self.generator)
        self._paid_by = "placing" if self.policy.card.values == "outcome" else "reward"
        self.learns_values = {self._paid_by, "terminated"} <= dataset.columns

    def take_seats(self, spec: GameSpec, rows: int, ticks: int | None = None) -> None:
        seen = [TensorSpec(leaf.shape, torch.float32) for leaf in self._dataset.leaves]
        most = MOST_BYTES // bytes_of([*seen, *self.input_specs.values()])
        self._lanes = max(min(max(2 * rows * self.context.ticks, FEWEST_ROWS), most) // RUN_LENGTH, 1)
        super().take_seats(spec, self._lanes, RUN_LENGTH)
        self._places = np.array([*spec.places, NO_SEAT])
        self._start_reading()

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        self._player.act(sim, rows, wanted)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        pass

    def count_decisions(self) -> int:
        self._fill(next(self._stream))
        self._rows_read += self._lanes * RUN_LENGTH * self.context.communicator.size
        return super().count_decisions()

    def carried(self) -> dict[str, Tensor]:
        return {}

    def state(self) -> dict[str, Tensor]:
        return super().state() | {"rows_read": torch.tensor(self._rows_read)}

    def take_state(self, saved: Mapping[str, Tensor]) -> None:
        super().take_state(saved)
        self._rows_read = int(saved["rows_read"])
        self._start_reading()

    def _start_reading(self) -> None:
        """The ranks take turns."""
        ranks, size = self.context.communicator, self._lanes * RUN_LENGTH
        stream = self._dataset.round_and_round(size, self._rows_read)
        self._stream = itertools.islice(stream, ranks.number, None, ranks.size)

    @torch.no_grad()
    def _fill(self, rows: Rows) -> None:
        """Each lane of the rollout is a run of consecutive rows."""
        rollout, network, count = self.experience, self.policy.network, len(rows["action"])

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
        seats = rows.get("seat", np.full(count, NO_SEAT)).astype(np.int64)
        places = by_tick(self._places[seats.clip(NO_SEAT, len(self._places) - 1)])
        state = network.blank_state(self._lanes)
        places[:, HIDE_SEAT_EVERY - 1 :: HIDE_SEAT_EVERY] = NO_SEAT
        everyone = torch.ones(self._lanes, device=self.device)
        for tick in range(RUN_LENGTH):
            counted = everyone if self.rollouts == 0 or tick == self.rollouts % RUN_LENGTH else None
            parts, at = tuple(part[tick] for part in seen), (1 + tick, slice(None))
            state[SEAT] = places[tick]
            outputs, values, after, _ = self.traced.trace(parts, state, rollout, at, counted)
            rollout.values[at] = network.head.position_values(outputs, values, rollout.kept["legal"][at])
            goes_on = ~rollout.ended[at]
            state = {name: part * goes_on.view(-1, *[1] * (part.dim() - 1)) for name, part in after.items()}
        # What follows a run that is cut short is unknown, and taken to be worth as much as its last position.
        cut_short = by_tick(ended & ~terminated).to(self.device)
        rollout.rewards[1:] += self.discount * self.return_scale.undo(rollout.values[1:]) * cut_short
