"""Playing into a rollout."""

from abc import abstractmethod
from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor

from arena.learn.learner import endings
from arena.learn.rollout import Rollout
from arena.players.distributions import Distribution
from arena.players.player import Places, Player
from arena.players.policy import Policy
from arena.players.senses import Form
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator


class Judgement(NamedTuple):
    distribution: Distribution
    outputs: Tensor
    values: Tensor


class Collector(Player):
    """A PPO learner is one, and so is a troupe of them."""

    rollout: Rollout
    discount: float
    _generator: torch.Generator
    _tick: int

    @abstractmethod
    def _judge(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: tuple[int, Places]) -> Judgement:
        """Take part in a decision, and keep its inputs at that place in the rollout."""

    @abstractmethod
    def _appraise(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        """The values of all its rows. Nothing is kept."""

    def _make_room(
        self, policy: Policy, setup: Setup, ticks: int, rows: int, inputs: Mapping[str, Form]
    ) -> None:
        actions = setup.actions(policy.card.role)
        choices = {
            "legal": Form((actions.flags,), torch.bool),
            "actions": Form((actions.width,), policy.distribution.dtype),
        }
        self.rollout = Rollout(ticks, rows, {**inputs, **choices}, self._generator.device)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rollout, slot, device = self.rollout, 1 + self._tick, self._generator.device
        rollout.acted[slot] = wanted
        if self.idle(wanted):
            return
        places = self.narrowed(wanted)
        rows, wanted = rows[places], wanted[places]
        at = slot, places if isinstance(places, slice) else places.to(device)
        rollout.kept["legal"][at] = legal = sim.legal(rows)[:, : rollout.kept["legal"].shape[2]].to(device)
        distribution, outputs, rollout.values[at] = self._judge(sim, rows, wanted, at)
        actions, rollout.log_probabilities[at] = distribution.draw(outputs, legal, self._generator)
        rollout.kept["actions"][at] = actions
        sim.submit(rows, wanted, distribution.for_the_game(actions))

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        rollout, slot = self.rollout, 1 + self._tick
        rollout.rewards[slot] = sim.rewards.take(rows)
        rollout.ended[slot], cut_short = endings(sim, rows)
        if cut_short is not None:
            last_values = self._appraise(sim, rows, cut_short)
            rollout.rewards[slot] += self.discount * last_values * cut_short.to(last_values.device)
        self._tick += 1
