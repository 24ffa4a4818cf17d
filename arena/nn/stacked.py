"""Several perceptrons of one shape, computed together: each layer is a single batched product."""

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
    """Each slot holds a copy of one policy's weights, and has room for `width` rows."""

    def __init__(self, like: Policy, slots: int, width: int) -> None:
        self.slots, self.width, self._like = slots, width, like
        self._tensors = {
            name: tensor.new_ones(slots, *tensor.shape) for name, tensor in like.tensors().items()
        }
        self._normaliser = Normaliser(0)
        for name, buffer in like.network.normaliser.named_buffers():
            setattr(
                self._normaliser, name, self._tensors[f"normaliser.{name}"].view(slots, 1, buffer.numel())
            )
        self._distribution = deepcopy(like.distribution).requires_grad_(False)
        self._numbers = torch.arange(slots, device=like.network.head.weight.device)

    def load(self, policies: Sequence[Policy]) -> None:
        """Onto the first slots, in place."""
        tensors = [policy.tensors() for policy in policies]
        for name, stacked in self._tensors.items():
            torch.stack([of_policy[name] for of_policy in tensors], out=stacked[: len(policies)])
        if self._like.network.on_kernels:
            from arena.accel.mlp import KernelMLP

            layers = [
                tensor.flatten(1)
                for name, tensor in self._tensors.items()
                if name.startswith(("body.", "head."))
            ]
            statistics = self._normaliser.mean, self._normaliser.variance
            self._kernels = KernelMLP(torch.cat(layers, 1), self._like.network.widths, *statistics)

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
            sim.observe(self._like.card.view, rows, wanted), RecurrentState(network).read(sim, rows)
        )
        wanted = wanted.to(features.device)
        if network.on_kernels and counting is None:
            outputs, values, seen = self._kernels.forward(
                features, Normaliser.LIMIT, torch.where(wanted, slots, -1)
            )
            return PolicyOutput(outputs, values, {}, seen)

        queues = ((slots == self._numbers[:, None]) & wanted).cumsum(1)
        # On the host, the slots are only as wide as this tick needs.
        width = max(int(queues[:, -1].max()), 1) if on_host(features.device) else self.width
        spare = self.slots * width
        places = torch.where(wanted, slots * width + queues.gather(0, slots[None])[0] - 1, spare)
        sources = places.new_zeros(spare + 1).scatter_(
            0, places, torch.arange(len(rows), device=places.device)
        )
        features = features.index_select(0, sources[:-1]).view(self.slots, width, -1)
        if counting is not None:
            filled = torch.arange(width, device=places.device) < queues[:, -1:]
            self._normaliser.update(features, (filled & counting[:, None])[:, None])

        seen = features = self._normaliser(features).to(network.precision)
        for layer in range(len(network.body)):
            features = network.activate(self._layer(f"body.{layer}", features))
        places = places.clamp(max=spare - 1)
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
