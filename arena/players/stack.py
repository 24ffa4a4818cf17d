"""Many perceptrons of one build at the price of one: each layer is a single batched product."""

from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor

from arena.players.distributions import Distribution, Gaussian
from arena.players.network import Thought
from arena.players.normaliser import Normaliser
from arena.players.policy import SPREAD, Policy
from arena.players.recollection import Recollection
from arena.sim.graphs import on_host
from arena.sim.simulator import Simulator


class Stack:
    """Each shelf holds a copy of one policy's weights, and has room for `width` rows."""

    def __init__(self, like: Policy, shelves: int, width: int) -> None:
        self.shelves, self.width, self._like = shelves, width, like
        self._tensors = {name: own.new_ones(shelves, *own.shape) for name, own in like.tensors().items()}
        self._normaliser = Normaliser(0)
        for name, own in like.network.normaliser.named_buffers():
            setattr(self._normaliser, name, self._tensors[f"normaliser.{name}"].view(shelves, 1, own.numel()))
        self._distribution = deepcopy(like.distribution).requires_grad_(False)
        self._numbers = torch.arange(shelves, device=like.network.head.weight.device)

    def load(self, policies: Sequence[Policy]) -> None:
        """Onto the first shelves, in place."""
        tensors = [policy.tensors() for policy in policies]
        for name, stacked in self._tensors.items():
            torch.stack([own[name] for own in tensors], out=stacked[: len(policies)])
        if compiled := self._like.network.compiled:
            layers = [
                own.flatten(1) for name, own in self._tensors.items() if name.startswith(("body.", "head."))
            ]
            self._compiled = type(compiled)(torch.cat(layers, 1), compiled.widths.tolist(), self._normaliser)

    def return_statistics(self, policies: Sequence[Policy]) -> None:
        """Give the policies what their shelves have counted."""
        for shelf, policy in enumerate(policies):
            for name, own in policy.network.normaliser.named_buffers():
                own.copy_(self._tensors[f"normaliser.{name}"][shelf])

    def think(
        self, sim: Simulator, rows: Tensor, wanted: Tensor, shelves: Tensor, counting: Tensor | None = None
    ) -> Thought:
        """For each wanted row, by its shelf. Shelves that are `counting` update their statistics."""
        network = self._like.network
        (features,) = network.look(
            sim.observe(self._like.card.view, rows, wanted), Recollection(network).read(sim, rows)
        )
        wanted = wanted.to(features.device)
        if network.compiled and counting is None:
            outputs, values, seen = self._compiled.think(features, torch.where(wanted, shelves, -1))
            return Thought(outputs, values, {}, seen)

        queues = ((shelves == self._numbers[:, None]) & wanted).cumsum(1)
        # On the host, the shelves are only as wide as this tick needs.
        width = max(int(queues[:, -1].max()), 1) if on_host(features.device) else self.width
        spare = self.shelves * width
        places = torch.where(wanted, shelves * width + queues.gather(0, shelves[None])[0] - 1, spare)
        sources = places.new_zeros(spare + 1).scatter_(
            0, places, torch.arange(len(rows), device=places.device)
        )
        features = features.index_select(0, sources[:-1]).view(self.shelves, width, -1)
        if counting is not None:
            filled = torch.arange(width, device=places.device) < queues[:, -1:]
            self._normaliser.update(features, (filled & counting[:, None])[:, None])

        seen = features = self._normaliser(features).to(network.precision)
        for layer in range(len(network.body)):
            features = network.activate(self._layer(f"body.{layer}", features))
        places = places.clamp(max=spare - 1)
        last = self._layer("head", features.float()).flatten(0, 1).index_select(0, places).T.contiguous()
        return Thought(last[:-1], last[-1], {}, seen.flatten(0, 1).index_select(0, places))

    def distribution(self, shelves: Tensor) -> Distribution:
        """For rows on these shelves."""
        if isinstance(self._distribution, Gaussian):
            self._distribution.log_spread.data = self._tensors[SPREAD][shelves]
        return self._distribution

    def _layer(self, name: str, features: Tensor) -> Tensor:
        weight, bias = (self._tensors[f"{name}.{part}"].to(features.dtype) for part in ("weight", "bias"))
        return torch.baddbmm(bias[:, None], features, weight.mT)
