"""The half of benchmarks/speed.py that runs in PufferLib's own environment. It prints JSON.

python puffer_side.py PRECISION AGENTS MINIBATCH COMPILED SECONDS OBSERVATIONS HIDDEN... ACTIONS

PufferLib's trainer gets Arena's network, one epoch, and an env that costs nothing.
"""

import contextlib
import io
import json
import os
import sys
import tempfile
import time
from itertools import pairwise
from typing import Any

import numpy as np
import pufferlib
import torch
from gymnasium.spaces import Box, Discrete
from pufferlib.pufferl import PuffeRL
from torch import nn

TICKS, ROUNDS_TO_WARM_UP = 16, 2


class FreeEnv(pufferlib.PufferEnv):
    def __init__(self, observations: int, actions: int, agents: int) -> None:
        self.single_observation_space = Box(-1, 1, (observations,), np.float32)
        self.single_action_space, self.num_agents = Discrete(actions), agents
        super().__init__()
        random = np.random.default_rng(0)
        self.observations[:] = random.uniform(-1, 1, self.observations.shape)
        self.rewards[:] = random.normal(0, 0.1, agents)

    def reset(self, seed: int | None = None) -> Any:
        return self.observations, []

    def step(self, actions: Any) -> Any:
        return self.observations, self.rewards, self.terminals, self.truncations, []

    def close(self) -> None:
        pass


class Network(nn.Module):
    def __init__(self, widths: list[int], actions: int) -> None:
        """The observation's width is the first."""
        super().__init__()
        layers = ((nn.Linear(*pair), nn.ReLU(inplace=True)) for pair in pairwise(widths))
        self.body = nn.Sequential(*(part for layer in layers for part in layer))
        self.head = nn.Linear(widths[-1], actions + 1)

    def forward(self, observations: torch.Tensor, state: Any = None) -> Any:
        outputs = self.head(self.body(observations))
        return outputs[:, :-1], outputs[:, -1:]

    forward_eval = forward


def settings(precision: str, minibatch: int, compiled: bool, folder: str) -> dict[str, Any]:
    return {
        "env": "free", "seed": 0, "device": "cpu", "precision": precision, "data_dir": folder,
        "torch_deterministic": True, "cpu_offload": False, "use_rnn": False,
        "compile": compiled, "compile_mode": "default", "compile_fullgraph": False,
        "total_timesteps": 10**12, "batch_size": "auto", "bptt_horizon": TICKS, "update_epochs": 1,
        "minibatch_size": minibatch, "max_minibatch_size": minibatch, "checkpoint_interval": 10**9,
        "optimizer": "adam", "learning_rate": 1e-3, "anneal_lr": True, "max_grad_norm": 0.5,
        "adam_beta1": 0.9, "adam_beta2": 0.999, "adam_eps": 1e-5,
        "gamma": 0.99, "gae_lambda": 0.9, "clip_coef": 0.2, "vf_clip_coef": 0.2, "vf_coef": 0.5,
        "ent_coef": 0.01,
        "vtrace_rho_clip": 1.0, "vtrace_c_clip": 1.0, "prio_alpha": 0.8, "prio_beta0": 0.2,
    }  # fmt: skip


def rate(trainer: Any, seconds: float) -> float:
    marks: list[tuple[float, int]] = []
    while len(marks) <= ROUNDS_TO_WARM_UP or marks[-1][0] - marks[ROUNDS_TO_WARM_UP - 1][0] < seconds:
        trainer.evaluate()
        trainer.train()
        marks.append((time.perf_counter(), trainer.global_step))
    (began, first), (ended, last) = marks[ROUNDS_TO_WARM_UP - 1], marks[-1]
    return (last - first) / (ended - began)


if __name__ == "__main__":
    precision = sys.argv.pop(1)
    agents, minibatch, compiled, seconds, *widths, actions = map(int, sys.argv[1:])
    network = Network(widths, actions)
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(io.StringIO()):  # its dashboard
        config = settings(precision, minibatch, bool(compiled), scratch)
        found = rate(PuffeRL(config, FreeEnv(widths[0], actions, agents), network), seconds)
    print(json.dumps({"rate": found, "parameters": sum(map(torch.numel, network.parameters()))}), flush=True)
    os._exit(0)  # its monitoring thread never ends
