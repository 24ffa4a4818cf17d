"""A network's middle part: the hidden layers, and any memory."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from arena.nn.keys import NetworkKeys


class Perceptron(nn.Module):
    """Turns (rows, inputs) into (rows, `features`)."""

    remembers = False

    def __init__(self, inputs: int, keys: NetworkKeys) -> None:
        super().__init__()
        self.widths, self.layer_norm = [inputs, *keys.hidden], keys.layer_norm
        self.features = self.widths[-1]
        self.body: Any = nn.ModuleList(nn.Linear(*pair) for pair in pairwise(self.widths))
        self.activate = Tensor.tanh_ if keys.activation == "tanh" else Tensor.relu_

    @classmethod
    def is_asked_for(cls, keys: NetworkKeys) -> bool:
        return False

    def initialise(self, generator: torch.Generator) -> None:
        for layer in self.body:
            nn.init.orthogonal_(layer.weight, math.sqrt(2), generator)
            layer.bias.fill_(0.1)  # a constant observation is all zeros, and would wake no unit

    def forward(self, features: Tensor) -> Tensor:
        for layer in self.body:
            features = layer(features)
            if self.layer_norm:
                features = nn.functional.layer_norm(features, features.shape[-1:])
            features = self.activate(features)
        return features

    @staticmethod
    def in_numpy(arrays: Any, keys: Any, features: Any, memory: Any) -> tuple[Any, Any]:
        """For `--python`: one row's features and, with a memory, what that holds next."""
        for number in range(len(keys["hidden"])):
            features = arrays[f"body.{number}.weight"] @ features + arrays[f"body.{number}.bias"]
            if keys["layer_norm"]:
                features = (features - features.mean()) / np.sqrt(features.var() + 1e-5)
            features = np.tanh(features) if keys["activation"] == "tanh" else np.maximum(features, 0)
        if not keys["memory"]:
            return features, memory
        new = (arrays["memory.weight_ih"] @ features + arrays["memory.bias_ih"]).reshape(3, -1)
        old = (arrays["memory.weight_hh"] @ memory + arrays["memory.bias_hh"]).reshape(3, -1)
        reset, update = (1 + np.tanh((new[:2] + old[:2]) / 2)) / 2
        memory = (1 - update) * np.tanh(new[2] + reset * old[2]) + update * memory
        return features + memory, memory


class Recurrent(Perceptron):
    """A GRU follows the hidden layers. Its output is added to its input."""

    remembers = True

    def __init__(self, inputs: int, keys: NetworkKeys) -> None:
        super().__init__(inputs, keys)
        self.memory = nn.GRUCell(self.features, self.features)

    @classmethod
    def is_asked_for(cls, keys: NetworkKeys) -> bool:
        return keys.memory

    def initialise(self, generator: torch.Generator) -> None:
        super().initialise(generator)
        for weights in (*self.memory.weight_ih.chunk(3), *self.memory.weight_hh.chunk(3)):
            nn.init.orthogonal_(weights, 1, generator)
        self.memory.bias_ih.zero_()
        self.memory.bias_hh.zero_().chunk(3)[1].fill_(1)  # the update gate starts out keeping most

    def remember(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """What the head takes, and the memory for the next decision."""
        memory = self.memory(features, memory)
        return features + memory, memory
