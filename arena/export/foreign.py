"""A torch network that was trained elsewhere, as a policy."""

from collections.abc import Iterator
from contextlib import closing
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from arena.errors import InputError, summary
from arena.nn.architecture import Architecture
from arena.nn.distributions import Gaussian
from arena.nn.policy import Policy, PolicyCard
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.sim.spaces import leaves, nested
from arena.sim.spec import GameSpec

ACTIVATIONS = {nn.ReLU: "relu", nn.Tanh: "tanh"}
UNBOUNDED = 2.0**20  # what an input with no bound is taken to stay within
SETTLED = 1e12  # a count of observations that no training will outweigh
TICKS_COMPARED = 8


def as_perceptron(network: nn.Module, space: Any) -> tuple[Architecture, list[nn.Linear]] | None:
    """The shape and layers of a Sequential of linear layers with one kind of activation, or else None."""
    layers = list(_layers(network))
    linear, kinds = layers[::2], {type(each) for each in layers[1::2]} or {nn.ReLU}
    usual = len(layers) % 2 and all(type(each) is nn.Linear for each in linear) and isinstance(space, Box)
    if not usual or len(kinds) > 1 or not kinds <= ACTIVATIONS.keys():
        return None
    shape = {"hidden": [each.out_features for each in linear[:-1]], "activation": ACTIVATIONS[kinds.pop()]}
    return Architecture.parse(shape, "the network"), linear


@torch.no_grad()
def policy_from(network: nn.Module, spec: GameSpec, role: str, view: str, encoder: str) -> Policy:
    """It maps a batch of observations to logits or means, perhaps with a value last, or to both as a pair.

    Unless it is a perceptron, it becomes the policy's own `encoder`.
    """
    network, space = deepcopy(network).to(CPU, torch.float32).eval(), spec.views(role)[view]
    seen = _sample(spec, role, view)
    try:
        given = network(nested(space, (part.float() for part in seen)))
        answers = given if isinstance(given, tuple) else [given]
        expected = torch.cat([part.reshape(len(seen[0]), -1) for part in answers], 1)
    except Exception as error:
        shapes = ", ".join(str(("rows", *leaf.shape)).replace("'", "") for leaf in leaves(space))
        raise InputError(f"the network cannot take {view}, as floats of {shapes}: {summary(error)}") from None
    outputs = spec.actions(role).flags + spec.actions(role).continuous
    if expected.shape[1] not in (outputs, outputs + 1):
        raise InputError(
            f"the network gives {expected.shape[1]} numbers a row, and {spec.actions(role).space} needs "
            f"{outputs}, or those and a value."
        )

    perceptron = as_perceptron(network, space)
    shape = perceptron[0] if perceptron else Architecture(hidden=[], encoder=encoder)
    policy = Policy.untrained(PolicyCard.for_seat(spec, role, view, shape, algorithm="imported"), 0)
    ours, width = policy.network, expected.shape[1]
    ours.head.weight.zero_()
    ours.head.bias.zero_()
    if perceptron:
        _take_layers(policy, perceptron[1], space)
    else:
        _take_encoder(policy, network, width)
    ours.head.set_value_scale(0, width > outputs)
    got = policy(seen, {})
    if not torch.allclose(torch.cat([got.outputs, got.values[None]]).T[:, :width], expected, 1e-3, 1e-4):
        raise InputError(f"{encoder} makes a network that computes something else from the same weights.")
    if isinstance(distribution := policy.distribution, Gaussian):  # its means are in the game's own units
        means = slice(spec.actions(role).flags, outputs)
        centre, reach = map(distribution.get_buffer, ("centre", "reach"))
        ours.head.weight[means] /= reach[:, None]
        ours.head.bias[means] = (ours.head.bias[means] - centre) / reach
        distribution.log_spread.fill_(np.log(0.1))
    return policy


def _layers(module: nn.Module) -> Iterator[Any]:
    if type(module) is nn.Sequential:
        for inner in module:
            yield from _layers(inner)
    elif not isinstance(module, nn.Flatten | nn.Identity | nn.Dropout):
        yield module


def _take_layers(policy: Policy, layers: list[nn.Linear], space: Any) -> None:
    """Our inputs are clamped, so they are first scaled to fit, and the first layer scales them back."""
    network = policy.network
    ours: list[Any] = [*network.trunk.body, network.head]
    for mine, theirs in zip(ours, layers, strict=True):
        mine.weight[: theirs.out_features] = theirs.weight
        mine.bias[: theirs.out_features] = 0 if theirs.bias is None else theirs.bias
    bounds = np.maximum(abs(space.low.astype(float)), abs(space.high.astype(float))).clip(1, UNBOUNDED)
    scale = torch.from_numpy(bounds.ravel()).float()
    network.normaliser.variance.copy_(scale.square())
    network.normaliser.count.fill_(SETTLED)
    ours[0].weight *= scale


def _take_encoder(policy: Policy, network: nn.Module, width: int) -> None:
    try:
        policy.network.encoder.module.load_state_dict(network.state_dict())
        policy.network.head.weight[:width] = torch.eye(width)
    except RuntimeError:
        raise InputError(f"{policy.card.network.encoder} makes a network of another shape.") from None


def _sample(spec: GameSpec, role: str, view: str) -> list[Tensor]:
    with closing(make_simulator(spec, 2, CPU)) as sim:
        play, ticks = RandomPlay(sim), []
        rows = play.rows[torch.from_numpy(spec.plays(role)).repeat(2)]
        for _ in range(TICKS_COMPARED):
            ticks.append([part.clone() for part in sim.observe(view, rows, rows >= 0)])
            play.step()
            play.restart_finished()
    return [torch.cat(parts) for parts in zip(*ticks, strict=True)]
