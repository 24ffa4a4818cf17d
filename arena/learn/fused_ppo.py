"""PPO's advantages and gradient by the CPU kernels, used only where they agree with torch's."""

from typing import Any

import torch
from gymnasium.spaces import Box, Discrete
from torch import Tensor

from arena.learn.context import Critic, LearnerContext
from arena.learn.experience.rollout import Batch, Rollout
from arena.learn.learner import Learner
from arena.learn.losses import Losses
from arena.learn.ppo import PPO
from arena.learn.ppo_settings import PPOSettings
from arena.learn.trainer import Trainer
from arena.nn.architecture import Architecture
from arena.nn.executors.choice import fits_kernels, is_perceptron, kernel_executor
from arena.nn.policy import Policy, PolicyCard
from arena.nn.preprocessing import TensorSpec
from arena.nn.stored_spaces import store
from arena.sim.spec import GameSpec

# The trial update. Every term of the loss has weight in it, and some of its ratios are clipped.
TICKS, ROWS, INPUTS, ACTIONS = 5, 12, 6, 4
SETTINGS = PPOSettings(
    learning_rate=0.01,
    max_gradient_norm=100,
    entropy=0.3,
    magnet=0.4,
    log_barrier=0.2,
    value_weight=0.7,
    clip=0.1,
    epochs=2,
)


class FusedPPO(PPO):
    def _advantages(self, gae_lambda: float) -> Tensor:
        from arena.accel.kernels.mlp import kernel_advantages

        return kernel_advantages(*self.rollout.history, self.settings.discount, gae_lambda)

    def minimise(self, batch: Batch, learning_rate: float) -> None:
        settings = self.settings
        executors: Any = self.policy.executor, (self._magnet or self.policy).executor  # both are the kernels'
        network, magnet = (executor.mlp() for executor in executors)
        scheduled = self._entropy_bonus, self._magnet_weight, self._barrier_weight
        coefficients = settings.clip, settings.value_weight, *map(float, scheduled)
        columns = self.rollout.columns()
        losses = network.ppo_gradient(columns, batch.indices, coefficients, magnet, self._adam.gradient)
        self.log(**dict(zip(Losses._fields, losses, strict=True)))
        self._take_step(learning_rate)


def can_be_fused(algorithm: type[Learner], policy: Policy, critic: Critic) -> bool:
    network = policy.network
    fits = is_perceptron(network) and fits_kernels(network) and policy.distribution.is_one_softmax
    return fits and algorithm is PPO and critic == "shared"


def kernels_agree_with_torch(spec: GameSpec) -> bool:
    """On a small update. So an edit to torch's code takes effect, and a faulty build is not used."""
    by_torch, by_kernels = (_trial_update(algorithm, spec) for algorithm in (PPO, FusedPPO))
    return by_torch.keys() == by_kernels.keys() and all(
        torch.allclose(by_torch[name], by_kernels[name], rtol=2e-3, atol=2e-5) for name in by_torch
    )


def _trial_update(algorithm: type[PPO], spec: GameSpec) -> dict[str, Tensor]:
    """The weights, Adam's state and the metrics, after learning from made-up experience."""
    seen, actions, keys = store(Box(-1, 1, (INPUTS,))), store(Discrete(ACTIONS)), Architecture(hidden=[8, 8])
    card = PolicyCard(game="", options={}, role="", view="", observation=seen, actions=actions, network=keys)
    policy, generator = Policy.untrained(card, 0), torch.Generator().manual_seed(0)
    if algorithm is FusedPPO:
        policy.executor = kernel_executor(policy.network)(policy.network)
    trainer = Trainer(algorithm, LearnerContext(policy, SETTINGS, spec, TICKS, generator))
    actor: Any = trainer.actor
    policy.network.head.weight.data *= 100  # away from its magnet, and from uniform chances

    choices = {"legal": TensorSpec((ACTIONS,), torch.bool), "actions": TensorSpec((1,), torch.int64)}
    rollout = actor.experience = Rollout(TICKS, ROWS, actor.input_specs | choices, generator.device)
    for tensor in (*rollout.kept.values(), rollout.rewards, rollout.weights, rollout.acted, rollout.ended):
        draws = torch.rand(tensor.shape, generator=generator)
        tensor.copy_(draws < 0.6 if tensor.dtype == torch.bool else 2 * draws - 1)
    rollout.log_probabilities -= 1
    rollout.kept["legal"].scatter_(2, rollout.kept["actions"].random_(ACTIONS, generator=generator), True)

    actor.begin_rollout(1)  # the first would refresh the magnet
    with torch.enable_grad():
        trainer.learn([actor.count_decisions()], 0)
    return trainer.save() | {name: torch.tensor(value) for name, value in actor.metrics.take().items()}
