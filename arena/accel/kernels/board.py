"""A board's convolutions, one board at a time, so that its cells stay in the cache.

Cells lie row by row, with a border of zeros whose one column parts each row from the next. Three cells side
by side are then one run of numbers, and a 3×3 convolution is three products with nothing to gather.
The first convolution is in float32. The others have `per_word` numbers in 32 bits: 1, 2 or 4.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from arena.accel.jit import helper, kernel
from arena.accel.kernels import lanes
from arena.accel.kernels.int8 import LARGEST
from arena.accel.kernels.lanes import load, maximum, store
from arena.accel.kernels.layers import aligned_zeros
from arena.accel.kernels.products import added, added_in_bfloat16, added_in_bytes
from arena.accel.kernels.vectors import LANES, matrix_at, windows_at
from arena.accel.sharing import Sharing

PER_WORD = {torch.float32: 1, torch.bfloat16: 2, torch.int8: 4}
TINY = 1e-30

WEIGHTS = "Tuple((f4[:, :, :, ::1], f4[:, :, :, :, ::1], f4[:, ::1], f4[:, ::1]))"
"""A `Board`'s parameters, in their order."""
SCRATCH = "Tuple((f4[::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1]))"


class Scratch(NamedTuple):
    inside: Any
    """(cells,): 1 on the board, and 0 on its border."""
    planes: Any
    sums: Any
    packed_cells: Any
    packed_layers: Any
    by_channel: Any

    @classmethod
    def of(cls, grids: Tensor, layers: Tensor) -> "Scratch":
        (_, height, width, inputs), depth, channels = grids.shape, len(layers), layers.shape[-1]
        inside = np.zeros((height + 2) * (width + 1) + 2, np.float32)
        inside[:-2].reshape(height + 2, -1)[1:-1, 1:] = 1
        planes, sums, cells = (aligned_zeros(len(inside), each) for each in (inputs + 1, channels, channels))
        packed_layers = aligned_zeros(depth, layers[0].numel())
        return cls(inside, planes, sums, cells, packed_layers, aligned_zeros(3, max(channels, depth)))


@helper
def add_convolution(
    sums: Any, cells: Any, weights: Any, first: int, pitch: int, per_word: int, scale: Any
) -> None:
    """The `weights` begin at `first`. In bytes, `scale[0]` is what a unit of the products is worth."""
    outputs, words = sums.shape[1], cells.shape[1] // per_word
    count = len(sums) - 2 * pitch - 3
    out, scales = matrix_at(sums, (pitch + 1) * outputs, count, outputs), windows_at(scale, 0, count, 1, 0)
    for down in range(3):
        left = windows_at(cells, down * pitch * words, count, 3 * words, words)
        right = matrix_at(weights, first + down * 3 * words * outputs, 3 * words, outputs)
        if per_word == 1:
            added(out, left, right, scales, outputs, None)
        elif per_word == 2:
            added_in_bfloat16(out, left, right, scales, outputs, None)
        else:
            added_in_bytes(out, left, right, scales, outputs, None)


@helper
def pack_layers(layers: Any, packed: Any, per_word: int, units: Any) -> None:
    """Each word has neighbouring inputs' weights. In bytes, `units` gets each layer's scale."""
    channels, size = layers.shape[-1], packed.shape[1]
    for layer in range(len(packed)):
        highest = lanes.filled(TINY)
        for place in range(layer * size, (layer + 1) * size, LANES):
            highest = maximum(maximum(highest, load(layers, place)), load(layers, place) * -1.0)
        units[layer] = lanes.largest(highest) / LARGEST
        scale = 1 / units[layer]
        for row in range(size // channels // per_word):
            for column in range(0, channels, LANES):
                source = layer * size + row * per_word * channels + column
                words = load(layers, source)
                if per_word == 2:
                    words = lanes.as_bfloat16s(words, load(layers, source + channels))
                elif per_word == 4:
                    second, third = load(layers, source + channels), load(layers, source + 2 * channels)
                    fourth = load(layers, source + 3 * channels)
                    words = lanes.as_bytes(words * scale, second * scale, third * scale, fourth * scale)
                store(packed, layer * size + row * channels + column, words)


@helper
def pack_cells(cells: Any, packed: Any, per_word: int, scale: float) -> None:
    for place in range(0, cells.size, LANES):
        if per_word == 1:
            store(packed, place, load(cells, place))
        elif per_word == 2:
            lanes.store_bfloat16s(packed, place >> 1, load(cells, place))
        else:
            lanes.store_bytes(packed, place >> 2, load(cells, place) * scale)


@helper
def take_planes(planes: Any, grids: Any, board: int) -> None:
    _, height, width, inputs = grids.shape
    for row in range(height):
        for column in range(width):
            cell = np.uint64((row + 1) * (width + 1) + column + 1)
            for plane in range(inputs):
                planes[cell, plane] = grids[board, row, column, plane]
            planes[cell, np.uint64(inputs)] = 1


@helper
def _rectify(sums: Any, shift: Any, inside: Any, active: Any, totals: Any, peaks: Any) -> None:
    """It first adds the `shift` to the sums. The last two are by channel, over the board."""
    channels = sums.shape[1]
    for column in range(0, channels, LANES):
        total, peak, bias = lanes.filled(0.0), lanes.filled(0.0), load(shift, column)
        for cell in range(len(sums)):
            place = cell * channels + column
            numbers = load(sums, place) + bias
            store(sums, place, numbers)
            numbers = maximum(numbers, 0.0) * inside[cell]
            store(active, place, numbers)
            total, peak = total + numbers, maximum(peak, numbers)
        store(totals, column, total)
        store(peaks, column, peak)


@kernel(f"(f4[:, :, :, ::1], {WEIGHTS}, i8, f4[:, ::1], f4[:, :, ::1], f4[:, :, ::1], {SCRATCH})", nogil=True)
def features_of(
    grids: Any, weights: Any, per_word: int, pooled: Any, features: Any, activations: Any, scratch: Any
) -> None:
    """As `Board.forward`. If `activations` has room, it keeps those of every layer of every board."""
    (first, layers, biases, from_the_mean), (_, height, width, _) = weights, grids.shape
    inside, planes, sums, packed_cells, packed_layers, by_channel = scratch
    (depth, channels), pitch, share = biases.shape, width + 1, np.float32(1 / (height * width))
    shift, units, scale = by_channel[0], by_channel[1], by_channel[2]
    pack_layers(layers, packed_layers, per_word, units)
    for board in range(len(grids)):
        totals, peaks = pooled[board, :channels], pooled[board, channels:]
        take_planes(planes, grids, board)
        sums.fill(0)
        shift.fill(0)
        add_convolution(sums, planes, first, 0, pitch, 1, scale)
        for layer in range(depth + 1):
            active = activations[(board * (depth + 1) + layer) % len(activations)]
            _rectify(sums, shift, inside, active, totals, peaks)
            if layer == depth:
                break
            highest = lanes.filled(TINY)
            for column in range(0, channels, LANES):
                bias, highest = load(biases, layer * channels + column), maximum(highest, load(peaks, column))
                for source in range(channels if layer == depth // 2 else 0):
                    bias = bias + load(from_the_mean, source * channels + column) * (share * totals[source])
                store(shift, column, bias)
            unit = lanes.largest(highest) / LARGEST
            scale[0] = unit * units[layer]
            pack_cells(active, packed_cells, per_word, 1 / unit)
            add_convolution(
                sums, packed_cells, packed_layers, layer * packed_layers.shape[1], pitch, per_word, scale
            )

        for column in range(0, channels, LANES):
            store(totals, column, load(totals, column) * share)
        for row in range(height):
            source, target = ((row + 1) * pitch + 1) * channels, (board * height + row) * width * channels
            for offset in range(0, width * channels, LANES):
                store(features, target + offset, load(active, source + offset))


def encode(
    grids: Tensor, scratch: Scratch, weights: list[Tensor], precision: torch.dtype
) -> tuple[Tensor, Tensor, Tensor]:
    """From a `Board`'s parameters: what is pooled, the cells' features, and all activations."""
    (rows, height, width, _), (depth, channels) = grids.shape, weights[2].shape
    pooled, features = torch.empty(rows, 2 * channels), torch.empty(rows, height * width, channels)
    activations = torch.empty(rows * (depth + 1), *scratch.sums.shape)
    arrays = tuple(each.detach().numpy() for each in weights)
    found = (each.numpy() for each in (pooled, features, activations))
    features_of(grids.contiguous().numpy(), arrays, PER_WORD[precision], *found, tuple(scratch))
    return pooled, features.flatten(1), activations


class SharedEncoder:
    """`encode` for play, on several threads."""

    def __init__(self, weights: list[Tensor], precision: torch.dtype) -> None:
        self._weights, self._per_word = weights, PER_WORD[precision]
        self._sharing, self._scratch = Sharing(), list[Any]()

    def __call__(self, grids: Tensor, most_threads: int) -> tuple[Tensor, Tensor]:
        (rows, height, width, _), channels = grids.shape, self._weights[2].shape[1]
        pooled, features = torch.empty(rows, 2 * channels), torch.empty(rows, height * width, channels)
        while len(self._scratch) < most_threads:
            scratch = Scratch.of(grids, self._weights[1])
            self._scratch.append((np.empty((1, *scratch.sums.shape), np.float32), tuple(scratch)))
        boards, found = grids.contiguous().numpy(), (pooled.numpy(), features.numpy())
        arrays, compiled = tuple(each.detach().numpy() for each in self._weights), features_of.compiled

        def run(part: int, first: int, last: int) -> None:
            outputs = (each[first:last] for each in found)
            compiled(boards[first:last], arrays, self._per_word, *outputs, *self._scratch[part])

        self._sharing(run, rows, most_threads)
        return pooled, features.flatten(1)
