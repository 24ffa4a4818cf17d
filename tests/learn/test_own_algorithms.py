"""A user's own loss, head or whole algorithm, on the public API alone."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
import torch
from helpers import EXAMPLES, Listener, newest, policy_digests, styled, toy, train_toy
from pretend_gpu import pretend_gpu
from tape import Tape

import arena
from arena.nn.tensor_file import read_tensors

AUXILIARY, AWR = f"{EXAMPLES}/auxiliary_loss.py:PredictLegalMoves", f"{EXAMPLES}/awr.py:AWR"
QUICK = {"main__network__hidden": [32], "main__settings": {"minibatch": 128, "learning_rate": 5e-3}}


def score(match):
    return match(toy("nim"), newest(), "bot:random", "--greedy", "--matches", 200)[0]["score"]


def checkpoint(run):
    """Without the share of the first budget that is spent, which differs where a run was extended."""
    saved = read_tensors(Path(run, "checkpoint.safetensors"), "checkpoint", 99)[1]
    return {name: tensor for name, tensor in saved.items() if not name.endswith("/progress")}


@pytest.mark.parametrize("processes", [1, 2])
@pytest.mark.parametrize("algorithm", [AUXILIARY, AWR])
@pytest.mark.slow
def test_the_examples_learn_and_their_snapshots_play_without_their_code(algorithm, processes, match):
    source, _, name = algorithm.rpartition(":")
    shutil.copy(source, "mine.py")
    keys = {"run__processes": processes, "run__callbacks": [f"{EXAMPLES}/tracker.py:Tracker"]}
    train_toy(toy("nim"), 20_000, main__algorithm=f"mine.py:{name}", **QUICK, **keys)
    Path("mine.py").unlink()
    assert score(match) > 0.85
    first, *_, last = map(json.loads, Path("run/metrics.jsonl").read_text().splitlines())
    falling = "main/legal_loss" if algorithm == AUXILIARY else "main/entropy"
    assert last[falling] < first[falling] / 2


@pytest.mark.slow
def test_a_negated_loss_learns_to_lose(match):
    class Contrary(arena.PPO):
        def loss(self, batch):
            batch.advantages = -batch.advantages
            return super().loss(batch)

    train_toy(toy("nim"), 20_000, main__algorithm=Contrary, main__opponents={"bot:random": 1}, **QUICK)
    assert score(match) < 0.3


def test_a_subclass_of_dqn_trains_a_head_and_sees_its_transitions():
    class Guessing(arena.DQN):
        def __init__(self, context):
            super().__init__(context)
            self.guess = torch.nn.Parameter(torch.zeros(()))

        def loss(self, batch):
            output = self.evaluate(batch)
            assert output.outputs.shape == batch.action_mask.shape == (len(batch.observations), 3)
            self.log(guess=self.guess)
            return super().loss(batch) + (self.guess - 0.1).square()

    seen = []
    settings = {"warm_up": 100, "minibatch": 64, "learning_rate": 5e-3}
    listener = Listener(on_update=lambda status: seen.append(status.metrics.get("main/guess")))
    train_toy(toy("nim"), 4000, callbacks=[listener], main__algorithm=Guessing, main__settings=settings)
    assert seen[-1] == pytest.approx(0.1, abs=0.02)


@pytest.mark.parametrize("algorithm", [AUXILIARY, AWR])
@pytest.mark.slow
def test_it_resumes_to_the_same_weights_and_only_when_named_again(algorithm, cli):
    keys = QUICK | {"main__algorithm": algorithm, "main__opponents": {"self": 1}}
    keys |= {"main__settings__entropy": 0.01}
    train_toy(toy("nim"), 3000, "whole", **keys)
    train_toy(toy("nim"), 1000, "parts", **keys)
    refused = cli("league", "--resume", "parts", "--game", toy("nim"), "--steps", 3000)
    assert (refused.returncode, f"--code {algorithm}" in refused.stderr) == (2, True)
    assert [cli(command, "parts").returncode for command in ("ladder", "report")] == [0, 0]
    arena.train(resume="parts", game=toy("nim"), steps=3000, code=algorithm)
    torch.testing.assert_close(checkpoint("parts"), checkpoint("whole"), rtol=0, atol=0)


@pytest.mark.slow
def test_all_ranks_hold_the_same_head_policy_and_optimiser():
    Path("witness.py").write_text(f"""
import os, sys, torch
sys.path.append({str(EXAMPLES)!r})
from awr import AWR

class Witness(AWR):
    def __init__(self, context):
        super().__init__(context)
        self.head = torch.nn.Linear(2, 2)

    def update(self):
        super().update()
        with open(f"rank-{{os.getpid()}}", "a") as file:
            print([float(each.detach().sum()) for each in self.parameters()], file=file)
""")
    train_toy(toy("nim"), 2000, main__algorithm="witness.py:Witness", run__processes=2, **QUICK)
    one, other = (path.read_text().splitlines() for path in Path().glob("rank-*"))
    assert (one == other, len(set(one)) > 2) == (True, True)


def test_a_loss_sees_observations_that_it_has_replaced():
    class Blind(arena.PPO):
        def loss(self, batch):
            batch.observations = torch.zeros_like(batch.observations)
            assert self.evaluate(batch).values.detach().std() < 1e-6
            return super().loss(batch)

    assert train_toy(toy("nim"), 1000, main__algorithm=Blind).steps >= 1000


@pytest.mark.slow
def test_a_graph_never_freezes_what_a_loss_reads_from_python():
    class Fading(arena.PPO):
        def loss(self, batch):
            return super().loss(batch) + (1 - self.progress) * self.evaluate(batch).entropy.mean()

    for out, recorder in (("plain", None), ("taped", Tape)):
        with pretend_gpu(recorder):
            train_toy(toy("nim"), 3000, out, main__algorithm=Fading, run__device="cuda", **QUICK)
    assert policy_digests(Path("plain")) == policy_digests(Path("taped"))


def test_its_own_defaults_come_before_those_for_slow_games():
    class Gentle(arena.PPO):
        class Settings(arena.PPO.Settings):
            epochs: int = 2
            betas: tuple[float, float] = (0.5, 0.9)

    train_toy(styled("Guess"), 100, main__algorithm=Gentle)
    settings = tomllib.loads(Path("run/league.toml").read_text())["learners"]["main"]["settings"]
    assert [settings[key] for key in ("epochs", "minibatch", "betas")] == [2, 512, [0.5, 0.9]]
    assert arena.train(game=styled("Guess"), resume="run", steps=2000, code=Gentle).steps >= 2000


@pytest.mark.parametrize(
    ("source", "keys", "complaint"),
    [
        ("class Mine: pass", [], "must be a subclass"),
        ("class Mine(arena.Learner): pass", [], "must define update"),
        ("class Mine(arena.PPO):\n    class Settings: pass", [], "must extend arena.PPO.Settings"),
        ("class Mine(arena.PPO): pass", ["settings.epoch=2"], "Did you mean 'epochs'"),
        ("class Mine(arena.Learner):\n    update = print", ["critic=central"], "has no critic"),
        ("class Other(arena.PPO): pass", [], "unknown name"),
    ],
)
def test_a_mistake_is_named_before_anything_is_written(cli, source, keys, complaint):
    Path("mine.py").write_text(f"import arena\n{source}")
    done = cli("league", *(f"--set=learners.main.{key}" for key in ["algorithm=mine.py:Mine", *keys]))
    assert (done.returncode, complaint in done.stderr, Path("runs").exists()) == (2, True, False), done.stderr


@pytest.mark.slow
def test_a_run_resumes_after_its_algorithm_has_gained_a_setting():
    source = "import arena\nclass Mine(arena.PPO):\n"
    source += "    class Settings(arena.PPO.Settings):\n        old: int = 1\n"
    Path("mine.py").write_text(source)
    train_toy(toy("nim"), 1000, main__algorithm="mine.py:Mine")
    Path("mine.py").write_text(source + "        new: int = 2\n")
    assert arena.train(resume="run", game=toy("nim"), code=["mine.py:Mine"], steps=2000).steps >= 2000
