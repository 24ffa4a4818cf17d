"""Rounding a policy's weights so that they pack into few bytes, and lose as little as may be."""

import time
from contextlib import closing
from typing import NamedTuple

import torch
from torch import Tensor
from torch.func import functional_call

from arena.nn.network import PolicyOutput, State
from arena.nn.policy import Policy
from arena.nn.preprocessing import Inputs
from arena.nn.recurrent_state import RecurrentState
from arena.players.frozen import PolicyPlayer
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.web.packing import LEVELS

MATCHES, MOST_TICKS, SECONDS_OF_PLAY, MOST_BYTES = 256, 600, 2.0, 2**28
AT_RANDOM = 0.2  # of the sampled moves, since a search meets poor positions too
VALUE_WEIGHT = 4.0  # of its error, against the logits'
BATCHES_FOR_IMPORTANCE = 100
LEAST_GAIN = 0.35  # in squared errors: what a weight must save, to be worth the bits of not being zero
SECONDS_OF_TUNING, LEARNING_RATE = 6.0, 0.05  # the rate is in steps


class Batch(NamedTuple):
    inputs: Inputs
    state: State
    legal: Tensor
    output: PolicyOutput
    """The original's."""


class Grid(NamedTuple):
    """The values that a tensor's weights may take."""

    step: float
    kept: Tensor

    def rounded(self, levels: Tensor) -> Tensor:
        return levels.round().clamp(-LEVELS, LEVELS) * self.kept * self.step + 0.0


class Quantiser:
    """An `error` is about what rounding any one weight changes in the outputs."""

    def __init__(self, spec: CompiledSpec, policy: Policy, role: str) -> None:
        self._policy, self._generator = Policy.assemble(policy.frozen()), torch.Generator().manual_seed(0)
        self._weights = dict(self._policy.network.named_parameters())
        self._batches = self._play(spec, role)
        self._importance = self._measure_importance()

    def rounded(self, error: float, tuned: bool = False) -> Policy:
        """If `tuned`, the weights that are left first learn to make up for the rounding."""
        grids = {name: self._grid(name, error) for name, each in self._weights.items() if each.any()}
        levels = {name: self._weights[name] / grid.step for name, grid in grids.items()}
        if tuned and self._batches:
            self._tune(grids, levels)
        copy = Policy.assemble(self._policy.frozen())
        for name, grid in grids.items():
            copy.network.get_parameter(name).copy_(grid.rounded(levels[name].detach()))
        return copy

    def _grid(self, name: str, error: float) -> Grid:
        weights, importance = self._weights[name], self._importance[name]
        kept, largest = importance * weights.square() > LEAST_GAIN * error**2, float(weights.abs().max())
        step = error / float(importance[kept].mean().sqrt()) if kept.any() else largest
        return Grid(float(f"{min(max(step, largest / (LEVELS - 1)), largest):.4g}"), kept)

    @torch.no_grad()
    def _play(self, spec: CompiledSpec, role: str) -> list[Batch]:
        """A batch of its own decisions from each tick."""
        network, batches, size = self._policy.network, list[Batch](), 0
        player, states = PolicyPlayer(self._policy, self._generator), RecurrentState(network)
        with closing(
            make_simulator(spec, max(min(MATCHES * 2 // len(spec.seats), spec.most_matches), 1), CPU)
        ) as sim:
            play, rows, began = RandomPlay(sim), torch.arange(sim.acting.numel()), None
            for _ in range(MOST_TICKS):
                acting = sim.acting.flatten().clone()
                own = acting & torch.from_numpy(spec.plays(role)).repeat(sim.matches)
                if len(asked := rows[own]):
                    state = states.read(sim, asked)
                    seen = [part.clone() for part in sim.observe(self._policy.card.view, asked, own[own])]
                    inputs = network.preprocess(seen, state)
                    batches.append(Batch(inputs, state, sim.legal(asked).clone(), network(inputs, state)))
                    size += 2 * sum(part.nbytes for part in inputs)
                player.act(sim, rows, own)
                at_random = acting & (~own | (torch.rand(len(own), generator=self._generator) < AT_RANDOM))
                sim.submit(rows, at_random, sim.bot_actions("random", rows, at_random))
                sim.step()
                play.restart_finished()
                began = began or time.perf_counter()  # the first tick compiles
                if batches and (size > MOST_BYTES or time.perf_counter() - began > SECONDS_OF_PLAY):
                    break
        return batches

    def _drawn(self) -> Batch:
        return self._batches[int(torch.randint(len(self._batches), (), generator=self._generator))]

    def _changes(self, weights: dict[str, Tensor], batch: Batch) -> Tensor:
        """In the outputs and the value. A logit matters as much as its action is likely."""
        distribution, before = self._policy.distribution, batch.output
        after = functional_call(self._policy.network, weights, (batch.inputs, batch.state))
        changes = after.outputs - before.outputs
        if self._policy.network.head.gives_chances and distribution.is_one_softmax:
            old, new = (distribution.parameters_from(each.outputs, batch.legal) for each in (before, after))
            changes = 2 * ((new / 2).exp() - (old / 2).exp())
        return torch.cat([changes, VALUE_WEIGHT**0.5 * (after.values - before.values)[None]])

    def _measure_importance(self) -> dict[str, Tensor]:
        """For each weight, the mean square of the changes' gradient."""
        weights = {name: each.clone().requires_grad_() for name, each in self._weights.items()}
        sums, count, began = (
            {name: torch.zeros_like(each) for name, each in weights.items()},
            0,
            time.perf_counter(),
        )
        for _ in range(BATCHES_FOR_IMPORTANCE if self._batches else 0):
            changes = self._changes(weights, self._drawn())
            # With random signs, the squared gradient of a sum is on average the sum of the squares.
            total = (changes * torch.randn(changes.shape, generator=self._generator).sign()).sum()
            for name, gradient in zip(
                sums, torch.autograd.grad(total, [*weights.values()], materialize_grads=True), strict=True
            ):
                sums[name] += gradient.square()
            count += changes.shape[1]
            if time.perf_counter() - began > SECONDS_OF_PLAY:
                break
        return {name: each / count if count else each + 1 for name, each in sums.items()}

    def _tune(self, grids: dict[str, Grid], levels: dict[str, Tensor]) -> None:
        """The gradient passes through the rounding as if it were not there."""
        optimiser = torch.optim.Adam([each.requires_grad_() for each in levels.values()], fused=True)
        began = time.perf_counter()
        while (left := 1 - (time.perf_counter() - began) / SECONDS_OF_TUNING) > 0:
            weights = {
                name: grids[name].rounded(each.detach()).requires_grad_() for name, each in levels.items()
            }
            self._changes(weights, self._drawn()).square().sum(0).mean().backward()
            for name, each in levels.items():
                each.grad = weights[name].grad
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * left
            optimiser.step()
