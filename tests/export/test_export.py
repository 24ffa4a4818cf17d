import json
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
from helpers import EXAMPLES, example, opened, outside, styled, toy
from torch import nn

import arena
from arena.nn.architecture import Architecture
from arena.nn.policy import Policy, PolicyCard
from arena.sim.actions import Actions
from arena.sim.catalogue import open_game


def save_at_random(spec, network=None, view=None, **card):
    """A policy whose every weight and statistic is far from where training begins."""
    role, generator = spec.roles[0], torch.Generator().manual_seed(0)
    card = PolicyCard.for_seat(spec, role, spec.view(role, view), Architecture(**network or {}), **card)
    policy = Policy.untrained(card, 0)
    policy.network.head.weight.data *= 100
    for tensor in policy.tensors().values():
        tensor += 0.05 * torch.randn(tensor.shape, generator=generator)
    policy.save(Path("policy.safetensors"))
    return card


def exported(cli, *flags):
    done = cli("export", "policy.safetensors", "--python", "bot.py", *flags)
    assert done.returncode == 0, done.stderr
    return runpy.run_path("bot.py")


def flat(action):
    parts = action.values() if isinstance(action, dict) else action if isinstance(action, tuple) else None
    return np.ravel(action).tolist() if parts is None else [number for part in parts for number in flat(part)]


@pytest.mark.parametrize(
    ("game", "options", "network", "card"),
    [
        (outside("Blink"), {}, {"memory": True, "frames": 2, "grey": True, "resize": [40, 30]}, {}),
        (outside("Blink"), {}, {"encoder": "conv"}, {}),
        (outside("Echo"), {"actions": "multi_discrete"}, {"activation": "tanh", "seats": 1}, {}),
        (outside("Echo"), {"actions": "multi_binary"}, {"memory": True}, {}),
        (outside("Echo"), {"actions": "box"}, {"frames": 3}, {}),
        (outside("Echo"), {"actions": "many"}, {}, {"outputs": "action_values"}),
    ],
)
@pytest.mark.slow
def test_the_python_file_equals_the_policy(cli, game, options, network, card):
    with opened(game, options) as spec:
        card = save_at_random(spec, network, **card)
    bot, agent, space = exported(cli), arena.load("policy.safetensors"), card.observation.build()
    space.seed(0)
    info = {"action_mask": np.arange(Actions(card.actions.build()).flags) % 3 != 1}
    for turn in range(8):
        seen = space.sample()
        assert bot["value"](seen, info) == pytest.approx(agent.value(seen, info), abs=2e-3)
        ours, theirs = agent.act(seen, greedy=True, info=info), bot["act"](seen, info)
        assert type(ours) is type(theirs) and flat(theirs) == pytest.approx(flat(ours), abs=1e-4)
        if turn == 4:
            bot["reset"](), agent.reset()


@pytest.mark.parametrize(
    ("game", "view", "network"),
    [
        ("tron", "territory-v1", {"memory": True}),
        ("tron", "chambers-v1", {}),
        ("pong", None, {}),
        (example("connect_four"), "board-v1", {"encoder": "conv"}),
        (
            example("connect_four"),
            "board-v1",
            {"encoder": "patterns", "cell_states": [[0, 0], [0, 1], [1, 0]]},
        ),
    ],
)
def test_from_a_position_it_sees_and_moves_as_in_the_game(cli, game, view, network):
    view = save_at_random(open_game(game), network, view).view
    bot, agent, env = (
        exported(cli, "--game", game),
        arena.load("policy.safetensors"),
        arena.make(game, view=view),
    )
    seen = env.reset(seed=0)[0][env.agents[0]]["observation"]
    position = bot["example_position"]()
    assert bot["observe"](position)["observation"] == pytest.approx(seen, abs=1e-6)
    assert position == bot["example_position"]()
    observations, _ = env.reset(seed=5)
    rival, first = arena.load("bot:hugger" if game == "tron" else "bot:random", seed=0), env.agents[0]
    for _ in range(12):
        movers = [name for name in env.agents if observations[name]["action_mask"].any()]
        if first in movers:
            position = bot["new_position"]()
            for name, *_ in bot["FIELDS"]:
                position[name] = env._fields[name]
            assert bot["observe"](position, 0)["observation"] == pytest.approx(
                observations[first]["observation"], abs=1e-6
            )
            assert bot["move"](position, 0) == agent.act(observations[first], greedy=True)
        observations, *_ = env.step({name: rival.choose(env, name) for name in movers})


@pytest.mark.slow
def test_the_contest_program_needs_numpy_alone_and_plays_a_smaller_board_as_the_policy_does(
    cli, finished_run
):
    assert json.loads(
        cli("export", finished_run, "--python", "bot.py", "--option", "size=15", "--json").stdout
    )["view"]
    shutil.copy(EXAMPLES / "tron_contest.py", ".")
    Path("only").mkdir()
    for folder in Path(np.__file__).parents[1].glob("numpy*"):
        Path("only", folder.name).symlink_to(folder)
    program = f"cmd:env PYTHONPATH=only {sys.executable} -S tron_contest.py"
    assert subprocess.run(
        ["env", "PYTHONPATH=only", sys.executable, "-S", "-c", "import torch"], capture_output=True
    ).returncode

    def moves(player):
        """The protocol does not tell the first heading, so only starts on which both head north are alike."""
        env = arena.make("tron")
        env.reset(
            seed=next(seed for seed in range(99) if env.reset(seed=seed) and not env._fields["heading"][0])
        )
        while env.agents:
            yield (action := player.choose(env, "player_0", greedy=True))
            env.step({"player_0": action, "player_1": arena.load("bot:hugger").choose(env, "player_1")})

    assert list(moves(arena.load(program)))[1:] == list(moves(arena.load(finished_run)))[1:] != []


@pytest.mark.slow
def test_exports_are_players_that_play_as_their_policy(cli):
    save_at_random(open_game("tron"), {"memory": True, "frames": 2}, "local-v1")
    exported(cli, "--onnx", "bot.onnx")
    ours, *theirs = (
        arena.match("tron", [name, "bot:random"], matches=12, greedy=True).players[1]
        for name in ("policy.safetensors", "bot.py:act", "bot.py:Player", "bot.onnx")
    )
    assert theirs == [ours] * 3
    Path("bot.onnx").write_bytes(Path("bot.onnx").read_bytes()[:999])
    assert "is damaged" in cli("match", "tron", "bot.onnx").stderr


def test_an_export_replaces_only_an_earlier_one(cli):
    save_at_random(open_game(toy("nim")))
    assert "move" not in exported(cli) and "move" in exported(cli, "--game", toy("nim"))
    Path("bot.py").write_text("mine = 1")
    assert cli("export", "policy.safetensors", "--python", "bot.py").returncode == 2
    assert Path("bot.py").read_text() == "mine = 1"


class Throttle(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(3, 1)

    def forward(self, observations):
        return self.layer(observations).sigmoid()


class TwoHeads(nn.Module):
    def __init__(self):
        super().__init__()
        self.body, self.actor, self.critic = nn.Linear(4, 8), nn.Linear(8, 2), nn.Linear(8, 1)

    def forward(self, observations):
        features = self.body(observations).sigmoid()
        return self.actor(features), self.critic(features)


@torch.no_grad()
def test_a_network_from_elsewhere_is_saved_as_a_policy():
    torch.manual_seed(0)
    cartpole, seen = (
        {"game": {"id": "gym:CartPole-v1", "workers": 0}},
        torch.randn(20, 4) * torch.tensor([2, 30, 0.2, 30]),
    )
    perceptron = nn.Sequential(nn.Linear(4, 8), nn.Tanh(), nn.Linear(8, 2))
    arena.save(perceptron, "perceptron.safetensors", cartpole)
    assert arena.load("perceptron.safetensors").probabilities(seen) == pytest.approx(
        perceptron(seen).softmax(1).numpy(), abs=1e-5
    )

    arena.save(network := TwoHeads(), "own.safetensors", cartpole)
    with pytest.raises(arena.InputError, match="runs no code"):
        arena.load("own.safetensors")
    assert arena.load("own.safetensors", code=TwoHeads).value(seen) == pytest.approx(
        network(seen)[1][:, 0].numpy(), abs=1e-5
    )

    torque = nn.Sequential(nn.Linear(3, 1))
    arena.save(torque, "torque.safetensors", {"game": {"id": "gym:Pendulum-v1", "workers": 0}})
    assert arena.load("torque.safetensors").act(seen[0, :3] / 30, greedy=True) == pytest.approx(
        torque(seen[0, :3] / 30).numpy(), abs=1e-5
    )

    rescaled = {"name": "RescaleAction", "options": {"min_action": 0.0, "max_action": 1.0}}
    pendulum = {"game": {"id": "gym:Pendulum-v1", "workers": 0, "wrappers": [rescaled]}}
    arena.save(throttle := Throttle(), "throttle.safetensors", pendulum)
    assert arena.load("throttle.safetensors", code=Throttle).act(seen[0, :3], greedy=True) == pytest.approx(
        throttle(seen[0, :3]).numpy(), abs=1e-5
    )

    for wrong, complaint in [
        (nn.Sequential(nn.Linear(4, 5)), "gives 5 numbers"),
        (torque, "cannot take"),
        (nn.Sequential(nn.Linear(4, 2), nn.GELU()), "as code="),
    ]:
        with pytest.raises(arena.InputError, match=complaint):
            arena.save(wrong, "wrong.safetensors", cartpole)


@pytest.mark.parametrize(
    ("actions", "mask", "allowed"),
    [
        ("dict", {"move": np.int8([0, 0, 1]), "aim": np.int8([1, 0])}, [0, 2]),
        ("bits", np.int8([1, 0, 1]), [1, 0, 1]),
        ("tuple", (np.int8([0, 1]), np.int8([1, 0, 0]), None), [1, 0]),
    ],
)
def test_the_python_file_reads_every_form_of_mask(cli, actions, mask, allowed):
    with opened(styled("Shaped"), {"actions": actions}) as spec:
        save_at_random(spec)
    for act in (exported(cli)["act"], arena.load("policy.safetensors").act):
        assert flat(act(np.zeros(2), info={"action_mask": mask}))[: len(allowed)] == allowed


@pytest.mark.parametrize(
    ("game", "advice", "info", "action"),
    [
        ("MaskedByMethod", "env.action_masks", {"action_mask": [0, 0, 1]}, 2),
        ("ListsMoves", "info=info", {"valid_actions": [6]}, 6),
    ],
)
def test_a_policy_asks_for_a_mask_that_is_not_in_its_observation(cli, game, advice, info, action):
    with opened(styled(game)) as spec:
        save_at_random(spec)
    for act in (exported(cli)["act"], arena.load("policy.safetensors").act):
        with pytest.raises(ValueError, match=advice):
            act(0)
        assert act(0, info=info) == action


@pytest.mark.slow
def test_onnx_gives_whole_numbers_for_an_integer_box(cli):
    with opened(styled("Shaped"), {"actions": "whole numbers"}) as spec:
        save_at_random(spec)
    assert cli("export", "policy.safetensors", "--onnx", "policy.onnx").returncode == 0
    seen = np.random.default_rng(0).random((50, 2), np.float32)
    (actions,) = onnxruntime.InferenceSession("policy.onnx").run(["action"], {"observation": seen})
    assert actions.dtype == np.int32
    assert actions.tolist() == arena.load("policy.safetensors").act(seen, greedy=True).tolist()
