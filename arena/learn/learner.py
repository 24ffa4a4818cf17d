"""The one interface between a league and a learning algorithm. docs/algorithms.md shows how to write one."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from arena.accel.backend import Backend
from arena.accel.graphs import Graphed
from arena.accel.machine import on_host
from arena.distributed.communicator import ALONE, Communicator
from arena.errors import GameError, InputError
from arena.learn.collector import ActingOutput, Collector
from arena.learn.critic import Critic
from arena.learn.optimiser import average_gradients, load_state_tensors, state_as_tensors
from arena.learn.returns import advantages
from arena.learn.rollout import Batch, RolloutPlace
from arena.learn.settings import LearnerSettings, scheduled
from arena.learn.statistics import RunningMeans, pool_statistics
from arena.learn.traced_network import TracedNetwork, observer
from arena.nn.normaliser import Normaliser
from arena.nn.policy import Outputs, Policy, PolicyCard
from arena.nn.preprocessing import TensorSpec, bytes_of
from arena.nn.tensor_file import under, within
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

BYTES_BESIDE_INPUTS = 64  # of a decision: its action, value, reward and advantage, and its match's result


class Diverged(InputError):
    """Learning has produced NaN or infinity. The message names the cause."""


class DivergedByGame(Diverged, GameError):
    """An observation or a reward is the cause."""


@dataclass(frozen=True)
class LearnerContext:
    """All that a learner is made from."""

    policy: Policy
    settings: Any
    spec: GameSpec
    ticks: int
    """Played between updates."""
    generator: torch.Generator
    critic: Critic = "shared"
    seed: int = 0
    backend: Backend = Backend.TORCH
    communicator: Communicator = ALONE


class Evaluation(NamedTuple):
    """What the present network makes of a batch, with gradients. Each has a row for each decision."""

    log_probs: Tensor
    """Of the actions that were taken."""
    entropy: Tensor
    values: Tensor
    features: Tensor
    """What the last layer sees."""
    outputs: Tensor
    """Each action's log-probability or, if it is continuous, its mean."""


class Learner(Collector):
    """A player that improves. It plays its policy into a rollout, and `update` then learns from that.

    Attributes that are modules, parameters or torch optimisers are moved to its device, kept alike on all
    ranks, and saved in checkpoints.
    """

    Settings: ClassVar[type[LearnerSettings]] = LearnerSettings
    outputs: ClassVar[Outputs] = "policy"
    """What its network's last layer stands for, and so how its snapshots play."""
    tolerates_bfloat16: ClassVar[bool] = False
    prefers_patterns: ClassVar[bool] = False
    """Use the pattern encoder by default on small boards."""
    slow_game_settings: ClassVar[Mapping[str, Any]] = {"minibatch": 512}
    """Defaults for an outside env, whose steps cost a thousand times more, and so must each teach more."""
    settings_after_imitation: ClassVar[Mapping[str, Any]] = {}
    """Defaults for a policy that has been taught, which those for an untrained one would soon undo."""

    def __init__(self, context: LearnerContext) -> None:
        super().__init__()
        self.policy, self.settings, self.generator = context.policy, context.settings, context.generator
        self.device, self._context = context.generator.device, context
        self.policy.modules().to(self.device)
        self.steps = 0
        """Decisions trained on, each counted once, on all ranks."""
        self.progress = 0.0
        """From 0 to 1 over the run's first budget."""
        self._actor = TracedNetwork(self.policy.network, observer(self.policy.card.view))
        self.input_specs = dict(self._actor.specs)
        self.counted_ticks = torch.zeros(context.ticks, dtype=torch.bool, device=self.device)
        """The ticks of the next rollout whose observations go into the running statistics."""
        acting = (
            getattr(type(self), name) for name in ("act", "after_tick", "before_rollout", "after_rollout")
        )
        self.graph_safe = all(method.__module__.startswith("arena.") for method in acting)
        self._metrics = RunningMeans()
        self._begin_rollout(0)

    # What an algorithm writes, and what it calls.

    @abstractmethod
    def update(self) -> None:
        """Learn from the last rollout. Every rank calls it at once."""

    def estimate_advantages(self, gae_lambda: float) -> None:
        """Fill in the `advantages` and `returns` of the batches to come."""
        self.rollout.advantages.copy_(self._advantages(gae_lambda))
        torch.add(self.rollout.advantages, self.rollout.values, out=self.rollout.returns)
        torch.arange(2, out=self.policy.network.value_scale)  # its values now mean returns

    def minibatches(self, size: int | None = None) -> Iterator[Batch]:
        """The rollout's decisions, shuffled. Every rank gets as many batches, so one may be empty."""
        rollout = self.rollout
        size = min(-(-(size or self.settings.minibatch) // len(self._decisions)), rollout.acted.numel())
        count = min(-(-max(self._decisions) // size), rollout.most_batches)
        fixed_size = None if rollout.recurrent or on_host(self.device) else size
        for batch in rollout.batches(count, fixed_size, self.generator):
            self._metrics.paused = not len(batch.tensors[0])
            yield batch
        self._metrics.paused = False

    def evaluate(self, batch: Any) -> Any:
        """The batch's `Evaluation`."""
        distribution, features = self.policy.distribution, self._actor.features(batch)
        outputs, values = self.policy.network.heads(features)
        given = distribution.parameters_from(outputs, batch.action_mask)
        log_probs = distribution.log_probability(given, batch.actions)
        return Evaluation(log_probs, distribution.entropy(given), values, features, given.T)

    def parameters(self) -> list[nn.Parameter]:
        """The policy's, then those of its modules and parameters, in the order that they were assigned."""
        return list(nn.ModuleList([self.policy.modules(), self._extra_modules()]).parameters())

    def scheduled(self, schedule: float | Sequence[float]) -> float:
        """A number as it is, or the present point on the line from `[start, end]`."""
        return scheduled(schedule, self.progress)

    def log(self, **metrics: Tensor | float) -> None:
        """Their means over this update go to TensorBoard and the callbacks."""
        self._metrics.add(metrics)

    # What a league asks of the class, before any learner is made.

    @classmethod
    def defaults(cls, spec: GameSpec, role: str, encoder: str) -> dict[str, Any]:
        """Keys of the learner's table, and perhaps of `run`, that suit this game. The league file wins."""
        return {"settings": dict(cls.slow_game_settings) if spec.pace else {}}

    @classmethod
    def defaults_for_an_equilibrium(cls, spec: GameSpec) -> dict[str, dict[str, Any]]:
        """Tables to lay over those, where good play must mix its moves."""
        return {}

    @classmethod
    def card_keys(cls, spec: GameSpec, settings: Any) -> dict[str, Any]:
        """What its policies' files say of their outputs and values."""
        return {"outputs": cls.outputs, "discount": settings.discount}

    @classmethod
    def check(cls, card: PolicyCard, settings: Any, critic: Critic) -> None:
        """Raise an `InputError` if it cannot learn this policy."""
        if critic != "shared":
            raise InputError(f"{cls.__name__} has no critic of its own. Leave that key out, or use PPO.")

    @classmethod
    def bytes_needed(
        cls, settings: Any, inputs: Sequence[TensorSpec], rows: int, ticks: int
    ) -> dict[str, int]:
        """For its experience, by the key that would lower it."""
        return {"run.matches or run.ticks": rows * ticks * (bytes_of(inputs) + BYTES_BESIDE_INPUTS)}

    @classmethod
    def warm_up(cls, spec: GameSpec, policy: Policy) -> None:
        """Compile whatever it will need, before the run's clock starts."""

    # What a league asks of a learner.

    def finish_building(self) -> None:
        """Take charge of the attributes that `__init__` assigned."""
        self._extras = self._extra_modules().to(self.device)
        self._first_extras = deepcopy(self._extras.state_dict())
        self._optimisers = [
            value for value in vars(self).values() if isinstance(value, torch.optim.Optimizer)
        ]
        self._parameters = self.parameters()
        for optimiser in self._optimisers:
            optimiser.register_step_pre_hook(partial(average_gradients, self._context.communicator))

    @property
    def stack_key(self) -> Hashable | None:
        """Equal for learners that can act as one batch."""
        usual = self.graph_safe and type(self).act is Collector.act and self.policy.network.is_perceptron
        return (self.policy.build, self.discount) if usual else None

    @property
    def discount(self) -> float:
        return float(self.settings.discount)

    @property
    def published(self) -> Policy:
        """What its snapshots are copies of."""
        return self.policy

    @property
    def graphs(self) -> Sequence[Graphed]:
        return ()

    def take_seats(self, spec: GameSpec, rows: int) -> None:
        """Get ready to hold that many fixed seats. Experience that awaits earlier matches is dropped."""
        self._make_rollout(self.policy, spec, self._context.ticks, rows, self.input_specs)

    def before_rollout(self) -> None:
        self._tick = 0

    def count_decisions(self) -> int:
        """How many new ones the last rollout has given this rank to learn from."""
        return self.rollout.find_complete()

    def normalisers(self) -> list[Normaliser]:
        """The running statistics of observations, which ranks pool before each update."""
        return [self.policy.network.normaliser]

    def learn(self, decisions: Sequence[int], progress: float) -> None:
        """`decisions` is what `count_decisions` gave on each rank."""
        self._decisions, self.progress = decisions, progress
        self.steps += sum(decisions)
        if any(decisions):
            self.update()
        self._after_update()
        self._begin_rollout(self._rollouts + 1)

    def take_metrics(self) -> dict[str, float]:
        """Of the last update. It raises `Diverged` if they or the weights are no longer finite."""
        self._metrics.paused = False
        tensors = (*self._parameters, *self.policy.network.normaliser.buffers())
        # It travels from the device with the others.
        self.log(
            _finite=torch.cat([tensor.detach().flatten() for tensor in tensors]).isfinite().all().float()
        )
        metrics = self._metrics.take()
        if not (metrics.pop("_finite") and all(map(math.isfinite, metrics.values()))):
            raise self._divergence()
        return metrics

    def take_weights(self, tensors: dict[str, Tensor]) -> None:
        """Its critic, optimiser and experience stay as they are."""
        for policy in (self.policy, self.published):
            policy.take_tensors(tensors)

    def start_again(self, origin: Policy) -> None:
        """Become that policy, with all that was learned since forgotten. Only the count of steps goes on."""
        self.take_weights(origin.tensors())
        self._extras.load_state_dict(self._first_extras)
        self._restore_optimisers({})
        self._begin_rollout(0)
        self._forget_experience()

    def take_over(self, steps: int, value_scale: Tensor) -> None:
        """Go on from an imitator that has trained this policy for so many steps, with values so scaled."""
        self.steps = steps
        self._begin_rollout(1)  # the observation statistics are settled already
        self._adopt_values(*value_scale.tolist())
        self._first_extras = deepcopy(self._extras.state_dict())

    @torch.no_grad()
    def _adopt_values(self, zero: float, unit: float) -> None:
        """Make the last layer give plain returns."""
        head, rows = self.policy.network.head, slice(0 if self.outputs == "action_values" else -1, None)
        if unit:
            head.weight[rows] *= unit
            head.bias[rows] *= unit
            head.bias[-1] += zero
        self.policy.network.value_scale.copy_(torch.tensor([0, 1]))

    def save(self) -> dict[str, Tensor]:
        """What is alike on all ranks."""
        saved = {"steps": torch.tensor(self.steps), "rollouts": torch.tensor(self._rollouts)}
        saved["progress"] = torch.tensor(self.progress, dtype=torch.float64)
        for number, optimiser in enumerate(self._optimisers):
            saved |= under(f"optimisers/{number}", state_as_tensors(optimiser))
        if self.published is not self.policy:
            saved |= under("published", self.published.tensors())
        return saved | under("network", self.policy.tensors()) | under("others", self._extras.state_dict())

    def carried(self) -> dict[str, Tensor]:
        """Experience that awaits the next ticks of this rank's matches, in place."""
        return self.rollout.carried()

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        self.steps, self.progress = int(saved["steps"]), float(saved.get("progress", 0))  # new in format 5
        self._begin_rollout(int(saved["rollouts"]))
        self.policy.take_tensors(within("network", saved))
        self.published.take_tensors(within("published", saved) or within("network", saved))
        try:
            self._extras.load_state_dict(within("others", saved))
        except RuntimeError:
            raise InputError(
                f"{type(self).__name__}'s modules no longer fit the checkpoint. "
                "Undo the change, or begin a new run with start_from."
            ) from None
        self._restore_optimisers(saved)

    def _advantages(self, gae_lambda: float) -> Tensor:
        return advantages(*self.rollout.history, self.discount, gae_lambda)

    def _restore_optimisers(self, saved: Mapping[str, Tensor]) -> None:
        for number, optimiser in enumerate(self._optimisers):
            load_state_tensors(optimiser, within(f"optimisers/{number}", saved))

    def _extra_modules(self) -> nn.ModuleList:
        attributes = [value for name, value in vars(self).items() if name != "_extras"]
        modules = [value for value in attributes if isinstance(value, nn.Module)]
        loose = [value for value in attributes if isinstance(value, nn.Parameter)]
        return nn.ModuleList([*modules, *([nn.ParameterList(loose)] if loose else [])])

    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: RolloutPlace) -> ActingOutput:
        output = self._actor.act(sim, rows, wanted, self.rollout, at, self._counted(wanted))
        return self.policy.distribution, output.outputs, output.values

    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        return self._actor.peek(sim, rows, wanted).values

    def _after_update(self) -> None:
        self.rollout.carry_over()

    def _forget_experience(self) -> None:
        self.rollout.acted[0] = False

    def _experience(self) -> tuple[Iterable[Tensor], Tensor]:
        """The inputs and the rewards that it has been learning from."""
        return [self.rollout.kept[name] for name in self.input_specs], self.rollout.rewards

    def _begin_rollout(self, number: int) -> None:
        """Update the normaliser on one tick of each rollout, in rotation, as matches may run in lockstep."""
        self._rollouts, self._tick = number, 0
        self.counted_ticks.fill_(number == 0)[number % self._context.ticks] = True

    def _counted(self, wanted: Tensor) -> Tensor | None:
        """Which rows go into the observation statistics on this tick, if any may."""
        counted = self.counted_ticks[self._tick]
        return None if self.idle(counted) else wanted.to(self.device) & counted

    def _divergence(self) -> Diverged:
        inputs, rewards = self._experience()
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


def update_all(learners: Sequence[Learner], progress: Sequence[float], ranks: Communicator = ALONE) -> None:
    """Train each on its last rollout. The ranks first tell one another how much each has to learn from."""
    decisions = torch.zeros(len(learners), ranks.size, dtype=torch.float64)
    decisions[:, ranks.number] = decisions.new_tensor(
        [each.count_decisions() * ranks.size for each in learners]
    )
    pool_statistics(
        ranks, [stats for learner in learners for stats in learner.normalisers()], decisions.view(-1)
    )
    for learner, by_rank, along in zip(learners, decisions.long().tolist(), progress, strict=True):
        learner.learn(by_rank, along)
