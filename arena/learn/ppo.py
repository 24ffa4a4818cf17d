"""Proximal policy optimisation (Schulman et al., 2017), for every kind of action, encoder and critic."""

import math
from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor

from arena.errors import InputError
from arena.learn.actors.with_critic import ActorCritic
from arena.learn.context import LearnerContext
from arena.learn.experience.rollout import VECTOR_INPUT, Batch
from arena.learn.gradient_learner import GradientLearner
from arena.learn.learner import Evaluation, own_optimisers
from arena.learn.losses import ppo_losses
from arena.learn.novelty import Novelty
from arena.learn.ppo_settings import PPOSettings, PPOSetup
from arena.learn.returns import standardised, teammates_advantages
from arena.learn.settings import scheduled
from arena.learn.soap import WIDEST
from arena.learn.statistics import standardise_returns
from arena.learn.tied_weights import TiedWeights
from arena.nn.distributions import Gaussian
from arena.nn.policy import Policy

SMALLEST_SPREAD = 1e-3
ESTIMATE_WEIGHT = 0.01  # Adam undoes it; it only keeps that loss out of the clipping of the gradient
RECENCY = 3  # in the average of the weights, update n counts as n to the power of one less than this
FEWEST_SAMPLED = 512  # of a minibatch. With fewer, a step's own cost outweighs what is saved
RETURNS_INHERITED = 100_000  # how many an imitator's statistics count as


class PPO(GradientLearner):
    Settings, league_setup = PPOSettings, PPOSetup()
    settings: PPOSettings
    _actor: ActorCritic

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        policy, settings, actor = self.policy, self.settings, self._actor
        self._critic = actor.critic.network if actor.critic else None
        self._tied = TiedWeights.of(policy, context.spec, settings.symmetric) if settings.symmetric else None
        self._magnet = deepcopy(policy) if settings.magnet else None
        self._magnet_modules = self._magnet.modules().requires_grad_(False) if self._magnet else None
        self._return_scale = actor.return_scale
        self._novelty = Novelty(actor.input_specs[VECTOR_INPUT].shape[0]) if settings.novelty else None
        self.published = deepcopy(policy) if settings.average else policy
        # Tensors, so that a CUDA graph of the loss sees them change.
        self._entropy_bonus, self._magnet_weight, self._barrier_weight = torch.zeros(3, device=self.device)
        self._schedule_spread(0)

    def update(self) -> None:
        settings, rollout, rollouts = self.settings, self.rollout, self._actor.rollouts
        if self._tied:
            self._tied.tie_statistics()
        if self._magnet:
            self._magnet.move_towards(self.policy, 1 / settings.magnet_every if rollouts else 1)
        learning_rate = self.scheduled(settings.learning_rate)
        self._entropy_bonus.fill_(self.scheduled(settings.entropy))
        self._magnet_weight.fill_(self.scheduled(settings.magnet))
        self._barrier_weight.fill_(self.scheduled(settings.log_barrier))
        if self._novelty:
            bonuses = self._novelty.bonuses(rollout, self._actor.endings, self._context.communicator)
            rollout.rewards += self.scheduled(settings.novelty) * bonuses

        self.estimate_advantages(settings.gae_lambda)
        if team_spirit := self.scheduled(settings.team_spirit):
            rollout.advantages += team_spirit * self._teammates_advantages()
        if self._return_scale:
            standardise_returns(
                rollout, self._return_scale, self.policy.network.head, self._context.communicator
            )
        rollout.advantages.copy_(standardised(rollout.advantages, rollout.complete))
        for _ in range(settings.epochs):
            for batch in self.minibatches():
                self.minimise(batch, learning_rate)

        self.log(learning_rate=learning_rate, **self._schedule_spread(self.progress))
        if settings.average:
            self.published.move_towards(self.policy, RECENCY / (rollouts + RECENCY))

    def minibatches(self, size: int | None = None) -> Iterator[Batch]:
        if self.rollout.recurrent:  # it learns from whole sequences
            return super().minibatches(size)
        rows = min(size or self.settings.minibatch, self.rollout.acted.numel() * len(self.new_decisions))
        share = min(max(self.settings.sampled, FEWEST_SAMPLED / rows), 1)
        if self.settings.sampled < share == 1:  # an earlier sample may have left its own
            self.rollout.weights.fill_(1)
        return self._minibatches(size, share)

    def loss(self, batch: Batch) -> Tensor:
        settings, output = self.settings, self.evaluate(batch)
        stored = batch.log_probs, batch.advantages, batch.returns, settings.clip, batch.weights
        losses = ppo_losses(output.log_probs, output.entropy, output.values, *stored)
        self.log(**losses._asdict())
        loss: Tensor = losses.policy_loss + settings.value_weight * losses.value_loss
        loss = loss - self._entropy_bonus * losses.entropy
        if self._critic:  # the policy's last layer copies the critic, so that a replay can show a value
            estimates = self.policy.network.head(output.features.detach())[1]
            loss = loss + ESTIMATE_WEIGHT * (batch.weights * (estimates - batch.returns).square()).mean()
        if self._magnet:
            divergence = self._divergence_from(self._magnet, batch, output)
            loss = loss + self._magnet_weight * (batch.weights * divergence).mean()
        if settings.log_barrier:
            barrier = self.policy.distribution.log_barrier(output.outputs.T, batch.action_mask)
            loss = loss + self._barrier_weight * (batch.weights * barrier).mean()
        return loss

    def evaluate(self, batch: Batch) -> Evaluation:
        output: Evaluation = super().evaluate(batch)
        if critic := self._actor.critic:
            return output._replace(values=critic.network.head(critic.features(batch))[1])
        return output

    def _adam_keys(self) -> dict[str, Any]:
        is_frozen = not all(weights.requires_grad for weights in self.policy.network.parameters())
        if self._tied and (is_frozen or own_optimisers(self)):
            raise InputError("settings.symmetric needs PPO's own optimiser to train all the weights.")
        keys = super()._adam_keys() | ({"constrain": self._tied.tie} if self._tied else {})
        if self.settings.optimiser == "soap":
            networks = filter(None, [self.policy.network, self._critic])
            layers = [layer for network in networks for layer in (*network.trunk.body, network.head)]
            keys["by_soap"] = {layer.weight for layer in layers if 0 < layer.weight.shape[1] <= WIDEST}
        return keys

    def _teammates_advantages(self) -> Tensor:
        rollout, errors = self.rollout, self._advantages(gae_lambda=0)
        teams = self._actor.teams()
        found = teammates_advantages(errors, rollout.acted, rollout.ended, teams, self.settings.gae_lambda)
        found[0] = 0  # what followed a decision that was carried over lies in an earlier rollout
        return found

    def _divergence_from(self, magnet: Policy, batch: Batch, output: Evaluation) -> Tensor:
        """The pull of magnetic mirror descent (Sokota et al., 2023)."""
        with torch.no_grad():
            earlier, _ = magnet.network.head(self._actor.traced.features(batch, magnet.executor))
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

    def adopt_values(self, zero: float, unit: float) -> None:
        if not self._return_scale:
            return super().adopt_values(zero, unit)
        moments = torch.tensor([1, zero, zero**2 + (unit or 1) ** 2], dtype=torch.float64)
        return self._return_scale.take_moments(RETURNS_INHERITED * moments)

    def take_extra_state(self, saved: Mapping[str, Tensor]) -> None:
        super().take_extra_state(saved)
        if not saved:
            self._schedule_spread(0)
