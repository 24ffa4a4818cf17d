"""A score means what it says, whatever the players, the seats or the start."""

import csv
import json
import sys
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
import torch
from helpers import (
    SMALL,
    Listener,
    card_toy,
    example,
    league_file,
    opened,
    outside,
    started,
    styled,
    toy,
    train_toy,
)

import arena
from arena.league.launch import Launch
from arena.matches.replay import Replay
from arena.players.purity import keeps_no_state
from arena.sim.catalogue import open_game
from arena.sim.random_play import usual_opening
from arena.user_code.loading import import_named

COUNTERS = {
    "global": "turn = 0\ndef act(seen):\n    global turn\n    turn = 1 + turn % 4\n    return turn",
    "list": "turns = []\ndef act(seen):\n    turns.append(0)\n    return 1 + (len(turns) - 1) % 4",
    "default": "def act(seen, turns=[]):\n    turns.append(0)\n    return 1 + (len(turns) - 1) % 4",
    "attribute": "def act(seen):\n    act.turn = 1 + getattr(act, 'turn', 0) % 4\n    return act.turn",
    "helper": "import itertools\nturns = itertools.cycle([1, 2, 3, 4])\n"
    "def turn(): return next(turns)\ndef act(seen): return turn()",
    "object": "class Bot:\n    turn = 0\n    def __call__(self, seen):\n"
    "        self.turn = 1 + self.turn % 4\n        return self.turn\nact = Bot()",
}
MAP = "7 3\n#######\n#1   2#\n#######\n"


@pytest.mark.parametrize("kind", COUNTERS)
def test_a_function_that_keeps_state_plays_each_seat_of_each_match_apart(kind, match):
    """It counts 1 to 4 over its four moves, and calls the coin on the first alone."""
    Path("counter.py").write_text(
        COUNTERS[kind] + "\ncount = act\ndef play(seen): return seen ^ (count(seen) > 1)"
    )
    game = league_file(styled("Soloists"), teams={"both": ["*"]})
    match(game, "counter.py:play", "--matches", 4, "--record", "kept")
    for path in Path("kept").iterdir():
        assert Replay.load(path).footage.rewards == [[1, 1], [0, 0], [0, 0], [0, 0]]


def test_a_function_with_no_state_still_plays_many_matches_at_once():
    assert keeps_no_state(import_named(f"{example('tron_function').rpartition(':')[0]}:act"))


def test_after_a_forfeit_the_rest_play_on(match):
    quitter = f"cmd:{sys.executable} -c pass"
    gone, strong, weak = match(
        "tron", quitter, "bot:flood", "bot:random", "--option=players=3", "--option=size=33", "--matches", 9
    )
    assert (gone["score"], gone["mean_return"], sum(gone["forfeits"].values())) == (0, -1, 9)
    assert (strong["score"], weak["score"]) == (pytest.approx(1, abs=0.1), pytest.approx(0.5, abs=0.1))


def test_after_a_forfeit_in_an_outside_env_too():
    teams = {name: [name] for name in "abc"}
    with opened(styled("Soloists"), {"agents": list("abc")}, teams=teams, outcome="return") as spec:
        sim, rows = started(spec, 1)
        sim.resigned[0, 0] = True
        while not sim.over.all():
            (coins,) = sim.observe("env-v1", rows, rows >= 0)
            sim.actions[0, :, 0] = coins ^ torch.tensor([0, 0, 1])
            sim.step()
    assert sim.returns.tolist() == [[-1, 4, 0]]
    assert sim.outcomes[0].argsort().tolist() == [0, 2, 1]


@pytest.mark.slow
def test_a_match_is_played_under_the_first_policys_options_and_names_them(cli):
    Path("map.txt").write_text(MAP)
    arena.train("tron", out="run", steps=100, options={"map": "map.txt"}, overrides=SMALL)
    Path("map.txt").unlink()
    for command in ("match", "tournament"):
        words = [command, "tron", "bot:random", "run", "--matches", 2]
        assert json.loads(cli(*words, "--json").stdout)["options"]["map"] == MAP
        assert "tron-v1 with map=" in cli(*words).stdout
    assert "map" not in json.loads(cli("match", "leagues/tron.toml", "run", "--json").stdout)["options"]


@pytest.mark.parametrize(
    ("game", "ticks"), [(example("connect_four"), 4), ("tron", 0), (toy("nim"), 0), (toy("lock"), 0)]
)
def test_only_rivals_in_a_game_without_chance_get_an_opening(game, ticks):
    assert usual_opening(open_game(game)) == ticks


@pytest.mark.parametrize("game", [example("connect_four"), "classic/connect_four-v3"])
@pytest.mark.slow
def test_each_opening_is_played_from_both_sides(game, cli):
    Path("players.py").write_text(
        "def left(seen): return seen['action_mask'].argmax()\n"
        "def right(seen): return 6 - seen['action_mask'][::-1].argmax()"
    )
    game = league_file(game) if "classic" in game else game
    cli("tournament", game, "players.py:left", "players.py:right", "--matches", 8, "--record", "kept")
    openings = [str(Replay.load(path).footage.actions[:4]) for path in sorted(Path("kept").iterdir())]
    assert (openings[::2] == openings[1::2], len(set(openings))) == (True, 4)


def test_a_league_rates_from_openings():
    train_toy(example("connect_four"), 100)
    assert tomllib.loads(Path("run/league.toml").read_text())["rating"]["opening"] == 4
    replay = Replay.load(max(Path("run/replays").iterdir()))
    assert min(tick for tick, _, _ in replay.footage.opinions) >= 4


@pytest.mark.slow
def test_matches_that_training_cut_short_are_in_no_average():
    keys, returns = {"game.workers": 0, "run.matches": 4, "run.ticks": 64, "rating.matches": 1}, []
    with closing(Launch.of(None, "gym:MountainCar-v0", "run", None, {}, keys, steps=1200)) as launch:
        launch.prepare()
        launch.train([Listener(on_update=lambda status: returns.append(status.metrics.get("main/return")))])
    assert set(returns) == {None, -200}


@pytest.mark.slow
def test_a_run_that_learns_nothing_says_so_first(cli):
    done = cli("league", league_file(outside("Wage")), "--steps", 500, "--out", "run")
    assert 0 < done.stdout.index("No sign of learning") < done.stdout.index("95% interval")
    assert (
        "Every rated match paid the same" in json.loads(cli("ladder", "run", "--json").stdout)["findings"][0]
    )
    with pytest.warns(UserWarning, match="No sign of learning"):
        train_toy(outside("Wage"), 500, out="again")


@pytest.mark.slow
def test_a_run_that_learns_does_not(cli):
    done = cli("league", league_file(styled("Guess")), "--steps", 20_000)
    assert (done.returncode, "No sign of learning" in done.stdout) == (0, False)


def test_results_are_given_by_seat_and_each_seat_of_each_match_is_a_row(cli):
    Path("=peek.py").write_text("def act(observation): return int(observation['observation'][1])")
    words = "match", card_toy("guess"), "=peek.py:act", "--option", "secret=nothing", "--matches", 30
    found = json.loads(cli(*words, "--csv", "seats.csv", "--json").stdout)["seats"]
    assert [(seat["name"], seat["score"], seat["mean_return"]) for seat in found] == [
        ("north", 0, -1),
        ("south", 1, 1),
    ]
    assert found[0]["high"] < 0.5 < found[1]["low"]
    rows = list(csv.DictReader(Path("seats.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["match"], row["seat"], row["score"]) for row in rows[:3]] == [
        ("1", "north", "0.0"),
        ("1", "south", "1.0"),
        ("2", "north", "0.0"),
    ]
    assert (len(rows), rows[0]["player"]) == (60, "'=peek.py:act")
    assert sum(float(row["said"]) for row in rows) / 60 == pytest.approx(found[0]["metrics"]["said"])
    assert "By seat" in cli(*words, "--csv", "seats.csv").stdout
    assert "already exists" in cli(*words, "--csv", "=peek.py").stderr


@pytest.mark.slow
def test_a_metric_never_shares_a_columns_name(cli):
    headings = cli("match", card_toy("loops"), "bot:random").stdout.splitlines()[2]
    assert (headings.split()[1], headings.endswith("won (metric)")) == ("won", True)
