from contextlib import closing
from pathlib import Path

import pytest
import torch
import toys
from helpers import EXAMPLES, SMALL, example, needs_cuda_extra, policy_digests, toy

import arena
from arena.config.plan import plan_league
from arena.league.launch import Launch
from arena.league.resources import is_heavy
from arena.sim import devices
from arena.sim.catalogue import installed_games, open_game
from arena.sim.devices import CPU, choose_devices, trace

GAMES = [*installed_games(), *map(toy, toys.NAMES), *map(example, ["snake", "connect_four"])]
GAMES += [f"{EXAMPLES}/poker.py:leduc"]
GPU = torch.device("cuda")


@needs_cuda_extra
@pytest.mark.slow
def test_every_game_compiles_and_links(python):
    cases = [(game, {}) for game in GAMES] + [("pong", {"continuous": True})]
    counts = python(f"import cuda_checks\nfor case in {cases}: print(cuda_checks.link(*case))")
    assert len(counts.split()) == len(cases)


@needs_cuda_extra
@pytest.mark.slow
def test_the_cuda_simulator_equals_the_cpu(python):
    """Every view once. Then other options, each with the bots and views that it changes."""
    widest = "\n".join(["66 3", "#" * 66, "#1" + " " * 62 + "2#", "#" * 66])
    crowded = {"agents": 8, "size": 11, "layout": "scattered", "sight": 1, "reward": "individual"}
    cases = [(game, {}, ["random"]) for game in GAMES] + [
        (toy("quiz"), {}),
        ("tron", {"size": 5}, None, 20, []),  # the simulator is too slow to search a larger board
        ("tron", {"size": 8, "players": 4, "obstacles": 0.15}, ["hugger", "voronoi"], 10, ["territory-v1"]),
        ("tron", {"map": widest}, ["voronoi"], 3, []),
        ("pong", {"continuous": True}, None, 40, []),
        ("explore", crowded, None, 3, ["local-v1"]),
    ]
    program = f"import cuda_checks\nfor case in {cases}: cuda_checks.simulate(*case); print('equal')"
    assert python(program, NUMBA_ENABLE_CUDASIM="1").split() == ["equal"] * len(cases)


@pytest.fixture
def pretend_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "Pretend")
    monkeypatch.setattr(devices, "find_spec", lambda name: object())
    monkeypatch.setattr(devices, "gpu_fault", lambda device: "")


@pytest.mark.slow
def test_auto_takes_a_gpu_whose_rules_match_the_cpus(pretend_gpu, monkeypatch, tron):
    monkeypatch.setattr(devices, "trace", lambda *_, **__: [torch.ones(1)])
    assert (
        choose_devices("auto", tron, tron.bots).describe() == "Simulating and learning on the GPU (Pretend)"
    )


def test_rules_that_differ_on_the_gpu_stay_on_the_cpu(pretend_gpu, monkeypatch, tron):
    monkeypatch.setattr(devices, "trace", lambda spec, device, *_, **__: [torch.tensor(device == CPU)])
    chosen = choose_devices("auto", tron, tron.bots)
    assert (chosen.simulation, chosen.learning) == (CPU, GPU)
    assert "failed a trial" in chosen.describe()


@pytest.mark.slow
def test_rules_that_allocate_stay_on_the_cpu(pretend_gpu):
    chosen = choose_devices("auto", open_game(example("hex", "game"), {"size": 3}), ["random"])
    assert (chosen.simulation, chosen.learning, "allocate" in chosen.why) == (CPU, GPU, True)


def test_without_the_extra_only_learning_is_on_the_gpu(pretend_gpu, monkeypatch, tron):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)
    assert choose_devices("cuda", tron, tron.bots).describe() == (
        "Simulating on the CPU (the `cuda` extra is not installed), learning on the GPU (Pretend)"
    )


@pytest.mark.slow
def test_a_gpu_that_cannot_simulate_is_taken_only_for_heavy_networks(pretend_gpu, monkeypatch):
    monkeypatch.setattr(devices, "find_spec", lambda name: None)

    def launch(game, network):
        with closing(
            Launch.of(None, game, None, None, {}, {"learners.main.network": network, "run.processes": 1})
        ) as made:
            return made.devices.learning, made.backend, made.plan.config.run.matches

    assert launch("tron", {}) == (CPU, "kernels", 4096)
    for game, network in [("tron", {"hidden": [1024, 1024]}), (example("connect_four"), {"encoder": "conv"})]:
        assert is_heavy(plan_league(None, {"game.id": game, "learners.main.network": network}))


@pytest.mark.slow
def test_few_matches_of_a_small_network_stay_on_the_cpu(pretend_gpu):
    with closing(Launch.of("tron", None, None, None, {}, {"run.matches": 1024})) as launch:
        assert (launch.devices.learning, "too few matches" in launch.describe()) == (CPU, True)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU that works")
def test_a_gpu_that_torch_finds_but_cannot_use_is_passed_over(monkeypatch, tron):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    chosen = choose_devices("auto", tron, tron.bots)
    assert (chosen.learning, "cannot use the GPU" in chosen.describe()) == (CPU, True)
    with pytest.raises(arena.InputError, match="cannot use the GPU"):
        choose_devices("cuda", tron, tron.bots)


@pytest.mark.slow
def test_a_users_bad_index_is_located_before_a_gpu_meets_it(pretend_gpu):
    Path("far.py").write_text(
        "from toys import *\n"
        "def far(match, seat, out): out[10**9] = 1\n"
        "bad = game('bad', seats=pair(3), fields={'stones': np.int32}, start=nim_start, step=nim_step,\n"
        "    views={'far-v1': View(floats(12), far)})"
    )
    with pytest.raises(arena.InputError, match=r"(?s)a bad index.*far.py"):
        arena.train(game="far.py:bad", steps=1)


@pytest.mark.gpu
@pytest.mark.parametrize("game", GAMES)
def test_a_gpu_plays_the_same_matches(game):
    spec = open_game(game)
    on_gpu, on_cpu = (trace(spec, device, spec.bots, matches=300, ticks=80) for device in (GPU, CPU))
    torch.testing.assert_close(on_gpu, on_cpu, rtol=0, atol=0)


@pytest.mark.gpu
def test_a_run_moves_from_a_gpu_to_the_cpu_and_back(tmp_path):
    arena.train("tron", out="run", steps=5000, device="cuda", overrides=SMALL)
    before = policy_digests(tmp_path / "run")
    arena.train(resume="run", steps=10_000, device="cpu")
    assert arena.train(resume="run", steps=15_000, device="cuda").steps >= 15_000
    assert before.items() < policy_digests(tmp_path / "run").items()
