"""What a trainer asks of the player that gathers its experience."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping

import torch
from torch import Tensor

from arena.accel.machine import on_host
from arena.learn.context import LearnerContext
from arena.learn.experience.experience import Experience
from arena.learn.statistics import RunningMeans
from arena.nn.normaliser import Normaliser
from arena.players.player import Player
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec


class Actor(Player):
    """Plays the policy that is being trained, and keeps its decisions in its `experience`."""

    experience: Experience
    graph_safe = True
    stack_key: Hashable = None
    """Equal for actors that can act as one batch."""

    def __init__(self, context: LearnerContext) -> None:
        super().__init__()
        self.context, self.policy, self.generator = context, context.policy, context.generator
        self.device, self.discount = context.generator.device, float(context.settings.discount)
        self.normalisers: list[Normaliser] = [self.policy.network.normaliser]
        """The running statistics of observations, which ranks pool before each update."""
        self.counted_ticks = torch.zeros(context.ticks, dtype=torch.bool, device=self.device)
        """The ticks of the next rollout whose observations go into those."""
        self.progress = 0.0
        """Of the last update, from 0 to 1."""
        self.metrics = RunningMeans()
        """Its own and its learner's."""
        self.begin_rollout(0)

    @abstractmethod
    def take_seats(self, spec: GameSpec, rows: int) -> None:
        """Get ready to hold that many fixed seats. Experience that awaits earlier matches is dropped."""

    def begin_rollout(self, number: int) -> None:
        """Update the normaliser on one tick of each rollout, in rotation, as matches may run in lockstep."""
        self.rollouts, self._tick = number, 0
        self.counted_ticks.fill_(number == 0)[number % self.context.ticks] = True

    def before_rollout(self) -> None:
        self._tick = 0

    def count_decisions(self) -> int:
        """How many new ones the last rollout has given this rank to learn from."""
        return self.experience.count_new()

    def carried(self) -> dict[str, Tensor]:
        return self.experience.carried()

    def state(self) -> dict[str, Tensor]:
        """For a checkpoint. It is alike on all ranks."""
        return {
            "rollouts": torch.tensor(self.rollouts),
            "progress": torch.tensor(self.progress, dtype=torch.float64),
        }

    def take_state(self, saved: Mapping[str, Tensor]) -> None:
        self.begin_rollout(int(saved["rollouts"]))
        self.progress = float(saved.get("progress", 0))  # new in format 5

    def _counted(self, wanted: Tensor) -> Tensor | None:
        """Which rows go into the observation statistics on this tick, if any may."""
        counted = self.counted_ticks[self._tick]
        return None if self.idle(counted) else wanted.to(self.device) & counted


def endings(sim: Simulator, rows: Tensor) -> tuple[Tensor, Tensor | None]:
    """Which rows' matches are over, and which were cut short with a future, if any may have been."""
    ended = sim.over.contiguous().index_select(0, rows // len(sim.spec.seats))
    # A GPU is not asked whether any match timed out. It values them all, if the game has a limit of its own.
    may_have_timed_out = sim.timed_out.any() if on_host(sim.device) else sim.spec.max_ticks is not None
    if not may_have_timed_out:
        return ended, None
    return ended, (sim.timed_out[:, None] & ~sim.done).take(rows)
