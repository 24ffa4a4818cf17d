"""The one network: encoders, a perceptron, perhaps a memory, and a last layer for actions and value."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from arena.nn.architecture import Architecture
from arena.nn.encoders import Convolutions, EncoderClass, UsersEncoder
from arena.nn.normaliser import Normaliser
from arena.nn.patterns import Patterns
from arena.nn.preprocessing import Inputs, Preprocessor, TensorSpec
from arena.sim.spaces import Space
from arena.user_code.loading import import_named

if TYPE_CHECKING:
    from arena.accel.kernels.mlp import KernelMLP

MEMORY, SEAT, VALUE_SCALE = "memory", "seat", "value_scale"

State = Mapping[str, Tensor]
"""What a seat carries from one decision to the next, as (rows, ...). It starts as zeros.

A network that tells seats apart also finds its `SEAT` here.
"""


class PolicyOutput(NamedTuple):
    outputs: Tensor
    """(outputs, rows)"""
    values: Tensor
    """(rows,)"""
    state: State
    normalised: Tensor
    """(rows, features): the vector, as the layers saw it."""


class Network(nn.Module):
    """A decision is `preprocess`, then `forward`. Training takes stored inputs to `encode` and `heads`."""

    value_scale: Tensor
    """The return that a value of 0 stands for, and what each unit adds. Zeros if values mean nothing."""

    def __init__(
        self,
        observation: Space,
        outputs: int,
        architecture: Architecture,
        users_encoder: EncoderClass | None = None,
    ) -> None:
        super().__init__()
        self.preprocessor = preprocessor = Preprocessor(observation, architecture)
        vector, *grids = preprocessor.specs
        self.normaliser = Normaliser(vector.shape[0])
        self.own = UsersEncoder(users_encoder, observation, grids) if users_encoder else None
        eyes = [
            Patterns(grid, architecture.cell_states, architecture.hidden[0])
            if architecture.encoder == "patterns"
            else Convolutions(leaf, grid)
            for leaf, grid in zip(preprocessor.grids, grids, strict=True)
            if not users_encoder
        ]
        self.eyes = nn.ModuleList(eyes)
        seen = vector.shape[0] + (self.own.features if self.own else sum(eye.features for eye in eyes))
        self.tells_seats_apart = architecture.seats > 0
        widths = [seen, *architecture.hidden]
        self.body = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(widths))
        self._layer_norm = architecture.layer_norm
        self.activate = Tensor.tanh_ if architecture.activation == "tanh" else Tensor.relu_
        self.memory = nn.GRUCell(widths[-1], widths[-1]) if architecture.memory else None
        self.head = nn.Linear(widths[-1], outputs + 1)
        self.precision = torch.float32
        """Of the products before the last layer. A learner may lower it; the weights stay float32."""
        self.features = widths[-1]
        """How many the last layer takes."""
        self.on_kernels = False
        """If it is set, the CPU kernels compute `forward` wherever no gradient is wanted."""
        self._kernel_mlp: KernelMLP | None = None
        self._read_by_kernels: list[Tensor] = []
        self._addresses: list[int] = []
        self.register_buffer(VALUE_SCALE, torch.zeros(2), persistent=outputs > 0)  # a critic has none

        stacked = preprocessor.specs if architecture.frames > 1 else []
        self._stacks = [f"frames_{number}" for number in range(len(stacked))]
        self.state_specs = dict(zip(self._stacks, stacked, strict=True))
        if self.memory:
            self.state_specs[MEMORY] = TensorSpec((widths[-1],), torch.float32)

    @classmethod
    def untrained(cls, observation: Space, outputs: int, architecture: Architecture, seed: int) -> Self:
        users_encoder = import_named(architecture.code) if architecture.code else None
        with torch.random.fork_rng([]):  # torch's global random state is the user's
            torch.default_generator.manual_seed(seed)
            network = cls(observation, outputs, architecture, users_encoder)
        network._initialise(torch.Generator().manual_seed(seed))
        return network

    @torch.no_grad()
    def _initialise(self, generator: torch.Generator) -> None:
        """Orthogonal weights, with a policy that starts out nearly uniform."""
        for layer in (*self.eyes.modules(), *self.body):
            if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                nn.init.orthogonal_(layer.weight, math.sqrt(2), generator)
                # A constant observation is all zeros, and would wake no unit.
                layer.bias.fill_(0.1 if isinstance(layer, nn.Linear) else 0.01)
        nn.init.orthogonal_(self.head.weight, 0.01, generator)
        self.head.bias.zero_()
        if self.memory:
            for weights in (*self.memory.weight_ih.chunk(3), *self.memory.weight_hh.chunk(3)):
                nn.init.orthogonal_(weights, 1, generator)
            self.memory.bias_ih.zero_()
            self.memory.bias_hh.zero_().chunk(3)[1].fill_(1)  # the update gate starts out keeping most

    @property
    def is_perceptron(self) -> bool:
        """It has nothing but linear layers, and carries nothing from one decision to the next."""
        return not (self.own or self.eyes or self.state_specs)

    @property
    def fits_kernels(self) -> bool:
        """The kernels can compute it, or the patterns and then the perceptron that it is made of."""
        patterns_alone = len(self.eyes) == 1 and isinstance(self.eyes[0], Patterns) and not self.memory
        usual = self.is_perceptron or (patterns_alone and not len(self.normaliser.mean))
        return usual and self.activate is Tensor.relu_

    def use_kernels(self) -> None:
        self.on_kernels = self.fits_kernels
        for eye in self.eyes:
            eye.on_kernels = self.on_kernels  # type: ignore[assignment]

    @property
    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self.parameters())

    @property
    def widths(self) -> list[int]:
        return [layer.in_features for layer in self._layers()] + [self.head.out_features]

    def kernel_mlp(self) -> "KernelMLP":
        """The kernels need the weights in one piece. After a copy or a move, they are packed again."""
        if self._kernel_mlp is None or self._addresses != [
            tensor.data_ptr() for tensor in self._read_by_kernels
        ]:
            from arena.accel.kernels.mlp import KernelMLP

            parameters = [tensor for layer in self._layers() for tensor in (layer.weight, layer.bias)]
            packed = nn.utils.parameters_to_vector(parameters).detach()
            nn.utils.vector_to_parameters(packed, parameters)
            statistics = self.normaliser.mean, self.normaliser.variance
            if self.eyes:  # their features are taken as they are
                statistics = torch.zeros(self.widths[0]), torch.ones(self.widths[0])
            self._kernel_mlp = KernelMLP(packed[None], self.widths, *statistics, self.precision)
            self._read_by_kernels = [*parameters, *statistics]
            self._addresses = [tensor.data_ptr() for tensor in self._read_by_kernels]
        return self._kernel_mlp

    def _layers(self) -> list[Any]:
        return [*self.body, self.head]

    def blank_state(self, rows: int) -> dict[str, Tensor]:
        device = self.head.weight.device
        specs = self.state_specs.items()
        return {name: torch.zeros(rows, *shape, dtype=dtype, device=device) for name, (shape, dtype) in specs}

    def preprocess(self, parts: Sequence[Tensor], state: State) -> Inputs:
        device = self.head.weight.device
        # Apple GPUs have no float64.
        narrowed = [(part.float() if part.is_floating_point() else part).to(device) for part in parts]
        seats = state[SEAT].to(device) if self.tells_seats_apart else None
        return self.preprocessor(narrowed, [state[name] for name in self._stacks], seats)

    def forward(self, inputs: Inputs, state: State, into: Tensor | None = None) -> PolicyOutput:
        """The kernels write the normalised vector straight `into` a tensor, if one is given."""
        if self.on_kernels and not self.eyes and not torch.is_grad_enabled():
            outputs, values, seen = self.kernel_mlp().forward(inputs[0], Normaliser.LIMIT, into=into)
            return PolicyOutput(outputs, values, {}, seen)
        seen = self.normaliser(inputs[0]).to(self.precision)
        features = self.encode([seen, *inputs[1:]])
        after = dict(zip(self._stacks, inputs, strict=False))
        if self.memory:
            after[MEMORY] = self.memory(features, state[MEMORY])
            features = features + after[MEMORY]
        return PolicyOutput(*self.heads(features), after, seen)

    def forward_function(self) -> Callable[[Inputs], tuple[Tensor, ...]]:
        """Outputs and values without gradients, for many small calls. It holds until the network is moved."""
        if not self.on_kernels:
            return lambda inputs: self.forward(inputs, {})[:2]
        kernels = self.kernel_mlp()
        if self.eyes:
            from arena.accel.kernels.patterns import encode

            eye: Any = self.eyes[0]
            tables = eye.states, eye.patterns, eye.vectors
            return lambda inputs: kernels.forward(encode(inputs[1].flatten(2).float(), *tables)[0], math.inf)[
                :2
            ]
        return lambda inputs: kernels.forward(inputs[0], Normaliser.LIMIT)[:2]

    def encode(self, inputs: Inputs) -> Tensor:
        """(rows, features), from inputs whose vector is normalised."""
        if self.precision == torch.float32:
            return self._encode(*inputs)
        with torch.autocast(inputs[0].device.type, self.precision, cache_enabled=False):
            return self._encode(*inputs).float()

    def _encode(self, features: Tensor, *grids: Tensor) -> Tensor:
        if self.own:
            features = torch.cat([features, self.own(*grids)], 1)
        elif grids:
            features = torch.cat(
                [features, *(eye(grid) for eye, grid in zip(self.eyes, grids, strict=True))], 1
            )
        for layer in self.body:
            features = layer(features)
            if self._layer_norm:
                features = nn.functional.layer_norm(features, features.shape[1:])
            features = self.activate(features)
        return features

    def unroll(self, features: Tensor, stored: Tensor, fresh: Tensor) -> Tensor:
        """Run the memory along (decisions, rows, ...) as `forward` did, and return what `heads` takes.

        At a decision that is `fresh`, it takes up what was `stored` before that decision.
        """
        assert self.memory is not None
        memory, memories = stored[0], []
        for seen, before, is_fresh in zip(features, stored, fresh, strict=True):
            memory = self.memory(seen, torch.where(is_fresh[:, None], before, memory))
            memories.append(memory)
        return features + torch.stack(memories)

    def heads(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Outputs (outputs, rows) and values (rows,)."""
        outputs, values = self.head(features).T.contiguous().split([self.head.out_features - 1, 1])
        return outputs, values[0]

    def detached_values(self, features: Tensor) -> Tensor:
        """The values that `heads` gives, with a gradient for the last layer alone."""
        return features.detach() @ self.head.weight[-1] + self.head.bias[-1]
