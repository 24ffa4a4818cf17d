"""A new encoder or head is one class and one line in a table. It then trains, resumes and exports."""

import runpy
from pathlib import Path
from typing import ClassVar

import numpy as np
import pytest
import torch
from helpers import example, newest, started, train_toy
from torch import nn

import arena
from arena.export.python_file import write_python
from arena.learn.ppo_settings import PPOSetup
from arena.nn.architecture import ENCODERS, HEADS, Architecture
from arena.nn.encoders.encoder import Encoder
from arena.nn.heads import Head
from arena.nn.policy import Policy, PolicyCard
from arena.nn.stacks import make_stack
from arena.nn.trunks import Perceptron

GAME = example("connect_four")


class ColumnSums(Encoder):
    def __init__(self, leaf, spec, keys):
        super().__init__(leaf, spec, keys)
        channels, height, width = spec.shape
        self.by_row = nn.Parameter(torch.ones(channels, height, 1))
        self.register_buffer("weight", torch.full((), 0.5), persistent=False)
        self.features = channels * width

    def forward(self, grids):
        return nn.functional.dropout(grids * self.by_row, 0.5, self.training).sum(2).flatten(1) * self.weight

    @staticmethod
    def in_numpy(arrays, grid):
        return (grid * arrays["by_row"]).sum(1).ravel() * arrays["weight"]


class Tempered(Head):
    def __init__(self, *arguments):
        super().__init__(*arguments)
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
    league_setup: ClassVar = TemperedSetup()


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


def test_an_edit_to_a_trunk_reaches_a_stack_and_stops_a_stale_export(tron, monkeypatch):
    usual = Perceptron.forward
    monkeypatch.setattr(Perceptron, "forward", lambda *arguments: 200 * usual(*arguments))
    policy = Policy.untrained(PolicyCard.for_seat(tron, "player", tron.view("player"), Architecture()), 0)
    policy.modules().requires_grad_(False)
    (sim, rows), stack = started(tron, 2), make_stack(policy, 1, 4)
    stack.load([policy])
    alone = policy(sim.observe(policy.card.view, rows, rows >= 0), {}).values
    torch.testing.assert_close(
        stack.forward(sim, rows, rows >= 0, 0 * rows).values, alone, atol=1e-4, rtol=1e-4
    )
    with pytest.raises(arena.InputError, match="other numbers than in torch"):
        write_python(policy, Path("bot.py"), None)
