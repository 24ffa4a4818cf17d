"""DQN's actor: it explores at random now and then, and writes into a replay buffer."""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from arena.accel.machine import on_host
from arena.learn.actors.actor import Actor, endings
from arena.learn.context import LearnerContext
from arena.learn.experience.buffer import Buffer, bytes_a_decision
from arena.learn.settings import scheduled
from arena.nn.distributions import EpsilonGreedy
from arena.nn.network import State
from arena.nn.preprocessing import Inputs
from arena.nn.recurrent_state import RecurrentState
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

TICKS_HELD = 4  # the buffer holds at least this many ticks of every seat


class BufferActor(Actor):
    experience: Buffer

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        self._state, self._capacity = RecurrentState(self.policy.network), 0
        self.epsilon = torch.tensor(scheduled(context.settings.epsilon, 0), device=self.device)
        self.exploring = EpsilonGreedy(context.spec.actions(self.policy.card.role), self.epsilon)
        self._postponed: list[tuple[Callable[..., None], tuple[Any, ...]]] = []

    def take_seats(self, spec: GameSpec, rows: int) -> None:
        inputs, actions = self.policy.network.preprocessor.specs, self.exploring.outputs
        settings = self.context.settings
        room = (settings.buffer_megabytes << 20) // bytes_a_decision(inputs, actions)
        if (capacity := max(min(settings.buffer, room), TICKS_HELD * rows, 1)) > self._capacity:
            self.experience, self._capacity = Buffer(capacity, inputs, actions, self.device), capacity
        self.experience.follow(rows)

    def before_rollout(self) -> None:
        super().before_rollout()
        self._postponed = []

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        network, exploring = self.policy.network, self.exploring
        state, inputs, legal = self._observe(sim, rows, wanted)
        if (counted := self._counted(wanted)) is not None:
            network.normaliser.update(inputs[0], counted)
        output = self.policy.executor.forward(inputs, state)
        self._state.write(sim, rows, wanted, output.state)
        actions = exploring.choose(exploring.parameters_from(output.outputs, legal), self.generator)
        self._store(Buffer.add, legal, actions[:, 0], wanted, *inputs)
        sim.submit(rows, wanted, actions)

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        self._store(Buffer.pay, sim.rewards.take(rows))
        ended, cut_short = endings(sim, rows)
        if cut_short is not None:
            _, inputs, legal = self._observe(sim, rows, cut_short)
            legal = legal | ~legal.any(1, keepdim=True)  # a finished match may offer nothing
            self._store(Buffer.add, legal, torch.zeros_like(rows), cut_short, *inputs)
        self._store(Buffer.close, ended, *([] if cut_short is None else [cut_short]))
        self._tick += 1

    def count_decisions(self) -> int:
        for method, tensors in self._postponed:
            method(self.experience, *tensors)
        return super().count_decisions()

    def state(self) -> dict[str, Tensor]:
        return super().state() | {"epsilon": self.epsilon}

    def take_state(self, saved: Mapping[str, Tensor]) -> None:
        super().take_state(saved)
        self.epsilon.copy_(saved["epsilon"])

    def _observe(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> tuple[State, Inputs, Tensor]:
        state = self._state.read(sim, rows)
        inputs = self.policy.network.preprocess(sim.observe(self.policy.card.view, rows, wanted), state)
        return state, inputs, sim.legal(rows)[:, : self.exploring.outputs].to(self.device)

    def _store(self, method: Callable[..., None], *tensors: Tensor) -> None:
        """The buffer's shapes depend on the play, so on a GPU it is filled once the rollout is over."""
        if on_host(self.device):
            method(self.experience, *tensors)
        else:
            self._postponed.append((method, tuple(tensor.to(self.device, copy=True) for tensor in tensors)))
