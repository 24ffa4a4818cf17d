"""Executors for several policies of one build. A slot has one's weights, and takes up to `width` rows."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn

from arena.accel.machine import on_host
from arena.nn.distributions import Distribution, Gaussian
from arena.nn.executors.choice import is_perceptron
from arena.nn.network import PolicyOutput
from arena.nn.normaliser import Normaliser
from arena.nn.policy import SPREAD, Policy
from arena.nn.preprocessing import Inputs
from arena.nn.recurrent_state import RecurrentState
from arena.sim.simulator import Simulator


class Stack(ABC):
    skips_unwanted_rows = False

    def __init__(self, like: Policy, slots: int, width: int) -> None:
        self.slots, self.width, self._like = slots, width, like
        self._state = RecurrentState(like.network)
        self._distribution = deepcopy(like.distribution).requires_grad_(False)
        tensors = self._stacked(like)
        self._tensors = {name: each.new_ones(slots, *each.shape) for name, each in tensors.items()}

    def load(self, policies: Sequence[Policy]) -> None:
        """Onto the first slots, in place."""
        tensors = list(map(self._stacked, policies))
        for name, stacked in self._tensors.items():
            torch.stack([of_policy[name] for of_policy in tensors], out=stacked[: len(policies)])

    @abstractmethod
    def forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, slots: Tensor) -> PolicyOutput:
        """For each wanted row, by its slot."""

    def distribution(self, slots: Tensor) -> Distribution:
        """For rows on these slots."""
        if isinstance(self._distribution, Gaussian):
            self._distribution.log_spread.data = self._tensors[SPREAD][slots]
        return self._distribution

    def _stacked(self, policy: Policy) -> dict[str, Tensor]:
        return policy.tensors()

    def _inputs(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> Inputs:
        observed = sim.observe(self._like.card.view, rows, wanted)
        return self._like.network.preprocess(observed, self._state.read(sim, rows))


def make_stack(like: Policy, slots: int, width: int) -> Stack:
    of_perceptrons = KernelStack if like.executor.on_kernels else StackedMLP
    return (of_perceptrons if is_perceptron(like.network) else SlottedNetworks)(like, slots, width)


class StackedMLP(Stack):
    """Perceptrons, with a batched product a layer."""

    def __init__(self, like: Policy, slots: int, width: int) -> None:
        super().__init__(like, slots, width)
        self._trunk, self._head = deepcopy(like.network.trunk), StackedLinear(self._tensors, "head")
        for number in range(len(self._trunk.body)):  # the trunk's own code runs, on stacked layers
            self._trunk.body[number] = StackedLinear(self._tensors, f"body.{number}")
        self._normaliser = Normaliser(0)
        for name, buffer in like.network.normaliser.named_buffers():
            stacked = self._tensors[f"normaliser.{name}"]
            setattr(self._normaliser, name, stacked.view(slots, 1, buffer.numel()))

    def return_statistics(self, policies: Sequence[Policy]) -> None:
        """Give the policies what their slots have counted."""
        for slot, policy in enumerate(policies):
            for name, buffer in policy.network.normaliser.named_buffers():
                buffer.copy_(self._tensors[f"normaliser.{name}"][slot])

    def forward(
        self, sim: Simulator, rows: Tensor, wanted: Tensor, slots: Tensor, counting: Tensor | None = None
    ) -> PolicyOutput:
        """Slots that are `counting` update their statistics."""
        (features,) = self._inputs(sim, rows, wanted)
        places, sources, sizes = queue_up(wanted.to(features.device), slots, self.slots, self.width)
        features = features.index_select(0, sources.flatten()).view(*sources.shape, -1)
        if counting is not None:
            filled = torch.arange(sources.shape[1], device=places.device) < sizes[:, None]
            self._normaliser.update(features, (filled & counting[:, None])[:, None])

        seen = self._normaliser(features).to(self._like.executor.precision)
        features = self._trunk(seen)
        last = self._head(features.float()).flatten(0, 1).index_select(0, places).T.contiguous()
        return PolicyOutput(last[:-1], last[-1], {}, seen.flatten(0, 1).index_select(0, places))


class StackedLinear(nn.Module):
    """Takes (slots, rows, inputs)."""

    def __init__(self, tensors: dict[str, Tensor], name: str) -> None:
        super().__init__()
        self._tensors = tensors[f"{name}.weight"], tensors[f"{name}.bias"]

    def forward(self, features: Tensor) -> Tensor:
        weight, bias = (tensor.to(features.dtype) for tensor in self._tensors)
        return torch.baddbmm(bias[:, None], features, weight.mT)


class KernelStack(StackedMLP):
    skips_unwanted_rows = True

    def load(self, policies: Sequence[Policy]) -> None:
        from arena.accel.kernels.mlp import KernelMLP

        super().load(policies)
        layers = [each for name, each in self._tensors.items() if name.startswith(("body.", "head."))]
        weights = torch.cat([layer.flatten(1) for layer in layers], 1)
        statistics = self._normaliser.mean, self._normaliser.variance
        self._mlp = KernelMLP(weights, self._like.network.widths, *statistics, self._like.executor.precision)

    def forward(
        self, sim: Simulator, rows: Tensor, wanted: Tensor, slots: Tensor, counting: Tensor | None = None
    ) -> PolicyOutput:
        if counting is not None:
            return super().forward(sim, rows, wanted, slots, counting)
        (vectors,) = self._inputs(sim, rows, wanted)
        outputs, values, seen = self._mlp.forward(vectors, Normaliser.LIMIT, torch.where(wanted, slots, -1))
        return PolicyOutput(outputs, values, {}, seen)


class SlottedNetworks(Stack):
    """Any frozen networks, run one after another. It is no faster, but a graph survives a `load`."""

    def __init__(self, like: Policy, slots: int, width: int) -> None:
        super().__init__(like, slots, width)
        self._copies, self._originals = [deepcopy(like) for _ in range(slots)], [like] * slots

    def load(self, policies: Sequence[Policy]) -> None:
        super().load(policies)
        for slot, policy in enumerate(policies):
            if policy is not self._originals[slot]:
                self._originals[slot] = policy
                self._copies[slot].take_tensors(policy.tensors())

    def forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, slots: Tensor) -> PolicyOutput:
        inputs, state = self._inputs(sim, rows, wanted), self._state.read(sim, rows)
        places, sources, _ = queue_up(wanted, slots, self.slots, self.width)
        by_slot = []
        for copy, picked in zip(self._copies, sources, strict=True):
            its_state = {name: state[name][picked] for name in state}
            by_slot.append(copy.executor.forward([part[picked] for part in inputs], its_state))
        outputs, values, states, seen = zip(*by_slot, strict=True)
        after = {name: torch.cat([each[name] for each in states])[places] for name in states[0]}
        self._state.write(sim, rows, wanted, after)
        return PolicyOutput(
            torch.cat(outputs, 1)[:, places], torch.cat(values)[places], after, torch.cat(seen)[places]
        )

    def _stacked(self, policy: Policy) -> dict[str, Tensor]:
        return dict(policy.distribution.state_dict())


def queue_up(wanted: Tensor, slots: Tensor, count: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """Deals the wanted rows into a table of (count, width), each to its slot.

    Returns each row's place in the flattened table, the table of their numbers, and how many each slot has.
    """
    queues = ((slots == torch.arange(count, device=slots.device)[:, None]) & wanted).cumsum(1)
    if on_host(slots.device):  # there it need only be as wide as this tick needs
        width = max(int(queues[:, -1].max()), 1)
    spare = count * width
    places = torch.where(wanted, slots * width + queues.gather(0, slots[None])[0] - 1, spare)
    sources = places.new_zeros(spare + 1).scatter_(0, places, torch.arange(len(slots), device=slots.device))
    return places.clamp(max=spare - 1), sources[:-1].view(count, width), queues[:, -1]
