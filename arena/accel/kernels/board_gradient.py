"""The gradient of a board's convolutions, with products in bfloat16. Cells lie as in `board.py`."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from arena.accel.jit import helper, kernel
from arena.accel.kernels import board, lanes
from arena.accel.kernels.board import SCRATCH, WEIGHTS, add_convolution, pack_cells, pack_layers, take_planes
from arena.accel.kernels.lanes import load, store, where_above
from arena.accel.kernels.layers import aligned_zeros
from arena.accel.kernels.products import added, added_in_bfloat16
from arena.accel.kernels.vectors import LANES, matrix_at, windows_at


@helper
def _last_errors(errors: Any, active: Any, inside: Any, pooled: Any, of_pooled: Any, of_cells: Any) -> None:
    """The gradient before the last rectifier. A maximum's goes to the first cell that reaches it."""
    channels = errors.shape[1]
    share = np.float32(channels / of_cells.size)
    for column in range(0, channels, LANES):
        of_mean, peak = load(of_pooled, column) * share, load(pooled, channels + column)
        of_peak, source = load(of_pooled, channels + column), column
        for cell in range(len(errors)):
            place, error = cell * channels + column, lanes.filled(0.0)
            if inside[cell]:
                left = where_above(peak, load(active, place), of_peak)
                error = where_above(
                    load(active, place), 0.0, load(of_cells, source) + of_mean + (of_peak - left)
                )
                of_peak, source = left, source + channels
            store(errors, place, error)


@helper
def _fold(cells: Any, folded: Any, first: int, count: int, gap: int) -> None:
    """Each of `count` cells from the `first` shares its words with the cell that is a `gap` later."""
    channels = cells.shape[1]
    for place in range(0, count * channels, LANES):
        source = first * channels + place
        store(folded, place, lanes.as_bfloat16s(load(cells, source), load(cells, source + gap * channels)))


@helper
def _add_to_weights(
    gradient: Any, first: int, cells: Any, errors: Any, count: int, pitch: int, folded: bool
) -> None:
    """`errors` begins at the board's first cell."""
    inputs, outputs = cells.shape[1], errors.shape[1]
    right = matrix_at(errors, 0, count, outputs)
    for down in range(3):
        out = matrix_at(gradient, first + down * 3 * inputs * outputs, 3 * inputs, outputs)
        left = windows_at(cells, down * pitch * inputs, count, 3 * inputs, inputs).T
        if folded:
            added_in_bfloat16(out, left, right, out, outputs, None)
        else:
            added(out, left, right, out, outputs, None)


@kernel(
    f"(f4[:, :, :, ::1], {WEIGHTS}, f4[:, ::1], f4[:, :, ::1], f4[:, ::1], f4[:, ::1], {WEIGHTS}, {SCRATCH},"
    " UniTuple(f4[:, ::1], 3))"
)
def add_gradient(
    grids: Any, reversed_weights: Any, pooled: Any, activations: Any, of_pooled: Any, of_cells: Any,
    gradient: Any, scratch: Any, more_scratch: Any,
) -> None:  # fmt: skip
    """In `reversed_weights`, each matrix is transposed and each 3×3 is turned half round."""
    (_, layers, biases, to_the_mean), (of_first, of_layers, of_biases, of_from_the_mean) = (
        reversed_weights,
        gradient,
    )
    inside, planes, passed_back, packed_errors, packed_layers, by_channel = scratch
    errors, folded_cells, folded_errors = more_scratch
    (depth, channels), pitch, size = biases.shape, grids.shape[2] + 1, packed_layers.shape[1]
    count, share = len(inside) - 2 * pitch - 3, np.float32(channels / of_cells.shape[1])
    half, totals, means = (count + 1) // 2, by_channel[0], by_channel[1]
    pack_layers(layers, packed_layers, 2, totals)
    for number in range(len(grids)):
        last = activations[number * (depth + 1) + depth]
        _last_errors(errors, last, inside, pooled[number], of_pooled[number], of_cells[number])
        for layer in range(depth - 1, -1, -1):
            active = activations[number * (depth + 1) + layer]
            _fold(active, folded_cells, 0, half + 2 * pitch + 2, half)
            _fold(errors, folded_errors, pitch + 1, half, half)
            _add_to_weights(of_layers, layer * size, folded_cells, folded_errors, half, pitch, True)
            pack_cells(errors, packed_errors, 2, 1.0)
            passed_back.fill(0)
            add_convolution(passed_back, packed_errors, packed_layers, layer * size, pitch, 2, totals)
            for column in range(0, channels, LANES):
                total, mean = lanes.filled(0.0), lanes.filled(0.0)
                for place in range(column, errors.size, channels):
                    total, mean = total + load(errors, place), mean + load(active, place)
                store(totals, column, total)
                store(means, column, mean * share)
            for column in range(0, channels, LANES):
                total, of_mean, place = load(totals, column), lanes.filled(0.0), layer * channels + column
                store(of_biases, place, load(of_biases, place) + total)
                for source in range(channels if layer == depth // 2 else 0):
                    place = source * channels + column
                    of_mean = of_mean + load(to_the_mean, place) * (share * totals[source])
                    store(of_from_the_mean, place, load(of_from_the_mean, place) + total * means[source])
                for place in range(column, errors.size, channels):
                    passed = where_above(load(active, place), 0.0, load(passed_back, place) + of_mean)
                    store(errors, place, load(errors, place) + passed)
        take_planes(planes, grids, number)
        on_the_board = matrix_at(errors, (pitch + 1) * channels, count, channels)
        _add_to_weights(of_first, 0, planes, on_the_board, count, pitch, False)


class BoardFeatures(torch.autograd.Function):
    """`board.encode`, with a gradient for the weights."""

    @staticmethod
    def forward(
        context: Any, grids: Tensor, scratch: board.Scratch, *weights: Tensor
    ) -> tuple[Tensor, Tensor]:
        pooled, cells, activations = board.encode(grids, scratch, list(weights), torch.bfloat16)
        context.save_for_backward(grids, pooled, activations, *weights)
        context.scratch = scratch
        return pooled, cells

    @staticmethod
    def backward(context: Any, *errors: Tensor) -> tuple[Tensor | None, ...]:
        grids, pooled, activations, *weights = context.saved_tensors
        first, layers, biases, from_the_mean = weights
        reversed_weights = first, layers.flip(1, 2).mT, biases, from_the_mean.T
        gradient, scratch = list(map(torch.zeros_like, weights)), context.scratch
        add_gradient(
            *_arrays(grids),
            _arrays(*reversed_weights),
            *_arrays(pooled, activations, *errors),
            _arrays(*gradient),
            tuple(scratch),
            tuple(aligned_zeros(*scratch.sums.shape) for _ in range(3)),
        )
        return None, None, *gradient


def _arrays(*tensors: Tensor) -> tuple[Any, ...]:
    return tuple(tensor.detach().contiguous().numpy() for tensor in tensors)
