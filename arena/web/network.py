"""Each part of a network, as calls in a `Program`."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch

from arena.accel.wasm import layers
from arena.errors import InputError
from arena.nn.encoders.board import Board
from arena.nn.encoders.convolutions import Convolutions
from arena.nn.encoders.patterns import Patterns
from arena.nn.encoders.places import Places
from arena.nn.encoders.units import Units
from arena.nn.heads import ActionValueHead, Head
from arena.nn.normaliser import Normaliser
from arena.nn.policy import Policy
from arena.nn.preprocessing import LUMA, TensorSpec, overlaps
from arena.nn.trunks import Perceptron, Recurrent
from arena.sim.spaces import Leaf
from arena.web.compiled.policy import Ports
from arena.web.compiled.program import Program, Span

Encoded = tuple[Span, Span | None]
"""What goes into the trunk, and any features of places."""


def translate(policy: Policy) -> tuple[Program, Ports]:
    network, keys, program = policy.network, policy.card.network, Program()
    encoders = (
        list(network.encoder) if isinstance(network.encoder, torch.nn.ModuleList) else [network.encoder]
    )
    for part in (*encoders, network.trunk, network.head):
        if type(part) not in (*ENCODERS, Perceptron, Recurrent, Head, ActionValueHead):
            raise InputError(f"a network's {type(part).__name__} needs torch, so it can leave only as ONNX.")

    sizes = [math.prod(leaf.shape) for leaf in network.preprocessor.leaves]
    seen, seat = program.reserve(sum(sizes)), program.reserve(keys.seats)
    state = program.reserve(sum(math.prod(spec.shape) for spec in network.state_specs.values()))
    inputs = _preprocess(program, policy, _split(seen, sizes), seat)
    remembered = _split(state, [math.prod(spec.shape) for spec in network.state_specs.values()])
    if keys.frames > 1:
        pairs = zip(remembered, inputs, strict=False)
        inputs = [program.join(old.part(new.size, old.size - new.size), new) for old, new in pairs]
    next_state = inputs.copy() if keys.frames > 1 else []

    grids = zip(encoders, inputs[1:], network.preprocessor.specs[1:], strict=True)
    encoded = [ENCODERS[type(encoder)](program, encoder, grid, spec) for encoder, grid, spec in grids]
    vector, of_zeros = _normalise(program, network.normaliser, inputs[0])
    features = _trunk(program, network.trunk, vector, of_zeros, [pooled for pooled, _ in encoded])
    if network.trunk.remembers:
        next_state.append(_remember(program, network.trunk.memory, features, remembered[-1]))
        features = program.add(features, next_state[-1])
    outputs = _head(program, network.head, features, [places for _, places in encoded if places])
    program.join(*next_state, out=state)
    return program, Ports(seen, seat, state, outputs)


def _split(whole: Span, sizes: list[int]) -> list[Span]:
    return [whole.part(sum(sizes[:number]), size) for number, size in enumerate(sizes)]


def _preprocess(program: Program, policy: Policy, parts: list[Span], seat: Span) -> list[Span]:
    """The vector, and then each grid. A compiled game's view holds only Boxes."""
    preprocessor, keys = policy.network.preprocessor, policy.card.network
    flat, grids, specs = [], [], iter(preprocessor.specs[1:])
    for leaf, part in zip(preprocessor.leaves, parts, strict=True):
        if not any(leaf is grid for grid in preprocessor.grids):
            flat.append(part)
        else:
            grids.append(
                part
                if keys.encoder_class is Places
                else _picture(program, leaf, part, next(specs), keys.frames)
            )
    return [program.join(*flat, seat), *grids]


def _picture(program: Program, leaf: Leaf, part: Span, spec: TensorSpec, frames: int) -> Span:
    """With its channels first, and grey or resized if the `spec` is."""
    order = np.moveaxis(np.arange(part.size).reshape(leaf.shape), leaf.plane() or (), (-2, -1))
    shape, wanted = order.reshape(-1, *order.shape[-2:]).shape, (spec.shape[0] // frames, *spec.shape[1:])
    grid = program.gather(part, order)
    if shape == wanted:
        return grid
    greying = np.kron(np.eye(wanted[0]), LUMA) if wanted[0] < shape[0] else np.eye(shape[0])
    for mixing in (greying, overlaps(shape[1], wanted[1]), overlaps(shape[2], wanted[2])):
        # The grid stands as the weights of a product, and then its first axis goes last.
        rows, before = mixing.shape
        grid = program.convolve(program.constant(mixing), (rows, 1, before), grid)
        grid = program.gather(grid, np.arange(grid.size).reshape(rows, -1).T)
    return program.apply(layers.rounded, grid) if spec.dtype == torch.uint8 else grid


def _normalise(program: Program, normaliser: Normaliser, vector: Span) -> tuple[Span, torch.Tensor]:
    """With what it makes of a vector of zeros."""
    centred = program.add(vector, program.constant(-normaliser.mean))
    scaled = program.multiply(centred, program.constant((normaliser.variance + 1e-8).rsqrt()))
    clipped = program.apply(layers.clip, scaled, -normaliser.LIMIT, normaliser.LIMIT)
    return clipped, normaliser(torch.zeros(vector.size))


def _convolutions(program: Program, encoder: Convolutions, grid: Span, spec: TensorSpec) -> Encoded:
    channels, height, width = spec.shape
    cells = program.scale(program.gather(grid, np.arange(grid.size).reshape(channels, -1).T), encoder.scale)
    for layer in encoder.layers:
        weights, bias = program.constant(layer.weight.permute(2, 3, 1, 0)), program.constant(layer.bias)
        steps = layer.kernel_size, layer.stride, layer.padding
        cells = program.relu(program.convolve(cells, (height, width, channels), weights, bias, *steps))
        height, width, channels = height // layer.stride[0], width // layer.stride[1], layer.out_channels
    return cells, None


def _patterns(program: Program, encoder: Patterns, grid: Span, spec: TensorSpec) -> Encoded:
    (states, planes), width = encoder.states.shape, encoder.vectors.shape[1]
    digits, sums, shape = (
        program.reserve(grid.size // planes),
        program.reserve(width),
        tuple(encoder.patterns.shape),
    )
    program.call(
        layers.nearest_states, digits, grid, digits.size, planes, program.constant(encoder.states), states
    )
    table, vectors = program.constant(encoder.patterns), program.constant(encoder.vectors)
    program.call(
        layers.sum_patterns, sums, digits, states, table, shape, vectors, width, program.scratch(shape[0])
    )
    return program.join(program.relu(sums), grid), None


def _places(program: Program, encoder: Places, part: Span, spec: TensorSpec) -> Encoded:
    scaled = program.multiply(part, program.constant(encoder.scales * ~encoder.unbounded))
    if encoder.unbounded.any():
        sizes = program.multiply(program.apply(layers.asinh, part), program.constant(encoder.unbounded))
        scaled = program.add(scaled, sizes)
    mixer: Any = encoder.mixer
    return (_board if isinstance(mixer, Board) else _units)(program, mixer, scaled, spec.shape)


def _board(program: Program, board: Board, planes: Span, shape: tuple[int, ...]) -> Encoded:
    (height, width, count), channels = shape, board.biases.shape[1]

    def convolved(cells: Span, weights: torch.Tensor, bias: Span | None = None) -> Span:
        shape = height, width, weights.shape[2]
        return program.convolve(cells, shape, program.constant(weights), bias, (3, 3), (1, 1), (1, 1))

    def pooled(cells: Span) -> Span:
        return program.apply(layers.pool, cells, height * width, -1, size=2 * channels)

    ones = convolved(program.constant(np.ones(height * width)), board.first[:, :, count:])
    cells = program.add(convolved(planes, board.first[:, :, :count]), ones)
    for number, (weights, bias) in enumerate(zip(board.layers, board.biases, strict=True)):
        active, shift = program.relu(cells), program.constant(bias)
        if number == len(board.layers) // 2:
            shift = program.add(
                shift, program.linear(pooled(active).part(0, channels), board.from_the_mean.T)
            )
        cells = program.add(cells, convolved(active, weights, shift))
    cells = program.relu(cells)
    return pooled(cells), cells


def _units(program: Program, mixer: Units, rows: Span, shape: tuple[int, ...]) -> Encoded:
    count, channels = shape[0], mixer.first.out_features
    present = program.apply(layers.presence, rows, *shape, size=count * channels)

    def pooled(units: Span) -> Span:
        return program.apply(layers.pool, units, count, present, size=2 * channels)

    units = program.multiply(
        program.relu(program.linear(rows, mixer.first.weight, mixer.first.bias)), present
    )
    for own, shared in zip(mixer.own, mixer.shared, strict=True):
        mixed = program.add(units, program.linear(units, own.weight, own.bias))
        mixed = program.add(mixed, program.linear(pooled(units), shared.weight))
        units = program.multiply(program.relu(mixed), present)
    return pooled(units), units


ENCODERS: dict[type, Callable[[Program, Any, Span, TensorSpec], Encoded]] = {
    Convolutions: _convolutions,
    Patterns: _patterns,
    Places: _places,
}


def _trunk(
    program: Program, trunk: Perceptron, vector: Span, of_zeros: torch.Tensor, encoded: list[Span]
) -> Span:
    """What an input of zero adds goes into the first bias, so that the product can skip those inputs."""
    biases = [layer.bias for layer in trunk.body]
    if biases and vector.size:
        vector = program.add(vector, program.constant(-of_zeros))
        biases[0] = biases[0] + trunk.body[0].weight[:, : vector.size] @ of_zeros
    features = program.join(vector, *encoded)
    for layer, bias in zip(trunk.body, biases, strict=True):
        features = program.linear(features, layer.weight, bias)
        features = program.apply(layers.standardise, features) if trunk.layer_norm else features
        is_tanh = trunk.activate is torch.Tensor.tanh_
        features = program.apply(layers.tanh, features) if is_tanh else program.relu(features)
    return features


def _remember(program: Program, cell: torch.nn.GRUCell, features: Span, memory: Span) -> Span:
    new = program.linear(features, cell.weight_ih, cell.bias_ih)
    old = program.linear(memory, cell.weight_hh, cell.bias_hh)
    return program.apply(layers.remember, new, old, memory, size=memory.size)


def _head(program: Program, head: Head, features: Span, places: list[Span]) -> Span:
    """The outputs, and then the value."""
    last, pointer = program.linear(features, head.weight, head.bias), head.pointer
    if not pointer:
        return last
    found, first, channels = [last.part(0, pointer.whole)], pointer.whole, pointer.channels
    for part, (count, each) in zip(places, pointer.shapes, strict=True):
        if each:
            query = program.gather(
                last.part(first, each * channels), np.arange(each * channels).reshape(each, -1).T
            )
            found.append(program.convolve(part, (count, 1, channels), program.scale(query, channels**-0.5)))
            first += each * channels
    return program.join(program.gather(program.join(*found), pointer.order.numpy()), last.part(first, 1))
