"""Proximal policy optimisation: for every kind of action, encoder, memory and critic."""

import math
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from arena.learn.collector import Collector, Judgement
from arena.learn.critic import Critic, Outlook
from arena.learn.learner import Learner
from arena.learn.losses import Losses, ppo_losses
from arena.learn.returns import Credit, advantages
from arena.learn.rollout import Batch
from arena.learn.settings import PPOSettings, scheduled
from arena.learn.track import Track
from arena.players.distributions import Gaussian
from arena.players.network import Network
from arena.players.normaliser import Normaliser
from arena.players.player import Places
from arena.players.policy import Policy
from arena.sim.graphs import on_host
from arena.sim.setup import Setup
from arena.sim.simulator import Parts, Simulator

SMALLEST_SPREAD = 1e-3
GUESS_WEIGHT = 0.01  # Adam undoes it; it only keeps that loss out of the clipping of the gradient


class PPO(Collector, Learner):
    def __init__(
        self,
        policy: Policy,
        settings: PPOSettings,
        critic: Critic,
        setup: Setup,
        ticks: int,
        generator: torch.Generator,
        seed: int = 0,
    ) -> None:
        self._settings, view = settings, policy.card.view

        def observe(sim: Simulator, rows: Tensor, wanted: Tensor) -> Parts:
            return sim.observe(view, rows, wanted)

        self._actor = Track(policy.network, observe)
        self._critic, self._outlook = self._actor, None
        others: list[nn.Module] = []
        if critic != "shared":
            self._outlook = outlook = Outlook(critic, policy.card, setup)
            activation = settings.critic_activation or policy.card.network.activation
            shape = outlook.architecture.model_copy(update={"activation": activation})
            network = Network.untrained(outlook.space, 0, shape, seed)
            network.precision = policy.network.precision
            self._critic = Track(network, outlook, "critic_")
            others.append(network)
        self._magnet = deepcopy(policy) if settings.magnet else None
        if self._magnet:
            others.append(self._magnet.modules().requires_grad_(False))
            self._magnet_track = Track(self._magnet.network, observe)
        # With `scale_returns`, the critic's outputs count standard deviations from the targets' mean.
        self._scale = Normaliser(1)
        others += [self._scale] * settings.scale_returns
        super().__init__(policy, others, ticks, generator, settings.max_gradient_norm)
        self._scale.to(self._device)
        self.normalisers += [self._critic.network.normaliser] * (critic != "shared")
        self.normalisers += [self._scale] * settings.scale_returns
        self.discount, self.input_forms = settings.discount, self._actor.forms | self._critic.forms
        self.values_are_its_own = critic == "shared" and not settings.scale_returns
        """The policy's network gives them, as they are."""
        self._set_spread(0)

    def take_seats(self, setup: Setup, rows: int) -> None:
        if self._outlook:
            self._outlook.fit(setup)
        self._make_room(self.policy, setup, self._ticks, rows, self.input_forms)

    def carried(self) -> dict[str, Tensor]:
        return self.rollout.carried()

    def review(self) -> int:
        settings, rollout = self._settings, self.rollout
        self._credit = credit = self._give_credit()
        self._targets = (credit.advantages + rollout.values).flatten()
        if settings.scale_returns:
            self._scale.update(self._targets[:, None], credit.complete.flatten())
        return int(credit.complete.sum())

    def course(self, decisions: Sequence[int], progress: float) -> Iterator[float]:
        settings, rollout, credit, targets = self._settings, self.rollout, self._credit, self._targets
        if self._magnet and self._rollouts % settings.magnet_every == 0:
            self._magnet.take_tensors(self.policy.tensors())
        if settings.scale_returns:
            targets = (targets - self._scale.mean) / self._scale.spread()
        self.policy.network.value_scale.copy_(torch.cat([self._scale.mean, self._scale.spread()]))
        gains = _standardised(credit.advantages, credit.complete).flatten()
        learning_rate = scheduled(settings.learning_rate, progress)
        entropy_bonus = gains.new_tensor(scheduled(settings.entropy, progress))

        whole_rows, history = self.policy.card.network.memory, []
        size = min(-(-settings.minibatch // len(decisions)), rollout.acted.numel())
        count = min(-(-max(decisions) // size), rollout.acted.shape[1] if whole_rows else len(gains))
        fixed = None if whole_rows or on_host(self._device) else size
        for _ in range(settings.epochs if count else 0):
            for units in rollout.batches(credit.complete, count, whole_rows, fixed, self._generator):
                history += self._study(rollout, units, gains, targets, entropy_bonus)
                yield learning_rate

        rollout.carry_over(credit)
        self._statistics = self._set_spread(progress)
        if history:
            means = dict(zip(Losses._fields, torch.stack(history).mean(0).tolist(), strict=True))
            self._statistics |= means | {"learning_rate": learning_rate}

    def _give_credit(self) -> Credit:
        rollout, gae_lambda = self.rollout, self._settings.gae_lambda
        return advantages(
            rollout.values, rollout.rewards, rollout.acted, rollout.ended, self.discount, gae_lambda
        )

    def _loss(self, *batch_and_aims: Tensor) -> tuple[Tensor, Tensor]:
        """`kernels/learning.py` has its gradient for the usual case, worked by hand."""
        units, gains, targets, entropy_bonus = batch_and_aims
        settings, rollout, distribution = self._settings, self.rollout, self.policy.distribution
        complete, batch = self._credit.complete, Batch(units, None)
        if self.policy.card.network.memory:
            batch = Batch(rollout.places(units)[complete[:, units]], units)
        legal, actions, old = (
            rollout.pick(name, batch.decisions) for name in ("legal", "actions", "log_probabilities")
        )
        features = self._actor.replay(rollout, batch, complete)
        outputs, values = self._actor.network.conclude(features)
        if self._critic is not self._actor:
            _, values = self._critic.network.conclude(self._critic.replay(rollout, batch, complete))
        given = distribution.parameters_from(outputs, legal)
        new, entropy = distribution.log_probability(given, actions), distribution.entropy(given)
        gain, target = gains.index_select(0, batch.decisions), targets.index_select(0, batch.decisions)
        losses = ppo_losses(new, entropy, values, old, gain, target, settings.clip)
        loss = losses.policy_loss + settings.value_weight * losses.value_loss - entropy_bonus * entropy
        if self._critic is not self._actor:  # so that a replay can show what the policy expected
            guesses = self._actor.network.guess_values(features)
            loss = loss + GUESS_WEIGHT * nn.functional.mse_loss(guesses, target)
        if self._magnet:
            with torch.no_grad():
                earlier, _ = self._magnet.network.conclude(
                    self._magnet_track.replay(rollout, batch, complete)
                )
            its_own = distribution.parameters_from(earlier, legal)
            loss = loss + settings.magnet * distribution.divergence(given, self._magnet.distribution, its_own)
        return loss, torch.stack(losses)

    def _judge(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: tuple[int, Places]) -> Judgement:
        moment = sim, rows, wanted, self.rollout, at, self._counted(wanted)
        thought = self._actor.follow(*moment)
        values = thought.values if self._critic is self._actor else self._critic.follow(*moment).values
        return Judgement(self.policy.distribution, thought.outputs, self._unscaled(values))

    def _appraise(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        return self._unscaled(self._critic.glance(sim, rows, wanted).values)

    def _forget(self) -> None:
        self.rollout.acted[0] = False
        self._set_spread(0)

    def _unscaled(self, values: Tensor) -> Tensor:
        return values * self._scale.spread() + self._scale.mean if self._settings.scale_returns else values

    def _set_spread(self, progress: float) -> dict[str, float]:
        distribution, schedule = self.policy.distribution, self._settings.spread
        if not isinstance(distribution, Gaussian):
            return {}
        if schedule is not None:
            spread = max(scheduled(schedule, progress), SMALLEST_SPREAD)
            distribution.log_spread.requires_grad_(False).fill_(math.log(spread))
        return {"spread": float(distribution.log_spread.detach().exp().mean())}

    def _experience(self) -> tuple[Iterable[Tensor], Tensor]:
        inputs = [self.rollout.kept[name] for name in (*self._actor.inputs, *self._critic.inputs)]
        return inputs, self.rollout.rewards


def _standardised(values: Tensor, counted: Tensor) -> Tensor:
    count = counted.sum().clamp(min=1)
    centred = (values - (values * counted).sum() / count) * counted
    return centred / ((centred.square().sum() / count).sqrt() + 1e-8)
