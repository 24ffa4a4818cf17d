"""Several networks of one shape, which take rows by slot."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor

from arena.accel.machine import on_host
from arena.nn.distributions import Distribution, Gaussian
from arena.nn.network import PolicyOutput
from arena.nn.normaliser import Normaliser
from arena.nn.policy import SPREAD, Policy
from arena.nn.recurrent_state import RecurrentState
from arena.sim.simulator import Simulator


class StackedMLP:
    """Perceptrons, with a batched product a layer. A slot has a policy's weights, and takes `width` rows."""

    def __init__(self, like: Policy, slots: int, width: int) -> None:
        self.slots, self.width, self._like = slots, width, like
        self._tensors = {
            name: tensor.new_ones(slots, *tensor.shape) for name, tensor in like.tensors().items()
        }
        self._state, self._normaliser = RecurrentState(like.network), Normaliser(0)
        for name, buffer in like.network.normaliser.named_buffers():
            setattr(
                self._normaliser, name, self._tensors[f"normaliser.{name}"].view(slots, 1, buffer.numel())
            )
        self._distribution = deepcopy(like.distribution).requires_grad_(False)

    def load(self, policies: Sequence[Policy]) -> None:
        """Onto the first slots, in place."""
        tensors = [policy.tensors() for policy in policies]
        for name, stacked in self._tensors.items():
            torch.stack([of_policy[name] for of_policy in tensors], out=stacked[: len(policies)])
        if self._like.network.on_kernels:
            from arena.accel.kernels.mlp import KernelMLP

            layers = [
                tensor.flatten(1)
                for name, tensor in self._tensors.items()
                if name.startswith(("body.", "head."))
            ]
            statistics = self._normaliser.mean, self._normaliser.variance
            network = self._like.network
            self._kernels = KernelMLP(torch.cat(layers, 1), network.widths, *statistics, network.precision)

    def return_statistics(self, policies: Sequence[Policy]) -> None:
        """Give the policies what their slots have counted."""
        for slot, policy in enumerate(policies):
            for name, buffer in policy.network.normaliser.named_buffers():
                buffer.copy_(self._tensors[f"normaliser.{name}"][slot])

    def forward(
        self, sim: Simulator, rows: Tensor, wanted: Tensor, slots: Tensor, counting: Tensor | None = None
    ) -> PolicyOutput:
        """For each wanted row, by its slot. Slots that are `counting` update their statistics."""
        network = self._like.network
        (features,) = network.preprocess(
            sim.observe(self._like.card.view, rows, wanted), self._state.read(sim, rows)
        )
        wanted = wanted.to(features.device)
        if network.on_kernels and counting is None:
            outputs, values, seen = self._kernels.forward(
                features, Normaliser.LIMIT, torch.where(wanted, slots, -1)
            )
            return PolicyOutput(outputs, values, {}, seen)

        places, sources, sizes = queue_up(wanted, slots, self.slots, self.width)
        features = features.index_select(0, sources.flatten()).view(*sources.shape, -1)
        if counting is not None:
            filled = torch.arange(sources.shape[1], device=places.device) < sizes[:, None]
            self._normaliser.update(features, (filled & counting[:, None])[:, None])

        seen = features = self._normaliser(features).to(network.precision)
        for layer in range(len(network.body)):
            features = network.activate(self._layer(f"body.{layer}", features))
        last = self._layer("head", features.float()).flatten(0, 1).index_select(0, places).T.contiguous()
        return PolicyOutput(last[:-1], last[-1], {}, seen.flatten(0, 1).index_select(0, places))

    def distribution(self, slots: Tensor) -> Distribution:
        """For rows on these slots."""
        if isinstance(self._distribution, Gaussian):
            self._distribution.log_spread.data = self._tensors[SPREAD][slots]
        return self._distribution

    def _layer(self, name: str, features: Tensor) -> Tensor:
        weight, bias = (self._tensors[f"{name}.{part}"].to(features.dtype) for part in ("weight", "bias"))
        return torch.baddbmm(bias[:, None], features, weight.mT)


class SlottedNetworks:
    """The same for any networks, run one after another. It is no faster, but a graph survives a `load`."""

    def __init__(self, like: Policy, slots: int, width: int) -> None:
        self.slots, self.width, self._like = slots, width, like
        self._copies = [deepcopy(like) for _ in range(slots)]
        self._originals = [like] * slots
        self._distribution = deepcopy(like.distribution)

    def load(self, policies: Sequence[Policy]) -> None:
        """They must be frozen."""
        for slot, policy in enumerate(policies):
            if policy is not self._originals[slot]:
                self._originals[slot] = policy
                self._copies[slot].take_tensors(policy.tensors())

    def forward(self, sim: Simulator, rows: Tensor, wanted: Tensor, slots: Tensor) -> PolicyOutput:
        memory = RecurrentState(self._like.network)
        state = memory.read(sim, rows)
        inputs = self._like.network.preprocess(sim.observe(self._like.card.view, rows, wanted), state)
        places, sources, _ = queue_up(wanted, slots, self.slots, self.width)
        by_slot = [
            copy.network.forward(
                [part[picked] for part in inputs], {name: state[name][picked] for name in state}
            )
            for copy, picked in zip(self._copies, sources, strict=True)
        ]
        outputs, values, states, seen = zip(*by_slot, strict=True)
        after = {name: torch.cat([each[name] for each in states])[places] for name in states[0]}
        memory.write(sim, rows, wanted, after)
        return PolicyOutput(
            torch.cat(outputs, 1)[:, places], torch.cat(values)[places], after, torch.cat(seen)[places]
        )

    def distribution(self, slots: Tensor) -> Distribution:
        if isinstance(self._distribution, Gaussian):
            spreads = torch.stack([copy.distribution.get_parameter(SPREAD) for copy in self._copies])
            self._distribution.log_spread.data = spreads[slots]
        return self._distribution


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
