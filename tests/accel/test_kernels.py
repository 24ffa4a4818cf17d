"""The CPU's kernels work out what torch does."""

import shutil
from contextlib import closing
from copy import deepcopy
from itertools import pairwise
from pathlib import Path

import pytest
import torch
from gymnasium.spaces import Box
from helpers import EXAMPLES, ROOT, policy_digests, started, toy
from hypothesis import given, settings
from hypothesis import strategies as st

import arena
from arena.accel.backend import Backend
from arena.accel.kernels.mlp import KernelMLP
from arena.league.launch import Launch
from arena.learn import learner as learners
from arena.learn.context import LearnerContext
from arena.learn.fused_ppo import FusedPPO, kernels_agree_with_torch
from arena.learn.ppo import PPO
from arena.learn.ppo_settings import PPOSettings
from arena.learn.trainer import Trainer, update_all
from arena.matches.runner import Runner
from arena.nn.architecture import Architecture
from arena.nn.distributions import Categorical
from arena.nn.executors.choice import choose_executor
from arena.nn.network import Network
from arena.nn.policy import Policy, PolicyCard
from arena.nn.stacks import make_stack
from arena.nn.trunks import Perceptron
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator

HIDDEN = st.lists(st.integers(1, 70), max_size=3)


def twins(spec, hidden, seed=0):
    """One policy, by torch and by the kernels."""
    role = spec.roles[0]
    card = PolicyCard.for_seat(spec, role, spec.view(role), Architecture(hidden=hidden))
    plain, other = (Policy.untrained(card, seed) for _ in range(2))
    for network in (plain.network, other.network):
        network.head.weight.data *= 50
        network.normaliser.mean += seed / 10
        network.normaliser.variance *= 0.02 * (seed + 1)  # so that some inputs are clamped
    other.run_on(Backend.KERNELS)
    assert other.executor.on_kernels
    return plain, other


@settings(max_examples=30)
@given(HIDDEN, st.integers(1, 250))
@torch.no_grad()
def test_a_network_thinks_the_same(tron, hidden, rows):
    inputs = [torch.randn(rows, 156, generator=torch.Generator().manual_seed(rows))]
    plain, compiled = (policy.executor.forward(inputs, {}) for policy in twins(tron, hidden))
    torch.testing.assert_close(compiled, plain, rtol=1e-4, atol=1e-4)


@settings(max_examples=30)
@given(st.lists(st.integers(1, 130), min_size=2, max_size=4), st.integers(1, 200))
@pytest.mark.slow
def test_bfloat16_rounds_the_hidden_layers_factors_and_nothing_else(widths, rows):
    random, widths = torch.Generator().manual_seed(rows), [*widths, 4]
    sizes = [size for before, after in pairwise(widths) for size in (before * after, after)]
    weights = (torch.randn(sum(sizes), generator=random) / 8).requires_grad_()
    seen, advantages = torch.randn(rows, widths[0], generator=random), torch.randn(rows, generator=random)
    parts, features = weights.split(sizes), seen
    for matrix, bias in zip(parts[:-2:2], parts[1:-2:2], strict=True):
        features = (RoundedProduct.apply(features, matrix.view(len(bias), -1).T) + bias).relu()
    last = features @ parts[-2].view(4, -1).T + parts[-1]
    log_probs = last[:, :3].log_softmax(1)[:, 0]
    (last[:, 3].square() - log_probs * advantages).mean().backward()

    unit = torch.zeros(widths[0]), torch.ones(widths[0])
    kernels, gradient = (
        KernelMLP(weights.detach()[None], widths, *unit, torch.bfloat16),
        torch.empty(sum(sizes)),
    )
    choices = torch.ones(rows, 3, dtype=torch.bool), torch.zeros(rows, 1, dtype=torch.int64)
    columns = seen, *choices, log_probs.detach().contiguous(), advantages, torch.zeros(rows), torch.ones(rows)
    kernels.ppo_gradient(columns, torch.arange(rows), (0.2, 1, 0, 0, 0), kernels, gradient)
    for found, expected in ((kernels.forward(seen, 99)[0].T, last[:, :3]), (gradient, weights.grad)):
        assert (
            found - expected
        ).norm() < 5e-4 * expected.norm()  # float32 throughout would be 5 times as far


class RoundedProduct(torch.autograd.Function):
    @staticmethod
    def forward(context, left, right):
        context.factors = left, right = left.bfloat16().float(), right.bfloat16().float()
        return left @ right

    @staticmethod
    def backward(context, errors):
        (left, right), errors = context.factors, errors.bfloat16().float()
        return errors @ right.T, left.T @ errors


@torch.no_grad()
def test_a_stack_thinks_the_same(tron):
    sim, rows = started(tron, 200)
    wanted, shelves, thoughts = rows % 5 > 0, rows * rows % 3, []
    for policies in zip(*(twins(tron, [20], seed) for seed in range(3)), strict=True):
        stack = make_stack(policies[0], 3, len(rows))
        stack.load(policies)
        output = stack.forward(sim, rows, wanted, shelves)
        thoughts.append((output.outputs[:, wanted], output.values[wanted], output.normalised[wanted]))
    torch.testing.assert_close(*thoughts, rtol=1e-4, atol=1e-4)


def test_the_same_numbers_draw_the_same_legal_actions(tron):
    random = torch.Generator().manual_seed(0)
    outputs, legal = 5 * torch.randn(4, 2000, generator=random), torch.rand(2000, 4, generator=random) < 0.5
    legal[:, 2] |= ~legal.any(1)
    plain, compiled = (
        policy.executor.draw(policy.distribution, outputs, legal, torch.Generator().manual_seed(1))
        for policy in twins(tron, [])
    )
    torch.testing.assert_close(compiled, plain)
    assert legal.gather(1, compiled[0]).all()


@pytest.mark.parametrize("game", ["tron", toy("nim"), toy("patience")])
@pytest.mark.parametrize("hidden", [[], [7], [40, 33, 9]])
def test_learning_gives_the_same_weights_and_statistics(game, hidden):
    """Masks, turns and time-outs are among the games, and the steps are long enough to be clipped."""
    spec, outcomes = open_game(game), []
    aims = PPOSettings(
        learning_rate=0.01, entropy=0.1, minibatch=150, epochs=2, clip=0.02, magnet=0.5 * bool(hidden)
    )
    for policy in twins(spec, hidden):
        context = LearnerContext(policy, aims, spec, 12, torch.Generator().manual_seed(0))
        learner = Trainer(FusedPPO if policy.executor.on_kernels else PPO, context)
        seating = torch.zeros(20, len(spec.seats), dtype=torch.int64)
        learner.actor.take_seats(spec, seating.numel())
        Runner(
            make_simulator(spec, 20, CPU), [learner.actor].__getitem__, seating, torch.arange(20)
        ).roll_out(12)
        update_all([learner], [0])
        outcomes.append((learner.take_metrics(), learner.save()))
    assert outcomes[1][0] == pytest.approx(outcomes[0][0], abs=2e-3)
    assert outcomes[1][0]["clip_fraction"] > 0
    torch.testing.assert_close(outcomes[1][1], outcomes[0][1], rtol=1e-3, atol=1e-3)


def first_line(**keys):
    keys = {"run.device": "cpu", "run.processes": 1} | keys
    with closing(Launch.of("tron", None, None, None, {}, keys)) as launch:
        return launch.describe().partition(", with ")[2]


BY_TORCH = "the CPU kernels. Torch computes the updates of main."


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({}, "the CPU kernels."),
        ({"learners.main.settings.magnet": 0.1}, "the CPU kernels."),
        ({"learners.main.critic": "separate"}, BY_TORCH),
        ({"learners.main.algorithm": f"{EXAMPLES}/auxiliary_loss.py:PredictLegalMoves"}, BY_TORCH),
        ({"learners.main.network.activation": "tanh"}, "torch."),
        ({"learners.main.network.memory": True}, "torch."),
        ({"run.precision": "bfloat16"}, "the CPU kernels."),
        ({"run.backend": "torch"}, "torch."),
    ],
)
def test_the_first_line_names_the_back_end(keys, named):
    assert first_line(**keys) == named


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"run.backend": "graphs"}, "need an NVIDIA GPU"),
        ({"run.backend": "kernels", "learners.main.network.frames": 2}, "only relu perceptrons"),
    ],
)
def test_a_back_end_that_cannot_serve_is_refused(keys, reason):
    with pytest.raises(arena.InputError, match=reason):
        first_line(**keys)


def test_the_kernels_agree_with_todays_code(tron):
    """If this fails, make the same change in accel/kernels/learning.py."""
    assert kernels_agree_with_torch(tron)


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (PPO, "loss"),
        (Categorical, "entropy"),
        (Categorical, "divergence"),
        (learners, "advantages"),
        (Perceptron, "forward"),
    ],
)
def test_they_never_stand_in_for_edited_code(owner, name, tron, monkeypatch):
    usual = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: usual(*arguments).abs() ** 1.1)
    assert not kernels_agree_with_torch(tron)


def test_they_do_not_act_for_an_edited_network(tron, monkeypatch):
    network, usual = twins(tron, [8])[0].network, Perceptron.forward
    monkeypatch.setattr(Perceptron, "forward", lambda *arguments: 2 * usual(*arguments))
    assert not choose_executor(network, Backend.KERNELS).on_kernels


@pytest.mark.slow
def test_in_a_copy_of_the_source_a_comment_changes_no_weight_and_another_entropy_does(python):
    shutil.copytree(ROOT / "arena", "copy/arena")

    def weights(out, file="", old="", new=""):
        if file:
            source = Path("copy/arena", file)
            assert old in source.read_text()
            source.write_text(source.read_text().replace(old, new))
        program = "import sys; sys.path.insert(0, 'copy'); from helpers import *; print(arena.__file__)\n"
        assert "copy" in python(f"{program}train_toy(toy('nim'), 2000, '{out}')")
        return policy_digests(Path(out))

    usual, line = weights("usual"), "        losses = ppo_losses("
    assert weights("commented", "learn/ppo.py", line, f"        # a comment\n{line}") == usual
    line = "return -torch.stack([(choice.softmax(0) * choice)"
    assert weights("edited", "nn/distributions.py", line, line.replace("-", "-2 * ")) != usual


def test_a_network_on_the_kernels_has_gradients_and_its_copy_has_its_own_weights(tron):
    policy, inputs = twins(tron, [8])[1], [torch.ones(3, 156)]
    network = policy.network
    with torch.no_grad():
        before = policy(inputs, {}).values
        copy = deepcopy(policy)
        copy.network.head.bias += 1
        network.head.bias.data = network.head.bias + 2
        after = [each(inputs, {}).values for each in (copy, policy)]
    torch.testing.assert_close(after, [before + 1, before + 2])
    policy(inputs, {}).values.sum().backward()
    assert network.trunk.body[0].weight.grad.any()


@pytest.mark.parametrize(("shape", "planes"), [((6, 7, 2), 2), ((3, 3), 1), ((3, 5, 5), 3)])
def test_patterns_give_the_same_outputs_and_gradients(shape, planes):
    states = [[0] * planes, [1] + [0] * (planes - 1), [2] * planes]
    architecture = Architecture(encoder="patterns", cell_states=states, hidden=[19, 8])
    plain, other = (Network.untrained(Box(0, 2, shape), 5, architecture, 0) for _ in range(2))
    executors = choose_executor(plain, Backend.TORCH), choose_executor(other, Backend.KERNELS)
    inputs = plain.preprocess([torch.rand(37, *shape, generator=torch.Generator().manual_seed(0)) * 2], {})
    for executor in executors:
        executor.network.head.weight.data *= 50
        executor.forward(inputs, {}).outputs.square().sum().backward()
    assert executors[1].on_kernels
    for one, twin in zip(plain.parameters(), other.parameters(), strict=True):
        torch.testing.assert_close(twin.grad, one.grad, rtol=1e-4, atol=1e-4)
    with torch.no_grad():
        torch.testing.assert_close(*(executor.forward_function()(inputs) for executor in executors))
