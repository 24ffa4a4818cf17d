"""Which executor runs a network. The kernels are imported only if they do, since Numba is slow to load."""

from typing import TYPE_CHECKING

import torch
from torch import Tensor

from arena.accel.backend import Backend
from arena.nn.encoders.board import Board
from arena.nn.encoders.patterns import Patterns
from arena.nn.executors.plain import Executor
from arena.nn.heads import Head
from arena.nn.network import Network
from arena.nn.trunks import Perceptron

if TYPE_CHECKING:
    from arena.nn.executors.kernels import KernelExecutor

WIDEST_VECTOR = 32  # numbers, that the kernels take at once on any processor


def is_perceptron(network: Network) -> bool:
    """It has nothing but linear layers, and carries nothing from one decision to the next."""
    return _ends_as_a_perceptron(network) and not network.preprocessor.grids


def _ends_as_a_perceptron(network: Network) -> bool:
    plain = type(network.trunk) is Perceptron and type(network.head).forward is Head.forward
    return plain and not network.state_specs


def has_only_boards(network: Network) -> bool:
    mixers = [getattr(encoder, "mixer", None) for encoder in network.encoder.children()]
    return bool(mixers) and all(
        type(each) is Board and each.biases.shape[1] % WIDEST_VECTOR == 0 for each in mixers
    )


def fits_kernels(network: Network) -> bool:
    if has_only_boards(network):
        return True
    encoders = list(map(type, network.encoder.children()))
    patterns_alone = encoders == [Patterns] and not len(network.normaliser.mean)
    usual = _ends_as_a_perceptron(network) and (patterns_alone or is_perceptron(network))
    return usual and network.trunk.activate is Tensor.relu_ and not network.trunk.layer_norm


def kernel_executor(network: Network) -> "type[KernelExecutor]":
    """For one that `fits_kernels`."""
    from arena.nn.executors.kernels import BoardExecutor, KernelExecutor, PatternExecutor

    if has_only_boards(network):
        return BoardExecutor
    return KernelExecutor if is_perceptron(network) else PatternExecutor


def choose_executor(network: Network, backend: Backend, precision: torch.dtype = torch.float32) -> Executor:
    """On the kernels, it must stay on the CPU."""
    if backend is Backend.KERNELS and fits_kernels(network):
        kind = kernel_executor(network)
        if kind(network).agrees_with_torch():
            return kind(network, precision)
    return Executor(network, precision)
