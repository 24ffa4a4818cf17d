"""The commands as functions, and things in place of their names."""

import copy
import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import example, newest, perfect_nim, toy, train_toy
from outside_toys import Nim
from toys import nim

import arena

NIM = toy("nim")


def test_each_function_returns_what_its_command_prints(cli, finished_run):
    players = [finished_run, "bot:hugger"]
    for result, words in [
        (
            arena.match("tron", players, matches=6, seed=3),
            ("match", "tron", *players, "--matches", 6, "--seed", 3),
        ),
        (arena.tournament("tron", players, matches=6), ("tournament", "tron", *players, "--matches", 6)),
        (arena.ladder(finished_run), ("ladder", finished_run)),
    ]:
        printed = json.loads(cli(*words, "--json").stdout)
        assert json.loads(json.dumps(result.to_dict())) == printed
        assert result.to_frame()["name"].tolist() == [player["name"] for player in printed["players"]]


def test_a_game_and_its_players_can_be_objects():
    class Counting:
        def __init__(self):
            self.moves = 0

        def act(self, observation):
            self.moves += 1
            return 0

    def batched(observations):
        return torch.from_numpy(perfect_nim(observations))

    batched.batched = True
    ladder = arena.tournament(nim, [Counting, Counting(), perfect_nim, batched], matches=40)
    scores = {(each.player, each.rival): each.score for each in ladder.head_to_head}
    assert scores["Counting", "Counting_2"] == scores["helpers:perfect_nim", "batched"] == 0.5
    assert scores["batched", "Counting"] > 0.7


@pytest.mark.slow
def test_a_league_can_be_a_dict_and_its_game_a_factory():
    league = {"game": {"id": lambda: Nim(), "workers": 1}, "run": {"matches": 4}, "rating": {"matches": 1}}
    ladder = arena.train(league, steps=1)
    assert (ladder.run, ladder.champions.keys()) == ("runs/lambda-1", {"player"})


def test_exploit_beats_a_function():
    keys = {"run.matches": 64, "run.device": "cpu"}
    found = arena.exploit(nim, lambda seen: 0, steps=10_000, matches=200, overrides=keys, out="found")
    assert found.low > 0.7 and found.to_frame()["replays"][0] == "found/replays"


def test_names_stay_text_in_a_notebook(finished_run):
    Path("<i>.py").write_text("def act(seen): return 0")
    result = arena.match("tron", ["<i>.py:act", finished_run], matches=1, record="kept")
    ladder = arena.tournament("tron", ["<i>.py:act", finished_run], matches=2)
    for page in (each._repr_html_() for each in (result, ladder, result.replays[0], arena.watch("kept"))):
        assert "i&gt;.py:act" in page and "<i>" not in page


def test_a_forfeit_is_a_warning():
    with pytest.warns(UserWarning, match="lambda forfeited"):
        arena.match(nim, [lambda seen: 2, "bot:perfect"])


@pytest.mark.parametrize(
    ("call", "complaint"),
    [
        (lambda: arena.match(nim, []), "at least one player"),
        (lambda: arena.match(nim, [3]), "a player is a name"),
        (lambda: arena.match(Nim(), ["bot:random"]), "a game is a name"),
        (lambda: arena.match(nim, "bot:random", matches=0), "matches must be"),
        (lambda: arena.match(nim, [dict]), "needs a method act"),
        (lambda: arena.load("bot:perfect").act({}), "Use choose"),
        (lambda: arena.load("bot:perfect").choose(arena.make(nim), "first"), "Has the env been reset"),
        (lambda: arena.load("bot:perfect").choose(Nim(), "first"), "an env of arena.make"),
        (lambda: arena.watch("."), "no replays"),
    ],
)
def test_mistakes_are_named(call, complaint):
    with pytest.raises(arena.InputError, match=complaint):
        call()


def test_a_loaded_policy_takes_batches_and_knows_who_is_winning():
    train_toy(NIM, 30_000)
    player, stones = arena.load(newest()), np.arange(1, 9)
    seen = {"observation": np.eye(12)[stones], "action_mask": np.arange(3) < stones[:, None]}
    singly = [{key: column[row] for key, column in seen.items()} for row in range(8)]
    assert player.act(seen, greedy=True).tolist() == [player.act(each, greedy=True) for each in singly]
    assert player.value(seen) == pytest.approx([player.value(each) for each in singly], abs=1e-5)
    assert ((player.value(seen) > 0) == (stones % 4 > 0)).all()
    assert arena.match(nim, [player, "bot:random"]).players[0].score > 0.7


@pytest.mark.parametrize("name", ["bot:perfect", "search:400:bot:random", perfect_nim])
def test_any_player_chooses_in_an_env_and_leaves_it_as_it_was(name):
    env, player = arena.make(nim, api="aec"), arena.load(name, seed=0)
    for seed in range(8):
        env.reset(seed=seed)
        stones, before = env.last()[0]["observation"].argmax(), pickle.dumps(env)
        assert player.choose(env, env.agent_selection) == stones % 4 - 1 or stones % 4 == 0
        assert pickle.dumps(env) == before


def test_choosing_moves_a_policys_memory_as_acting_does():
    train_toy(toy("recall"), 1, main__network={"memory": True, "frames": 2})
    env, chooser = arena.make(toy("recall")), arena.load("run")
    for seed in range(6):
        observations, _ = env.reset(seed=seed)
        actors = {agent: arena.load("run") for agent in env.agents}
        while env.agents:
            (agent,) = (name for name in env.agents if observations[name]["action_mask"].any())
            action = chooser.choose(env, agent, greedy=True)
            assert action == actors[agent].act(observations[agent], greedy=True)
            observations, *_ = env.step({agent: action})
    remembered = [note for name, note in chooser._chooser._sim.notes.items() if "memory" in name]
    expected = torch.cat([actor._policy()._state["memory"] for actor in actors.values()])
    assert torch.allclose(remembered[0], expected, atol=1e-6) and expected.any()


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
@pytest.mark.parametrize("game", ["tron", example("connect_four"), nim])
def test_a_copied_env_keeps_the_position_and_goes_on_apart(twin_of, game):
    def play_on(env):
        seen = []
        for _ in env.agent_iter():
            observation, reward, terminated, truncated, _ = env.last()
            seen.append((observation["observation"].tolist(), reward))
            env.step(None if terminated or truncated else int(observation["action_mask"].argmax()))
        env.reset()
        return seen, env.state().tolist()

    env = arena.make(game, api="aec")
    env.reset(seed=2)
    env.step(int(np.flatnonzero(env.last()[0]["action_mask"])[-1]))
    twin = twin_of(env)
    assert play_on(twin) == play_on(env)


@pytest.mark.slow
def test_a_key_is_compared_without_a_file_for_each_value(cli):
    Path("nim.toml").write_text(
        f"game.id = '{NIM}'\nrun.matches = 64\nrating = {{ matches = 2, finalists = 0 }}"
    )
    vary = "learners.main.settings.learning_rate=0,[0.01, 0.001]"
    done = cli(
        "compare", "nim.toml", "--vary", vary, "--seeds", 1, "--steps", 8000, "--matches", 100, "--json"
    )
    still, learning = json.loads(done.stdout)["leagues"]
    assert (still["name"], learning["name"]) == ("learning_rate=0", "learning_rate=[0.01, 0.001]")
    assert learning["cross_play"]["mean"] > 0.7
    assert "two values or more" in cli("compare", "nim.toml", "--vary", "run.ticks=8", "--steps", 1).stderr


@pytest.mark.parametrize("play", ["match", "tournament"])
def test_the_warning_about_endless_matches_points_at_the_caller(play, monkeypatch):
    monkeypatch.setattr("arena.evaluation.entrants.Entrants.endless_matches", lambda _: "Some timed out.")
    with pytest.warns(UserWarning, match="timed out") as caught:
        getattr(arena, play)("tron", ["bot:random", "bot:hugger"], matches=2)
    assert [each.filename for each in caught if "timed out" in str(each.message)] == [__file__]
