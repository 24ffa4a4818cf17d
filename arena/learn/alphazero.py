"""AlphaZero (Silver et al., 2018): a search improves on the network, and the network learns its findings."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from statistics import fmean
from typing import Annotated, Any, ClassVar

import numpy as np
import torch
from pydantic import Field
from torch import Tensor, nn

from arena.accel.machine import cores, on_host
from arena.errors import InputError
from arena.learn.actors.searching import SearchActor
from arena.learn.actors.turn_searching import AFTER, ENDS_A_TURN, TurnSearchActor
from arena.learn.context import Critic, LearnerContext
from arena.learn.ending_heads import EndingHeads
from arena.learn.experience.positions import FOR_RETURNS, PositionBatch, Positions
from arena.learn.gradient_learner import GradientLearner
from arena.learn.settings import LearnerSettings, Schedule
from arena.learn.setup import Keys, Setup
from arena.nn.encoders.encoder import Encoder, Task
from arena.nn.policy import MOST_SIMULATIONS, Policy, PolicyCard
from arena.nn.preprocessing import TensorSpec, bytes_of
from arena.schema import Count
from arena.search.budget import Budget
from arena.search.device_forest import DeviceForest
from arena.search.guides import PRIOR_TEMPERATURE, PolicyGuide, require_memoryless, require_searchable
from arena.search.player import new_forest
from arena.search.rolls import afterstates, rolled_numbers
from arena.sim.compiled.simulator import DeviceSimulator
from arena.sim.factory import make_simulator
from arena.sim.random_play import usual_length
from arena.sim.spaces import leaves
from arena.sim.spec import GameSpec

LONGEST_OPENING = 30
MATCHES_A_CORE, MOST_CORES = 256, 16
FOR_DICE: Mapping[str, Any] = {
    "simulations": 200,
    "rated_simulations": 1000,
    "opening": 0,
    "discount": 1.0,
    "value_weight": 30.0,
    "td_lambda": 0.6,
    "replays": 2.0,
    "reanalysis": 0.0,
}


class AlphaZeroSettings(LearnerSettings):
    simulations: int = Field(default=24, ge=2, le=MOST_SIMULATIONS)
    rated_simulations: int = Field(default=64, ge=1, le=MOST_SIMULATIONS)
    """What its snapshots play with, unless they are given another budget."""
    opening: int = Field(default=0, ge=0, le=10_000)
    """A training match begins with up to this many ticks of random moves."""
    prior_temperature: float = Field(default=PRIOR_TEMPERATURE, ge=0.1, le=100)
    """The network's logits are divided by it, in training's searches."""
    learning_rate: Schedule = [2e-3, 5e-5]  # noqa: RUF012
    discount: float = Field(default=0.997, ge=0, le=1)
    td_lambda: float = Field(default=0.85, ge=0, le=1)
    value_weight: float = Field(default=2.0, ge=0, le=1e6)
    ending_weight: float = Field(default=2.0, ge=0, le=1e6)
    """For a Grid, of predicting each cell's planes at the end of the match."""
    rolled: list[Annotated[int, Field(ge=0)]] = Field(default_factory=list)
    """The view's numbers that show the dice. With any, it searches a turn at a time."""
    reanalysis: float = Field(default=0, ge=0, le=16)
    """On a CPU, how many stored positions are searched again for each new one."""
    minibatch: int = Field(default=1024, ge=2, le=2**20)
    replays: float = Field(default=4.0, gt=0, le=1024)
    buffer: Count = Field(default=400_000, ge=16, le=2**30)
    buffer_megabytes: int = Field(default=1024, ge=1, le=2**20)
    max_gradient_norm: float = Field(default=2.0, gt=0, le=1e6)


def _cores_used() -> int:
    """Small minibatches grow with them too, since each rank's share must outweigh the exchange."""
    return min(max(cores(), 2), MOST_CORES)


class AlphaZeroSetup(Setup):
    searches = True
    costly_network_settings: ClassVar[Mapping[str, Any]] = {
        "simulations": 16,
        "td_lambda": 0.92,
        "prior_temperature": 1.0,
        "reanalysis": 0.5,
    }

    def actor(self, context: LearnerContext) -> SearchActor:
        return (TurnSearchActor if context.policy.card.rolled else SearchActor)(context)

    def defaults(self, spec: GameSpec, role: str, encoder: type[Encoder]) -> Keys:
        opening = min(2 * usual_length(require_searchable(spec)) // 3, LONGEST_OPENING)
        fewer = 4 if encoder.is_costly else 1
        return {
            "opponents": {"self": 1.0},
            "network": {"hidden": [64, 64] if encoder.needs_little_trunk else [256, 256]},
            "run": {
                "matches": MATCHES_A_CORE // fewer * _cores_used(),
                "ticks": 32 // fewer,
            },
            "settings": {"opening": opening}
            | (
                {**self.costly_network_settings, "minibatch": 128 * _cores_used()}
                if encoder.is_costly
                else {}
            ),
        }

    def defaults_for_the_view(self, task: Task) -> dict[str, Keys]:
        rolled = rolled_numbers(require_searchable(task.spec), task.view) if task.may_search_turns else []
        if not rolled:
            return {}
        return {
            "settings": {"rolled": rolled, "minibatch": 256 * _cores_used(), **FOR_DICE},
            "network": {"hidden": [128, 128]},
            "run": {"ticks": 8},
        }

    def card_keys(self, spec: GameSpec, settings: Any) -> Keys:
        values = "outcome" if spec.has_winners else "return"
        searched = {"values": values, "simulations": settings.rated_simulations, "rolled": settings.rolled}
        return super().card_keys(spec, settings) | searched

    def check(self, card: PolicyCard, settings: Any, critic: Critic) -> None:
        require_memoryless(card)
        size = sum(math.prod(leaf.shape) for leaf in leaves(card.observation.build()))
        if max(card.rolled, default=0) >= size:
            raise InputError(f"settings.rolled: the view has only {size:,} numbers, counted from 0.")
        super().check(card, settings, critic)

    def warm_up(self, spec: GameSpec, policy: Policy, simulation: torch.device) -> None:
        spec, role = require_searchable(spec), policy.card.role
        new_forest(spec, PolicyGuide(policy, role), Budget(2), 1, training=True)
        if on_host(simulation) or policy.card.rolled:
            return
        sim, guide = make_simulator(spec, 2, simulation), PolicyGuide(deepcopy(policy), role)
        assert isinstance(sim, DeviceSimulator)
        guide.policy.modules().to(simulation)
        sim.restart(sim.over, torch.arange(2, device=simulation))
        rows, forest = (
            torch.arange(sim.acting.numel(), device=simulation),
            DeviceForest(sim, guide, Budget(2)),
        )
        with torch.no_grad():
            forest.search(rows, sim.acting.flatten(), torch.Generator(simulation))

    def bytes_needed(
        self, settings: Any, inputs: Sequence[TensorSpec], rows: int, ticks: int
    ) -> dict[str, int]:
        least = settings.buffer * sum(int(np.prod(part.shape)) for part in inputs)
        in_buffer = {"settings.buffer_megabytes": min(least, settings.buffer_megabytes << 20)}
        return super().bytes_needed(settings, inputs, rows, ticks) | in_buffer


class AlphaZero(GradientLearner):
    """Where matches have winners, its values are expected placings. Elsewhere they are returns.

    The buffer is not saved: after a resume it fills again.
    """

    Settings, league_setup = AlphaZeroSettings, AlphaZeroSetup()
    settings: AlphaZeroSettings
    _actor: SearchActor

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        network, actor, self._steps_owed = self.policy.network, self._actor, 0.0
        network.head.set_value_scale(0, 1)
        room = (self.settings.buffer_megabytes << 20) // bytes_of((actor.specs | FOR_RETURNS).values())
        capacity = -(-min(self.settings.buffer, room) // context.communicator.size)
        self._positions = Positions(capacity, actor.view, actor.specs, network)
        self._rolled = torch.tensor(self.policy.card.rolled, device=self.device)
        if actor.last_views:
            channels, boards = self.policy.card.network.channels, network.preprocessor.grids
            self._ending_heads = EndingHeads(nn.Linear(channels, board.shape[-1]) for board in boards)

    def update(self) -> None:
        settings, rollout = self.settings, self.rollout
        self._positions.add(
            rollout, self._advantages(settings.td_lambda), settings.discount * settings.td_lambda
        )

        self._actor.reanalyse(self._positions, round(fmean(self.new_decisions) * settings.reanalysis))

        self._steps_owed += sum(self.new_decisions) * settings.replays / settings.minibatch
        steps, self._steps_owed = int(self._steps_owed), self._steps_owed % 1
        size = -(-settings.minibatch // len(self.new_decisions))
        learning_rate = self.scheduled(settings.learning_rate)
        for _ in range(steps):
            self.minimise(self._batch_of(*self._positions.draw(size, self.generator)), learning_rate)
        self.log(learning_rate=learning_rate, buffer=len(self._positions))

    def loss(self, batch: PositionBatch) -> Tensor:
        features = self.policy.executor.encode(batch.inputs)
        outputs, values = self.policy.network.head(features)
        log_probs = self.policy.distribution.parameters_from(outputs, batch.action_mask)
        policy_loss = -(batch.policies * log_probs.T).sum(1).mean()
        value_loss = (values - batch.returns).square().mean()
        self.log(policy_loss=policy_loss, value_loss=value_loss)
        loss = policy_loss + self.settings.value_weight * value_loss
        if self._actor.last_views:
            ending_loss = self._ending_heads.loss(
                self.policy.network, features, batch, self._actor.last_views
            )
            self.log(ending_loss=ending_loss)
            loss = loss + self.settings.ending_weight * ending_loss
        if len(self._rolled):
            loss = loss + self.settings.value_weight * self._afterstate_loss(batch)
        return loss

    def _afterstate_loss(self, batch: PositionBatch) -> Tensor:
        """A turn's last move and the afterstate that it leaves have the same return."""
        counted = batch.column(ENDS_A_TURN)
        if on_host(self.device) and counted.any():
            batch, counted = self._batch_of(*(each[counted] for each in batch.tensors)), counted[counted]
        parts = afterstates(batch.turned(batch.column(AFTER)), self._rolled, self._positions.memory)
        _, values = self.policy.network.head(self.policy.executor.encode(batch.inputs_of(parts)))
        loss: Tensor = ((values - batch.returns).square() * counted).sum() / counted.sum().clamp(min=1)
        self.log(afterstate_loss=loss)
        return loss

    def _batch_of(self, *tensors: Tensor) -> PositionBatch:
        return PositionBatch(self._positions, *tensors)

    def take_extra_state(self, saved: Mapping[str, Tensor]) -> None:
        super().take_extra_state(saved)
        if not saved:
            self._positions.clear()
