"""A new encoder or head is one class and one line in a table. It then trains, resumes and exports."""

import runpy
from typing import ClassVar

import numpy as np
import pytest
import torch
from helpers import example, newest, train_toy
from torch import nn

import arena
from arena.learn.ppo_settings import PPOSetup
from arena.nn.architecture import ENCODERS, HEADS
from arena.nn.encoders.encoder import Encoder
from arena.nn.heads import Head

GAME = example("connect_four")


class ColumnSums(Encoder):
    def __init__(self, leaf, spec, keys):
        super().__init__(leaf, spec, keys)
        channels, height, width = spec.shape
        self.by_row = nn.Parameter(torch.ones(channels, height, 1))
        self.features = channels * width

    def forward(self, grids):
        return (grids.float() * self.by_row).sum(2).flatten(1)

    @staticmethod
    def in_numpy(arrays, grid):
        return (grid * arrays["by_row"]).sum(1).ravel()


class Tempered(Head):
    def __init__(self, features, outputs):
        super().__init__(features, outputs)
        self.sharpness = nn.Parameter(torch.full((), 50.0))

    def forward(self, features):
        outputs, values = super().forward(features)
        return outputs * self.sharpness, values

    @staticmethod
    def in_numpy(arrays, features, legal):
        last = arrays["weight"] @ features + arrays["bias"]
        return last[:-1] * arrays["sharpness"], last[-1]


class TemperedSetup(PPOSetup):
    outputs = "tempered"


class TemperedPPO(arena.PPO):
    setup: ClassVar = TemperedSetup()


@pytest.mark.parametrize(
    ("keys", "tensor", "first"),
    [
        ({"main__network__encoder": "columns"}, "eyes.0.by_row", 1),
        ({"main__algorithm": TemperedPPO}, "head.sharpness", 50),
    ],
)
def test_it_learns_resumes_and_exports(keys, tensor, first, monkeypatch, cli):
    monkeypatch.setitem(ENCODERS, "columns", ColumnSums)
    monkeypatch.setitem(HEADS, "tempered", Tempered)
    train_toy(GAME, 1500, main__view="board-v1", rating__bots=[], **keys)
    code = keys.get("main__algorithm", ())
    assert arena.train(resume="run", game=GAME, steps=2500, code=code).steps >= 2500
    agent = arena.load(newest())
    policy = agent._policy().policy
    assert (policy.tensors()[tensor] != first).any()

    assert cli("export", newest(), "--python", "bot.py").returncode == 0
    space = policy.card.observation.build()
    space.seed(0)
    seen, bot = {"observation": space.sample(), "action_mask": np.arange(7) != 2}, runpy.run_path("bot.py")
    assert bot["probabilities"](seen) == pytest.approx(agent.probabilities(seen), abs=1e-4)
    assert bot["value"](seen) == pytest.approx(agent.value(seen), abs=1e-4)
