"""The one network, in plain torch: an encoder, a trunk and a head."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import torch
from torch import Tensor, nn

from arena.nn.architecture import Architecture
from arena.nn.heads import Head
from arena.nn.normaliser import Normaliser
from arena.nn.pointer import Pointer
from arena.nn.preprocessing import Inputs, TensorSpec
from arena.sim.spaces import Space

MEMORY, SEAT = "memory", "seat"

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
    """A decision is `preprocess`, then `forward`. Training takes stored inputs to `encode` and the `head`."""

    def __init__(self, observation: Space, outputs: int, keys: Architecture, head: type[Head] = Head) -> None:
        super().__init__()
        self.preprocessor = keys.encoder_class.preprocessor(observation, keys)
        (vector,) = self.preprocessor.specs[0].shape
        self.normaliser = Normaliser(vector)
        self.encoder: Any = keys.encoder_class.build(observation, self.preprocessor, keys)
        self.trunk: Any = keys.trunk_class(vector + self.encoder.features, keys)
        self.features: int = self.trunk.features + self.encoder.place_features
        """How many the head takes."""
        pointer = (
            Pointer(self.preprocessor.grids, keys.channels, outputs) if self.encoder.place_features else None
        )
        self.head = head(self.trunk.features, outputs, pointer)

        self.tells_seats_apart = keys.seats > 0
        stacked = self.preprocessor.specs if keys.frames > 1 else []
        self._stacks = [f"frames_{number}" for number in range(len(stacked))]
        self.state_specs = dict(zip(self._stacks, stacked, strict=True))
        if self.trunk.remembers:
            self.state_specs[MEMORY] = TensorSpec((self.features,), torch.float32)
        self._stored_names = {"encoder.": f"{keys.encoder_class.stored_as}.", "trunk.": ""}
        self._stored_names["head.value_scale"] = "value_scale"
        self.eval()  # a row's output must not depend on the other rows, or on chance

    @classmethod
    def untrained(
        cls, observation: Space, outputs: int, keys: Architecture, seed: int, head: type[Head] = Head
    ) -> Self:
        with torch.random.fork_rng([]):  # torch's global random state is the user's
            torch.default_generator.manual_seed(seed)
            network = cls(observation, outputs, keys, head)
        generator = torch.Generator().manual_seed(seed)
        with torch.no_grad():
            for part in (network.encoder, network.trunk, network.head):
                part.initialise(generator)
        return network

    def preprocess(self, parts: Sequence[Tensor], state: State) -> Inputs:
        device = self.device
        # Apple GPUs have no float64.
        narrowed = [(part.float() if part.is_floating_point() else part).to(device) for part in parts]
        seats = state[SEAT].to(device) if self.tells_seats_apart else None
        return self.preprocessor(narrowed, [state[name] for name in self._stacks], seats)

    def forward(
        self, inputs: Inputs, state: State, encode: Callable[[Inputs], Tensor] | None = None
    ) -> PolicyOutput:
        """An executor may bring its own way to `encode`."""
        vector = self.normaliser(inputs[0])
        features = (encode or self.encode)([vector, *inputs[1:]])
        after = dict(zip(self._stacks, inputs, strict=False))
        if self.trunk.remembers:
            features, after[MEMORY] = self.trunk.remember(features, state[MEMORY])
        outputs, values = self.head(features)
        return PolicyOutput(outputs, values, after, vector)

    def encode(self, inputs: Inputs) -> Tensor:
        """(rows, features) before any memory, from inputs whose vector is normalised."""
        vector, *grids = inputs
        return self.through_the_trunk(vector, self.encoder(*grids) if grids else [])

    def through_the_trunk(self, vector: Tensor, encoded: Sequence[Any]) -> Tensor:
        """With what the encoder made of each grid. Any places' features follow the trunk's."""
        if not self.encoder.place_features:
            features: Tensor = self.trunk(torch.cat([vector, *encoded], 1) if encoded else vector)
            return features
        pooled, places = zip(*encoded, strict=True)
        return torch.cat([self.trunk(torch.cat([vector, *pooled], 1)), *places], 1)

    def blank_state(self, rows: int) -> dict[str, Tensor]:
        specs, device = self.state_specs.items(), self.device
        return {name: torch.zeros(rows, *shape, dtype=dtype, device=device) for name, (shape, dtype) in specs}

    @property
    def device(self) -> torch.device:
        return self.head.bias.device

    @property
    def widths(self) -> list[int]:
        """Of the trunk's input, and of each layer from there on."""
        return [*self.trunk.widths, self.head.outputs + 1]

    @property
    def parameter_count(self) -> int:
        return sum(weights.numel() for weights in self.parameters())

    # Its tensors go by the names that docs/formats.md lists.

    def state_dict(self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
        stored = {} if destination is None else destination
        for name, tensor in super().state_dict(keep_vars=keep_vars).items():
            stored[prefix + self._stored_name(name)] = tensor
        return stored

    def _load_from_state_dict(self, stored: dict[str, Tensor], prefix: str, *others: Any) -> None:
        for name in super().state_dict():
            if (key := prefix + self._stored_name(name)) in stored:
                stored[prefix + name] = stored.pop(key)
        super()._load_from_state_dict(stored, prefix, *others)

    def _stored_name(self, name: str) -> str:
        own = next((start for start in self._stored_names if name.startswith(start)), "")
        return self._stored_names.get(own, "") + name.removeprefix(own)
