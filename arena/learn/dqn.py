"""Deep Q-learning: double, duelling, n-step and prioritised."""

from collections.abc import Iterable, Mapping
from copy import deepcopy

import torch
from torch import Tensor

from arena.learn.buffer import Buffer, bytes_a_decision
from arena.learn.learner import Learner, endings
from arena.learn.losses import double_q_targets, q_loss
from arena.learn.returns import n_step_returns
from arena.learn.settings import DQNSettings, scheduled
from arena.players.distributions import EpsilonGreedy
from arena.players.network import Network, State
from arena.players.policy import Policy
from arena.players.recollection import Recollection
from arena.players.senses import Inputs
from arena.sim.setup import Setup
from arena.sim.simulator import Simulator

TICKS_HELD = 4  # the buffer holds at least this many ticks of every seat


class DQN(Learner):
    """The buffer is not saved: after a resume it fills again, and training waits for `warm_up`."""

    def __init__(
        self, policy: Policy, settings: DQNSettings, setup: Setup, ticks: int, generator: torch.Generator
    ) -> None:
        policy.network.value_scale.copy_(torch.tensor([0, 1]))
        self._target = deepcopy(policy.network).requires_grad_(False)
        super().__init__(policy, [self._target], ticks, generator)
        self._settings, self._recollection = settings, Recollection(policy.network)
        self._exploring = EpsilonGreedy(setup.actions(policy.card.role), scheduled(settings.epsilon, 0))
        self._updates, self._owed = 0, 0.0
        self._buffer: Buffer | None = None

    def take_seats(self, setup: Setup, rows: int) -> None:
        self._seats = setup, rows
        forms, actions, settings = self.policy.network.senses.forms, self._exploring.outputs, self._settings
        room = (settings.buffer_megabytes << 20) // bytes_a_decision(forms, actions)
        capacity = max(min(settings.buffer, room), TICKS_HELD * rows)
        if self._buffer is None or self._buffer.capacity < capacity:
            self._buffer, self._counted = Buffer(capacity, forms, actions, self._device), 0
        self._buffer.follow(rows)

    @property
    def buffer(self) -> Buffer:
        assert self._buffer is not None
        return self._buffer

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        network = self.policy.network
        state, inputs, legal = self._look(sim, rows, wanted)
        if self._takes_statistics():
            network.normaliser.update(inputs[0], wanted.to(self._device))
        thought = network.think(inputs, state)
        self._recollection.write(sim, rows, wanted, thought.state)
        actions = self._exploring.choose(
            self._exploring.parameters_from(thought.outputs, legal), self._generator
        )
        self.buffer.add(inputs, legal, actions[:, 0], wanted.to(self._device))
        sim.submit(rows, wanted, actions)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        self.buffer.pay(sim.rewards.take(rows).to(self._device))
        ended, cut_short = endings(sim, rows)
        if cut_short is not None:
            _, inputs, legal = self._look(sim, rows, cut_short)
            cut_short = cut_short.to(self._device)
            legal = legal | ~legal.any(1, keepdim=True)  # a finished match may offer nothing
            self.buffer.add(inputs, legal, torch.zeros_like(rows, device=self._device), cut_short)
        self.buffer.close(ended.to(self._device), cut_short)
        self._tick += 1

    def save(self) -> dict[str, Tensor]:
        counters = {"updates": self._updates, "epsilon": self._exploring.epsilon}
        return super().save() | {name: torch.tensor(value) for name, value in counters.items()}

    def restore(self, saved: Mapping[str, Tensor], same_matches: bool) -> None:
        super().restore(saved, same_matches)
        self._updates, self._exploring.epsilon = int(saved["updates"]), float(saved["epsilon"])

    def _forget(self) -> None:
        self._target.load_state_dict(self.policy.network.state_dict())
        self._exploring.epsilon, self._owed = scheduled(self._settings.epsilon, 0), 0.0
        self._buffer = None
        self.take_seats(*self._seats)

    def _look(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> tuple[State, Inputs, Tensor]:
        state = self._recollection.read(sim, rows)
        inputs = self.policy.network.look(sim.observe(self.policy.card.view, rows, wanted), state)
        return state, inputs, sim.legal(rows)[:, : self._exploring.outputs].to(self._device)

    def _train(self, progress: float) -> dict[str, float]:
        settings, buffer = self._settings, self.buffer
        fresh, self._counted = buffer.completed - self._counted, buffer.completed
        self.steps += fresh
        self._exploring.epsilon = scheduled(settings.epsilon, progress / settings.exploration)
        statistics = {"epsilon": self._exploring.epsilon, "buffer": len(buffer)}
        if buffer.completed >= min(settings.warm_up, buffer.capacity):
            self._owed += fresh * settings.replays / settings.minibatch
        updates, self._owed = int(self._owed), self._owed % 1
        if not updates:
            return statistics

        learning_rate = scheduled(settings.learning_rate, progress)
        drawn = buffer.draw(
            updates * settings.minibatch, scheduled(settings.importance, progress), self._generator
        )
        columns = (
            *drawn,
            *n_step_returns(buffer.earned, buffer.sequels, drawn[0], settings.n_step, settings.discount),
        )
        history = [
            self._update(*batch, learning_rate=learning_rate)
            for batch in zip(*(column.split(settings.minibatch) for column in columns), strict=True)
        ]
        loss, value = torch.stack(history).mean(0).tolist()
        return statistics | {"q_loss": loss, "q_value": value, "learning_rate": learning_rate}

    def _update(self, *batch: Tensor, learning_rate: float) -> Tensor:
        places, weights, returns, discounts, landings = batch
        settings, buffer, network = self._settings, self.buffer, self.policy.network
        with torch.no_grad():
            ahead = self._stored(landings)
            targets = double_q_targets(
                returns, discounts, _q(network, ahead), _q(self._target, ahead), buffer.legal[landings].T
            )
        values = _q(network, self._stored(places)).gather(0, buffer.actions[places][None])[0]
        loss = q_loss(values, targets, weights / weights.mean())
        self._descend(loss, learning_rate, settings.max_gradient_norm)
        buffer.reprioritise(places, values.detach() - targets, settings.priority)
        self._updates += 1
        if self._updates % settings.target_every == 0:
            self._target.load_state_dict(network.state_dict())
        return torch.stack([loss, values.mean()]).detach()

    def _stored(self, places: Tensor) -> Inputs:
        """Normalised as they are drawn, because the statistics move while they lie in the buffer."""
        vector, *grids = (store.index_select(0, places) for store in self.buffer.inputs)
        return [self.policy.network.normaliser(vector, out=vector), *grids]

    def _experience(self) -> tuple[Iterable[Tensor], Tensor]:
        held = len(self.buffer)
        return [store[:held] for store in self.buffer.inputs], self.buffer.earned[:held]


def _q(network: Network, inputs: Inputs) -> Tensor:
    """(actions, rows): the value, plus each action's output less their mean (Wang et al., 2016)."""
    outputs, values = network.conclude(network.encode(inputs))
    return values + outputs - outputs.mean(0)
