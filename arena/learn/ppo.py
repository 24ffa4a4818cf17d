"""Proximal policy optimisation (Schulman et al., 2017), for every kind of action, encoder and critic."""

import math
from collections.abc import Hashable, Mapping
from copy import deepcopy
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from arena.errors import InputError
from arena.learn.collector import ActingOutput
from arena.learn.critic import Critic, CriticInput
from arena.learn.gradient_learner import GradientLearner
from arena.learn.learner import Evaluation, LearnerContext
from arena.learn.losses import ppo_losses
from arena.learn.novelty import Novelty
from arena.learn.returns import standardised, teammates_advantages
from arena.learn.rollout import VECTOR_INPUT, Batch, RolloutPlace
from arena.learn.settings import LearnerSettings, Schedule, WideSchedule, scheduled
from arena.learn.statistics import pool_statistics
from arena.learn.traced_network import TracedNetwork
from arena.nn.distributions import Gaussian
from arena.nn.network import Network
from arena.nn.normaliser import Normaliser
from arena.nn.policy import Policy, PolicyCard
from arena.schema import Count
from arena.sim.actions import Actions
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec
from arena.sim.tree_size import is_small

SMALLEST_SPREAD = 1e-3
ESTIMATE_WEIGHT = 0.01  # Adam undoes it; it only keeps that loss out of the clipping of the gradient
RECENCY = 3  # in the average of the weights, update n counts as n to the power of one less than this
RETURNS_INHERITED = 100_000  # how many an imitator's statistics count as

# Momentum adds a lag, which feeds circling, so these have less.
FOR_A_SMALL_EQUILIBRIUM: Mapping[str, Any] = {
    "magnet": 0.8,
    "magnet_every": 50,
    "momentum": 0.0,
    "value_weight": 0.1,
    "entropy": [0.04, 0.0],
    "log_barrier": [0.02, 0.0],
    "learning_rate": [3e-3, 0.0],
}
FOR_A_LARGE_EQUILIBRIUM: Mapping[str, Any] = {
    "magnet": [0.05, 0.5],
    "magnet_every": 30,
    "momentum": 0.5,
    "entropy": [0.05, 0.01],
    "log_barrier": [0.005, 0.002],
    "learning_rate": [4e-3, 0.0],
}


class PPOSettings(LearnerSettings):
    learning_rate: Schedule = [4e-3, 2e-4]  # noqa: RUF012
    entropy: Schedule = [0.02, 0.002]  # noqa: RUF012
    clip: float = Field(default=0.2, gt=0, le=1)
    gae_lambda: float = Field(default=0.8, ge=0, le=1)
    epochs: int = Field(default=1, ge=1, le=100)
    value_weight: float = Field(default=0.5, ge=0, le=100)
    max_gradient_norm: float = Field(default=0.5, gt=0, le=1e6)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    scale_returns: bool = False
    critic_activation: Literal["relu", "tanh"] | None = None
    """Of a critic with a network of its own. With none, the policy's."""
    spread: Schedule | None = None
    """Of continuous actions. With none, it is learned."""
    magnet: WideSchedule = 0.0
    """The weight of a pull towards a running average of the policy."""
    magnet_every: Count = Field(default=100, ge=1, le=10**9)
    """About how many updates that average spans."""
    log_barrier: Schedule = 0.0
    """The weight of a term that keeps every legal action in use, even where entropy would let one die out."""
    average: bool = False
    """Snapshots are an average of the weights over the run so far, and not the last."""
    team_spirit: Schedule = 0.0
    """The weight of each teammate's advantage in a seat's own."""
    novelty: Schedule = 0.0
    """The weight of a bonus for rare decisions."""


class PPO(GradientLearner):
    Settings = PPOSettings
    settings: PPOSettings
    tolerates_bfloat16 = True
    slow_game_settings: ClassVar[Mapping[str, Any]] = {
        "learning_rate": [2e-3, 1e-4],
        "entropy": [0.01, 0.0],
        "gae_lambda": 0.9,
        "epochs": 4,
        "minibatch": 512,
        "scale_returns": True,
    }
    settings_after_imitation: ClassVar[Mapping[str, Any]] = {
        "learning_rate": [3e-4, 5e-5],
        "entropy": 0.001,
        "novelty": 0.0,
    }

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        policy, settings = self.policy, self.settings
        self._critic: TracedNetwork | None = None
        if context.critic != "shared":
            self._critic_input = CriticInput(context.critic, policy.card, context.spec)
            activation = settings.critic_activation or policy.card.network.activation
            shape = self._critic_input.architecture.model_copy(update={"activation": activation})
            self._critic_network = Network.untrained(self._critic_input.space, 0, shape, context.seed)
            self._critic_network.precision = policy.network.precision
            self._critic = TracedNetwork(self._critic_network, self._critic_input, "critic_")
            self.input_specs |= self._critic.specs
        self._magnet = deepcopy(policy) if settings.magnet else None
        self._magnet_modules = self._magnet.modules().requires_grad_(False) if self._magnet else None
        self._average = deepcopy(policy) if settings.average else None
        # With it, the critic's outputs count standard deviations from the returns' running mean.
        self._return_scale = Normaliser(1) if settings.scale_returns else None
        self._novelty = Novelty(self.input_specs[VECTOR_INPUT].shape[0]) if settings.novelty else None
        self._endings = torch.zeros((), device=self.device)
        self._entropy_bonus, self._magnet_weight, self._barrier_weight = torch.zeros(3, device=self.device)
        self._schedule_spread(0)

    def update(self) -> None:
        settings = self.settings
        if self._magnet:
            self._magnet.move_towards(self.policy, 1 / settings.magnet_every if self._rollouts else 1)
        learning_rate = self.scheduled(settings.learning_rate)
        self._entropy_bonus.fill_(self.scheduled(settings.entropy))
        self._magnet_weight.fill_(self.scheduled(settings.magnet))
        self._barrier_weight.fill_(self.scheduled(settings.log_barrier))
        if self._novelty:
            bonuses = self._novelty.bonuses(self.rollout, self._endings, self._context.communicator)
            self.rollout.rewards += self.scheduled(settings.novelty) * bonuses

        self.estimate_advantages(settings.gae_lambda)
        if team_spirit := self.scheduled(settings.team_spirit):
            self.rollout.advantages += team_spirit * self._teammates_advantages()
        self._standardise_advantages_and_returns()
        for _ in range(settings.epochs):
            for batch in self.minibatches():
                self.minimise(batch, learning_rate)

        self.log(learning_rate=learning_rate, **self._schedule_spread(self.progress))
        if self._average:
            self._average.move_towards(self.policy, RECENCY / (self._rollouts + RECENCY))

    def loss(self, batch: Batch) -> Tensor:
        settings, output = self.settings, self.evaluate(batch)
        losses = ppo_losses(
            output.log_probs,
            output.entropy,
            output.values,
            batch.log_probs,
            batch.advantages,
            batch.returns,
            settings.clip,
        )
        self.log(**losses._asdict())
        loss: Tensor = (
            losses.policy_loss
            + settings.value_weight * losses.value_loss
            - self._entropy_bonus * losses.entropy
        )
        if self._critic:  # the policy's last layer copies the critic, so that a replay can show a value
            estimates = self.policy.network.detached_values(output.features)
            loss = loss + ESTIMATE_WEIGHT * nn.functional.mse_loss(estimates, batch.returns)
        if self._magnet:
            loss = loss + self._magnet_weight * self._divergence_from(self._magnet, batch, output)
        if settings.log_barrier:
            barrier = self.policy.distribution.log_barrier(output.outputs.T, batch.action_mask)
            loss = loss + self._barrier_weight * barrier
        return loss

    def evaluate(self, batch: Batch) -> Evaluation:
        output: Evaluation = super().evaluate(batch)
        if self._critic is None:
            return output
        return output._replace(values=self._critic_network.heads(self._critic.features(batch))[1])

    @property
    def published(self) -> Policy:
        return self._average or self.policy

    def _teammates_advantages(self) -> Tensor:
        rollout, errors = self.rollout, self._advantages(gae_lambda=0)
        rows, seats = self._rows.to(self.device), len(self._team_of_seat)
        teams = (rows - rows % seats + self._team_of_seat[rows % seats]).unique(return_inverse=True)[1]
        found = teammates_advantages(errors, rollout.acted, rollout.ended, teams, self.settings.gae_lambda)
        found[0] = 0  # what followed a decision that was carried over lies in an earlier rollout
        return found

    def _standardise_advantages_and_returns(self) -> None:
        rollout, scale = self.rollout, self._return_scale
        if scale:
            scale.update(rollout.returns.view(-1, 1), rollout.complete.flatten())
            pool_statistics(self._context.communicator, [scale])
            rollout.returns.sub_(scale.mean).div_(scale.spread())
            self.policy.network.value_scale.copy_(torch.cat([scale.mean, scale.spread()]))
        rollout.advantages.copy_(standardised(rollout.advantages, rollout.complete))

    def _divergence_from(self, magnet: Policy, batch: Batch, output: Evaluation) -> Tensor:
        """The pull of magnetic mirror descent (Sokota et al., 2023)."""
        with torch.no_grad():
            earlier, _ = magnet.network.heads(self._actor.features(batch, magnet.network))
        given = self.policy.distribution.parameters_from(earlier, batch.action_mask)
        return self.policy.distribution.divergence(output.outputs.T, magnet.distribution, given)

    def _schedule_spread(self, progress: float) -> dict[str, Tensor]:
        distribution, schedule = self.policy.distribution, self.settings.spread
        if not isinstance(distribution, Gaussian):
            return {}
        if schedule is not None:
            spread = max(scheduled(schedule, progress), SMALLEST_SPREAD)
            distribution.log_spread.requires_grad_(False).fill_(math.log(spread))
        return {"spread": distribution.log_spread.detach().exp().mean()}

    # Its defaults and checks.

    @classmethod
    def defaults(cls, spec: GameSpec, role: str, encoder: str) -> dict[str, Any]:
        table = super().defaults(spec, role, encoder)
        if spec.pace and encoder == "flat":
            table["critic"] = "separate"
            # A rectified critic extrapolates: where every step costs, it takes what is new to be worse than
            # what is known, and the policy learns to keep still.
            table["settings"]["critic_activation"] = "tanh"
        if spec.pace and encoder == "flat" and len(spec.seats) == 1:
            table["settings"]["novelty"] = [1.0, 0.0]
        if encoder == "conv":
            table["network"] = {"layer_norm": True}
        if spec.pace and encoder == "conv":
            table["settings"] |= {"learning_rate": [1e-3, 1e-4], "minibatch": 128}
        if not spec.actions(role).flags:
            table["settings"]["entropy"] = 0.0
        return table

    @classmethod
    def defaults_for_an_equilibrium(cls, spec: GameSpec) -> dict[str, dict[str, Any]]:
        """Self-play circles round an equilibrium. The magnet damps that, and the average cancels the rest.

        A large game is far from one, and a strong magnet would slow the way there.
        """
        small = is_small(spec)
        settings = dict(FOR_A_SMALL_EQUILIBRIUM if small else FOR_A_LARGE_EQUILIBRIUM)
        settings |= {"average": True, "scale_returns": True, "gae_lambda": 0.9, "discount": 0.999}
        settings |= {} if spec.most_flags else {"entropy": 0.0}
        sizes = {}
        if small:  # the magnet moves once an update, and a slow game can afford few
            settings |= {"epochs": 1, "magnet_every": 20} if spec.pace else {"minibatch": 4096}
            sizes = {"ticks": 16 if spec.pace else 4}
        elif spec.pace:  # its own learning rate suits its small batches
            settings["learning_rate"] = [cls.slow_game_settings["learning_rate"][0], 0.0]
        return {
            "opponents": {"self": 1.0},
            "settings": settings,
            "run": sizes,
            "rating": {"champion": "least_exploitable"},
        }

    @classmethod
    def check(cls, card: PolicyCard, settings: PPOSettings, critic: Critic) -> None:
        if settings.spread is not None and not Actions(card.actions.build()).continuous:
            raise InputError("settings.spread is for continuous actions, and these are discrete.")

    # Acting with a critic of its own, or with scaled returns.

    @property
    def stack_key(self) -> Hashable | None:
        own_ways = self._critic or self._return_scale or self._novelty or self.settings.team_spirit
        return None if own_ways else super().stack_key

    def take_seats(self, spec: GameSpec, rows: int) -> None:
        if self._critic:
            self._critic_input.fit(spec)
        super().take_seats(spec, rows)
        self._team_of_seat, self._rows = torch.tensor(spec.teams, device=self.device), torch.arange(rows)

    def before_rollout(self) -> None:
        super().before_rollout()
        self._endings.zero_()

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        self._rows = rows
        if self._novelty:
            self._endings += (sim.done & sim.over[:, None]).take(rows).sum().to(self.device)
        super().after_tick(sim, rows)

    def normalisers(self) -> list[Normaliser]:
        return super().normalisers() + ([self._critic_network.normaliser] if self._critic else [])

    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: RolloutPlace) -> ActingOutput:
        distribution, outputs, values = super()._forward(sim, rows, wanted, at)
        if self._critic:
            values = self._critic.act(sim, rows, wanted, self.rollout, at, self._counted(wanted)).values
        return distribution, outputs, self._as_returns(values)

    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        return self._as_returns((self._critic or self._actor).peek(sim, rows, wanted).values)

    def _as_returns(self, values: Tensor) -> Tensor:
        scale = self._return_scale
        return values * scale.spread() + scale.mean if scale else values

    def _adopt_values(self, zero: float, unit: float) -> None:
        if not self._return_scale:
            return super()._adopt_values(zero, unit)
        moments = torch.tensor([1, zero, zero**2 + (unit or 1) ** 2], dtype=torch.float64)
        return self._return_scale.take_moments(RETURNS_INHERITED * moments)

    def _forget_experience(self) -> None:
        super()._forget_experience()
        self._schedule_spread(0)

    def _batch_of(self, *tensors: Tensor) -> Batch:
        return Batch(self.rollout, *tensors)
