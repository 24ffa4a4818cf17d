"""Proximal policy optimisation: for every kind of action, encoder, memory and critic."""

import math
from collections.abc import Iterable, Mapping
from copy import deepcopy

import torch
from torch import Tensor, nn

from arena.learn.critic import Critic, Outlook
from arena.learn.learner import Learner, endings
from arena.learn.losses import Losses, ppo_losses
from arena.learn.returns import Credit, advantages
from arena.learn.rollout import Rollout
from arena.learn.settings import PPOSettings, scheduled
from arena.learn.track import Track
from arena.players.distributions import Gaussian
from arena.players.network import Network
from arena.players.normaliser import Normaliser
from arena.players.policy import Policy
from arena.players.senses import Form
from arena.players.tensor_file import under
from arena.sim.setup import Setup
from arena.sim.simulator import Parts, Simulator

SMALLEST_SPREAD = 1e-3
GUESS_WEIGHT = 0.01  # Adam undoes it; it only keeps that loss out of the clipping of the gradient


class PPO(Learner):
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
            network = Network.untrained(outlook.space, 0, outlook.architecture, seed)
            self._critic = Track(network, outlook, "critic_")
            others.append(network)
        self._magnet = deepcopy(policy) if settings.magnet else None
        if self._magnet:
            others.append(self._magnet.modules().requires_grad_(False))
            self._magnet_track = Track(self._magnet.network, observe)
        # With `scale_returns`, the critic's outputs count standard deviations from the targets' mean.
        self._scale = Normaliser(1)
        super().__init__(policy, others + [self._scale] * settings.scale_returns, ticks, generator)
        self._scale.to(self._device)
        self._set_spread(0)

    def take_seats(self, setup: Setup, rows: int) -> None:
        if self._outlook:
            self._outlook.fit(setup)
        actions = setup.actions(self.policy.card.role)
        forms = self._actor.forms | self._critic.forms
        forms |= {
            "legal": Form((actions.flags,), torch.bool),
            "actions": Form((actions.width,), self.policy.distribution.dtype),
        }
        self._rollout = Rollout(self._ticks, rows, forms, self._device)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rollout, slot, distribution = self._rollout, 1 + self._tick, self.policy.distribution
        rollout.acted[slot] = wanted
        if self.idle(wanted):
            return
        places = self.narrowed(wanted)
        rows, wanted = rows[places], wanted[places]
        at = slot, places if isinstance(places, slice) else places.to(self._device)
        rollout.kept["legal"][at] = legal = sim.legal(rows)[:, : rollout.kept["legal"].shape[2]].to(
            self._device
        )
        moment = sim, rows, wanted, rollout, at, self._takes_statistics()
        thought = self._actor.follow(*moment)
        values = thought.values if self._critic is self._actor else self._critic.follow(*moment).values
        rollout.values[at] = self._unscaled(values)
        given = distribution.parameters_from(thought.outputs, legal)
        rollout.kept["actions"][at] = actions = distribution.choose(given, self._generator)
        rollout.log_probabilities[at] = distribution.log_probability(given, actions)
        sim.submit(rows, wanted, distribution.for_the_game(actions))

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        rollout, slot = self._rollout, 1 + self._tick
        rollout.rewards[slot] = sim.rewards.take(rows)
        rollout.ended[slot], cut_short = endings(sim, rows)
        if cut_short is not None:
            last_values = self._unscaled(self._critic.glance(sim, rows, cut_short).values)
            rollout.rewards[slot] += self._settings.discount * last_values * cut_short.to(self._device)
        self._tick += 1

    def save(self) -> dict[str, Tensor]:
        return super().save() | under("carried", self._rollout.carried())

    def restore(self, saved: Mapping[str, Tensor], same_matches: bool) -> None:
        super().restore(saved, same_matches)
        for name, tensor in self._rollout.carried().items() if same_matches else ():
            tensor.copy_(saved[f"carried/{name}"].view_as(tensor))

    def _forget(self) -> None:
        self._rollout.acted[0] = False
        self._set_spread(0)

    def _train(self, progress: float) -> dict[str, float]:
        settings, rollout = self._settings, self._rollout
        if self._magnet and self._rollouts % settings.magnet_every == 0:
            self._magnet.take_tensors(self.policy.tensors())
        credit = advantages(
            rollout.values,
            rollout.rewards,
            rollout.acted,
            rollout.ended,
            settings.discount,
            settings.gae_lambda,
        )
        decisions = int(credit.complete.sum())
        statistics = self._improve(credit, progress) if decisions else {}
        self.steps += decisions
        rollout.carry_over(credit)
        return statistics | self._set_spread(progress)

    def _improve(self, credit: Credit, progress: float) -> dict[str, float]:
        settings, rollout, distribution = self._settings, self._rollout, self.policy.distribution
        targets = (credit.advantages + rollout.values).flatten()
        if settings.scale_returns:
            self._scale.update(targets[:, None], credit.complete.flatten())
            targets = (targets - self._scale.mean) / self._scale.spread()
        self.policy.network.value_scale.copy_(torch.cat([self._scale.mean, self._scale.spread()]))
        spread, mean = torch.std_mean(credit.advantages[credit.complete], correction=0)
        gains = (credit.advantages.flatten() - mean) / (spread + 1e-8)
        learning_rate = scheduled(settings.learning_rate, progress)
        entropy_bonus = scheduled(settings.entropy, progress)

        history, in_sequences = [], self.policy.card.network.memory
        for _ in range(settings.epochs):
            for batch in rollout.batches(credit.complete, settings.minibatch, in_sequences, self._generator):
                legal, actions, old = (
                    rollout.pick(name, batch.decisions) for name in ("legal", "actions", "log_probabilities")
                )
                features = self._actor.replay(rollout, batch, credit.complete)
                outputs, values = self._actor.network.conclude(features)
                if self._critic is not self._actor:
                    _, values = self._critic.network.conclude(
                        self._critic.replay(rollout, batch, credit.complete)
                    )
                given = distribution.parameters_from(outputs, legal)
                new, entropy = distribution.log_probability(given, actions), distribution.entropy(given)
                gain, target = gains[batch.decisions], targets[batch.decisions]
                losses = ppo_losses(new, entropy, values, old, gain, target, settings.clip)
                loss = (
                    losses.policy_loss + settings.value_weight * losses.value_loss - entropy_bonus * entropy
                )
                if self._critic is not self._actor:  # so that a replay can show what the policy expected
                    guesses = self._actor.network.guess_values(features)
                    loss = loss + GUESS_WEIGHT * nn.functional.mse_loss(guesses, target)
                if self._magnet:
                    with torch.no_grad():
                        earlier, _ = self._magnet.network.conclude(
                            self._magnet_track.replay(rollout, batch, credit.complete)
                        )
                    pull = distribution.divergence(
                        given, self._magnet.distribution, distribution.parameters_from(earlier, legal)
                    )
                    loss = loss + settings.magnet * pull
                self._descend(loss, learning_rate, settings.max_gradient_norm)
                history.append(torch.stack(losses).detach())
        means = torch.stack(history).mean(0).tolist()
        return dict(zip(Losses._fields, means, strict=True)) | {"learning_rate": learning_rate}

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
        inputs = [self._rollout.kept[name] for name in (*self._actor.inputs, *self._critic.inputs)]
        return inputs, self._rollout.rewards
