"""The user's own torch module, as an encoder of the whole observation."""

import inspect
from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from arena.errors import InputError
from arena.nn.encoders.encoder import Encoder
from arena.nn.keys import NetworkKeys
from arena.nn.preprocessing import Preprocessor, TensorSpec
from arena.sim.spaces import Space, nested
from arena.user_code.loading import import_named


class CustomEncoder(Encoder):
    """Built as `Class(observation_space)`. It gets a batch in the space's own structure, as floats."""

    stored_as = "own"

    def __init__(self, reference: str, space: Space, specs: Sequence[TensorSpec]) -> None:
        """It imports the `reference`, so that must come from the user, and never from a stored file."""
        nn.Module.__init__(self)
        self._space = space
        with torch.device("cpu"), torch.random.fork_rng([]):  # a file's first import may draw numbers
            encoder_class = import_named(reference)
        name = getattr(encoder_class, "__name__", repr(encoder_class))
        try:
            with torch.device("cpu"):
                takes_the_space = bool(inspect.signature(encoder_class).parameters)
                self.module = encoder_class(*[space] * takes_the_space).eval()
                shape = self(*(torch.zeros(2, *spec.shape) for spec in specs))[0].shape
        except Exception as error:
            raise InputError(
                f"the encoder {name} raised {error!r}. It is built as {name}(observation_space), "
                "and called with a batch of observations."
            ) from error
        if len(shape) != 2 or shape[0] != 2:
            raise InputError(
                f"the encoder {name} must return (rows, features), but gave {tuple(shape)} for 2 rows."
            )
        self.features = shape[1]

    def forward(self, *parts: Tensor) -> list[Tensor]:
        features = self.module(nested(self._space, (part.float() for part in parts)))
        if isinstance(features, tuple):  # a whole network's outputs and values
            return [torch.cat([part.reshape(part.shape[0], -1) for part in features], 1)]
        return [features]

    @classmethod
    def preprocessor(cls, space: Space, keys: NetworkKeys) -> Preprocessor:
        return Preprocessor(space, keys, lambda leaf: True, as_they_are=True)

    @classmethod
    def build(cls, space: Space, preprocessor: Preprocessor, keys: NetworkKeys) -> Self:
        return cls(keys.encoder, space, preprocessor.specs[1:])

    @classmethod
    def check(cls, keys: NetworkKeys) -> None:
        if keys.frames > 1:
            raise ValueError("your own encoder gets the observation as it is, so frames must be 1.")
