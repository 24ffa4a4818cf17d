"""What users do, at the defaults that a real GPU gets."""

import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import EXAMPLES, SUPPORT, example, newest, nim_accuracy, outside, toy, train_toy

import arena
from arena.accel import graphs

pytestmark = pytest.mark.gpu


@pytest.fixture(autouse=True)
def every_graph_is_recorded(monkeypatch):
    monkeypatch.setattr(graphs, "summary", lambda error: pytest.fail(repr(error)))


@pytest.mark.parametrize("algorithm", ["ppo", "dqn", "alphazero", f"{EXAMPLES}/awr.py:AWR"])
def test_each_algorithm_solves_nim(algorithm):
    steps = {"alphazero": 600_000, "dqn": 1_000_000}.get(algorithm, 15_000_000)
    arena.train(game=toy("nim"), out="run", steps=steps, overrides={"learners.main.algorithm": algorithm})
    assert nim_accuracy(newest()) > 0.7


@pytest.mark.parametrize("algorithm", ["ppo", "dqn", "alphazero"])
@pytest.mark.parametrize("name", ["board", "rows"])
def test_a_layout_is_learned_and_played_at_another_size(name, algorithm):
    game = f"{SUPPORT}/layout_toys.py:{name}"
    keys = {"learners.main.algorithm": algorithm, "run.matches": 512, "run.ticks": 2}
    arena.train(game=game, out="run", steps=100_000, device="cuda", overrides=keys)
    played = arena.match(game, [newest()], matches=200, options={"size": 7}, greedy=True)
    assert played.players[0].mean_return > 0.8


@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_rules_that_allocate_are_simulated_on_the_host(cli, algorithm):
    keys = ["--set", f"learners.main.algorithm={algorithm}", "--option", "size=4"]
    done = cli("league", "--game", example("hex", "game"), "--steps", 20_000, "--device", "cuda", *keys)
    assert done.returncode == 0, done.stderr
    assert "learning on the GPU" in done.stdout


@pytest.mark.parametrize("fault", ["match.far[match.tick * 10**7] = 1", "assert match.tick < 20"])
def test_rules_that_fail_are_reported(fault):
    Path("late.py").write_text(
        "from toys import *\n"
        f"def step(match):\n    if match.tick == 20: {fault}\n"
        "def start(match): pass\n"
        "def observe(match, seat, out): pass\n"
        "late = game('late', seats=pair(3), fields={'far': (np.int8, 4)}, start=start, step=step,\n"
        "    views={'none-v1': View(floats(2), observe)})"
    )
    envs = arena.make_vec("late.py:late", num_envs=8, device="cuda")
    envs.reset(seed=0)
    with pytest.raises(arena.InputError, match="bad index, or raised an error, on the GPU"):
        for _ in range(64):
            envs.step(torch.zeros(8, 2, dtype=torch.int64))


def test_dice_are_searched_on_the_host_and_learned():
    game = f"{SUPPORT}/dice_toys.py:detour"
    train_toy(game, 20_000, main__algorithm="alphazero", run__device="cuda")
    assert arena.match(game, [newest(), "bot:random"], matches=200).players[0].score > 0.97


@pytest.mark.parametrize("algorithm", ["ppo", "alphazero"])
def test_several_sizes_are_learned_in_turn(algorithm):
    game = f"{SUPPORT}/layout_toys.py:board"
    keys = {"game__training_options": [{"size": 3}, {"size": 4}], "run__matches": 512, "run__ticks": 2}
    train_toy(game, 60_000, options={"size": 7}, main__algorithm=algorithm, run__device="cuda", **keys)
    assert arena.match(game, [newest()], matches=200, greedy=True).players[0].mean_return > 0.8


def test_an_outside_env_is_learned():
    train_toy(outside("Nim"), 5000, run__device="cuda")
    assert arena.ladder("run").steps >= 5000


def test_a_vector_env_plays_as_on_the_host():
    def rewards(device):
        envs, paid = arena.make_vec("tron", num_envs=64, device=device), []
        observations, _ = envs.reset(seed=0)
        for _ in range(40):
            observations, reward, *_ = envs.step(observations["action_mask"].int().argmax(-1))
            paid.append(reward.cpu())
        return torch.stack(paid), observations["observation"].cpu()

    torch.testing.assert_close(rewards("cuda"), rewards("cpu"), rtol=0, atol=0)


def test_torchrun_trains_through_nccl():
    launch = [sys.executable, "-m", "torch.distributed.run", "--master-addr", "127.0.0.1"]
    league = ["-m", "arena.league", "--game", toy("nim"), "--steps", "2M", "--out", "run"]
    done = subprocess.run([*launch, *league], capture_output=True, text=True, timeout=200)
    assert done.returncode == 0, done.stderr
    assert "learning on the GPU" in done.stdout
    assert len(list(Path("run/policies").glob("main-*"))) > 1
