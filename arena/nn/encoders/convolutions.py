"""An encoder for pictures, and for boards on a GPU."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import conv2d

from arena.nn.encoders.encoder import Arrays, Encoder, Task
from arena.nn.keys import NetworkKeys
from arena.nn.preprocessing import TensorSpec
from arena.sim.spaces import SMALLEST_PICTURE, Leaf, leaves

LARGEST_OUTPUT = 6  # cells a side
FEW_CHANNELS = 4
LARGEST_UNRESIZED, USUAL_PICTURE = 96, (84, 84)


class Convolutions(Encoder):
    """A board gets two 3×3 layers. A picture is shrunk, by 4 at first if it is large and then by 2."""

    own_keys = ("grey", "resize")
    takes_pictures = True

    def __init__(self, leaf: Leaf, spec: TensorSpec, keys: NetworkKeys) -> None:
        super().__init__(leaf, spec, keys)
        greatest = float(np.max(leaf.bounds()[1]))
        self.scale = 1 / greatest if 1 < greatest <= 2**16 else 1.0
        channels, *sides = spec.shape
        board = max(sides) < SMALLEST_PICTURE
        layers: list[nn.Conv2d] = []
        while len(layers) < 2 or (not board and max(sides) > LARGEST_OUTPUT):
            first = not layers
            strides = [1 if board else _stride(side, first) for side in sides]
            kernel: Any = tuple(max(2 * stride, 3) for stride in strides)
            padding: Any = tuple(max(stride // 2, 1) for stride in strides)
            outputs = 16 if first and not board else 32
            layers.append(nn.Conv2d(channels, outputs, kernel, (strides[0], strides[1]), padding))
            channels, sides = outputs, [side // stride for side, stride in zip(sides, strides, strict=True)]
        self.layers: Any = nn.ModuleList(layers)
        self.features = channels * sides[0] * sides[1]

    def forward(self, grids: Tensor) -> Tensor:
        first = self.layers[0]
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

    @classmethod
    def suits(cls, task: Task, keys: NetworkKeys) -> bool:
        return any(leaf.is_picture() for leaf in leaves(task.space))

    @classmethod
    def defaults(cls, task: Task, keys: NetworkKeys) -> dict[str, Any]:
        pictures = (leaf for leaf in leaves(task.space) if leaf.is_picture())
        sides = (leaf.shape[axis] for leaf in pictures for axis in leaf.plane() or ())
        return {"resize": USUAL_PICTURE} if max(sides, default=0) > LARGEST_UNRESIZED else {}

    def initialise(self, generator: torch.Generator) -> None:
        for layer in self.layers:
            nn.init.orthogonal_(layer.weight, math.sqrt(2), generator)
            layer.bias.fill_(0.01)

    def arrays(self) -> Arrays:
        steps = np.array([(*layer.stride, *layer.padding) for layer in self.layers])
        return super().arrays() | {"scale": np.array(self.scale, np.float32), "strides_and_padding": steps}

    @staticmethod
    def in_numpy(arrays: Any, grid: Any) -> Any:
        features = grid.transpose(1, 2, 0) * arrays["scale"]
        for number, (down, across, above, beside) in enumerate(arrays["strides_and_padding"]):
            weights, bias = arrays[f"layers.{number}.weight"], arrays[f"layers.{number}.bias"]
            padded = np.pad(features, ((above, above), (beside, beside), (0, 0)))
            windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[2:], (0, 1))
            sums = np.tensordot(windows[::down, ::across], weights, ((2, 3, 4), (1, 2, 3)))
            features = np.maximum(sums + bias, 0)
        return features.ravel()


def _stride(side: int, first: bool) -> int:
    if first:
        return 1 if side < 32 else 2 if side < 64 else 4
    return 1 if side <= LARGEST_OUTPUT else 2


def _in_blocks(grids: Tensor, block: tuple[int, int]) -> Tensor:
    """Space to depth: each whole block of cells becomes one cell with more channels, of floats."""
    (channels, height, width), (down, across) = grids.shape[1:], block
    whole = grids[:, :, : height - height % down, : width - width % across]
    blocks = whole.reshape(-1, channels, height // down, down, width // across, across)
    return blocks.permute(0, 2, 4, 1, 3, 5).flatten(3).float().permute(0, 3, 1, 2)
