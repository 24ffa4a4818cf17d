"""Deep Q-learning: double, duelling, n-step and prioritised."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any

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
from arena.sim.graphs import on_host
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
        super().__init__(policy, [self._target], ticks, generator, settings.max_gradient_norm)
        self._settings, self._recollection = settings, Recollection(policy.network)
        self._epsilon = torch.tensor(scheduled(settings.epsilon, 0), device=self._device)
        self._exploring = EpsilonGreedy(setup.actions(policy.card.role), self._epsilon)
        self._updates, self._owed, self._gathered = 0, 0.0, 0
        self._buffer: Buffer | None = None
        self._unfiled: list[tuple[Callable[..., None], tuple[Any, ...]]] = []

    def take_seats(self, setup: Setup, rows: int) -> None:
        self._seats = setup, rows
        forms, actions, settings = self.policy.network.senses.forms, self._exploring.outputs, self._settings
        room = (settings.buffer_megabytes << 20) // bytes_a_decision(forms, actions)
        capacity = max(min(settings.buffer, room), TICKS_HELD * rows)
        if self._buffer is None or self._buffer.capacity < capacity:
            self._buffer, self._reviewed = Buffer(capacity, forms, actions, self._device), 0
        self._buffer.follow(rows)

    @property
    def buffer(self) -> Buffer:
        assert self._buffer is not None
        return self._buffer

    def before_rollout(self) -> None:
        super().before_rollout()
        self._unfiled = []

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        network = self.policy.network
        state, inputs, legal = self._look(sim, rows, wanted)
        if (counted := self._counted(wanted)) is not None:
            network.normaliser.update(inputs[0], counted)
        thought = network.think(inputs, state)
        self._recollection.write(sim, rows, wanted, thought.state)
        actions = self._exploring.choose(
            self._exploring.parameters_from(thought.outputs, legal), self._generator
        )
        self._file(Buffer.add, legal, actions[:, 0], wanted, *inputs)
        sim.submit(rows, wanted, actions)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        self._file(Buffer.pay, sim.rewards.take(rows))
        ended, cut_short = endings(sim, rows)
        if cut_short is not None:
            _, inputs, legal = self._look(sim, rows, cut_short)
            legal = legal | ~legal.any(1, keepdim=True)  # a finished match may offer nothing
            self._file(Buffer.add, legal, torch.zeros_like(rows), cut_short, *inputs)
        self._file(Buffer.close, ended, *([] if cut_short is None else [cut_short]))
        self._tick += 1

    def save(self) -> dict[str, Tensor]:
        return super().save() | {"updates": torch.tensor(self._updates), "epsilon": self._epsilon}

    def restore(self, saved: Mapping[str, Tensor]) -> None:
        super().restore(saved)
        self._updates = int(saved["updates"])
        self._epsilon.copy_(saved["epsilon"])

    def review(self) -> int:
        for method, tensors in self._unfiled:
            method(self.buffer, *tensors)
        fresh, self._reviewed = self.buffer.completed - self._reviewed, self.buffer.completed
        return fresh

    def course(self, decisions: Sequence[int], progress: float) -> Iterator[float]:
        settings, buffer = self._settings, self.buffer
        epsilon = scheduled(settings.epsilon, progress / settings.exploration)
        self._epsilon.fill_(epsilon)
        self._statistics = {"epsilon": epsilon, "buffer": len(buffer)}
        self._gathered += sum(decisions)
        if self._gathered >= min(settings.warm_up, buffer.capacity):
            self._owed += sum(decisions) * settings.replays / settings.minibatch
        updates, self._owed = int(self._owed), self._owed % 1
        if not updates:
            return

        learning_rate, history = scheduled(settings.learning_rate, progress), []
        size = -(-settings.minibatch // len(decisions))
        drawn = buffer.draw(updates * size, scheduled(settings.importance, progress), self._generator)
        returns = n_step_returns(buffer.earned, buffer.sequels, drawn[0], settings.n_step, settings.discount)
        for batch in zip(*(column.tensor_split(updates) for column in (*drawn, *returns)), strict=True):
            history += self._study(buffer, *batch)
            yield learning_rate
            self._updates += 1
            if self._updates % settings.target_every == 0:
                self._target.load_state_dict(self.policy.network.state_dict())
        if history:
            loss, value = torch.stack(history).mean(0).tolist()
            self._statistics |= {"q_loss": loss, "q_value": value, "learning_rate": learning_rate}

    def _loss(self, *batch: Tensor) -> tuple[Tensor, Tensor]:
        places, weights, returns, discounts, landings = batch
        buffer, network = self.buffer, self.policy.network
        with torch.no_grad():
            ahead = self._stored(landings)
            targets = double_q_targets(
                returns, discounts, _q(network, ahead), _q(self._target, ahead), buffer.legal[landings].T
            )
        values = _q(network, self._stored(places)).gather(0, buffer.actions[places][None])[0]
        loss = q_loss(values, targets, weights / weights.mean())
        buffer.reprioritise(places, values.detach() - targets, self._settings.priority)
        return loss, torch.stack([loss, values.mean()])

    def _file(self, method: Callable[..., None], *tensors: Tensor) -> None:
        """The buffer's shapes depend on the play, so on a GPU it is filled once the rollout is over."""
        if on_host(self._device):
            method(self.buffer, *tensors)
        else:
            self._unfiled.append((method, tuple(own.to(self._device, copy=True) for own in tensors)))

    def _forget(self) -> None:
        self._target.load_state_dict(self.policy.network.state_dict())
        self._epsilon.fill_(scheduled(self._settings.epsilon, 0))
        self._buffer, self._owed, self._gathered = None, 0.0, 0
        self.take_seats(*self._seats)

    def _look(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> tuple[State, Inputs, Tensor]:
        state = self._recollection.read(sim, rows)
        inputs = self.policy.network.look(sim.observe(self.policy.card.view, rows, wanted), state)
        return state, inputs, sim.legal(rows)[:, : self._exploring.outputs].to(self._device)

    def _stored(self, places: Tensor) -> Inputs:
        """Normalised as they are drawn, because the statistics move while they lie in the buffer."""
        vector, *grids = (store.index_select(0, places) for store in self.buffer.inputs)
        return [self.policy.network.normaliser(vector), *grids]

    def _experience(self) -> tuple[Iterable[Tensor], Tensor]:
        held = len(self.buffer)
        return [store[:held] for store in self.buffer.inputs], self.buffer.earned[:held]


def _q(network: Network, inputs: Inputs) -> Tensor:
    """(actions, rows): the value, plus each action's output less their mean (Wang et al., 2016)."""
    outputs, values = network.conclude(network.encode(inputs))
    return values + outputs - outputs.mean(0)
