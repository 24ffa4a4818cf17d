"""AlphaZero (Silver et al., 2018): a search improves on the network, and the network learns its findings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from arena.accel.machine import cores, on_host
from arena.learn.collector import endings
from arena.learn.critic import Critic
from arena.learn.gradient_learner import GradientLearner
from arena.learn.learner import Learner, LearnerContext
from arena.learn.positions import PositionBatch, Positions, bytes_a_position
from arena.learn.returns import advantages
from arena.learn.rollout import Rollout, RolloutPlace
from arena.learn.settings import LearnerSettings, Schedule
from arena.nn.network import SEAT
from arena.nn.policy import MOST_SIMULATIONS, Policy, PolicyCard
from arena.nn.preprocessing import TensorSpec
from arena.schema import Count
from arena.search.budget import Budget
from arena.search.device_forest import DeviceForest
from arena.search.forest import Forest
from arena.search.guides import PolicyGuide, require_memoryless, require_searchable, values_are_tied
from arena.search.player import Searcher
from arena.sim.compiled.simulator import DeviceSimulator
from arena.sim.random_play import usual_length
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

LONGEST_OPENING = 30
MATCHES_A_CORE, MOST_CORES = 256, 16


class AlphaZeroSettings(LearnerSettings):
    simulations: int = Field(default=24, ge=2, le=MOST_SIMULATIONS)
    rated_simulations: int = Field(default=64, ge=1, le=MOST_SIMULATIONS)
    """What its snapshots play with, unless they are given another budget."""
    opening: int = Field(default=0, ge=0, le=10_000)
    """A training match begins with up to this many ticks of random moves."""
    learning_rate: Schedule = [2e-3, 5e-5]  # noqa: RUF012
    discount: float = Field(default=0.997, ge=0, le=1)
    td_lambda: float = Field(default=0.85, ge=0, le=1)
    value_weight: float = Field(default=2.0, ge=0, le=1e6)
    minibatch: int = Field(default=1024, ge=2, le=2**20)
    replays: float = Field(default=4.0, gt=0, le=1024)
    buffer: Count = Field(default=400_000, ge=16, le=2**30)
    buffer_megabytes: int = Field(default=1024, ge=1, le=2**20)
    max_gradient_norm: float = Field(default=2.0, gt=0, le=1e6)


class AlphaZero(GradientLearner):
    """Where matches have winners, its values are expected placings. Elsewhere they are returns.

    The buffer is not saved: after a resume it fills again.
    """

    Settings = AlphaZeroSettings
    settings: AlphaZeroSettings
    prefers_patterns = True

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self.graph_safe &= not on_host(self.device)
        card, spec = self.policy.card, require_searchable(context.spec)
        self.policy.network.value_scale.copy_(torch.tensor([0, 1]))
        self._guide, self._budget = PolicyGuide(self.policy, card.role), Budget(self.settings.simulations)
        self._searcher = Searcher(self._guide, self._budget, self.generator, training=True)
        self._forest: DeviceForest | None = None
        # Unless the mover's value gives everyone's, a search asks what a position is worth to idle seats too.
        self._learns_when_idle = len(spec.roles) > 1 or not values_are_tied(spec, card.values == "outcome")
        self._view, self._steps_owed = spec.rules.views[card.view], 0.0
        size = bytes_a_position(self._view.space, spec.actions(card.role).flags)
        capacity = min(self.settings.buffer, (self.settings.buffer_megabytes << 20) // size)
        self._positions = Positions(
            -(-capacity // context.communicator.size), self._view, self.policy.network, self.device
        )

    def update(self) -> None:
        settings, rollout = self.settings, self.rollout
        targets = rollout.values + advantages(*rollout.history, self.discount, settings.td_lambda)
        self._positions.add(rollout, targets)

        self._steps_owed += sum(self._decisions) * settings.replays / settings.minibatch
        steps, self._steps_owed = int(self._steps_owed), self._steps_owed % 1
        size, learning_rate = (
            -(-settings.minibatch // len(self._decisions)),
            self.scheduled(settings.learning_rate),
        )
        for _ in range(steps):
            self.minimise(self._batch_of(*self._positions.draw(size, self.generator)), learning_rate)
        self.log(learning_rate=learning_rate, buffer=len(self._positions))

    def loss(self, batch: PositionBatch) -> Tensor:
        network = self.policy.network
        outputs, values = network.heads(network.encode(batch.inputs))
        log_probs = self.policy.distribution.parameters_from(outputs, batch.action_mask)
        policy_loss = -(batch.policies * log_probs.T).sum(1).mean()
        value_loss = (values - batch.returns).square().mean()
        self.log(policy_loss=policy_loss, value_loss=value_loss)
        return policy_loss + self.settings.value_weight * value_loss

    def _batch_of(self, *tensors: Tensor) -> PositionBatch:
        return PositionBatch(self._positions, *tensors)

    # Acting: by search, after a random opening.

    def take_seats(self, spec: GameSpec, rows: int) -> None:
        self.rollout = Rollout(self._context.ticks, rows, self._positions.specs, self.device)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rollout, slot, device = self.rollout, 1 + self._tick, self.device
        matches = rows // len(sim.spec.seats)
        opening = self._in_opening(sim)[matches]
        if not self.idle(at_random := wanted & opening):
            sim.submit(rows, at_random, sim.bot_actions("random", rows, at_random))
        kept = wanted & ~opening
        if self._learns_when_idle:
            kept = ~(opening | sim.over[matches] | sim.done.take(rows))
        rollout.acted[slot] = kept
        if self.idle(kept):
            return

        at: RolloutPlace = slot, slice(None)
        if isinstance(sim, DeviceSimulator):
            if self._forest is None or self._forest.sim is not sim:
                self._forest = DeviceForest(sim, self._guide, self._budget)
            actions, policies, values, simulations = self._forest.search(rows, kept, self.generator)
        else:
            at, rows, wanted, kept = (slot, kept.to(device)), rows[kept], wanted[kept], kept[kept]
            actions, policies, values, simulations = map(
                torch.from_numpy, self._searcher.search(sim, rows.numpy())[:4]
            )
        sim.submit(rows, wanted & kept, actions[:, None])
        self.log(simulations=(simulations * kept).sum() / kept.sum().clamp(min=1))
        (seen,) = sim.observe(self.policy.card.view, rows, kept)
        flags, places = rollout.kept["legal"].shape[2], sim.places.take(rows)
        found = {
            "seen": seen,
            SEAT: places,
            "legal": sim.legal(rows)[:, :flags],
            "policy": policies[:, :flags],
        }
        for name, tensor in (found | {"values": values}).items():
            rollout.kept[name][at] = tensor.to(device)
        if (counted := self._counted(kept)) is not None:
            vector = self.policy.network.preprocess([seen], {SEAT: places})[0]
            self.policy.network.normaliser.update(vector, counted)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        """A time-out ends the match for a search, and so for what is learned from it."""
        rollout, slot = self.rollout, 1 + self._tick
        rollout.ended[slot], _ = endings(sim, rows)
        by_outcome = self.policy.card.values == "outcome"
        rollout.rewards[slot] = (sim.placings() * sim.over[:, None] if by_outcome else sim.rewards).take(rows)
        self._tick += 1

    def _in_opening(self, sim: Simulator) -> Tensor:
        """(matches,). Its length follows from the seed, and every length up to the longest is as likely."""
        draws = (sim.seeds % 2**24 * 0x9E3779B1) % 2**32
        return sim.ticks < (draws * (self.settings.opening + 1)) >> 32

    def _experience(self) -> tuple[list[Tensor], Tensor]:
        return [self.rollout.kept["seen"]], self.rollout.rewards

    def _forget_experience(self) -> None:
        super()._forget_experience()
        self._positions.clear()

    # Its defaults, checks and memory needs.

    @classmethod
    def defaults(cls, spec: GameSpec, role: str, encoder: str) -> dict[str, Any]:
        opening = min(2 * usual_length(require_searchable(spec)) // 3, LONGEST_OPENING)
        return {
            "opponents": {"self": 1.0},
            "network": {"hidden": [64, 64] if encoder == "patterns" else [256, 256]},
            "run": {"matches": MATCHES_A_CORE * min(max(cores(), 2), MOST_CORES), "ticks": 32},
            "settings": {"opening": opening},
        }

    @classmethod
    def card_keys(cls, spec: GameSpec, settings: Any) -> dict[str, Any]:
        searched = {
            "values": "outcome" if spec.has_winners else "return",
            "simulations": settings.rated_simulations,
        }
        return super().card_keys(spec, settings) | searched

    @classmethod
    def check(cls, card: PolicyCard, settings: Any, critic: Critic) -> None:
        require_memoryless(card)
        super().check(card, settings, critic)

    @classmethod
    def warm_up(cls, spec: GameSpec, policy: Policy) -> None:
        Forest(require_searchable(spec), PolicyGuide(policy, policy.card.role), Budget(2), 1, training=True)

    @classmethod
    def bytes_needed(
        cls, settings: Any, inputs: Sequence[TensorSpec], rows: int, ticks: int
    ) -> dict[str, int]:
        least = settings.buffer * sum(int(np.prod(part.shape)) for part in inputs)
        in_buffer = {"settings.buffer_megabytes": min(least, settings.buffer_megabytes << 20)}
        return Learner.bytes_needed(settings, inputs, rows, ticks) | in_buffer
