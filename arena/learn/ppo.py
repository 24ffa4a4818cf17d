"""Proximal policy optimisation."""

import math
from collections.abc import Mapping
from copy import deepcopy

import torch
from torch import Tensor

from arena.learn.learner import Learner
from arena.learn.losses import Losses, ppo_losses
from arena.learn.returns import advantages
from arena.learn.rollout import Rollout
from arena.learn.settings import PPOSettings, scheduled
from arena.players.network import sample
from arena.players.policy import Policy
from arena.players.tensor_file import under, within
from arena.sim.simulator import Simulator


class PPO(Learner):
    """Holds `rows` fixed seats, and learns after every `ticks` ticks, on the generator's device."""

    def __init__(
        self, policy: Policy, settings: PPOSettings, ticks: int, rows: int, generator: torch.Generator
    ) -> None:
        super().__init__()
        self.steps, self._rollouts, self._ticks = 0, 0, ticks
        self._card, self._settings, self._generator = policy.card, settings, generator
        self._device = generator.device
        self._network = policy.network.to(self._device).requires_grad_(True)
        self._parameters = list(self._network.parameters())
        self._optimiser = torch.optim.Adam(self._parameters, eps=1e-5, fused=True)
        features = math.prod(policy.card.observation.shape)
        self._rollout = Rollout(ticks, rows, features, policy.card.actions.n, self._device)
        self._slot = 1

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rollout, slot, network = self._rollout, self._slot, self._network
        observations = sim.observe(self._card.view, rows, wanted).to(self._device, torch.float32)
        rollout.acted[slot] = wanted
        rollout.legal[slot] = sim.legal(rows)[:, : network.actions]
        # One tick a rollout is enough. It moves on each time, as matches of fixed length run in lockstep.
        if self._rollouts == 0 or slot == 1 + self._rollouts % self._ticks:
            network.normaliser.update(observations, rollout.acted[slot])
        features = network.normaliser(observations, out=rollout.features[slot])
        log_probabilities, rollout.values[slot] = network(features, rollout.legal[slot])
        rollout.actions[slot] = actions = sample(log_probabilities, self._generator)
        rollout.log_probabilities[slot] = log_probabilities.gather(0, actions[None])[0]
        sim.submit(rows, wanted, actions)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        rollout, slot = self._rollout, self._slot
        rollout.rewards[slot] = sim.rewards.take(rows)
        rollout.ended[slot] = sim.over.repeat_interleave(len(sim.setup.seats)).take(rows)
        # Asking a GPU whether any match timed out would cost more than valuing them all.
        if sim.device.type != "cpu" or sim.timed_out.any():
            cut_short = (sim.timed_out[:, None] & ~sim.done).take(rows)
            last_seen = sim.observe(self._card.view, rows, cut_short).to(self._device, torch.float32)
            _, last_values = self._network(self._network.normaliser(last_seen), rollout.legal[slot])
            rollout.rewards[slot] += self._settings.discount * last_values * cut_short.to(self._device)
        self._slot += 1

    def learn(self, progress: float) -> dict[str, float]:
        settings, rollout = self._settings, self._rollout
        credit = advantages(
            rollout.values,
            rollout.rewards,
            rollout.acted,
            rollout.ended,
            settings.discount,
            settings.gae_lambda,
        )
        decisions = credit.complete.flatten().nonzero().flatten()
        statistics = self._train(decisions, credit.advantages.flatten(), progress) if len(decisions) else {}
        self.steps += len(decisions)
        self._rollouts += 1
        rollout.carry_over(credit)
        self._slot = 1
        return statistics

    def _train(self, decisions: Tensor, advantages: Tensor, progress: float) -> dict[str, float]:
        settings, rollout = self._settings, self._rollout
        targets = advantages + rollout.values.flatten()
        spread, mean = torch.std_mean(advantages[decisions], correction=0)
        advantages = (advantages - mean) / (spread + 1e-8)
        stored = (rollout.features, rollout.legal, rollout.actions, rollout.log_probabilities)
        columns = [*(tensor.flatten(0, 1) for tensor in stored), advantages, targets]
        learning_rate = self._optimiser.param_groups[0]["lr"] = scheduled(settings.learning_rate, progress)
        entropy_bonus = scheduled(settings.entropy, progress)

        history = []
        for _ in range(settings.epochs):
            shuffled = decisions[
                torch.randperm(len(decisions), generator=self._generator, device=self._device)
            ]
            for batch in shuffled.tensor_split(math.ceil(len(decisions) / settings.minibatch)):
                features, legal, actions, old, gain, target = (
                    column.index_select(0, batch) for column in columns
                )
                log_probabilities, values = self._network(features, legal)
                losses = ppo_losses(log_probabilities, values, actions, old, gain, target, settings.clip)
                loss = (
                    losses.policy_loss
                    + settings.value_weight * losses.value_loss
                    - entropy_bonus * losses.entropy
                )
                self._optimiser.zero_grad()
                loss.backward()
                torch.nn.utils.clip_grad_norm_(self._parameters, settings.max_gradient_norm)
                self._optimiser.step()
                history.append(torch.stack(losses).detach())
        means = torch.stack(history).mean(0).tolist()
        return dict(zip(Losses._fields, means, strict=True)) | {"learning_rate": learning_rate}

    def freeze(self) -> Policy:
        return Policy(self._card, deepcopy(self._network).requires_grad_(False))

    def save(self) -> dict[str, Tensor]:
        saved = {"steps": torch.tensor(self.steps), "rollouts": torch.tensor(self._rollouts)}
        saved |= under("network", self._network.state_dict()) | under("carried", self._rollout.carried())
        for index, moments in self._optimiser.state_dict()["state"].items():
            saved |= under(f"optimiser/{index}", moments)
        return saved

    def restore(self, saved: Mapping[str, Tensor], same_matches: bool) -> None:
        self.steps, self._rollouts = int(saved["steps"]), int(saved["rollouts"])
        self._network.load_state_dict(within("network", saved))
        moments = {index: within(f"optimiser/{index}", saved) for index in range(len(self._parameters))}
        state = {index: found for index, found in moments.items() if found}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})
        if same_matches:
            for name, tensor in self._rollout.carried().items():
                tensor.copy_(saved[f"carried/{name}"])
