"""Layers that turn grids, or a whole observation, into features."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from arena.errors import InputError
from arena.nn.preprocessing import TensorSpec
from arena.sim.spaces import SMALLEST_PICTURE, Leaf, Space, nested

LARGEST_OUTPUT = 6  # cells a side

EncoderClass = Callable[..., nn.Module]


class Convolutions(nn.Module):
    """A board gets two 3×3 layers. A picture is shrunk, by 4 at first if it is large and then by 2."""

    def __init__(self, leaf: Leaf, spec: TensorSpec) -> None:
        super().__init__()
        greatest = float(np.max(leaf.bounds()[1]))
        self.scale = 1 / greatest if 1 < greatest <= 2**16 else 1.0
        channels, *sides = spec.shape
        board = max(sides) < SMALLEST_PICTURE
        layers: list[nn.Conv2d] = []
        while len(layers) < 2 or (not board and max(sides) > LARGEST_OUTPUT):
            first = not layers
            strides = [
                1
                if board or side <= LARGEST_OUTPUT or (first and side < 32)
                else 4
                if first and side >= 64
                else 2
                for side in sides
            ]
            kernel: Any = tuple(max(2 * stride, 3) for stride in strides)
            padding: Any = tuple(max(stride // 2, 1) for stride in strides)
            outputs = 16 if first and not board else 32
            layers.append(nn.Conv2d(channels, outputs, kernel, (strides[0], strides[1]), padding))
            channels, sides = outputs, [side // stride for side, stride in zip(sides, strides, strict=True)]
        self.layers = nn.ModuleList(layers)
        self.features = channels * sides[0] * sides[1]

    def forward(self, grids: Tensor) -> Tensor:
        features = grids.to(torch.float32, memory_format=torch.channels_last) * self.scale
        for layer in self.layers:
            features = layer(features).relu_()
        return features.permute(0, 2, 3, 1).flatten(1)


class UsersEncoder(nn.Module):
    """Built as `Class(observation_space)`. It gets a batch in the space's own structure, as floats."""

    def __init__(self, encoder_class: EncoderClass, space: Space, specs: Sequence[TensorSpec]) -> None:
        super().__init__()
        self._space = space
        name = getattr(encoder_class, "__name__", repr(encoder_class))
        try:
            with torch.device("cpu"):
                takes_the_space = bool(inspect.signature(encoder_class).parameters)
                self.module = encoder_class(*[space] * takes_the_space).eval()
                shape = self(*(torch.zeros(2, *spec.shape) for spec in specs)).shape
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

    def forward(self, *parts: Tensor) -> Tensor:
        features = self.module(nested(self._space, (part.float() for part in parts)))
        if isinstance(features, tuple):  # a whole network's outputs and values
            return torch.cat([part.reshape(part.shape[0], -1) for part in features], 1)
        return cast(Tensor, features)
