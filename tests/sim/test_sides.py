"""Who plays with whom in an outside env, and how players are rated where nobody wins."""

import json
import shlex
import tomllib
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from helpers import EXAMPLES, league_file, newest, opened, styled, toy, train_toy
from hypothesis import given
from hypothesis import strategies as st

import arena
from arena.league.league import League
from arena.matches.replay import Replay
from arena.matches.results import Results
from arena.sim.catalogue import open_game
from arena.viewer.summary import verdict

QUICK = {"main__settings__learning_rate": 1e-2, "main__network__hidden": [32]}
FOUR = ["archer_0", "archer_1", "knight_0", "knight_1"]
COLOURS = ["red_0", "red_1", "blue_0", "blue_1"]


@pytest.mark.infers_teams
@pytest.mark.parametrize(
    ("game", "agents", "teams", "head_to_head"),
    [
        ("Guess", None, [0, 0], False),
        ("Helpers", None, [0, 0], False),
        ("Mortals", ["a_0", "a_1", "a_2"], [0, 0, 0], False),
        ("Soloists", FOUR, [0, 0, 0, 0], False),
        ("Soloists", COLOURS, [0, 0, 1, 1], False),
        ("Soloists", None, [0, 1], False),
        ("Armies", ["cat_0", "cat_1", "dog_0", "dog_1"], [0, 0, 1, 1], False),
        ("Unpaid", COLOURS, [0, 0, 1, 1], False),
        ("Market", None, [0, 1], True),
        ("Chase", None, [0, 1], False),
        ("Dilemma", None, [0, 1], False),
    ],
)
@pytest.mark.slow
def test_teams_follow_from_how_seats_are_paid(game, agents, teams, head_to_head):
    with opened(styled(game), {"agents": agents} if agents else {}) as spec:
        assert (spec.teams, spec.head_to_head, spec.doubt) == (teams, head_to_head, None)


@pytest.mark.infers_teams
@pytest.mark.parametrize(
    ("game", "teams"), [("mpe/simple_reference-v3", [0, 0]), ("mpe/simple_push-v3", [0, 1])]
)
@pytest.mark.slow
def test_real_games_whose_seats_have_rewards_of_their_own(game, teams):
    with opened(game) as spec:
        assert (spec.teams, spec.head_to_head) == (teams, False)


@pytest.mark.slow
def test_where_random_play_cannot_tell_it_asks_and_each_answer_works(cli):
    words = [
        "league",
        "--game",
        styled("Sprint"),
        "--steps",
        100,
        "--set",
        "game.workers=0",
        "--set",
        "run.matches=4",
    ]
    asked = cli(*words)
    assert (asked.returncode, "always paid the same" in asked.stderr, Path("runs").exists()) == (
        2,
        True,
        False,
    )
    answers = [shlex.split(line.partition(":")[2]) for line in asked.stderr.splitlines() if "--set" in line]
    for number, answer in enumerate(answers):
        assert cli(*words, *answer, "--out", number).returncode == 0
    stored = [tomllib.loads(Path(f"{number}/league.toml").read_text())["game"] for number in range(3)]
    assert [(len(own["teams"]), own["outcome"]) for own in stored] == [
        (1, "return"),
        (2, "return"),
        (2, "own_return"),
    ]


@pytest.mark.parametrize(
    ("begin_as", "complaint"), [("team", "taken for a team"), ("rivals", "taken for rivals")]
)
@pytest.mark.slow
def test_a_run_stops_when_training_contradicts_what_was_inferred(begin_as, complaint, monkeypatch):
    game, learn = styled("Turncoats"), League._learn
    train_toy(game, 12_000, options={"begin_as": begin_as}, out="steady")
    monkeypatch.setattr(League, "_learn", lambda *given: Path("turned").touch() or learn(*given))
    with pytest.raises(arena.InputError, match=f"(?s){complaint}.*game.teams=.*game.inferred"):
        train_toy(game, 30_000, options={"begin_as": begin_as})
    Path("turned").unlink()
    assert arena.train(game=game, resume="run", steps=9000, overrides={"game.inferred": []}).steps >= 9000


@pytest.mark.slow
def test_a_shared_policy_knows_its_seat(match, cli):
    train_toy(styled("Jobs"), 20_000, **QUICK)
    assert match(league_file(styled("Jobs")), "run", "--greedy")[0]["mean_return"] == 4
    agent = arena.load("run")
    assert [agent.act(1, greedy=True, agent=name) for name in ("a_0", "a_1")] == [1, 0]
    with pytest.warns(UserWarning, match="agent='a_0'"):
        assert agent.probabilities(1) == pytest.approx([0.5, 0.5], abs=0.4)
    with pytest.raises(arena.InputError, match="unknown agent"):
        agent.act(1, agent="b_0")
    assert cli("export", "run", "--onnx", "second.onnx", "--agent", "a_1").returncode == 0
    inputs = {"observation": np.array([0, 1]), "action_mask": np.ones((2, 2), bool)}
    assert onnxruntime.InferenceSession("second.onnx").run(["action"], inputs)[0].tolist() == [1, 0]


def test_a_policy_that_knows_its_seat_still_plays_with_more_seats(match):
    train_toy(styled("Guess"), 20_000, **QUICK)
    more = league_file(styled("Guess"), options={"agents": ["a_0", "a_1", "a_2"]})
    assert match(more, newest(), "--greedy")[0]["mean_return"] == 4


@pytest.mark.slow
def test_where_gains_are_not_losses_players_are_rated_by_their_own_return(cli, match):
    Path("players.py").write_text("def give(seen):\n    return 1\n\ndef keep(seen):\n    return 0")
    game, players = (
        league_file(styled("Favour"), teams={"a": ["a_0"], "b": ["a_1"]}),
        ["players.py:give", "players.py:keep"],
    )
    give, keep = match(game, *players, "--matches", 10, "--record", "kept")
    assert (give["wins"], give["score"], keep["score"]) == (10, 1, 0)
    assert give["mean_return"] < keep["mean_return"]
    assert verdict(Replay.load(min(Path("kept").iterdir())).header) == "Returns 1.00, 3.00"
    ladder = json.loads(cli("tournament", game, *players, "bot:random", "--json").stdout)["players"]
    assert [player["name"] for player in ladder] == [players[0], "bot:random", players[1]]

    ladder = train_toy(
        styled("Favour"), 6000, game__teams={"a": ["a_0"], "b": ["a_1"]}, rating__matches=64, **QUICK
    )
    assert (ladder.players[0].name, ladder.champions["player"]) == ("main-1", "main-1")
    assert ladder.players[0].clearly_above
    found = json.loads(cli("exploit", game, players[1], "--steps", 6000, "--json").stdout)
    assert (found["payoff"], found["score"] > 0.8) == ("return", True)


@pytest.mark.slow
def test_compiled_rules_that_play_for_returns_are_rivals_only_if_those_balance():
    poker = f"{EXAMPLES}/poker.py:kuhn"
    assert [open_game(game).head_to_head for game in (poker, toy("relay"))] == [True, False]


@given(st.lists(st.tuples(st.integers(0, 1), *[st.integers(0, 2)] * 3, *[st.integers(0, 2)] * 3), min_size=1))
def test_general_sum_duels_compare_one_seat_on_one_seed_in_one_company(rows):
    seeds, seating, returns = np.array(rows)[:, 0], np.array(rows)[:, 1:4], np.array(rows, float)[:, 4:]
    duels = Results(seeds, seeds, seating, returns, returns, None).duels([0, 1, 2], general_sum=True)
    expected = [
        (
            one,
            seating[one, seat],
            seating[other, seat],
            (np.sign(returns[one, seat] - returns[other, seat]) + 1) / 2,
        )
        for one, other, seat in np.ndindex(len(rows), len(rows), 3)
        if seeds[one] == seeds[other] and np.flatnonzero(seating[one] != seating[other]).tolist() == [seat]
    ]
    assert sorted(zip(*duels[:4], strict=True)) == sorted(expected)
