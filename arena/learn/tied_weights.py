"""Tying a perceptron's weights together, so that it plays a position and its images alike.

Hidden units come in sets, with one for each symmetry, and a symmetry only swaps the units of a set
(Cohen and Welling, 2016). Each decision then teaches what all its images would, at no further cost.
"""

import math
from typing import Self

import numpy as np
import torch
from gymnasium.spaces import Discrete
from torch import Tensor

from arena.nn.architecture import Architecture
from arena.nn.network import Network
from arena.nn.policy import Policy
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.compiled.symmetries import Permutations
from arena.sim.spec import GameSpec

MOST_SYMMETRIES = 8


def why_not_symmetric(spec: GameSpec, role: str, view: str, network: Architecture) -> str | None:
    if not (isinstance(spec, CompiledSpec) and spec.rules.views[view].symmetries):
        return f"{view} declares no symmetries"
    if not isinstance(spec.actions(role).space, Discrete):
        return "its actions are not Discrete"
    if network.encoder != "flat" or network.memory or network.frames > 1 or network.seats:
        return 'its network needs the encoder "flat", with no memory, frames or seats'
    return None


class TiedWeights:
    """It works on flat tensors that begin with each layer's matrix and then its bias."""

    def __init__(self, network: Network, symmetries: Permutations) -> None:
        group, products = symmetries.group(min([MOST_SYMMETRIES, *network.trunk.widths[1:]]))
        self._network, count = network, len(products)
        outputs = np.column_stack([group.actions, np.full(count, network.head.outputs)])
        hidden = [_unit_orders(width, products) for width in network.trunk.widths[1:]]
        orders, signs, start, inputs, input_signs = [], [], 0, group.cells, group.signs
        for units in (*hidden, outputs):
            height, width = units.shape[1], inputs.shape[1]
            matrix = start + units[:, :, None] * width + inputs[:, None]
            orders += [matrix.reshape(count, -1), start + height * width + units]
            signs += [np.tile(input_signs, height), np.ones_like(units, np.int8)]
            start, inputs, input_signs = start + height * (width + 1), units, signs[-1]
        self._of_weights = self._tensors(np.hstack(orders), np.hstack(signs))
        self._of_inputs = self._tensors(group.cells, group.signs)

    @classmethod
    def of(cls, policy: Policy, spec: GameSpec, numbers: bool | list[int]) -> Self:
        """For an untrained policy, whose weights it ties: by its view's symmetries, or those listed."""
        assert isinstance(spec, CompiledSpec)
        declared = Permutations.of(spec.rules.views[policy.card.view], policy.network.head.outputs)
        rows = [0, *numbers] if isinstance(numbers, list) else slice(None)
        tied = cls(policy.network, Permutations._make(each[rows] for each in declared))
        tied._tie_first_weights()
        return tied

    def _tensors(self, orders: np.ndarray, signs: np.ndarray) -> tuple[Tensor, Tensor]:
        """For every symmetry but the identity."""
        device = self._network.device
        return torch.from_numpy(orders[1:]).int().to(device), torch.from_numpy(signs[1:]).float().to(device)

    def tie(self, flat: Tensor) -> None:
        """Replace a gradient, or a step, with the mean of its images."""
        _average(flat, *self._of_weights)

    @torch.no_grad()
    def _tie_first_weights(self) -> None:
        """A mean of random numbers is smaller than they are, so each matrix gets its length back."""
        tensors = [*self._network.trunk.parameters(), *self._network.head.parameters()]
        flat = torch.cat([tensor.flatten() for tensor in tensors])
        self.tie(flat)
        for tensor, tied in zip(tensors, flat.split([each.numel() for each in tensors]), strict=True):
            tensor.copy_(tied.view_as(tensor) * (tensor.norm() / tied.norm().clamp(min=math.ulp(1))))

    def tie_statistics(self) -> None:
        """The normaliser comes to count each observation's images too."""
        normaliser, (orders, signs) = self._network.normaliser, self._of_inputs
        before = normaliser.mean.clone()
        _average(normaliser.mean, orders, signs)
        _average(normaliser.variance.add_((before - normaliser.mean).square()), orders, signs.abs())


def _unit_orders(width: int, products: np.ndarray) -> np.ndarray:
    """(symmetries, units). Any units that are left over stay in their places."""
    count, orders = len(products), np.tile(np.arange(width), (len(products), 1))
    sets, members = np.divmod(np.arange(width - width % count), count)
    orders[:, : len(sets)] = sets * count + products[members].T
    return orders


def _average(flat: Tensor, orders: Tensor, signs: Tensor) -> None:
    own = flat[: orders.shape[1]]
    for image, its_signs in zip(own.index_select(0, orders.flatten()).view_as(signs), signs, strict=True):
        own.addcmul_(image, its_signs)
    own.div_(len(orders) + 1)
