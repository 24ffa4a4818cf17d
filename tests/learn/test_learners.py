"""Memory, pixels, critics, DQN, the user's own encoder, and export."""

import json
import math
from pathlib import Path

import numpy as np
import onnxruntime
import outside_toys
import pytest
import torch
from gymnasium.spaces import Box
from helpers import newest, outside, policy_digests, toy, train_toy
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import arena
from arena.learn.context import LearnerContext
from arena.learn.experience.buffer import Buffer
from arena.learn.losses import double_q_targets, q_loss
from arena.learn.ppo import PPO
from arena.learn.ppo_settings import PPOSettings
from arena.learn.returns import ENDED, WAITING, n_step_returns
from arena.learn.trainer import Trainer, update_all
from arena.matches.runner import Runner
from arena.nn.architecture import Architecture
from arena.nn.distributions import Gaussian
from arena.nn.encoders.convolutions import Convolutions
from arena.nn.policy import Policy, PolicyCard, resolve_trusted_code
from arena.nn.preprocessing import TensorSpec
from arena.nn.stored_spaces import store
from arena.sim.actions import Actions
from arena.sim.catalogue import open_game
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.spaces import leaves

QUICK = {"main__settings": {"minibatch": 256, "learning_rate": 5e-3}, "main__network__hidden": [32]}
DQN = {
    "main__algorithm": "dqn",
    "main__network__hidden": [32],
    "main__settings": {
        "minibatch": 256,
        "warm_up": 200,
        "target_every": 5,
        "learning_rate": 5e-3,
        "discount": 0.9,
    },
}


def mean_return(cli, game, player, *flags):
    done = cli("match", game, player, "--matches", 300, "--json", *flags)
    return json.loads(done.stdout)["players"][0]["mean_return"]


def curve(tag, run="run"):
    return [event.value for event in EventAccumulator(f"{run}/tensorboard").Reload().Scalars(tag)]


def test_a_gaussian_worked_by_hand_keeps_to_its_bounds():
    gaussian = Gaussian(Actions(Box(np.float32([0, -np.inf]), np.float32([4, np.inf]))))
    gaussian.log_spread.data = torch.tensor([1, 2]).log()
    means, drawn = torch.tensor([[0.5], [1.0]]), torch.tensor([[1.5, 7.0]])
    assert gaussian.log_probability(means, drawn).item() == pytest.approx(-0.5 - 4.5 - math.log(4 * math.pi))
    assert gaussian.entropy(means).item() == pytest.approx(1 + math.log(4 * math.pi))
    assert gaussian.for_the_game(drawn).tolist() == [[4, 7]]
    assert gaussian.for_the_game(gaussian.choose(means, None)).tolist() == [[3, 1]]


def test_only_a_control_from_0_to_1_starts_off():
    actions = Box(np.float32([-1, 0, 0, 0]), np.float32([1, 1, 500, np.inf]))
    card = PolicyCard(
        game="car",
        options={},
        role="driver",
        view="",
        observation=store(Box(0, 1)),
        actions=store(actions),
        network=Architecture(),
    )
    policy = Policy.untrained(card, 0)
    means = policy([torch.zeros(1, 1)], {}).outputs
    assert policy.distribution.for_the_game(means.T)[0].tolist() == pytest.approx(
        [0, 0, 250, 0], abs=0.01, rel=0.01
    )


@pytest.mark.parametrize("shape", [(1, 84, 84), (3, 35, 70), (2, 16, 33), (4, 32, 32), (2, 6, 7)])
def test_convolutions_equal_plain_ones_however_they_are_arranged(shape):
    torch.manual_seed(0)
    (leaf,), grids = leaves(Box(0, 255, shape, np.uint8)), torch.randint(256, (5, *shape), dtype=torch.uint8)
    encoder, features = Convolutions(leaf, TensorSpec(shape, torch.uint8), Architecture()), grids / 255
    for layer in encoder.layers:
        features = layer(features).relu()
    assert torch.allclose(encoder(grids), features.permute(0, 2, 3, 1).flatten(1), atol=1e-5)


def test_a_scheduled_spread_follows_its_line():
    train_toy(outside("Echo"), 2048, options={"actions": "box"}, main__settings__spread=[1.0, 0.2])
    spread = Policy.load(Path("run/policies/main-1.safetensors")).distribution.log_spread.exp()
    assert spread.tolist() == pytest.approx([0.4, 0.4])  # the last of four updates comes three quarters along


def test_grey_resize_and_stack_worked_by_hand():
    architecture = Architecture(encoder="conv", grey=True, resize=(8, 4), frames=2)
    preprocessor = Convolutions.preprocessor(Box(0, 255, (16, 16, 3), np.uint8), architecture)
    picture = torch.zeros(1, 16, 16, 3, dtype=torch.uint8)
    picture[0, 0, :2, 1] = 200  # a quarter of the first 2×4 patch: 0.587 · 200 / 4 = 29.35
    earlier = [torch.zeros(1, 0), torch.arange(2, dtype=torch.uint8).view(1, 2, 1, 1).expand(1, 2, 8, 4)]
    _, stack = preprocessor([picture], earlier, None)
    assert (stack.dtype, preprocessor.specs[1]) == (torch.uint8, TensorSpec((2, 8, 4), torch.uint8))
    assert (stack[0, 0].unique().tolist(), stack[0, 1, 0, 0], stack[0, 1].sum()) == ([1], 29, 29)


@pytest.mark.parametrize(("frames", "flips", "least", "most"), [(2, True, 0.95, 1), (1, False, 0.35, 0.65)])
@pytest.mark.slow
def test_motion_is_learned_from_stacked_frames_beside_a_vector(frames, flips, least, most):
    network, settings = (
        {"frames": frames, "grey": True, "hidden": [64]},
        {"minibatch": 64, "learning_rate": 2e-3, "epochs": 2},
    )
    steps = 5000 if frames > 1 else 2000
    train_toy(
        outside("Blink"),
        steps,
        options={"flips": flips},
        run__matches=32,
        main__network=network,
        main__settings=settings,
    )
    agent, env, won = arena.load(newest()), outside_toys.Blink("rgb_array", flips), 0
    for seed in range(100):
        agent.reset()
        seen = env.step(agent.act(env.reset(seed)[0], greedy=True))[0]
        won += env.step(agent.act(seen, greedy=True))[1]
    assert least <= won / 100 <= most


@pytest.mark.parametrize(("memory", "least", "most"), [(True, 0.97, 1), (False, 0.42, 0.58)])
@pytest.mark.slow
def test_only_a_policy_with_memory_recalls_its_cue(cli, memory, least, most):
    """Rollouts of 7 ticks cut matches of 6 at every point, and a snapshot plays with its memory too."""
    train_toy(
        toy("recall"), 40_000 if memory else 10_000, run__ticks=7, main__network__memory=memory, **QUICK
    )
    assert least <= mean_return(cli, toy("recall"), newest(), "--greedy") <= most


@pytest.mark.parametrize("critic", ["shared", "team"])
def test_training_replays_exactly_what_a_seat_remembered(critic):
    """With no learning, a slip in memory or frames between playing and training shows as a new policy."""
    spec = open_game(toy("recall"))
    policy = Policy.untrained(
        PolicyCard.for_seat(spec, "player", "cue-v1", Architecture(memory=True, frames=2)), 0
    )
    policy.network.head.weight.data *= 100
    settings = PPOSettings(learning_rate=0, minibatch=20)
    learner = Trainer(PPO, LearnerContext(policy, settings, spec, 5, torch.Generator(), critic))
    learner.actor.take_seats(spec, rows=16)
    runner = Runner(
        make_simulator(spec, 8, CPU), lambda _: learner.actor, torch.zeros(8, 2).long(), torch.arange(8)
    )
    for _ in range(6):
        runner.roll_out(5)
        update_all([learner], [0])
        assert learner.take_metrics()["kl"] < 1e-7
    assert not any(note.any() for note in runner.sim.notes.values())  # 30 ticks end the fifth matches


@pytest.mark.parametrize(
    ("critic", "with_state", "knows"),
    [("separate", True, False), ("central", True, True), ("central", False, True)],
)
@pytest.mark.slow
def test_a_central_critic_sees_what_its_policy_cannot(critic, with_state, knows):
    own = {
        "critic": critic,
        "network": {"hidden": [16]},
        "settings": {"minibatch": 128, "learning_rate": 1e-2},
    }
    train_toy(toy("lottery"), 20_000, options={"with_state": with_state}, learners__blind=own)
    # The die's variance is 4, and it is all that a critic cannot know.
    assert (curve("blind/value_loss")[-1] < 2) == knows
    assert arena.load(newest(learner="blind")).act([0]) in (0, 1)


def test_n_step_returns_worked_by_hand():
    #  0 → 2 → 3 → the end;  1 → 4, which waits
    earned, successors = torch.tensor([1.0, 10, 2, 4, 99]), torch.tensor([2, 4, 3, ENDED, WAITING])
    returns, discounts, places = n_step_returns(
        earned, successors, torch.tensor([0, 1, 2, 3]), steps=2, discount=0.5
    )
    assert (returns.tolist(), discounts.tolist()) == ([2, 10, 4, 4], [0.25, 0.5, 0, 0])
    assert places[:2].tolist() == [3, 4]


def test_the_double_q_loss_worked_by_hand():
    online, target = torch.tensor([[9.0, 1], [2, 0], [1, 5]]), torch.tensor([[100.0, 7], [4, 8], [50, 6]])
    legal = torch.tensor([[False, True], [True, True], [True, True]])
    targets = double_q_targets(torch.tensor([1.0, 2]), torch.tensor([0.5, 0]), online, target, legal)
    assert targets.tolist() == [3, 2]  # the best legal action online is 1, which the target values at 4
    assert q_loss(torch.tensor([3.5, -1]), targets, torch.tensor([2.0, 1])).item() == (2 * 0.125 + 2.5) / 2


def test_the_buffer_is_bounded_and_draws_by_priority_only_what_is_complete():
    buffer, everyone = Buffer(8, [TensorSpec((1,), torch.float32)], 1, CPU), torch.ones(2, dtype=torch.bool)
    buffer.follow(2)
    for tick in range(7):
        buffer.add(everyone[:, None], torch.zeros(2).long(), everyone, torch.full((2, 1), float(tick)))
        buffer.pay(torch.tensor([1.0, 2]))
        buffer.close(~everyone, None)
    assert (len(buffer), buffer.completed) == (8, 12)
    buffer.reprioritise(torch.tensor([0]), torch.tensor([25.0]), exponent=0.5)
    places, weights = buffer.draw(20_000, importance=1, generator=torch.Generator().manual_seed(0))
    assert buffer.inputs[0][places].unique().tolist() == [3, 4, 5]
    assert torch.equal(buffer.inputs[0][buffer.successors[places]], buffer.inputs[0][places] + 1)
    assert (places == 0).float().mean() == pytest.approx(0.5, abs=0.02)
    assert weights[places == 0][0] == pytest.approx(0.2, abs=1e-3)


@pytest.mark.slow
def test_dqn_learns_turns_and_masks_on_a_ladder_with_ppo_and_resumes():
    ladder = train_toy(toy("nim"), 60_000, learners__ppo={"opponents": {"learner:main": 1}}, **DQN)
    assert {player.learner for player in ladder.players} == {"main", "ppo", None}
    for stones in (1, 2, 3, 5, 6, 7):
        seen = {"observation": np.eye(12)[stones], "action_mask": np.arange(3) < stones}
        assert arena.load(newest()).act(seen, greedy=True) + 1 == stones % 4
    held = curve("main/buffer")[-1]
    assert arena.train(resume="run", game=toy("nim"), steps=62_000).steps >= 62_000
    assert 0 < curve("main/buffer")[-1] < held / 5
    assert curve("main/epsilon")[-1] == pytest.approx(0.05)


def test_dqn_does_not_take_a_time_out_for_an_ending():
    train_toy(toy("patience"), 10_000, **DQN, main__settings__replays=16)
    assert arena.load(newest()).act([1], greedy=True) == 0


def test_a_run_with_memory_frames_and_a_critic_resumes_to_the_same_weights():
    own = {
        "main__network": {"memory": True, "frames": 2, "hidden": [8]},
        "main__critic": "separate",
        "run__ticks": 5,
    }
    own |= {
        "main__settings": {"learning_rate": 1e-3, "entropy": 0.01, "scale_returns": True},
        "main__opponents": {"self": 1},
    }
    train_toy(toy("recall"), 3000, out="whole", **own)
    train_toy(toy("recall"), 1000, out="parts", **own)
    arena.train(resume="parts", game=toy("recall"), steps=3000)
    assert (
        policy_digests(Path("whole"))["main-1.safetensors"]
        == policy_digests(Path("parts"))["main-2.safetensors"]
    )


ENCODER = """
from pathlib import Path
from torch import nn

Path("ran").touch()

class Mine(nn.Module):
    def __init__(self, space):
        super().__init__()
        self.layer = nn.Linear(space.shape[0], 16)

    def forward(self, observations):
        return self.layer(observations).tanh()
"""


def test_encoders_of_one_name_are_told_apart():
    both = ["a/net.py:Mine", "b/net.py:Mine"]
    assert resolve_trusted_code("b/net.py:Mine", both, "run") == "b/net.py:Mine"
    assert resolve_trusted_code("old/b.py:Mine", ["a.py:Mine", "b.py:Mine"], "run") == "b.py:Mine"
    with pytest.raises(arena.InputError, match="could be any of"):
        resolve_trusted_code("c/net.py:Mine", both, "run")


@pytest.mark.slow
def test_the_users_encoder_trains_and_runs_only_when_named(cli):
    Path("mine.py").write_text(ENCODER)
    train_toy(toy("relay"), 10_000, main__network__encoder="mine.py:Mine", **QUICK)
    Path("ran").unlink()
    Path("plain.toml").write_text(f"[game]\nid = '{toy('relay')}'")
    for words in (
        ["match", toy("relay"), "run"],
        ["export", "run", "--onnx", "policy.onnx"],
        ["league", "--resume", "run", "--game", toy("relay")],
        ["league", "plain.toml", "--resume", "run"],
        ["league", "--game", toy("relay"), "--set", "learners.main.start_from=run"],
    ):
        done = cli(*words)
        assert (done.returncode, "--code mine.py:Mine" in done.stderr) == (2, True), done.stderr
    assert (cli("ladder", "run").returncode, Path("ran").exists()) == (0, False)
    Path("mine.py").rename("moved.py")
    assert arena.load("run", code="moved.py:Mine").probabilities(np.eye(7)[0])[1] > 0.8
    assert mean_return(cli, toy("relay"), "run", "--code", "moved.py:Mine", "--greedy") == 3.5
    assert arena.train(resume="run", game=toy("relay"), steps=11_000, code="moved.py:Mine").steps >= 11_000


@pytest.mark.parametrize(
    ("game", "options", "own"),
    [
        (
            "Blink",
            {"flips": True},
            {"main__network": {"memory": True, "frames": 2, "grey": True, "resize": [40, 30]}},
        ),
        ("Echo", {"actions": "multi_discrete"}, {}),
        ("Echo", {"actions": "box"}, {}),
        ("Echo", {"actions": "many"}, DQN),
    ],
)
@pytest.mark.slow
def test_onnxruntime_equals_the_policy(cli, game, options, own):
    train_toy(outside(game), 600, options=options, run__matches=16, **own)
    ports = json.loads(cli("export", newest(), "--onnx", "policy.onnx", "--json").stdout)
    session, agent = onnxruntime.InferenceSession("policy.onnx"), arena.load(newest())
    assert str(Path(arena.__file__).parent).encode() not in Path("policy.onnx").read_bytes()
    policy = agent._policy().policy
    state = {name: tensor.numpy() for name, tensor in policy.network.blank_state(3).items()}
    space, actions = policy.card.observation.build(), Actions(policy.card.actions.build())
    space.seed(0)
    for _ in range(4):
        seen, mask = space.sample(), np.arange(actions.flags) % 3 != 1
        feed = {leaf.name: leaf.read(seen) for leaf in policy.network.preprocessor.leaves} | {
            "action_mask": mask
        }
        feed = {
            name: np.stack([feed[name]] * 3).astype(port["dtype"])
            for name, port in ports["inputs"].items()
            if name in feed
        }
        got = dict(zip(ports["outputs"], session.run(None, feed | state), strict=True))
        state, info = {name: got[f"next_{name}"] for name in state}, {"action_mask": mask}
        if not actions.continuous:
            assert got["probabilities"][2] == pytest.approx(agent.probabilities(seen, info), abs=1e-4)
        assert got["value"][2] == pytest.approx(agent.value(seen, info), abs=1e-3)
        assert got["action"][2] == pytest.approx(agent.act(seen, greedy=True, info=info), abs=1e-4)


def test_a_prioritised_draw_never_lands_past_the_end(monkeypatch):
    """In float32 this total rounds up, and the greatest draw then passes it."""
    buffer = Buffer(2, [], 1, CPU)
    buffer.follow(2)
    buffer.add(
        torch.ones(2, 1, dtype=torch.bool), torch.zeros(2, dtype=torch.int64), torch.tensor([True, True])
    )
    buffer.close(torch.tensor([True, True]))
    buffer.reprioritise(torch.arange(2), torch.tensor([2.0**24, 3.0]), exponent=1)
    monkeypatch.setattr(torch, "rand", lambda count, dtype=None, **_: torch.zeros(count, dtype=dtype))
    assert buffer.draw(1, 0.5, torch.Generator())[0].tolist() == [1]
