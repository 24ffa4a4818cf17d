"""A view with a layout gives one policy for every size."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box, Dict
from helpers import EXAMPLES, SUPPORT, example, newest, opened
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.accel import sharing
from arena.accel.kernels import board, int8
from arena.accel.kernels.board_gradient import BoardFeatures
from arena.check.layouts import layout_faults
from arena.config.plan import plan_league
from arena.game import Entities, Grid
from arena.learn.muon import convolution_step
from arena.nn.encoders.board import Board
from arena.nn.encoders.units import Units
from arena.nn.keys import NetworkKeys
from arena.patching import replaced
from arena.sim.layouts import laid_out

BOARD, ROWS = (f"{SUPPORT}/layout_toys.py:{name}" for name in ("board", "rows"))


def train(game, algorithm="ppo", steps=24_000, **keys):
    keys = {"learners.main.algorithm": algorithm, "learners.main.network.depth": 1, "run.ticks": 2} | keys
    arena.train(game=game, out="run", steps=steps, device="cpu", overrides={"run.matches": 128} | keys)


def success(game, player, **options):
    return arena.match(game, [player], matches=200, options=options, greedy=True).players[0].mean_return


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["ppo", "dqn", "alphazero"])
@pytest.mark.parametrize("game", [BOARD, ROWS], ids=["board", "rows"])
def test_what_is_learned_at_one_size_is_played_and_exported_at_another(cli, game, algorithm):
    train(game, algorithm, 6000 if algorithm == "alphazero" else 24_000)
    assert success(game, newest(), size=7) > 0.8 > 0.3 > success(game, "bot:random", size=7)

    cli("export", newest(), "--python", "bot.py", "--onnx", "bot.onnx", "--game", game, "--option", "size=7")
    act, env, won = runpy.run_path("bot.py")["act"], arena.make(game, size=7), 0
    for seed in range(20):
        won += env.step({"only": act(env.reset(seed=seed)[0]["only"])})[1]["only"]
    assert won >= 14


@pytest.mark.slow
def test_a_run_resumes_a_larger_one_starts_from_it_and_a_misfit_is_refused():
    train(BOARD, steps=12_000)
    arena.train(resume="run", game=BOARD, steps=24_000)
    larger = {"learners.main.start_from": "run", "game.options.size": 5, "run.matches": 16, "run.ticks": 1}
    arena.train(game=BOARD, out="larger", steps=16, device="cpu", overrides=larger)
    assert success(BOARD, newest("larger"), size=5) > 0.9
    with pytest.raises(arena.InputError, match=r"(?s)2 planes.*3 planes"):
        success(BOARD, "run", planes=3)


@pytest.mark.slow
def test_a_league_file_gives_an_outside_env_a_layout():
    cells = np.arange(9).reshape(3, 3)
    keys = {"game.layout": {"kind": "grid", "actions": cells.tolist()}, "game.workers": 0}
    arena.train(game="classic/tictactoe-v3", out="run", steps=500, device="cpu", overrides=keys)
    assert 'encoder = "layout"' in Path("run/league.toml").read_text()
    assert arena.match("classic/tictactoe-v3", ["run", "bot:random"], matches=4).players[0].forfeits == {}
    with opened("classic/tictactoe-v3", layout={"kind": "grid", "actions": cells.T.tolist()}) as spec:
        assert "transposed" in next(layout_faults(spec))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "words"), [(BOARD, "fit the board transposed"), (ROWS, "row 2 is all zeros")]
)
def test_the_check_finds_actions_that_lie_elsewhere(cli, game, words):
    def faults(mistaken):
        done = cli("check", game, "--option", f"mistaken={mistaken}", "--json", "--no-cuda")
        return json.loads(done.stdout)["faults"]

    assert faults("false") == []
    assert words in faults("true")[0]


@pytest.mark.slow
def test_the_battle_passes_its_check_and_gets_a_layouts_network(cli):
    assert json.loads(cli("check", example("battle"), "--json", "--no-cuda").stdout)["faults"] == []
    config = plan_league(None, {"game.id": example("battle"), "game.options.units": 50}).config
    assert (config.learners["main"].network.encoder, config.run.matches <= 16) == ("layout", True)
    mixing = plan_league(None, {"game.id": example("battle"), "run.equilibrium": True}).config
    assert mixing.learners["main"].opponents == {"self": 1}


@pytest.mark.slow
@settings(max_examples=25, deadline=None)
@given(st.integers(1, 9), st.integers(1, 9), st.integers(1, 5), st.integers(1, 3))
def test_the_kernels_give_what_torch_gives(height, width, planes, depth):
    generator, mixer = torch.Generator().manual_seed(0), Board(planes, NetworkKeys(depth=depth))
    with torch.no_grad():
        mixer.initialise(generator)
        mixer.biases.normal_(generator=generator)
    grids, weights = torch.rand(24, height, width, planes, generator=generator), list(mixer.parameters())
    (pooled, cells), scratch = mixer(grids), board.Scratch.of(grids, mixer.layers)
    expected = pooled, cells.flatten(1)

    def error(found, wanted):
        return max((one - other).norm() / other.norm() for one, other in zip(found, wanted, strict=True))

    for precision, most in {torch.float32: 1e-5, torch.bfloat16: 0.005, torch.int8: 0.03}.items():
        assert error(board.encode(grids, scratch, weights, precision)[:2], expected) < most
    shared, alone = (
        board.SharedEncoder(weights, torch.int8),
        board.encode(grids, scratch, weights, torch.int8),
    )
    with replaced(vars(sharing), "SECONDS_A_THREAD", 1e-12):
        for _ in range(2):  # the first call is on one thread, and shows what the work is worth
            assert error(shared(grids, 3), alone[:2]) == 0
    errors = [torch.rand(each.shape, generator=generator) for each in expected]
    gradient = torch.autograd.grad(BoardFeatures.apply(grids, scratch, *weights), weights, errors)
    assert error(gradient, torch.autograd.grad(expected, weights, errors)) < 0.05


@pytest.mark.slow
@pytest.mark.parametrize("features", ["+avx,+avx2,+fma", ""])
@pytest.mark.skipif(not int8.IS_FAST, reason="it needs AVX2")
def test_they_do_so_on_plainer_processors(python, features):
    program = f"import runpy; runpy.run_path({__file__!r})['test_the_kernels_give_what_torch_gives']()"
    python(program, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES=features, PYTHONPATH=f"{SUPPORT}:{EXAMPLES}")


def test_muon_steps_alike_in_every_direction():
    generator = torch.Generator().manual_seed(0)
    direction = torch.randn(2, 3, 3, 8, 8, generator=generator) * torch.logspace(0, -1.5, 8)
    step = convolution_step(direction)
    sizes = torch.linalg.svdvals(step.flatten(1, 3))
    assert sizes.max() < 2 * sizes.min()
    assert torch.cosine_similarity(step.flatten(1, 3), direction.flatten(1, 3), dim=1).min() > 0.8


def test_the_order_of_rows_and_absent_ones_change_nothing():
    generator, units = torch.Generator().manual_seed(0), Units(3, NetworkKeys(depth=2))
    rows, order = torch.rand(2, 4, 3, generator=generator), [2, 0, 3, 1]
    pooled, each = units(rows)
    shuffled, padded = units(torch.cat([rows[:, order], torch.zeros(2, 5, 3)], 1))
    torch.testing.assert_close((shuffled, padded[:, :4]), (pooled, each[:, order]))


@pytest.mark.parametrize(
    ("space", "layout", "words"),
    [
        (Box(0, 1, (3, 3)), Grid(), "rows, columns, planes"),
        (Box(0, 1, (2, 2, 1)), Grid(range(4)), r"in the shape \(2, 2\)"),
        (Box(0, 1, (2, 1)), Entities([0, 4]), "action 4"),
        (Box(0, 1, (2, 1)), Entities([1, 1]), "two places"),
        (Dict(units=Box(0, 1, (2, 1))), {"unit": Entities()}, "units"),
        (Dict(units=Box(0, 1, (2, 1))), Entities(), "a dict of them"),
    ],
)
def test_a_layout_that_does_not_fit_its_view_is_refused(space, layout, words):
    with pytest.raises(arena.InputError, match=words):
        laid_out(space, layout, 4)
