"""The usual actor: it draws from its policy, and writes each decision into a rollout."""

import torch
from torch import Tensor

from arena.learn.actors.actor import Actor, endings
from arena.learn.actors.traced_network import TracedNetwork
from arena.learn.context import LearnerContext
from arena.learn.experience.rollout import Rollout, RolloutPlace
from arena.nn.distributions import Distribution
from arena.nn.executors.choice import is_perceptron
from arena.nn.preprocessing import TensorSpec
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

ActingOutput = tuple[Distribution, Tensor, Tensor]
"""The distribution to draw from, with the network's outputs and values."""


class RolloutActor(Actor):
    experience: Rollout

    def __init__(self, context: LearnerContext, purpose: str = "policy") -> None:
        """Its memory is kept apart from that of networks with another `purpose`."""
        super().__init__(context)
        view = self.policy.card.view
        self.traced = TracedNetwork(
            self.policy.executor, lambda sim, *rows: sim.observe(view, *rows), "", purpose
        )
        self.input_specs = dict(self.traced.specs)
        if purpose == "policy" and is_perceptron(self.policy.network):
            self.stack_key = self.policy.build, self.discount

    def take_seats(self, spec: GameSpec, rows: int, ticks: int | None = None) -> None:
        actions = spec.actions(self.policy.card.role)
        choices = {
            "legal": TensorSpec((actions.flags,), torch.bool),
            "actions": TensorSpec((actions.width,), self.policy.distribution.dtype),
        }
        self.experience = Rollout(ticks or self.context.ticks, rows, self.input_specs | choices, self.device)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rollout, slot, device = self.experience, 1 + self._tick, self.device
        rollout.acted[slot] = wanted
        if self.idle(wanted):
            return
        places = self.narrowed(wanted)
        rows, wanted = rows[places], wanted[places]
        at = slot, places if isinstance(places, slice) else places.to(device)
        rollout.kept["legal"][at] = legal = sim.legal(rows)[:, : rollout.kept["legal"].shape[2]].to(device)
        distribution, outputs, rollout.values[at] = self._forward(sim, rows, wanted, at)
        draw = self.policy.executor.draw
        actions, rollout.log_probabilities[at] = draw(distribution, outputs, legal, self.generator)
        rollout.kept["actions"][at] = actions
        sim.submit(rows, wanted, distribution.for_the_game(actions))

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        rollout, slot = self.experience, 1 + self._tick
        rollout.rewards[slot] = sim.rewards.flatten().index_select(0, rows)  # `take` is slow on a window
        rollout.ended[slot], cut_short = endings(sim, rows)
        if cut_short is not None:
            last_values = self._final_values(sim, rows, cut_short)
            rollout.rewards[slot] += self.discount * last_values * cut_short.to(last_values.device)
        self._tick += 1

    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: RolloutPlace) -> ActingOutput:
        """Run the network for a decision, and keep its inputs at that place in the rollout."""
        output = self.traced.act(sim, rows, wanted, self.experience, at, self._counted(wanted))
        return self.policy.distribution, output.outputs, output.values

    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        """The values of all its rows, for matches that have timed out. Nothing is kept."""
        return self.traced.peek(sim, rows, wanted).values
