"""Games of dice are found out, and searched a turn at a time."""

import numpy as np
import pytest
import torch
from helpers import SUPPORT, example, newest, started, train_toy
from pretend_gpu import pretend_gpu

import arena
from arena.config.plan import plan_league
from arena.search.budget import Budget
from arena.search.rolls import rolled_numbers
from arena.search.turns import TurnSearch
from arena.sim.catalogue import open_game

DETOUR, PIG, LUCK, FACES = (f"{SUPPORT}/dice_toys.py:{name}" for name in ("detour", "pig", "luck", "faces"))

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("game", "numbers"),
    [
        (DETOUR, [3, 4, 5]),
        (PIG, []),
        (LUCK, []),
        (FACES, [*range(1, 10)]),
        (example("connect_four"), []),
        ("tron", []),
        (example("backgammon"), [*range(196, 203)]),
    ],
)
def test_only_dice_that_the_next_turn_alone_uses_are_hidden(game, numbers):
    spec = open_game(game)
    assert rolled_numbers(spec, spec.view(spec.roles[0])) == numbers


def by_the_lead():
    """A network whose value is a tenth of its lead, plus far more for a die that it should not see."""
    keys = {"game.id": DETOUR, "learners.main.algorithm": "alphazero", "learners.main.network.hidden": []}
    plan = plan_league(None, keys)
    head = plan.policies["main"].network.head.requires_grad_(False)
    head.weight[-1] = torch.tensor([0.1, 0, 0, 5, -5, 0, 0, 0, 0, 0])
    return plan.spec, plan.policies["main"]


def test_a_turn_is_searched_whole_and_without_the_next_roll(monkeypatch):
    monkeypatch.setattr("arena.search.turns.SHARED_POSITIONS", 40)  # so that they take several passes
    spec, policy = by_the_lead()
    sim, _ = started(spec, 50)
    dice, seats = sim.copy_records()["die"], np.zeros(50, np.int64)
    found = TurnSearch(spec, policy, Budget(20), 64).search(sim.words(np.arange(50)), seats, np.arange(50))
    assert (found["action"][:, 0] != dice).all()
    np.testing.assert_allclose(found["value"][:, 0], 0.2, atol=1e-5)
    assert set(found["simulations"]) == {3 + 3}  # the turn's nine ways lead to three scores


def test_a_larger_budget_values_the_leading_afterstates_by_the_rivals_turn(monkeypatch):
    monkeypatch.setattr("arena.search.turns.WIDEST_GAP", 0.15)
    spec, policy = by_the_lead()
    sim, _ = started(spec, 5)
    found = TurnSearch(spec, policy, Budget(10_000), 5).search(
        sim.words(np.arange(5)), np.zeros(5, np.int64), np.arange(5)
    )
    assert (found["action"][:, 0] != sim.copy_records()["die"]).all()
    np.testing.assert_allclose(found["value"][:, 0], 0, atol=1e-5)  # the rival earns 2 as well


def test_the_defaults_learn_it_and_the_run_resumes():
    train_toy(DETOUR, 10_000, main__algorithm="alphazero")
    arena.train(resume="run", game=DETOUR, steps=20_000)
    assert arena.match(DETOUR, [newest(), "search:2000:bot:random"], matches=20).players[0].score >= 0.5
    assert arena.match(DETOUR, [newest(), "bot:random"], matches=200).players[0].score > 0.97


def test_a_learner_that_starts_from_a_policy_without_afterstates_keeps_the_tree():
    train_toy(DETOUR, 1, main__algorithm="alphazero", main__settings__rolled=[])
    keys = {"game.id": DETOUR, "learners.main.algorithm": "alphazero"}
    for beginning in ({"learners.main.start_from": "run"}, {"learners.main.imitate": "bot:random"}):
        assert plan_league(None, keys | beginning).policies["main"].card.rolled == []
    assert plan_league(None, keys | {"learners.main.settings.rolled": []}).settings("main").simulations == 24


def test_a_gpu_learns_from_turns_that_the_host_searches():
    with pretend_gpu():
        assert train_toy(DETOUR, 1500, main__algorithm="alphazero", run__device="cuda").steps >= 1500


def test_rolled_numbers_must_lie_in_the_view():
    with pytest.raises(arena.InputError, match="only 10 numbers"):
        train_toy(DETOUR, 1, main__algorithm="alphazero", main__settings__rolled=[10])
