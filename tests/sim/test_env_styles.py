"""Envs as people write them: each trains unchanged, or is refused with the cause and the mend."""

import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from env_styles import Mixed
from gymnasium.spaces import Box, Dict, Discrete, MultiBinary, MultiDiscrete, Tuple
from helpers import league_file, newest, opened, styled, train_toy
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.matches.replay import Replay
from arena.sim.actions import Actions
from arena.user_code.loading import import_named

QUICK = {"main__settings__learning_rate": [1e-2, 1e-3], "main__network__hidden": [32], "run__ticks": 4}


@pytest.mark.parametrize(
    ("game", "seats", "best"),
    [
        ("Paired", 2, 4),
        ("Boundless", 2, 3.6),
        ("Captioned", 2, 4),
        ("Resting", 2, 4),
        ("EndedForAll", 2, 4),
        ("Keyed", 2, 4),
        ("KeyedSpaces", 2, 4),
        ("Listed", 2, 4),
        ("TwoHanded", 1, 4),
        ("wrapped", 1, 4),
        ("Uncleared", 2, 2),
    ],
)
@pytest.mark.slow
def test_it_trains_to_its_best_return(game, seats, best, match):
    teams = {"both": ["*"]}
    train_toy(styled(game), 8000, game__teams=teams, **QUICK)
    (played,) = match(
        league_file(styled(game), teams=teams), newest(), "--greedy", "--matches", 8, "--record", "kept"
    )
    assert best <= played["mean_return"] <= np.ceil(best)
    assert len(Replay.load(min(Path("kept").iterdir())).header.players) == seats


@pytest.mark.slow
def test_choices_and_numbers_mix_in_one_action(cli):
    train_toy(styled("Mixed"), 12_000, **QUICK)
    agent, info = arena.load(newest(), seed=0), Mixed().tell("a_0")
    assert Mixed.acts.contains(agent.act(0, info=info, agent="a_0"))
    action = agent.act(1, greedy=True, info=info, agent="a_0")
    assert (action["call"], action["more"][0][0], action["more"][1][0]) == (4, pytest.approx(7, abs=1), 1)

    replay = Replay.load(max(Path("run/replays").iterdir()))
    assert replay.footage.actions[0][0].keys() == {"call", "more"}
    assert [len(part) for part in replay.footage.opinions[0][2][1:3]] == [3, 1]
    assert cli("export", newest(), "--onnx", "mixed.onnx", "--agent", "a_0").returncode == 0
    inputs = {"observation": np.array([1]), "action_mask": np.array([[True, True, False, True]])}
    call, force = onnxruntime.InferenceSession("mixed.onnx").run(["action.call", "action.more.0"], inputs)
    assert (call[0], force[0, 0]) == (4, pytest.approx(action["more"][0][0], abs=1e-4))


LEAVES = st.sampled_from([Discrete(3, start=-1), MultiDiscrete([2, 3]), MultiBinary(2), Box(-1, 2, (2, 1))])
SPACES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, min_size=1, max_size=3).flatmap(
        lambda parts: st.sampled_from([Tuple(parts), Dict({str(n): own for n, own in enumerate(parts)})])
    ),
    max_leaves=5,
)


@given(SPACES, st.integers(0, 99))
def test_a_random_row_is_an_action_that_gives_the_row_back(space, seed):
    actions = Actions(space)
    (row,) = actions.at_random(
        actions.read_mask(None)[None], np.random.default_rng(seed).random((1, actions.width))
    )
    assert space.contains(actions.decode(row))
    assert actions.encode(actions.decode(row)) == pytest.approx(row, abs=1e-6)


def test_text_that_is_left_out_is_named():
    with opened(styled("Captioned")) as spec:
        assert "the text in: task, parts.0" in "".join(spec.describe())


@pytest.mark.parametrize(
    ("game", "message"),
    [
        ("OldStep", "returns 4 values, and must return five"),
        ("OldReset", "reset must return two values"),
        ("Seedless", "reset(self, seed=None, options=None)"),
        ("SharedCoins", "shared state"),
        ("Listing", "pad it to its greatest length"),
        ("Networked", "pad its nodes"),
    ],
)
def test_what_cannot_train_gets_one_line_with_the_mend(cli, game, message):
    done = cli("league", league_file(styled(game)), "--steps", 100)
    assert (done.returncode, message in done.stderr, done.stderr.count("\n")) == (2, True, 1), done.stderr


def test_the_global_generator_is_not_shared_state():
    with opened(styled("GlobalChance"), teams={"both": ["*"]}) as spec:
        assert len(spec.seats) == 2


@pytest.mark.slow
def test_play_that_follows_hash_order_is_found_and_repeats_all_the_same(cli, match):
    game = league_file(styled("SetOrder"), workers=1, options={"agents": list("abcde")}, teams={"all": ["*"]})
    assert "hash order" in json.loads(cli("check", game, "--json").stdout)["faults"][0]
    assert match(game, "bot:random") == match(game, "bot:random")


@pytest.mark.parametrize("packaged", [True, False])
def test_a_file_may_import_relative_to_itself(packaged):
    folder = Path(f"project_{packaged}/envs")
    folder.mkdir(parents=True)
    (folder / "near.py").write_text("NEAR = 1")
    (folder.parent / "far.py").write_text("FAR = 2")
    (folder / "env.py").write_text("from .near import NEAR\nfrom ..far import FAR\nboth = NEAR + FAR")
    for package in (folder, folder.parent) if packaged else ():
        (package / "__init__.py").touch()
    assert import_named(f"{folder}/env.py:both") == 3


def test_a_file_that_fails_as_it_loads_shows_only_its_own_lines(cli):
    Path("broken.py").write_text("env = missing")
    done = cli("check", "broken.py:env")
    assert (done.returncode, done.stderr.count("File "), "NameError" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize(
    ("key", "form"), [("valid_actions", "list"), ("legal_moves", "set"), ("available_actions", "flags")]
)
def test_legal_moves_that_an_info_lists_are_the_mask(key, form):
    game = league_file(styled("ListsMoves"), options={"key": key, "form": form})
    assert arena.match(game, ["bot:random"], matches=20).players[0].mean_return == 4


@pytest.mark.parametrize(("name", "total"), [("PaysAgain", -1), ("KeepsTotals", 4)])
def test_a_reward_that_last_gives_again_is_paid_once(name, total):
    players = arena.match(league_file(styled(name)), ["bot:random"] * 2, matches=20).players
    assert sum(player.mean_return for player in players) == pytest.approx(total)
