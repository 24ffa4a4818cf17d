"""Running a perceptron, patterns or a board's convolutions by the CPU kernels."""

import math
from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from arena.accel.jit import Kernel
from arena.accel.kernels import acting, board, board_gradient, int8, patterns
from arena.accel.kernels.mlp import KernelMLP, draw_actions
from arena.nn.distributions import Distribution
from arena.nn.executors.plain import Executor, Forward
from arena.nn.network import Network, PolicyOutput, State
from arena.nn.normaliser import Normaliser
from arena.nn.preprocessing import Inputs
from arena.sim.devices import threads


class KernelExecutor(Executor):
    """The kernels compute `forward` wherever no gradient is wanted."""

    on_kernels = True
    kernels: tuple[Kernel, ...] = (acting.outputs_of, acting.draw)

    def __init__(self, network: Network, precision: torch.dtype = torch.float32) -> None:
        super().__init__(network, precision)
        self.vector_dtype = torch.float32
        self._read_by_kernels: list[Tensor] = []
        self._addresses: list[int] | None = None

    def mlp(self) -> KernelMLP:
        """The kernels need the weights in one piece. After a copy or a move, they are packed again."""
        if self._addresses != [tensor.data_ptr() for tensor in self._read_by_kernels]:
            network, statistics = self.network, self._statistics()
            parameters = [*network.trunk.parameters(), *network.head.parameters()]
            packed = nn.utils.parameters_to_vector(parameters).detach()
            nn.utils.vector_to_parameters(packed, parameters)
            self._mlp = KernelMLP(packed[None], network.widths, *statistics, self.precision)
            self._read_by_kernels = [*parameters, *statistics]
            self._addresses = [tensor.data_ptr() for tensor in self._read_by_kernels]
        return self._mlp

    def _statistics(self) -> tuple[Tensor, Tensor]:
        return self.network.normaliser.mean, self.network.normaliser.variance

    def forward(self, inputs: Inputs, state: State, into: Tensor | None = None) -> PolicyOutput:
        if torch.is_grad_enabled() or len(inputs) > 1:
            return super().forward(inputs, state)
        outputs, values, seen = self.mlp().forward(inputs[0], Normaliser.LIMIT, into=into)
        return PolicyOutput(outputs, values, {}, seen)

    def forward_function(self) -> Forward:
        mlp = self.mlp()
        return lambda inputs: mlp.forward(inputs[0], Normaliser.LIMIT)[:2]

    def draw(
        self, distribution: Distribution, outputs: Tensor, legal: Tensor, generator: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        if distribution.is_one_softmax and not outputs.requires_grad:
            return draw_actions(outputs, legal, generator)
        return super().draw(distribution, outputs, legal, generator)

    def pick(
        self, distribution: Distribution, outputs: Tensor, legal: Tensor, generator: torch.Generator | None
    ) -> Tensor:
        if distribution.is_one_softmax and generator:
            return self.draw(distribution, outputs, legal, generator)[0]
        return super().pick(distribution, outputs, legal, generator)

    @torch.no_grad()
    def agrees_with_torch(self) -> bool:
        """On a few made-up rows. So an edit to a part's `forward` takes effect."""
        random, specs = torch.Generator().manual_seed(0), self.network.preprocessor.specs
        inputs = [(3 * torch.rand(3, *shape, generator=random)).to(dtype) for shape, dtype in specs]
        found = torch.vstack(self._exact_forward(inputs))
        expected = torch.vstack(self.network(inputs, {})[:2])
        return bool((found - expected).norm() <= 1e-3 * expected.norm())

    def _exact_forward(self, inputs: Inputs) -> tuple[Tensor, ...]:
        return self.forward_function()(inputs)


class PatternExecutor(KernelExecutor):
    """The kernels give the patterns' gradient too."""

    kernels = (*KernelExecutor.kernels, patterns.features_of, patterns.spread_errors)

    def _statistics(self) -> tuple[Tensor, Tensor]:
        """The patterns' features are taken as they are."""
        return torch.zeros(self.network.encoder.features), torch.ones(self.network.encoder.features)

    def _tables(self) -> tuple[Tensor, Tensor, Tensor]:
        (encoder,) = self.network.encoder
        return encoder.states, encoder.patterns, encoder.vectors

    def _encode(self, inputs: Inputs) -> Any:
        cells = inputs[1].flatten(2).float()
        return self.network.trunk(patterns.PatternSum.apply(cells, *self._tables()))  # type: ignore[no-untyped-call]

    def forward_function(self) -> Forward:
        mlp, tables = self.mlp(), self._tables()
        return lambda inputs: mlp.forward(
            patterns.encode(inputs[1].flatten(2).float(), *tables)[0], math.inf
        )[:2]


class BoardExecutor(KernelExecutor):
    """A search's convolutions multiply in bytes. In bfloat16, the kernels give the gradient too."""

    kernels = (acting.draw, board.features_of, board_gradient.add_gradient)

    def __init__(self, network: Network, precision: torch.dtype = torch.float32) -> None:
        super().__init__(network, precision)
        self._scratch: dict[int, board.Scratch] = {}
        self._encoders: dict[torch.dtype, list[board.SharedEncoder]] = {}

    def encode(self, inputs: Inputs) -> Tensor:
        if not torch.is_grad_enabled():
            return self._encode_in(self.precision, inputs)
        if self.precision == torch.float32:
            return self.network.encode(inputs)
        encoded = []
        for number, (encoder, grids) in enumerate(
            zip(self.network.encoder, self._scaled(inputs), strict=True)
        ):
            if number not in self._scratch:
                self._scratch[number] = board.Scratch.of(grids, encoder.mixer.layers)
            weights = encoder.mixer.parameters()
            encoded.append(board_gradient.BoardFeatures.apply(grids, self._scratch[number], *weights))  # type: ignore[no-untyped-call]
        return self.network.through_the_trunk(inputs[0], encoded)

    def forward_function(self) -> Forward:
        precision = torch.int8 if int8.IS_FAST else self.precision

        def forward(inputs: Inputs) -> tuple[Tensor, ...]:
            encode = partial(self._encode_in, precision, most_threads=torch.get_num_threads())
            with threads(1):  # torch's own threads spin once they are woken, on the cores that ours need
                return self.network.forward(inputs, {}, encode)[:2]

        return forward

    def _exact_forward(self, inputs: Inputs) -> tuple[Tensor, ...]:
        return self.network.forward(inputs, {}, partial(self._encode_in, torch.float32))[:2]

    def _encode_in(self, precision: torch.dtype, inputs: Inputs, most_threads: int = 1) -> Tensor:
        if precision not in self._encoders:
            boards = (list(encoder.mixer.parameters()) for encoder in self.network.encoder)
            self._encoders[precision] = [board.SharedEncoder(weights, precision) for weights in boards]
        pairs = zip(self._encoders[precision], self._scaled(inputs), strict=True)
        return self.network.through_the_trunk(
            inputs[0], [encode(grids, most_threads) for encode, grids in pairs]
        )

    def _scaled(self, inputs: Inputs) -> Iterator[Tensor]:
        for encoder, grids in zip(self.network.encoder, inputs[1:], strict=True):
            yield encoder.scaled(grids) if encoder.unbounded.any() else grids * encoder.scales
