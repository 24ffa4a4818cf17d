"""Running a network by torch."""

from collections.abc import Callable

import torch
from torch import Tensor

from arena.nn.distributions import Distribution
from arena.nn.network import Network, PolicyOutput, State
from arena.nn.preprocessing import Inputs

Forward = Callable[[Inputs], tuple[Tensor, ...]]


class Executor:
    """Products before the head are in its `precision`. The weights stay float32."""

    on_kernels = False

    def __init__(self, network: Network, precision: torch.dtype = torch.float32) -> None:
        self.network, self.precision = network, precision
        self.vector_dtype = precision
        """In which a rollout should keep the normalised vector."""

    def forward(self, inputs: Inputs, state: State, into: Tensor | None = None) -> PolicyOutput:
        """It may write the normalised vector straight `into` that tensor."""
        return self.network.forward(inputs, state, self.encode)

    def encode(self, inputs: Inputs) -> Tensor:
        """As the network's own, with gradients."""
        if self.precision == torch.float32:
            return self._encode(inputs)
        with torch.autocast(inputs[0].device.type, self.precision, cache_enabled=False):
            return self._encode(inputs).float()

    def _encode(self, inputs: Inputs) -> Tensor:
        return self.network.encode(inputs)

    def forward_function(self) -> Forward:
        """Outputs and values without gradients, for many small calls. It holds until the network is moved."""
        return lambda inputs: self.forward(inputs, {})[:2]

    def draw(
        self, distribution: Distribution, outputs: Tensor, legal: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """Actions, and their log-probabilities."""
        given = distribution.parameters_from(outputs, legal)
        actions = distribution.choose(given, generator)
        return actions, distribution.log_probability(given, actions)

    def pick(
        self, distribution: Distribution, outputs: Tensor, legal: Tensor, generator: torch.Generator | None
    ) -> Tensor:
        """Actions alone. With no generator, the likeliest."""
        return distribution.choose(distribution.parameters_from(outputs, legal), generator)
