"""Policies whose weights are tied, so that they play a position and its images alike."""

from contextlib import closing

import numpy as np
import pytest
import torch
from gymnasium.spaces import Box
from helpers import example, newest, search_toy, toy, train_toy
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.config.load import LeagueFile, find_league
from arena.config.plan import plan_league
from arena.game import Symmetry, View
from arena.league.exploit import Exploit
from arena.learn.experience.positions import PositionBatch, Positions, position_specs
from arena.learn.tied_weights import TiedWeights
from arena.nn.architecture import Architecture
from arena.nn.network import Network
from arena.sim.catalogue import open_game
from arena.sim.compiled.symmetries import Permutations

TURN = Symmetry(np.rot90, np.argsort(np.rot90(np.arange(9).reshape(3, 3)).ravel()).tolist())
FLIP = Symmetry(np.fliplr, [2, 1, 0, 5, 4, 3, 8, 7, 6])
NEGATION = Symmetry(np.negative, range(9))
BOARD = Box(-1, 1, (3, 3), np.float32)


def permutations(*symmetries, space=BOARD):
    return Permutations.of(View(space, print, symmetries=symmetries), 9)


@pytest.mark.parametrize(
    ("given", "count"), [([TURN], 4), ([TURN, FLIP], 8), ([FLIP, NEGATION], 4), ([TURN, FLIP, NEGATION], 8)]
)
def test_symmetries_combine_into_a_group_of_limited_size(given, count):
    group, products = permutations(*given).group(8)
    images = np.arange(1, 10)[group.cells] * group.signs
    assert len(np.unique(images, axis=0)) == count
    for last, first in np.ndindex(count, count):
        assert (images[first][group.cells[last]] * group.signs[last] == images[products[last, first]]).all()


def test_only_signed_numbers_can_be_negated():
    with pytest.raises(arena.InputError, match="negate signed numbers"):
        permutations(NEGATION, space=Box(0, 1, (3, 3), np.uint8))


@settings(max_examples=20)
@given(
    symmetries=st.sampled_from([[TURN], [TURN, FLIP], [FLIP, NEGATION]]),
    hidden=st.lists(st.integers(8, 21), max_size=3),
)
def test_tied_weights_give_an_image_the_image_of_the_outputs(symmetries, hidden):
    network, generator = Network(BOARD, 9, Architecture(hidden=hidden)), torch.Generator().manual_seed(0)
    tied, flat = (
        TiedWeights(network, permutations(*symmetries)),
        torch.randn(network.parameter_count, generator=generator),
    )
    tied.tie(flat)
    torch.nn.utils.vector_to_parameters(flat, network.parameters())
    seen = torch.rand(50, 3, 3, generator=generator)
    network.normaliser.update(seen.flatten(1), torch.ones(50, dtype=torch.bool))
    tied.tie_statistics()

    outputs, values = network([seen.flatten(1)], {})[:2]
    assert outputs.std(0).min() > 0
    for symmetry in symmetries:
        image = torch.from_numpy(np.stack([symmetry.observation(each) for each in seen.numpy()]))
        found = network([image.flatten(1)], {})
        torch.testing.assert_close(
            (found.outputs[list(symmetry.actions)], found.values), (outputs, values), atol=1e-3, rtol=1e-3
        )


def test_search_training_negates_what_a_symmetry_negates():
    view = View(BOARD, print, symmetries=[NEGATION])
    positions = Positions(1, view, position_specs(view, 9), Network(BOARD, 9, Architecture(hidden=[])))
    batch, seen = PositionBatch(positions, torch.tensor([0, 0]), torch.tensor([0, 1])), torch.ones(2, 9)
    assert batch.turned(seen).sum(1).tolist() == [9, -9]


@pytest.mark.parametrize("backend", ["kernels", "torch"])
def test_by_default_a_league_learns_a_symmetric_policy(backend):
    train_toy("pong", 60_000, run__backend=backend, run__ticks=32)
    agent, seen = arena.load(newest()), np.array([0.3, -0.2, 0.5, 0.6, -0.2, 0.1, 0.4, 0.15], np.float32)
    chances, upside_down = (
        agent.probabilities(seen * signs) for signs in (1, [-1, -1, 1, -1, 1, -1, -1, -1])
    )
    assert abs(chances[1] - chances[2]) > 0.01
    assert upside_down[[0, 2, 1]] == pytest.approx(chances, abs=1e-3)


@pytest.mark.parametrize(
    ("keys", "symmetric"),
    [
        ({}, True),
        ({"learners.main.opponents": {"self": 1, "bot:tracker": 1}}, False),
        ({"learners.main.start_from": "pretrained:pong"}, False),
        ({"learners.main.imitate": "bot:tracker"}, False),
        ({"learners.main.network.frames": 2}, False),
        ({"learners.main.algorithm": example("auxiliary_loss", "PredictLegalMoves")}, False),
        ({"game.options.continuous": True}, False),
        ({"lessons": [{"options": {"points": 1}}]}, False),
    ],
)
def test_it_is_the_default_only_where_nothing_else_may_be_lopsided(keys, symmetric):
    with closing(plan_league("pong", keys)) as plan:
        assert plan.settings("main").symmetric is symmetric


def test_a_best_response_may_favour_one_side():
    file = LeagueFile.read(find_league("pong"), {})
    with closing(Exploit(file, open_game("pong"), "bot:tracker")) as response:
        assert not response.launch.plan.settings("main").symmetric


@pytest.mark.parametrize(
    ("game", "keys", "cause"),
    [
        (toy("nim"), {}, "declares no symmetries"),
        ("pong", {"learners.main.network.memory": True}, "no memory"),
        ("pong", {"learners.main.start_from": "pretrained:pong"}, "would undo"),
    ],
)
def test_it_is_refused_where_it_cannot_hold(game, keys, cause):
    with pytest.raises(arena.InputError, match=cause):
        plan_league(None, {"game.id": game, "learners.main.settings.symmetric": True} | keys)


TRUE, FALSE = [2, 1, 0], [0, 1, 2]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "symmetric", "remarked"),
    [
        ({"images": [TRUE]}, True, False),
        ({"images": [FALSE]}, False, False),
        ({"images": [FALSE, TRUE]}, [2], False),
        ({"images": [TRUE], "lopsided": True}, False, True),
    ],
)
def test_by_default_only_what_was_checked_is_tied(options, symmetric, remarked):
    keys = {"game.id": search_toy("chase"), "game.options": options, "run.equilibrium": False}
    with closing(plan_league(None, keys)) as plan:
        assert plan.settings("main").symmetric == symmetric
        assert any("symmetries that were checked" in line for line in plan.remarks) == remarked


@pytest.mark.slow
def test_a_false_symmetry_is_never_learned_from():
    game, options = search_toy("chase"), {"images": [FALSE, TRUE]}
    for keys in ({"main__settings__symmetric": True}, {"main__algorithm": "alphazero"}):
        with pytest.raises(arena.InputError, match="symmetry 1 of line-v1 does not hold"):
            train_toy(game, 1000, options=options, run__equilibrium=False, **keys)
    with pytest.warns(UserWarning, match="does not hold"):
        train_toy(game, 20_000, options=options, run__equilibrium=False)
    agent, seen = arena.load(newest()), np.array([20, 30, -10], np.float32)
    chances = agent.probabilities(seen)
    assert agent.probabilities(-seen)[::-1] == pytest.approx(chances, abs=1e-3)
    assert chances[0] > 0.5


@pytest.mark.parametrize(
    ("symmetries", "message"),
    [(FLIP, "are a list"), ([Symmetry(lambda seen: seen * [1, 2], range(9))], "broadcast")],
)
def test_a_mistaken_declaration_is_named(symmetries, message):
    with pytest.raises(arena.InputError, match=message):
        Permutations.of(View(BOARD, print, symmetries=symmetries), 9)


@pytest.mark.parametrize("value", [[0], 1, "yes"])
def test_symmetries_are_named_by_numbers_from_one(value):
    with pytest.raises(arena.InputError, match="symmetric: must be true, false or a list"):
        plan_league("pong", {"learners.main.settings.symmetric": value})
