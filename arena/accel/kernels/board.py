"""A board's convolutions, one board at a time, so that its cells stay in the cache.

Cells lie row by row, with a border of zeros whose one column parts each row from the next. Three cells side
by side are then one run of numbers, and a 3×3 convolution is three products with nothing to gather.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.accel.jit import helper, kernel
from arena.accel.kernels.layers import aligned_zeros
from arena.accel.kernels.products import added
from arena.accel.kernels.vectors import matrix_at, windows_at


@helper
def _add_convolution(sums: Any, cells: Any, weights: Any, first: int, height: int, pitch: int) -> None:
    inputs, outputs, count = cells.shape[1], sums.shape[1], height * pitch - 1
    out = matrix_at(sums, (pitch + 1) * outputs, count, outputs)
    for down in range(3):
        matrix = matrix_at(weights, first + down * 3 * inputs * outputs, 3 * inputs, outputs)
        added(
            out,
            windows_at(cells, down * pitch * inputs, count, 3 * inputs, inputs),
            matrix,
            out,
            outputs,
            None,
        )


@kernel(
    "(f4[:, :, :, ::1], f4[::1], f4[::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, :, ::1],"
    " Tuple((f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[::1], f4[::1])))"
)
def features_of(
    grids: Any, first: Any, layers: Any, biases: Any, from_the_mean: Any, pooled: Any, features: Any,
    scratch: Any,
) -> None:  # fmt: skip
    """As `Board.forward`."""
    (planes, sums, active, mean, shift), (_, height, width, inputs) = scratch, grids.shape
    pitch, channels, share = width + 1, sums.shape[1], np.float32(1 / (height * width))
    for board in range(len(grids)):
        for row in range(height):
            for column in range(width):
                cell = (row + 1) * pitch + column + 1
                for plane in range(inputs):
                    planes[cell, plane] = grids[board, row, column, plane]
                planes[cell, inputs] = 1
        sums.fill(0)
        _add_convolution(sums, planes, first, 0, height, pitch)
        for layer in range(len(biases) + 1):
            mean.fill(0)
            for row in range(1, height + 1):
                for cell in range(np.uint64(row * pitch + 1), np.uint64(row * pitch + pitch)):
                    for unit in range(channels):
                        active[cell, unit] = 0 if sums[cell, unit] < 0 else sums[cell, unit]
                        mean[unit] += share * active[cell, unit]
            if layer == len(biases):
                break
            for unit in range(channels):
                shift[unit] = biases[layer, unit]
            for source in range(channels if layer == len(biases) // 2 else 0):
                for unit in range(channels):
                    shift[unit] += mean[source] * from_the_mean[source, unit]
            for cell in range(len(sums)):
                for unit in range(channels):
                    sums[cell, unit] += shift[unit]
            _add_convolution(sums, active, layers, layer * 9 * channels * channels, height, pitch)

        shift.fill(0)
        for row in range(height):
            for column in range(width):
                own, cell = np.uint64(row * width + column), np.uint64((row + 1) * pitch + column + 1)
                for unit in range(channels):
                    features[board, own, unit] = active[cell, unit]
                    shift[unit] = shift[unit] if shift[unit] > active[cell, unit] else active[cell, unit]
        for unit in range(channels):
            pooled[board, unit], pooled[board, channels + unit] = mean[unit], shift[unit]


def encode(grids: Tensor, weights: Any) -> tuple[Tensor, Tensor]:
    """`weights` is a `Board`, whose channels are a whole number of the processor's vectors."""
    rows, height, width, inputs = grids.shape
    channels, cells = weights.biases.shape[1], (height + 2) * (width + 1) + 1
    pooled, features = torch.empty(rows, 2 * channels), torch.empty(rows, height * width, channels)
    first, layers, *others = (each.detach().numpy() for each in weights.parameters())
    scratch = (
        *(aligned_zeros(cells, each) for each in (inputs + 1, channels, channels)),
        *aligned_zeros(2, channels),
    )
    features_of(
        grids.contiguous().numpy(),
        first.ravel(),
        layers.ravel(),
        *others,
        pooled.numpy(),
        features.numpy(),
        scratch,
    )
    return pooled, features.flatten(1)
