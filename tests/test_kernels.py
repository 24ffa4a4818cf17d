"""The CPU's kernels work out what torch does."""

import pytest
import torch
from helpers import started, toy
from hypothesis import given, settings
from hypothesis import strategies as st
from tape import like_a_gpu

from arena.league.plan import plan_league
from arena.league.recruits import recruit
from arena.learn.compiled import CompiledPPO
from arena.learn.ppo import PPO
from arena.learn.settings import PPOSettings
from arena.learn.together import learn_together
from arena.matches.runner import Runner
from arena.players.architecture import Architecture
from arena.players.compiled import CompiledCategorical, on_kernels
from arena.players.policy import Policy, PolicyCard
from arena.players.stack import Stack
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU, trace

HIDDEN = st.lists(st.integers(1, 70), max_size=3)


def twins(setup, hidden, seed=0):
    """One policy, by torch and by the kernels."""
    role = setup.roles[0]
    card = PolicyCard.for_seat(setup, role, setup.view(role), Architecture(hidden=hidden))
    plain, other = (Policy.untrained(card, seed) for _ in range(2))
    for network in (plain.network, other.network):
        network.head.weight.data *= 50
        network.normaliser.mean += seed / 10
        network.normaliser.variance *= 0.02 * (seed + 1)  # so that some inputs are clamped
    return plain, on_kernels(other)


@settings(max_examples=30)
@given(HIDDEN, st.integers(1, 250))
@torch.no_grad()
def test_a_network_thinks_the_same(tron, hidden, rows):
    inputs = [torch.randn(rows, 156, generator=torch.Generator().manual_seed(rows))]
    plain, compiled = (policy.network.think(inputs, {}) for policy in twins(tron, hidden))
    torch.testing.assert_close(compiled, plain, rtol=1e-4, atol=1e-4)


@torch.no_grad()
def test_a_stack_thinks_the_same(tron):
    sim, rows = started(tron, 200)
    wanted, shelves, thoughts = rows % 5 > 0, rows * rows % 3, []
    for policies in zip(*(twins(tron, [20], seed) for seed in range(3)), strict=True):
        stack = Stack(policies[0], 3, len(rows))
        stack.load(policies)
        thought = stack.think(sim, rows, wanted, shelves)
        thoughts.append((thought.outputs[:, wanted], thought.values[wanted], thought.seen[wanted]))
    torch.testing.assert_close(*thoughts, rtol=1e-4, atol=1e-4)


def test_the_same_numbers_draw_the_same_legal_actions(tron):
    random = torch.Generator().manual_seed(0)
    outputs, legal = 5 * torch.randn(4, 2000, generator=random), torch.rand(2000, 4, generator=random) < 0.5
    legal[:, 2] |= ~legal.any(1)
    plain, compiled = (
        policy.distribution.draw(outputs, legal, torch.Generator().manual_seed(1))
        for policy in twins(tron, [])
    )
    torch.testing.assert_close(compiled, plain)
    assert legal.gather(1, compiled[0]).all()


@pytest.mark.parametrize("game", ["tron", toy("nim"), toy("patience")])
@pytest.mark.parametrize("hidden", [[], [7], [40, 33, 9]])
def test_learning_gives_the_same_weights_and_statistics(game, hidden):
    """Masks, turns and time-outs are among the games, and the steps are long enough to be clipped."""
    setup, outcomes = open_game(game), []
    aims = PPOSettings(learning_rate=0.01, entropy=0.1, minibatch=150, epochs=2, clip=0.02)
    for kind, policy in zip((PPO, CompiledPPO), twins(setup, hidden), strict=True):
        learner = kind(policy, aims, "shared", setup, 12, torch.Generator().manual_seed(0))
        seating = torch.zeros(20, len(setup.seats), dtype=torch.int64)
        learner.take_seats(setup, seating.numel())
        Runner(setup.simulator(20, CPU), [learner].__getitem__, seating, torch.arange(20)).roll_out(12)
        learn_together([learner], [0])
        outcomes.append((learner.conclude(), learner.save()))
    assert outcomes[1][0] == pytest.approx(outcomes[0][0], abs=2e-3)
    assert outcomes[1][0]["clip_fraction"] > 0
    torch.testing.assert_close(outcomes[1][1], outcomes[0][1], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    ("keys", "thinks", "learns"),
    [
        ({}, True, True),
        ({"learners.main.settings.magnet": 0.1}, True, False),
        ({"learners.main.critic": "separate"}, True, False),
        ({"learners.main.network.activation": "tanh"}, False, False),
        ({"learners.main.network.memory": True}, False, False),
        ({"run.precision": "bfloat16"}, False, False),
    ],
)
def test_a_league_uses_them_where_they_apply(keys, thinks, learns):
    plan = plan_league("tron", keys)
    config, policy = plan.config.learners["main"], plan.policies["main"]
    learner = recruit(config, policy, plan.setup, plan.config.run, torch.Generator(), 0)
    assert isinstance(learner.policy.distribution, CompiledCategorical) == thinks
    assert isinstance(learner, CompiledPPO) == learns


def test_the_hosts_simulator_plays_as_a_gpus(tron):
    on_the_host, (sim, rows) = trace(tron, CPU, tron.bots[:2], matches=5, ticks=30), started(tron, 5)
    with like_a_gpu():
        torch.testing.assert_close(trace(tron, CPU, tron.bots[:2], matches=5, ticks=30), on_the_host)
        assert started(tron, 5)[0].legal(rows[3:]).equal(sim.legal(rows[3:]))
