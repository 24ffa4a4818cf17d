"""An output replaces an earlier one of its kind, and nothing else."""

import shutil
from pathlib import Path

import pytest
from helpers import DATA, toy, train_toy
from torch import nn

import arena

COMMANDS = {
    "out.onnx": ["export", "policy.safetensors", "--onnx"],
    "out.py": ["export", "policy.safetensors", "--python"],
    "out.csv": ["ladder", DATA / "run-format-4", "--csv"],
    "other.csv": ["tournament", "tron", "bot:random", "bot:hugger", "--matches", 2, "--csv"],
    "out.html": ["report", DATA / "run-format-4-general-sum", "--no-play", "--out"],
    "replays.html": ["watch", DATA / "replay-format-3.replay", "--export"],
    "out.png": ["watch", DATA / "replay-format-3.replay", "--export"],
    "out.gif": ["watch", DATA / "replay-format-3.replay", "--export"],
    "out.mp4": ["watch", DATA / "replay-format-3.replay", "--export"],
}


@pytest.mark.parametrize("name", COMMANDS)
def test_only_an_earlier_output_is_replaced(cli, name):
    policy = Path(shutil.copy(DATA / "run-format-4/policies/main-1.safetensors", "policy.safetensors"))
    Path(name).write_text("name,score\nmy own work,1\n")
    for path in (policy, Path(name)):
        before, done = path.read_bytes(), cli(*COMMANDS[name], path)
        assert (done.returncode, str(path) in done.stderr, path.read_bytes()) == (2, True, before)
    Path(name).unlink()
    assert [cli(*COMMANDS[name], name).returncode for _ in range(2)] == [0, 0]


def test_save_replaces_a_policy_but_not_a_checkpoint():
    network = nn.Sequential(nn.Linear(128, 8), nn.ReLU(), nn.Linear(8, 4))
    for _ in range(2):
        arena.save(network, "mine.safetensors", "tron", view="local-v1")
    shutil.copy(DATA / "run-format-4/checkpoint.safetensors", "mine.safetensors")
    with pytest.raises(arena.InputError, match="is not a policy"):
        arena.save(network, "mine.safetensors", "tron", view="local-v1")


def test_a_file_that_windows_holds_open_for_a_moment_does_not_end_training(monkeypatch):
    refused, replace = set(), Path.replace

    def refuse_once(path, target):
        if target not in refused:
            refused.add(target)
            error = PermissionError(13, "in use")
            error.winerror = 32
            raise error
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", refuse_once)
    assert train_toy(toy("nim"), 500).steps >= 500
    assert {path.suffix for path in refused} >= {".safetensors", ".replay"}
