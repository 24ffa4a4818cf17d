"""Layers that turn grids, or a whole observation, into features."""

import inspect
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from arena.errors import InputError
from arena.nn.preprocessing import TensorSpec
from arena.sim.spaces import SMALLEST_PICTURE, Leaf, Space, nested

LARGEST_OUTPUT = 6  # cells a side
FEW_CHANNELS = 4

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
        first: Any = self.layers[0]
        weight, bias = first.weight * self.scale, first.bias  # the grids would cost more to scale
        above, beside = first.padding
        if grids.shape[1] < FEW_CHANNELS and max(first.stride) > 1:
            # The same sums, many times as fast: a CPU's convolutions work along the channels.
            padded = nn.functional.pad(grids, (beside, beside, above, above))
            features = conv2d(_in_blocks(padded, first.stride), _in_blocks(weight, first.stride), bias)
        else:
            numbers = grids.to(torch.float32, memory_format=torch.channels_last)
            features = conv2d(numbers, weight, bias, first.stride, first.padding)
        for layer in self.layers[1:]:
            features = layer(features.relu_())
        return features.relu_().permute(0, 2, 3, 1).flatten(1)


def _in_blocks(grids: Tensor, block: tuple[int, int]) -> Tensor:
    """Space to depth: each whole block of cells becomes one cell with more channels, of floats."""
    (channels, height, width), (down, across) = grids.shape[1:], block
    whole = grids[:, :, : height - height % down, : width - width % across]
    blocks = whole.reshape(-1, channels, height // down, down, width // across, across)
    return blocks.permute(0, 2, 4, 1, 3, 5).flatten(3).float().permute(0, 3, 1, 2)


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
