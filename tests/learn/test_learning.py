import math

import numpy as np
import pytest
import torch
from gymnasium.spaces import Discrete
from helpers import newest, toy

import arena
from arena.learn.context import LearnerContext
from arena.learn.experience.rollout import Rollout
from arena.learn.losses import ppo_losses
from arena.learn.optimiser import Adam
from arena.learn.ppo import PPO
from arena.learn.ppo_settings import PPOSettings
from arena.learn.returns import advantages, teammates_advantages
from arena.learn.settings import scheduled
from arena.learn.trainer import Trainer, update_all
from arena.matches.runner import Runner
from arena.nn.architecture import Architecture
from arena.nn.distributions import Categorical, sample
from arena.nn.normaliser import Normaliser
from arena.nn.policy import Policy, PolicyCard
from arena.sim.actions import Actions
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator


def credit(values, rewards, acted, ended):
    columns = [torch.tensor(values).float(), torch.tensor(rewards).float()]
    columns += [torch.tensor(acted).bool(), torch.tensor(ended).bool()]
    found = advantages(*(column[:, None] for column in columns), discount=0.5, gae_lambda=0.5)
    rollout = Rollout(len(values) - 1, 1, {}, CPU)
    for stored, column in zip(rollout.history, columns, strict=True):
        stored[:, 0] = column
    rollout.count_new()
    return found[:, 0].tolist(), rollout.complete[:, 0].tolist()


def test_advantages_worked_by_hand():
    # deltas: 1 + 0.5·4 − 2 = 1;  0 + 0.5·8 − 4 = 0;  16 − 8 = 8, as the match ends there
    estimates, complete = credit([2, 4, 8, 100], [1, 0, 16, 5], acted=[1, 1, 1, 1], ended=[0, 0, 1, 0])
    assert estimates == [1.5, 2, 8, 0]
    assert complete == [True, True, True, False]


def test_reward_between_turns_goes_to_the_earlier_decision():
    # deltas: (1 + 2) + 0.5·4 − 2 = 3;  (0 − 8) − 4 = −12.  Off-turn values play no part.
    estimates, complete = credit([2, 99, 4, 99], [1, 2, 0, -8], acted=[1, 0, 1, 0], ended=[0, 0, 0, 1])
    assert estimates == [0, 0, -12, 0]
    assert complete == [True, False, True, False]


def test_teammates_advantages_worked_by_hand():
    # Row 0's errors come to light after ticks 1 and 2, and row 1's after 0 and 2. Row 2 is a rival.
    errors = torch.tensor([[8.0, 1, 100], [0, 2, 0], [4, 0, 0], [16, 32, 64]])
    acted, ended = errors != 0, torch.tensor([0, 0, 1, 0]).bool()[:, None].expand(4, 3)
    found = teammates_advantages(errors, acted, ended, teams=torch.tensor([0, 0, 1]), decay=0.5)
    assert found.T.tolist() == [[1.5, 1, 2, 0], [5, 10, 4, 0], [0, 0, 0, 0]]


def test_losses_worked_by_hand():
    new = torch.tensor([[0.75, 0.75], [0.25, 0.25]]).log().requires_grad_()
    old, actions = torch.tensor([0.5, 0.5]).log(), torch.tensor([[0], [0]])
    coin = Categorical(Actions(Discrete(2)))
    chosen, entropy = coin.log_probability(new, actions), coin.entropy(new)
    values, targets = torch.tensor([1.0, 0.0]), torch.tensor([0.0, 3.0])
    losses = ppo_losses(chosen, entropy, values, old, torch.tensor([2.0, -1.0]), targets, clip=0.2)
    # Both ratios are 1.5. The gain is clipped to 1.2 · 2; the loss, 1.5 · −1, is not.
    expected = [-(2.4 - 1.5) / 2, 5, 0.562335, 0.5 - math.log(1.5), 1]
    assert [part.item() for part in losses] == pytest.approx(expected, abs=1e-5)
    losses.policy_loss.backward()
    assert new.grad[0].tolist() == pytest.approx([0, 0.75])


def test_schedules_run_straight_and_then_hold():
    assert [scheduled([1.0, 0.5], progress) for progress in (0, 0.5, 1, 3)] == [1, 0.75, 0.5, 0.5]
    assert scheduled(0.3, 0.7) == 0.3


def test_sampling_follows_the_probabilities_and_never_draws_a_masked_action():
    logits = torch.tensor([-1e9, math.log(0.3), -1e9, math.log(0.7), -1e9])[:, None].expand(5, 100_000)
    counts = sample(logits, torch.Generator().manual_seed(0)).bincount(minlength=5)
    assert counts[::2].tolist() == [0, 0, 0]
    assert counts[1] / 100_000 == pytest.approx(0.3, abs=0.005)


def test_observation_statistics_count_only_the_rows_that_acted():
    generator, normaliser = torch.Generator().manual_seed(0), Normaliser(2)
    seen = torch.randn(40_000, 2, generator=generator) * torch.tensor([1, 10]) + torch.tensor([0, 30])
    counted = torch.arange(40_000) % 2 == 0
    seen[~counted] = 1000
    for batch, mask in zip(seen.chunk(7), counted.chunk(7), strict=True):
        normaliser.update(batch, mask)
    spread, mean = torch.std_mean(normaliser(seen[counted]), 0)
    assert [*mean, *spread] == pytest.approx([0, 0, 1, 1], abs=0.002)


def test_the_optimiser_steps_as_torchs_own_does_with_clipping():
    ours, theirs = (torch.nn.Parameter(torch.tensor([[1.0, -2], [3, 0.5]])) for _ in range(2))
    optimiser, adam = Adam([ours], 0.5), torch.optim.Adam([theirs], 0.1, eps=1e-5)
    optimiser.learning_rate.fill_(0.1)
    for scale in (1, 0.001, 5):
        optimiser.zero_gradient()
        adam.zero_grad()
        (scale * (ours**3 + theirs**3)).sum().backward()
        torch.nn.utils.clip_grad_norm_([theirs], 0.5)
        optimiser.step()
        adam.step()
    torch.testing.assert_close(ours, theirs)


@pytest.mark.parametrize("ticks", [1, 2, 5])
def test_every_decision_is_trained_on_once_wherever_rollouts_end(ticks):
    spec = open_game(toy("relay"))
    card = PolicyCard.for_seat(spec, "player", "clock-v1", Architecture(hidden=[]))
    learner = Trainer(
        PPO, LearnerContext(Policy.untrained(card, 0), PPOSettings(), spec, ticks, torch.Generator())
    )
    learner.actor.take_seats(spec, rows=6)
    sim = make_simulator(spec, 3, CPU)
    runner = Runner(sim, lambda _: learner.actor, torch.zeros(3, 2, dtype=torch.int64), torch.arange(3))
    for _ in range(30 // ticks):
        runner.roll_out(ticks)
        update_all([learner], [0])
    assert learner.learner.steps == 3 * 5 * (
        3 + 4
    )  # matches at once · matches in 30 ticks · decisions in each


def train(name, steps, **overrides):
    small = {"run.matches": 128, "run.ticks": 3, "rating.matches": 8}
    return arena.train(game=toy(name), out=name, steps=steps, device="cpu", overrides=small | overrides)


def test_turns_masks_and_reward_on_the_rivals_turn_are_learned():
    train("nim", 60_000)
    agent = arena.load("nim")
    for stones in (1, 2, 3, 5, 6, 7, 9, 10, 11):
        seen = {"observation": np.eye(12)[stones], "action_mask": np.arange(3) < stones}
        assert agent.act(seen, greedy=True) + 1 == stones % 4
        assert not agent.probabilities(seen)[stones:].any()


@pytest.mark.slow
def test_a_time_out_is_not_learned_as_an_ending():
    train("patience", 100_000, **{"learners.main.settings": {"discount": 0.9, "entropy": 0.2}})
    assert arena.load("patience:main-1").probabilities([1])[0] > 0.8


def test_late_entrants_and_early_leavers_learn():
    train("relay", 20_000)
    assert all(arena.load("relay").probabilities(clock)[1] > 0.8 for clock in np.eye(7)[:6])


@pytest.mark.parametrize(("spirit", "backend", "gives"), [(0, "auto", 0), (1, "kernels", 1), (1, "torch", 1)])
@pytest.mark.slow
def test_only_with_team_spirit_does_a_seat_pay_to_help_its_teammate(spirit, backend, gives):
    train("gift", 20_000, **{"learners.main.settings.team_spirit": spirit, "run.backend": backend})
    assert arena.load("gift:main-1").probabilities([1])[1] == pytest.approx(gives, abs=0.1)


def test_each_role_gets_a_learner_and_a_ladder():
    ladder = train("doors", 40_000)
    assert ladder.champions.keys() == {"hider", "seeker"}
    assert [player.elo for player in ladder.players if player.name == "bot:random"] == [0, 0]
    assert arena.load("doors:hider").probabilities([1])[4] > 0.9
    assert [arena.load("doors:seeker").act([[0, 0], hint], greedy=True) for hint in np.eye(2)] == [0, 1]
    with pytest.raises(arena.InputError, match="a champion for each role"):
        arena.load("doors")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("game", "steps", "least"), [("CliffWalking-v1", 100_000, -20), ("MountainCarContinuous-v0", 100_000, 80)]
)
def test_the_defaults_find_a_goal_that_keeping_still_would_hide(game, steps, least):
    league = {"game": {"id": f"gym:{game}", "workers": 0}, "rating": {"matches": 1, "finalists": 0}}
    arena.train(league, out="run", steps=steps, seed=1)
    assert arena.match(league, [newest()], matches=10).players[0].mean_return >= least
