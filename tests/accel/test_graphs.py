"""The GPU's path: fixed shapes, no reads by the host, and graphs that do what plain calls do."""

from pathlib import Path

import pytest
import torch
from helpers import SMALL, SMALL_FLAGS, policy_digests, toy, train_toy
from tape import HostRead, Tape, like_a_gpu

import arena
from arena.accel import graphs
from arena.config.plan import plan_league
from arena.nn.policy import Policy
from arena.players.player import Player

RIVALS = {"self": 1, "snapshots": 1, "bot:random": 1}
LEAGUES = {
    "tron": ("tron", None, {"main__opponents": RIVALS, "rating__bots": []}),
    "bfloat16 and a magnet": (
        toy("nim"),
        None,
        {"run__precision": "bfloat16", "main__settings__magnet": 0.2},
    ),
    "continuous": (
        "pong",
        {"continuous": True, "points": 1},
        {"rating__bots": [], "rating__finalists": 0, "rating__share": 0},
    ),
    "time-outs and resets": (toy("patience"), None, {"main__snapshot__then": "reset"}),
    "memory and a critic": (toy("recall"), None, {"main__network__memory": True, "main__critic": "team"}),
    "a population": (
        toy("nim"),
        None,
        {"main__copies": 3, "main__opponents": {"learner:main": 1, "latest": 1}},
    ),
    "dqn": (
        toy("patience"),
        None,
        {"main__algorithm": "dqn", "main__settings__warm_up": 100, "main__snapshot__then": "reset"},
    ),
}


def train(name, out, **more):
    game, options, keys = LEAGUES[name]
    keys = {
        "main__snapshot__every": 1500,
        "main__network__hidden": [16],
        "main__settings__minibatch": 256,
    } | keys
    train_toy(game, 4500, out, options, **keys | more)
    return policy_digests(Path(out))


@pytest.mark.parametrize("name", LEAGUES)
def test_rollouts_and_updates_read_nothing_back_and_replay_to_the_same_weights(name, monkeypatch):
    def summary(error):
        raise error

    monkeypatch.setattr(graphs, "summary", summary)  # so that no plainer path can hide a read
    with like_a_gpu():
        plain = train(name, "plain")
    before = Tape.replays
    with like_a_gpu(Tape):
        assert train(name, "taped") == plain
    assert Tape.replays > before + 10


@pytest.mark.parametrize(
    "read", [Player.narrowed, lambda mask: bool(mask.any()), lambda mask: mask[mask], torch.Tensor.tolist]
)
def test_the_tape_catches_a_read(read):
    mask = torch.tensor([True, False, False])
    with pytest.raises(HostRead):
        Tape.record(lambda: read(mask), None)


def test_a_failed_recording_is_reported_and_the_run_goes_on(cli):
    class Broken(Tape):
        @classmethod
        def record(cls, work, generator):
            raise RuntimeError("operation not permitted when stream is capturing")

    with like_a_gpu(Broken):
        done = cli("league", "--steps", 6000, "--out", "broken", *SMALL_FLAGS)
    with like_a_gpu():
        arena.train("tron", out="plain", steps=6000, overrides=SMALL)
    assert (done.returncode, done.stdout.count("not permitted when")) == (0, 1)
    assert policy_digests(Path("broken")) == policy_digests(Path("plain"))


def test_a_gpu_gets_larger_batches_unless_they_are_given(monkeypatch):
    def sizes(**keys):
        config = plan_league("tron", keys).config
        return config.run.matches, config.learners["main"].settings.minibatch

    monkeypatch.setattr("arena.config.defaults.may_simulate_on_a_gpu", lambda wanted: wanted != "cpu")
    assert sizes() == (16_384, 32_768)
    assert sizes(**{"run.device": "cpu"}) == (4096, 8192)
    assert sizes(**{"run.matches": 100}) == (100, 8192)


@pytest.mark.gpu
@pytest.mark.parametrize("name", LEAGUES)
def test_cuda_graphs_do_what_plain_calls_do(name, monkeypatch):
    monkeypatch.setattr(graphs, "summary", lambda error: pytest.fail(repr(error)))
    train(name, "graphs", run__device="cuda")
    monkeypatch.delitem(graphs.RECORDERS, "cuda")
    train(name, "plain", run__device="cuda")
    first = min(path.name for path in Path("plain/policies").glob("*-1.safetensors"))
    one, other = (Policy.load(Path(run, "policies", first)).tensors() for run in ("graphs", "plain"))
    torch.testing.assert_close(one, other, rtol=0, atol=0.02)
