"""The decisions that a step learns from, and SOAP's direction."""

from contextlib import closing

import pytest
import torch
from helpers import example, toy, train_toy
from hypothesis import given, settings
from hypothesis import strategies as st

from arena.config.plan import plan_league
from arena.distributed.communicator import ALONE
from arena.forms.table import cards_of
from arena.learn.optimiser import Adam
from arena.learn.ppo import PPO
from arena.learn.sampling import priorities, sample


@settings(max_examples=15)
@given(sizes=st.lists(st.floats(0, 50, width=32), min_size=4, max_size=12), count=st.integers(1, 4))
def test_on_average_a_sample_counts_every_decision_once(sizes, count):
    generator, counted, tries = torch.Generator().manual_seed(0), torch.zeros(len(sizes)), 1500
    for _ in range(tries):
        places, weights = sample(torch.tensor(sizes), count, generator)
        counted.index_add_(0, places, weights * len(sizes) / count / tries)
    assert counted.tolist() == pytest.approx([1] * len(sizes), abs=0.9)
    assert counted.mean() == pytest.approx(1, abs=0.15)


def test_surprising_choices_are_drawn_most_and_weigh_least():
    advantages, chances = torch.tensor([[-2.0, 2, 0.1], [0.5, 1, 0.5]]).repeat_interleave(4000, 1)
    order = torch.randperm(12_000, generator=(generator := torch.Generator().manual_seed(0)))
    places, weights = sample(priorities(advantages[order], chances[order].log()), 3000, generator)
    kinds = order[places] // 4000
    assert kinds.bincount()[0] > 2 * kinds.bincount()[1] > 2 * kinds.bincount()[2]
    assert kinds.bincount(weights).tolist() == pytest.approx([1000] * 3, rel=0.15)


def regression(by_soap):
    """Its inputs all move together, and the answer lies in their small differences."""
    generator = torch.Generator().manual_seed(0)
    inputs = torch.randn(256, 1, generator=generator) + 0.02 * torch.randn(256, 12, generator=generator)
    wanted = inputs @ torch.randn(12, 4, generator=generator)
    weight = torch.nn.Parameter(torch.zeros(4, 12))
    optimiser = Adam([weight], 100, by_soap={weight} if by_soap else set())

    def steps(first, last):
        for step in range(first, last):
            optimiser.zero_gradient()
            (loss := (inputs @ weight.T - wanted).square().mean()).backward()
            optimiser.learning_rate.fill_(0.1 * (1 - step / 200) / (3 if by_soap else 1))
            optimiser.prepare(ALONE)
            optimiser.step()
        return loss.item()

    return weight, optimiser, steps


def test_soap_finds_what_correlated_inputs_hide_from_adam():
    by_soap, by_adam = (regression(by_soap)[2](0, 200) for by_soap in (True, False))
    assert by_soap < by_adam / 100


def test_soap_goes_on_exactly_from_its_state_and_starts_again_from_none():
    (weight, optimiser, steps), (twin, its_optimiser, its_steps) = regression(True), regression(True)
    early = steps(0, 50)
    twin.data.copy_(weight)
    its_optimiser.take_state(optimiser.state())
    assert steps(50, 80) == its_steps(50, 80)
    weight.data.zero_()
    optimiser.take_state({})
    assert steps(0, 50) == early


@pytest.mark.parametrize(
    ("game", "keys", "expected"),
    [
        ("tron", {}, ("soap", 0.25)),
        ("tron", {"learners.main.network.memory": True}, ("adam", 1)),
        ("pong", {"learners.main.start_from": "pretrained:pong"}, ("adam", 1)),
        ("tron", {"learners.main.imitate": "bot:hugger"}, ("adam", 1)),
        ("tron", {"learners.main.algorithm": example("auxiliary_loss", "PredictLegalMoves")}, ("adam", 1)),
        (toy("nim"), {"run.equilibrium": True}, ("adam", 1)),
    ],
)
def test_the_defaults(game, keys, expected):
    with closing(plan_league(None, {"game.id": game} | keys)) as plan:
        assert (plan.settings("main").optimiser, plan.settings("main").sampled) == expected


def test_a_ready_league_takes_the_view_and_network_of_the_policy_that_it_starts_from():
    (origin,) = cards_of(["pretrained:tron"])
    with closing(plan_league("tron", {"learners.main.start_from": "pretrained:tron"})) as plan:
        card = plan.policies["main"].card
    assert (card.view, card.network) == (origin.view, origin.network)
    assert card.network.hidden != [128, 128]


@pytest.mark.parametrize(
    ("keys", "share"),
    [({}, 0.25), ({"main__settings__minibatch": 1024}, 0.5), ({"main__network__memory": True}, 1)],
)
def test_a_minibatch_keeps_enough_decisions_and_a_memory_all(monkeypatch, keys, share):
    sizes, usual = [], PPO.minibatches
    monkeypatch.setattr(
        PPO, "minibatches", lambda own: (sizes.append(len(each.indices)) or each for each in usual(own))
    )
    keys = {"main__settings__sampled": 0.25, "main__settings__minibatch": 4096, "run__matches": 255} | keys
    steps = train_toy("pong", 1, run__ticks=16, run__backend="torch", **keys).steps
    assert sum(sizes) == pytest.approx(share * steps, abs=1)
