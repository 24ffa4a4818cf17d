"""An actor, its experience and a learner, put together. It is all that a league knows of learning."""

import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from arena.distributed.communicator import ALONE, Communicator
from arena.errors import GameError, InputError
from arena.learn.actors.actor import Actor
from arena.learn.context import LearnerContext
from arena.learn.learner import Learner, own_modules, own_optimisers
from arena.learn.optimiser import average_gradients, load_state_tensors, state_as_tensors
from arena.learn.statistics import pool_statistics
from arena.nn.policy import Policy
from arena.nn.tensor_file import under, within


class Diverged(InputError):
    """Learning has produced NaN or infinity. The message names the cause."""


class DivergedByGame(Diverged, GameError):
    """An observation or a reward is the cause."""


class Trainer:
    def __init__(
        self,
        algorithm: type[Learner],
        context: LearnerContext,
        actor: Callable[[LearnerContext], Actor] | None = None,
    ) -> None:
        """With no `actor`, the algorithm's own plays. New modules start alike on every rank."""
        self.policy, device = context.policy, context.generator.device
        self.policy.modules().to(device)
        with torch.random.fork_rng([]):  # torch's global random state is the user's
            torch.default_generator.manual_seed(context.seed)
            self.actor = (actor or algorithm.league_setup.actor)(context)
            self.learner = learner = algorithm(replace(context, actor=self.actor))
        if not hasattr(learner, "policy"):
            raise InputError(f"{algorithm.__name__}.__init__ must begin with super().__init__(context).")
        self._modules = own_modules(learner).to(device)
        self._first_modules, self._parameters = deepcopy(self._modules.state_dict()), learner.parameters()
        self._optimisers = own_optimisers(learner)
        for optimiser in self._optimisers:
            optimiser.register_step_pre_hook(partial(average_gradients, context.communicator))
        learner.finish_building()

    def learn(self, decisions: Sequence[int], progress: float) -> None:
        """`decisions` is what the actor counted on each rank."""
        self.learner.new_decisions, self.actor.progress = decisions, progress
        self.learner.steps += sum(decisions)
        if any(decisions):
            self.learner.update()
        self.actor.experience.carry_over()
        self.actor.begin_rollout(self.actor.rollouts + 1)

    def take_metrics(self) -> dict[str, float]:
        """Of the last update. It raises `Diverged` if they or the weights are no longer finite."""
        means, tensors = self.actor.metrics, (*self._parameters, *self.policy.network.normaliser.buffers())
        numbers, means.paused = torch.cat([tensor.detach().flatten() for tensor in tensors]), False
        means.add({"_finite": numbers.isfinite().all().float()})  # it travels from the device with the others
        metrics = means.take()
        if not (metrics.pop("_finite") and all(map(math.isfinite, metrics.values()))):
            raise self._divergence()
        return metrics

    def take_weights(self, tensors: dict[str, Tensor]) -> None:
        """Its critic, optimiser and experience stay as they are."""
        for policy in (self.policy, self.learner.published):
            policy.take_tensors(tensors)

    def start_again(self, origin: Policy) -> None:
        """Become that policy, with all that was learned since forgotten. Only the count of steps goes on."""
        self.take_weights(origin.tensors())
        self._modules.load_state_dict(self._first_modules)
        self._restore_optimisers({})
        self.actor.begin_rollout(0)
        self.actor.experience.forget()

    def take_over(self, steps: int, value_scale: Sequence[float]) -> None:
        """Go on from a phase of imitation that lasted so many steps, and left values so scaled."""
        self.learner.steps = steps
        self.actor.begin_rollout(1)  # the observation statistics are settled already
        self.learner.adopt_values(*value_scale)
        self._first_modules = deepcopy(self._modules.state_dict())

    def save(self) -> dict[str, Tensor]:
        """What is alike on all ranks."""
        learner = self.learner
        saved = {"steps": torch.tensor(learner.steps)} | self.actor.state() | learner.extra_state()
        for number, optimiser in enumerate(self._optimisers):
            saved |= under(f"optimisers/{number}", state_as_tensors(optimiser))
        if learner.published is not self.policy:
            saved |= under("published", learner.published.tensors())
        return saved | under("network", self.policy.tensors()) | under("others", self._modules.state_dict())

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        self.learner.steps = int(saved["steps"])
        self.actor.take_state(saved)
        self.policy.take_tensors(within("network", saved))
        self.learner.published.take_tensors(within("published", saved) or within("network", saved))
        try:
            self._modules.load_state_dict(within("others", saved))
        except RuntimeError:
            raise InputError(
                f"{type(self.learner).__name__}'s modules no longer fit the checkpoint. "
                "Undo the change, or begin a new run with start_from."
            ) from None
        self._restore_optimisers(saved)

    def _restore_optimisers(self, saved: Mapping[str, Tensor]) -> None:
        for number, optimiser in enumerate(self._optimisers):
            load_state_tensors(optimiser, within(f"optimisers/{number}", saved))
        self.learner.take_extra_state(saved)

    def _divergence(self) -> Diverged:
        inputs, rewards = self.actor.experience.inputs_and_rewards()
        hint = "is NaN or infinite. `arena check` looks for the step."
        if not all(part.isfinite().all() for part in inputs):
            return DivergedByGame(f"the game gave it an observation that {hint}")
        if not rewards.isfinite().all():
            return DivergedByGame(f"the game paid it a reward that {hint}")
        if (largest := rewards.abs().max()) > 1e9:
            return DivergedByGame(f"rewards as large as {largest:.3g} overflow its loss. Scale them down.")
        mend = "Check its encoder, or lower" if self.policy.card.network.code else "Lower"
        return Diverged(
            "its loss became NaN or infinite, from finite observations and rewards. "
            f"{mend} its learning_rate."
        )


def update_all(trainers: Sequence[Trainer], progress: Sequence[float], ranks: Communicator = ALONE) -> None:
    """Train each on its last rollout. The ranks first tell one another how much each has to learn from."""
    actors = [trainer.actor for trainer in trainers]
    decisions = torch.zeros(len(actors), ranks.size, dtype=torch.float64)
    counts = [actor.count_decisions() for actor in actors]
    decisions[:, ranks.number] = decisions.new_tensor(counts) * ranks.size
    pool_statistics(ranks, [each for actor in actors for each in actor.normalisers], decisions.view(-1))
    for trainer, by_rank, along in zip(trainers, decisions.long().tolist(), progress, strict=True):
        trainer.learn(by_rank, along)
