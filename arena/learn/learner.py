"""What a league asks of a player that improves."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from arena.errors import GameError, InputError
from arena.learn.optimiser import Optimiser
from arena.players.network import VALUE_SCALE
from arena.players.normaliser import Normaliser
from arena.players.player import Player
from arena.players.policy import Policy
from arena.players.tensor_file import under, within
from arena.sim.graphs import Graphed, on_host
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator


class Diverged(InputError):
    """Learning has produced NaN or infinity. The message names the cause."""


class Poisoned(Diverged, GameError):
    """The game is the cause."""


class Learner(Player):
    """Gathers experience as it plays, on the generator's device. It knows no league, file or terminal.

    After each rollout, `learn_together` takes it through `review`, its `course` and `conclude`.
    """

    def __init__(
        self,
        policy: Policy,
        others: Iterable[nn.Module],
        ticks: int,
        generator: torch.Generator,
        max_gradient_norm: float,
    ) -> None:
        """It learns after every `ticks` ticks. The `others` are trained with the policy."""
        super().__init__()
        self.policy = policy
        self.steps = 0
        """Decisions trained on, each counted once, on all ranks."""
        self._ticks, self._generator, self._device = ticks, generator, generator.device
        self._others = nn.ModuleList(others).to(self._device)
        self._parameters = [*policy.modules().to(self._device).parameters(), *self._others.parameters()]
        self._first_others = deepcopy(self._others.state_dict())
        self.normalisers: list[Normaliser] = [policy.network.normaliser]
        self.counting = torch.zeros(ticks, dtype=torch.bool, device=self._device)
        """The ticks of the next rollout whose observations go into the statistics."""
        self._statistics: dict[str, float] = {}
        self._begin_rollout(0)

        self._optimiser = Optimiser(self._parameters, max_gradient_norm)
        self.gradient = self._optimiser.gradient
        in_one_shape = not policy.card.network.memory
        self.graphs = (
            Graphed(self._differentiate, generator if in_one_shape else None),
            Graphed(self._optimiser.step, generator),
        )

    @abstractmethod
    def take_seats(self, setup: Setup, rows: int) -> None:
        """Get ready to hold that many fixed seats. Experience that awaits earlier matches is dropped."""

    @abstractmethod
    def review(self) -> int:
        """How many new decisions the last rollout has given it to learn from."""

    @abstractmethod
    def course(self, decisions: Sequence[int], progress: float) -> Iterator[float]:
        """Fills `gradient` for each update in turn, and yields its learning rate.

        `decisions` is what `review` gave on each rank, so all make the same number of updates. `progress`
        runs from 0 to 1 over the schedules.
        """

    def descend(self, learning_rate: float) -> None:
        self._optimiser.learning_rate.fill_(learning_rate)
        self.graphs[1](None)

    def conclude(self) -> dict[str, float]:
        """The statistics of its course."""
        numbers = [
            own.detach().flatten() for own in (*self._parameters, *self.policy.network.normaliser.buffers())
        ]
        if not (torch.cat(numbers).isfinite().all() and all(map(math.isfinite, self._statistics.values()))):
            raise self._divergence()
        self._begin_rollout(self._rollouts + 1)
        return self._statistics

    def before_rollout(self) -> None:
        self._tick = 0

    def start_again(self, origin: Policy) -> None:
        """Become that policy, with all that was learned since forgotten. Only the count of steps goes on."""
        self.policy.take_tensors(origin.tensors())
        self._others.load_state_dict(self._first_others)
        self._optimiser.take_state({})
        self._begin_rollout(0)
        self._forget()

    def save(self) -> dict[str, Tensor]:
        """What is alike on all ranks."""
        saved = {"steps": torch.tensor(self.steps), "rollouts": torch.tensor(self._rollouts)}
        saved |= under("network", self.policy.tensors()) | under("others", self._others.state_dict())
        return saved | under("optimiser", self._optimiser.state())

    def carried(self) -> dict[str, Tensor]:
        """Experience that awaits the next ticks of this rank's matches, in place."""
        return {}

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        self.steps = int(saved["steps"])
        self._begin_rollout(int(saved["rollouts"]))
        self.policy.take_tensors(within("network", saved))
        # Checkpoints before format 3 lack the networks' scales of value.
        scales = {name: own for name, own in self._others.state_dict().items() if name.endswith(VALUE_SCALE)}
        self._others.load_state_dict(scales | within("others", saved))
        self._optimiser.take_state(within("optimiser", saved))

    @abstractmethod
    def _forget(self) -> None:
        """Drop the experience that is held."""

    @abstractmethod
    def _loss(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and figures for the statistics."""

    @abstractmethod
    def _experience(self) -> tuple[Iterable[Tensor], Tensor]:
        """The inputs and the rewards that it has been learning from."""

    def _study(self, source: Hashable, *batch: Tensor) -> list[Tensor]:
        """Fill `gradient` from a batch of places in `source`, and list its figures. It may be empty."""
        if not len(batch[0]):
            self.gradient.zero_()
            return []
        return [own.clone() for own in self.graphs[0](source, *batch)]

    def _differentiate(self, *batch: Tensor) -> list[Tensor]:
        self.gradient.zero_()
        loss, figures = self._loss(*batch)
        loss.backward()
        return [figures.detach()]

    def _begin_rollout(self, number: int) -> None:
        """One tick's statistics are enough. It moves on, as matches of fixed length run in lockstep."""
        self._rollouts, self._tick = number, 0
        self.counting.fill_(number == 0)[number % self._ticks] = True

    def _counted(self, wanted: Tensor) -> Tensor | None:
        """Which rows go into the observation statistics on this tick, if any may."""
        counting = self.counting[self._tick]
        return None if self.idle(counting) else wanted.to(self._device) & counting

    def _divergence(self) -> Diverged:
        inputs, rewards = self._experience()
        hint = "is NaN or infinite. `arena check` looks for the step."
        if not all(part.isfinite().all() for part in inputs):
            return Poisoned(f"the game gave it an observation that {hint}")
        if not rewards.isfinite().all():
            return Poisoned(f"the game paid it a reward that {hint}")
        if rewards.abs().max() > 1e9:
            return Poisoned(
                f"rewards as large as {rewards.abs().max():.3g} overflow its loss. Scale them down."
            )
        own = "Check its encoder, or lower" if self.policy.card.network.code else "Lower"
        return Diverged(
            f"its loss became NaN or infinite, from finite observations and rewards. {own} its learning_rate."
        )


def endings(sim: Simulator, rows: Tensor) -> tuple[Tensor, Tensor | None]:
    """Which rows' matches are over, and which were cut short with a future, if any may have been."""
    ended = sim.over.index_select(0, rows // len(sim.setup.seats))
    if sim.setup.compiled and sim.setup.max_ticks is None:
        return ended, None
    # Asking a GPU whether any match timed out would cost more than valuing them all.
    if on_host(sim.device) and not sim.timed_out.any():
        return ended, None
    return ended, (sim.timed_out[:, None] & ~sim.done).take(rows)
