"""The GPU's path: fixed shapes, no reads by the host, and graphs that do what plain calls do."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SMALL, SMALL_FLAGS, Listener, example, policy_digests, styled, toy, train_toy
from pretend_gpu import GPU, MixedDevices, pretend_gpu
from tape import HostRead, Tape

import arena
from arena.accel import graphs
from arena.accel.graphs import Graphed
from arena.config.plan import plan_league
from arena.distributed.communicator import Communicator
from arena.matches.runner import Runner
from arena.nn.architecture import Architecture
from arena.nn.distributions import Categorical
from arena.nn.policy import Policy, PolicyCard
from arena.players.frozen import PolicyPlayer
from arena.players.player import Bot, Player
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

pytestmark = pytest.mark.slow

RIVALS = {"self": 1, "snapshots": 1, "bot:random": 1}
SHORT_SEARCH = {"simulations": 3, "rated_simulations": 2, "minibatch": 256, "replays": 1}
LEAGUES = {
    "tron": ("tron", None, {"main__opponents": RIVALS, "rating__bots": []}),
    "a sample of the decisions": (
        "tron",
        None,
        {
            "run__matches": 48,
            "main__settings__minibatch": 1024,
            "main__settings__epochs": 4,
            "rating__bots": [],
        },
    ),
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
    "convolutions": (
        example("connect_four"),
        None,
        {"main__view": "board-v1", "main__network__encoder": "conv"},
    ),
    "frames": (toy("recall"), None, {"main__network__frames": 2}),
    "search": (
        example("connect_four"),
        None,
        {
            "main__algorithm": "alphazero",
            "main__view": "board-v1",
            "main__settings": SHORT_SEARCH,
            "run__ticks": 4,
        },
    ),
    "dqn": (
        toy("patience"),
        None,
        {"main__algorithm": "dqn", "main__settings__warm_up": 100, "main__snapshot__then": "reset"},
    ),
}


def train(name, out, steps=1500, **more):
    game, options, keys = LEAGUES[name]
    keys = {
        "run__device": "cuda",
        "run__matches": 32,
        "main__snapshot__every": 800,
        "main__network__hidden": [16],
        "main__settings__minibatch": 256,
    } | keys
    train_toy(game, steps, out, options, **keys | more)
    return policy_digests(Path(out))


@pytest.mark.parametrize("name", LEAGUES)
def test_rollouts_and_updates_read_nothing_back_and_replay_to_the_same_weights(name, monkeypatch):
    def summary(error):
        raise error

    monkeypatch.setattr(graphs, "summary", summary)  # so that no plainer path can hide a read
    with pretend_gpu(recorder=None):
        plain = train(name, "plain")
    with pretend_gpu() as counts:
        assert train(name, "taped") == plain
    assert counts["replays"] > 5


@pytest.mark.parametrize("name", ["tron", "memory and a critic", "a population", "search", "dqn"])
def test_a_gpu_learns_from_matches_on_the_host(name):
    with pretend_gpu(simulates=False):
        assert len(set(train(name, "run", steps=1000).values())) > 1


def test_a_gpu_learns_from_an_outside_env():
    with pretend_gpu():
        train_toy(styled("Guess"), 200, run__device="cuda")
    assert len(set(policy_digests(Path("run")).values())) > 1


def test_an_outside_env_is_imitated_with_no_float64_on_the_gpu(monkeypatch):
    """Apple's have none."""
    kinds, usual = set(), Categorical.from_the_game
    monkeypatch.setattr(
        Categorical, "from_the_game", lambda own, given: kinds.add(given.dtype) or usual(own, given)
    )
    with pretend_gpu():
        train_toy(styled("Guess"), 200, run__device="cuda", main__imitate="bot:random")
    assert kinds == {torch.float32}


def test_rollouts_end_the_same_matches_as_on_the_host():
    """Some end twice in a rollout, so not every successor was begun ahead, and more end than were guessed."""

    def results(device):
        spec = open_game("tron", {"size": 5})
        bots, seating = [Bot(spec, "random"), Bot(spec, "hugger")], torch.tensor([[0, 1]] * 6)
        runner = Runner(
            make_simulator(spec, 6, device),
            bots.__getitem__,
            seating,
            torch.arange(6),
            torch.Generator(device),
        )
        runner.seat(seating.flip(1).numpy())
        return [vars(runner.roll_out(ticks)) for ticks in (2, 25, 25, 25)], runner.seated

    on_the_host = results(CPU)
    assert len(on_the_host[0][1]["seeds"]) > 12
    with pretend_gpu():
        np.testing.assert_equal(results(GPU), on_the_host)


@pytest.mark.parametrize("network", [{"hidden": [8]}, {"encoder": "conv", "frames": 2}, {"memory": True}])
def test_opponents_in_slots_play_as_they_would_alone(network):
    def results(device):
        spec, generator = open_game(example("connect_four")), torch.Generator(device)
        card = PolicyCard.for_seat(spec, spec.roles[0], "board-v1", Architecture(**network))
        players = [PolicyPlayer(Policy.untrained(card, seed), generator, greedy=True) for seed in range(3)]
        seating = torch.arange(10).view(5, 2) % 3
        runner = Runner(
            make_simulator(spec, 5, device), players.__getitem__, seating, torch.arange(5), generator
        )
        runner.seat((seating.numpy() + 1) % 3)
        return [vars(runner.roll_out(12)) for _ in range(3)]

    on_the_host = results(CPU)
    assert len({int(ticks) for ended in on_the_host for ticks in ended["ticks"]}) > 1
    with pretend_gpu():
        np.testing.assert_equal(results(GPU), on_the_host)


def counts_by_update(game, steps, options=None, **keys):
    """Of the updates that no snapshot or checkpoint came with."""
    totals, snapshots = [], set()
    with pretend_gpu() as counts:
        listener = Listener(
            on_update=lambda status: totals.append(counts.copy()),
            on_snapshot=lambda _: snapshots.add(len(totals)),
        )
        train_toy(
            game, steps, "run", options, [listener], run__device="cuda", run__checkpoint_every=1e6, **keys
        )
    return [
        after - before
        for number, (before, after) in enumerate(pairwise(totals), 1)
        if number not in snapshots
    ]


def test_a_tron_update_waits_three_times_and_launches_little():
    keys = {"main__settings__minibatch": 256, "main__network__hidden": [16], "rating__bots": []}
    settled = counts_by_update("tron", 16_000, **keys)[3:]
    waits = [each["waits"] for each in settled]
    # The 16th, 32nd and 64th steps fetch two layers' covariances, and send back their axes.
    assert waits.count(7) <= 3 < waits.count(3) == len(waits) - waits.count(7)
    assert not any(each["recordings"] for each in settled)
    assert max(each["operations"] for each in settled) < 400


@pytest.mark.parametrize("network", [{}, {"encoder": "conv"}, {"frames": 2}, {"memory": True}])
def test_a_change_of_opponent_needs_no_new_graph(network, monkeypatch):
    rollouts, replay = [], Graphed.__call__

    def noted(graph, layout, *inputs):
        if graph._work.__name__ == "_play_on":
            rollouts.append(graph._replay is not None and graph._signature == (layout,))
        return replay(graph, layout, *inputs)

    monkeypatch.setattr(Graphed, "__call__", noted)
    monkeypatch.setattr("arena.league.matchmaking.MATCHES_A_BLOCK", 4)
    monkeypatch.setattr("arena.league.matchmaking.ROLLOUTS_A_RIVAL", 8)
    keys = {
        "main__network": {"hidden": [4]} | network,
        "main__view": "board-v1",
        "main__snapshot__every": 256,
    }
    keys |= {"run__matches": 32, "run__ticks": 2, "main__opponents": {"snapshots": 1}, "rating__bots": []}
    counts_by_update(example("connect_four"), 1400, **keys, rating__share=0, rating__finalists=0)
    assert len(rollouts) > 40
    assert sum(rollouts) >= 0.95 * len(rollouts)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda gpu, host: gpu + host,
        lambda gpu, host: host[gpu],
        lambda gpu, host: torch.cat([gpu * 2, host]),
        lambda gpu, host: gpu[1:].numpy(),
        lambda gpu, host: torch.rand(2, generator=torch.Generator(), device=gpu.device),
    ],
)
def test_the_pretend_gpu_catches_a_mix_of_devices(mistake):
    with pretend_gpu(), pytest.raises(MixedDevices):
        mistake(torch.arange(2, device="cuda"), torch.arange(2))


def test_it_counts_each_kind_of_wait():
    with pretend_gpu() as counts:
        flags = torch.ones(3, dtype=torch.bool).to("cuda")
        flags.cpu(), flags.tolist(), flags.nonzero(), flags[flags], bool(flags[0]), flags.sum() + 1
    assert counts["waits"] == 6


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

    with pretend_gpu(Broken):
        done = cli("league", "--steps", 3000, "--out", "broken", *SMALL_FLAGS, "--set", "run.device=cuda")
    with pretend_gpu(recorder=None):
        arena.train("tron", out="plain", steps=3000, overrides=SMALL | {"run.device": "cuda"})
    assert (done.returncode, done.stdout.count("not permitted when")) == (0, 1)
    assert policy_digests(Path("broken")) == policy_digests(Path("plain"))


def test_a_gpu_gets_larger_batches_unless_they_are_given(monkeypatch):
    def sizes(league="tron", **keys):
        config = plan_league(league, keys).config
        return config.run.matches, config.learners["main"].settings.minibatch

    monkeypatch.setattr("arena.config.defaults.simulates_on_a_gpu", lambda wanted, *_: wanted != "cpu")
    assert sizes() == (16_384, 32_768)
    assert sizes(**{"run.device": "cpu"}) == (4096, 8192)
    assert sizes(**{"run.matches": 100}) == (100, 8192)
    assert (sizes("pong"), sizes("pong", **{"run.device": "cpu"})) == ((131_072, 131_072), (4096, 8192))
    assert sizes(**{"run.steps": "1M"}) == (4096, 8192)
    assert sizes(None, **{"game.id": example("battle"), "game.options.units": 4}) == (1024, 2048)
    assert sizes("pong", **{"learners.main.settings.minibatch": 4096})[1] == 4096
    monkeypatch.setattr("arena.config.gpu_sizes.launched_rank", lambda: Communicator(0, 4))
    assert sizes() == (65_536, 131_072)


@pytest.mark.gpu
@pytest.mark.parametrize("name", LEAGUES)
def test_cuda_graphs_do_what_plain_calls_do(name, monkeypatch):
    monkeypatch.setattr(graphs, "summary", lambda error: pytest.fail(repr(error)))
    train(name, "graphs")
    monkeypatch.delitem(graphs.RECORDERS, "cuda")
    train(name, "plain")
    first = min(path.name for path in Path("plain/policies").glob("*-1.safetensors"))
    one, other = (Policy.load(Path(run, "policies", first)).tensors() for run in ("graphs", "plain"))
    torch.testing.assert_close(one, other, rtol=0, atol=0.02)
