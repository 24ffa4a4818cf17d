"""Acting into a rollout."""

from abc import abstractmethod
from collections.abc import Mapping

import torch
from torch import Tensor

from arena.accel.machine import on_host
from arena.learn.rollout import Rollout, RolloutPlace
from arena.nn.distributions import Distribution
from arena.nn.policy import Policy
from arena.nn.preprocessing import TensorSpec
from arena.players.player import Player
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

ActingOutput = tuple[Distribution, Tensor, Tensor]
"""The distribution to draw from, with the network's outputs and values."""


class Collector(Player):
    """A player that writes its decisions into a rollout."""

    rollout: Rollout
    generator: torch.Generator
    _tick: int

    @property
    @abstractmethod
    def discount(self) -> float: ...

    @abstractmethod
    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: RolloutPlace) -> ActingOutput:
        """Run the network for a decision, and keep its inputs at that place in the rollout."""

    @abstractmethod
    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        """The values of all its rows, for matches that have timed out. Nothing is kept."""

    def _make_rollout(
        self, policy: Policy, spec: GameSpec, ticks: int, rows: int, inputs: Mapping[str, TensorSpec]
    ) -> None:
        actions = spec.actions(policy.card.role)
        choices = {
            "legal": TensorSpec((actions.flags,), torch.bool),
            "actions": TensorSpec((actions.width,), policy.distribution.dtype),
        }
        self.rollout = Rollout(ticks, rows, {**inputs, **choices}, self.generator.device)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rollout, slot, device = self.rollout, 1 + self._tick, self.generator.device
        rollout.acted[slot] = wanted
        if self.idle(wanted):
            return
        places = self.narrowed(wanted)
        rows, wanted = rows[places], wanted[places]
        at = slot, places if isinstance(places, slice) else places.to(device)
        rollout.kept["legal"][at] = legal = sim.legal(rows)[:, : rollout.kept["legal"].shape[2]].to(device)
        distribution, outputs, rollout.values[at] = self._forward(sim, rows, wanted, at)
        actions, rollout.log_probabilities[at] = distribution.draw(outputs, legal, self.generator)
        rollout.kept["actions"][at] = actions
        sim.submit(rows, wanted, distribution.for_the_game(actions))

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        rollout, slot = self.rollout, 1 + self._tick
        rollout.rewards[slot] = sim.rewards.flatten().index_select(0, rows)  # `take` is slow on a window
        rollout.ended[slot], cut_short = endings(sim, rows)
        if cut_short is not None:
            last_values = self._final_values(sim, rows, cut_short)
            rollout.rewards[slot] += self.discount * last_values * cut_short.to(last_values.device)
        self._tick += 1


def endings(sim: Simulator, rows: Tensor) -> tuple[Tensor, Tensor | None]:
    """Which rows' matches are over, and which were cut short with a future, if any may have been."""
    ended = sim.over.contiguous().index_select(0, rows // len(sim.spec.seats))
    # A GPU is not asked whether any match timed out. It values them all, if the game has a limit of its own.
    may_have_timed_out = sim.timed_out.any() if on_host(sim.device) else sim.spec.max_ticks is not None
    if not may_have_timed_out:
        return ended, None
    return ended, (sim.timed_out[:, None] & ~sim.done).take(rows)
