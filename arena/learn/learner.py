"""What a league asks of a player that improves."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping
from copy import deepcopy

import torch
from torch import Tensor, nn

from arena.errors import InputError
from arena.players.network import VALUE_SCALE
from arena.players.player import Player
from arena.players.policy import Policy
from arena.players.tensor_file import under, within
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator


class Diverged(InputError):
    """Learning has produced NaN or infinity. The message names the cause."""


class Learner(Player):
    """Gathers experience as it plays, on the generator's device. It knows no league, file or terminal."""

    def __init__(self, policy: Policy, others: Iterable[nn.Module], ticks: int, generator: torch.Generator):
        """It learns after every `ticks` ticks. The `others` are trained with the policy."""
        super().__init__()
        self.policy = policy
        self.steps = 0
        """Decisions trained on, each counted once."""
        self._rollouts, self._ticks, self._tick = 0, ticks, 0
        self._generator, self._device = generator, generator.device
        self._others = nn.ModuleList(others).to(self._device)
        self._parameters = [*policy.modules().to(self._device).parameters(), *self._others.parameters()]
        self._optimiser = torch.optim.Adam(self._parameters, eps=1e-5, fused=True)
        self._first_others = deepcopy(self._others.state_dict())

    @abstractmethod
    def take_seats(self, setup: Setup, rows: int) -> None:
        """Get ready to hold that many fixed seats. Experience that awaits earlier matches is dropped."""

    def learn(self, progress: float) -> dict[str, float]:
        """Train on the play since the last call. `progress` runs from 0 to 1 over the schedules."""
        statistics = self._train(progress)
        numbers = [*self._parameters, *self.policy.network.normaliser.buffers()]
        numbers.append(torch.tensor([0.0, *statistics.values()]))
        if not all(part.isfinite().all() for part in numbers):
            raise Diverged(self._why_diverged())
        self._rollouts, self._tick = self._rollouts + 1, 0
        return statistics

    def start_again(self, origin: Policy) -> None:
        """Become that policy, with all that was learned since forgotten. Only the count of steps goes on."""
        self.policy.take_tensors(origin.tensors())
        self._others.load_state_dict(self._first_others)
        self._optimiser.state.clear()
        self._rollouts = 0
        self._forget()

    def save(self) -> dict[str, Tensor]:
        saved = {"steps": torch.tensor(self.steps), "rollouts": torch.tensor(self._rollouts)}
        saved |= under("network", self.policy.tensors()) | under("others", self._others.state_dict())
        for index, moments in self._optimiser.state_dict()["state"].items():
            saved |= under(f"optimiser/{index}", moments)
        return saved

    def restore(self, saved: Mapping[str, Tensor], same_matches: bool) -> None:
        """Unless the `same_matches` go on, experience that awaits their next ticks is dropped."""
        self.steps, self._rollouts = int(saved["steps"]), int(saved["rollouts"])
        self.policy.take_tensors(within("network", saved))
        # Checkpoints before format 3 lack the networks' scales of value.
        scales = {name: own for name, own in self._others.state_dict().items() if name.endswith(VALUE_SCALE)}
        self._others.load_state_dict(scales | within("others", saved))
        moments = {index: within(f"optimiser/{index}", saved) for index in range(len(self._parameters))}
        state = {index: found for index, found in moments.items() if found}
        self._optimiser.load_state_dict(self._optimiser.state_dict() | {"state": state})

    @abstractmethod
    def _forget(self) -> None:
        """Drop the experience that is held."""

    @abstractmethod
    def _train(self, progress: float) -> dict[str, float]: ...

    @abstractmethod
    def _experience(self) -> tuple[Iterable[Tensor], Tensor]:
        """The inputs and the rewards that it has been learning from."""

    def _descend(self, loss: Tensor, learning_rate: float, max_gradient_norm: float) -> None:
        self._optimiser.param_groups[0]["lr"] = learning_rate
        self._optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, max_gradient_norm, foreach=True)
        self._optimiser.step()

    def _takes_statistics(self) -> bool:
        """One tick a rollout is enough. It moves on each time, as matches of fixed length run in lockstep."""
        return self._rollouts == 0 or self._tick == self._rollouts % self._ticks

    def _why_diverged(self) -> str:
        inputs, rewards = self._experience()
        if not all(part.isfinite().all() for part in inputs):
            return (
                "the game gave it an observation that is NaN or infinite. `arena check` looks for the step."
            )
        if not rewards.isfinite().all():
            return "the game paid it a reward that is NaN or infinite. `arena check` looks for the step."
        if rewards.abs().max() > 1e9:
            return f"rewards as large as {rewards.abs().max():.3g} overflow its loss. Scale them down."
        own = "Check its encoder, or lower" if self.policy.card.network.code else "Lower"
        return (
            f"its loss became NaN or infinite, from finite observations and rewards. {own} its learning_rate."
        )


def endings(sim: Simulator, rows: Tensor) -> tuple[Tensor, Tensor | None]:
    """Which rows' matches are over, and which were cut short with a future, if any may have been."""
    ended = sim.over.repeat_interleave(len(sim.setup.seats)).take(rows)
    if sim.setup.compiled and sim.setup.max_ticks is None:
        return ended, None
    # Asking a GPU whether any match timed out would cost more than valuing them all.
    if sim.device.type == "cpu" and not sim.timed_out.any():
        return ended, None
    return ended, (sim.timed_out[:, None] & ~sim.done).take(rows)
