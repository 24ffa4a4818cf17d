"""PPO's actor. Its values may come from a critic's own network, and may be scaled."""

import torch
from torch import Tensor

from arena.learn.actors.critic import CriticInput
from arena.learn.actors.on_policy import ActingOutput, RolloutActor
from arena.learn.actors.traced_network import TracedNetwork
from arena.learn.context import LearnerContext
from arena.learn.experience.rollout import RolloutPlace
from arena.nn.executors.plain import Executor
from arena.nn.network import Network
from arena.nn.normaliser import Normaliser
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec


class ActorCritic(RolloutActor):
    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        card, settings = self.policy.card, context.settings
        self.critic: TracedNetwork | None = None
        if context.critic != "shared":
            self._critic_input = CriticInput(context.critic, card, context.spec)
            activation = settings.critic_activation or card.network.activation
            shape = self._critic_input.architecture.model_copy(update={"activation": activation})
            network = Network.untrained(self._critic_input.space, 0, shape, context.seed).to(self.device)
            executor = Executor(network, self.policy.executor.precision)
            self.critic = TracedNetwork(executor, self._critic_input, "critic_")
            self.input_specs |= self.critic.specs
            self.normalisers.append(network.normaliser)
        self.return_scale = Normaliser(1) if settings.scale_returns else None
        """With it, values count standard deviations from the returns' running mean."""
        self.endings = torch.zeros((), device=self.device)
        """Of the rollout, without time-outs. Only the novelty bonus needs them."""
        if self.critic or self.return_scale or settings.novelty or settings.team_spirit:
            self.stack_key = None

    def take_seats(self, spec: GameSpec, rows: int, ticks: int | None = None) -> None:
        if self.critic:
            self._critic_input.fit(spec)
        super().take_seats(spec, rows, ticks)
        self._team_of_seat, self._rows = torch.tensor(spec.teams, device=self.device), torch.arange(rows)

    def teams(self) -> Tensor:
        """(rows,): a number that the rows of one team in one match share."""
        rows, seats = self._rows.to(self.device), len(self._team_of_seat)
        numbers = rows - rows % seats + self._team_of_seat[rows % seats]
        teams: Tensor = numbers.unique(return_inverse=True)[1]
        return teams

    def before_rollout(self) -> None:
        super().before_rollout()
        self.endings.zero_()

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        self._rows = rows
        if self.context.settings.novelty:
            self.endings += (sim.done & sim.over[:, None]).take(rows).sum().to(self.device)
        super().after_tick(sim, rows)

    def _forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, at: RolloutPlace) -> ActingOutput:
        distribution, outputs, values = super()._forward(sim, rows, wanted, at)
        if self.critic:
            values = self.critic.act(sim, rows, wanted, self.experience, at, self._counted(wanted)).values
        return distribution, outputs, self._as_returns(values)

    def _final_values(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        return self._as_returns((self.critic or self.traced).peek(sim, rows, wanted).values)

    def _as_returns(self, values: Tensor) -> Tensor:
        return self.return_scale.undo(values) if self.return_scale else values
