"""`arena check` and `arena new`."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import (
    EXAMPLES,
    SUPPORT,
    card_toy,
    example,
    league_file,
    needs_cuda_extra,
    outside,
    search_toy,
    styled,
    train_toy,
)

import arena
from arena.check import pace, suite
from arena.check.leaks import leaks
from arena.check.resampling import resample_fault
from arena.check.symmetries import check_symmetries
from arena.sim.catalogue import installed_games, open_game

RULES = SUPPORT / "faulty_rules.py"


@pytest.fixture(autouse=True)
def measure_briefly(monkeypatch):
    monkeypatch.setattr(suite, "SECONDS_MEASURED", 0.1)
    monkeypatch.setattr(pace, "ENDLESS_TICKS", 2000)


def check_toy(cli, fault):
    Path("game.toml").write_text(f"[game]\nid = '{outside('Faulty')}'\nworkers = 0")
    return cli("check", "game.toml", *(["--option", f"fault='{fault}'"] if fault else []))


@pytest.mark.parametrize(
    "game",
    [
        *installed_games(),
        *map(example, ["snake", "connect_four", "liars_dice", "goofspiel", "backgammon"]),
        example("hex", "game"),
    ],
)
@pytest.mark.slow
def test_every_built_in_game_and_example_passes(cli, game):
    done = cli("check", game, "--no-cuda", "--json")  # test_cuda.py links them
    report = json.loads(done.stdout)
    assert (done.returncode, report["faults"]) == (0, [])
    assert len(report["seats"]) == len(open_game(game).seats) or not report["matches"]


def test_it_finds_the_first_movers_advantage(cli, monkeypatch):
    monkeypatch.setattr(suite, "SECONDS_MEASURED", 0.5)
    first, second = json.loads(cli("check", example("connect_four"), "--no-cuda", "--json").stdout)["seats"]
    assert first["score"] == pytest.approx(1 - second["score"])
    assert 0.5 < first["low"] < 0.6


@pytest.mark.slow
def test_the_sound_env_passes(cli):
    done = check_toy(cli, None)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "No faults found.")
    assert "agent-steps/s" in done.stdout


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("nan", "second observes NaN at step 3"),
        ("reward", "second is paid NaN at step 3"),
        ("shape", "second has an observation of shape (1,), where its space has (2,) at step 3"),
        ("outside", "second has observation[1] = 101, outside its space's 0 to 100, at step 3"),
        ("mask", "second must act, but its action mask is empty at step 3"),
        ("constant", "first's observation (env-v1) is constant from step 0"),
        ("picture", "first's observation (env-v1) is all black from step 0"),
        (
            "unseeded",
            "first observes something else when the same seed and actions are played again at step 0",
        ),
        ("endless", "first is still playing, in a match that seems never to end, at step 2000"),
        ("raise", "ZeroDivisionError: the planted one"),
    ],
)
@pytest.mark.slow
def test_an_envs_fault_is_named(cli, fault, message):
    done = check_toy(cli, fault)
    assert (done.returncode, message in done.stdout, "1 fault." in done.stdout) == (1, True, True), (
        done.stdout
    )


@pytest.mark.parametrize(
    ("game", "messages"),
    [
        (
            "index",
            ["a bad index with first, second to move at step 3", "# the planted line", 'rules.py", line'],
        ),
        ("view_index", ["a bad index for second at step 3", "# the planted view"]),
        ("nan", ["second observes NaN at step 3"]),
        ("mask", ["second must act, but its action mask is empty at step 3"]),
        ("endless", ["never to end"]),
        ("unseeded", ["does not follow the match's seed", "# the planted draw", "1 fault."]),
        ("unpaid", ["no reward was ever seen", "1 fault."]),
        ("meddling_bot", ["bot:mine changes the match"]),
        ("masked_bot", ["for second at step 3, bot:mine plays 0, which is not legal there"]),
        ("meddling_view", ["a view changes the match"]),
    ],
)
@pytest.mark.slow
def test_a_fault_in_compiled_rules_is_named(cli, game, messages):
    done = cli("check", f"{RULES}:{game}", "--no-cuda")
    assert (done.returncode, [message for message in messages if message not in done.stdout]) == (1, [])
    assert "numba" not in done.stdout.lower()


@pytest.mark.slow
def test_an_env_that_never_pays_is_a_fault(cli):
    done = cli("check", league_file(styled("Unpaid")))
    assert (done.returncode, "no reward was ever seen" in done.stdout) == (1, True)


@needs_cuda_extra
@pytest.mark.slow
def test_code_that_cuda_refuses_is_named():
    command = [sys.executable, "-m", "arena", "check", f"{RULES}:cpu_only"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    assert "CUDA's compiler refuses it: match.cells[0] = math.gcd(match.tick, 6)" in done.stdout


@pytest.mark.parametrize(
    ("game", "line"), [("allocating", "# the planted array"), ("whole_array", "# the planted sum")]
)
@pytest.mark.slow
def test_rules_that_allocate_pass_and_are_told_which_lines_keep_them_off_a_gpu(cli, game, line):
    done = cli("check", f"{RULES}:{game}", "--json")
    advice, source = json.loads(done.stdout)["cuda"], RULES.read_text().splitlines()
    assert (done.returncode, advice["can_run"]) == (0, False)
    assert [source[each["line"] - 1].endswith(line) for each in advice["lines"]] == [True]
    assert (advice["allocations_per_tick"], 0 < advice["share_allocating"] < 1) == (1, True)


@pytest.mark.slow
def test_a_league_refuses_a_fatal_fault_before_it_writes_and_warns_of_the_rest():
    with pytest.raises(arena.InputError, match="a bad index"):
        arena.train(game=f"{RULES}:index", out="run", steps=100)
    with pytest.raises(arena.InputError, match="bot:mine changes the match"):
        arena.train(game=f"{RULES}:meddling_bot", out="run", steps=100)
    assert not Path("run").exists()
    with pytest.warns(UserWarning, match="outside its space"):
        assert train_toy(outside("Faulty"), 100, options={"fault": "outside"}).champions


@pytest.mark.slow
def test_a_new_game_passes_its_own_tests_and_trains(cli):
    assert cli("new", "Coin-Race").returncode == 0
    tests = [sys.executable, "-m", "pytest", "-q", "Coin-Race", "-k", "not faults"]
    assert subprocess.run(tests, capture_output=True, timeout=300).returncode == 0
    assert cli("check", "Coin-Race/coin_race.py:game", "--no-cuda").returncode == 0
    ladder = arena.train("Coin-Race/league.toml", out="run", steps=200_000, device="cpu")
    assert next(player for player in ladder.players if player.kind == "snapshot").clearly_above
    assert (
        cli("new", "Coin-Race").returncode,
        cli("new", "json").returncode,
        cli("new", "2d").returncode,
    ) == (2, 2, 2)


def test_an_installed_package_offers_its_games(cli, monkeypatch, tmp_path):
    cli("new", "plugged")
    Path("plugged/plugged-1.dist-info").mkdir()
    Path("plugged/plugged-1.dist-info/METADATA").write_text("Name: plugged\nVersion: 1")
    entries = "[arena.games]\nplugged-v1 = plugged:game\ncliff-v2 = outside_toys:Cliff"
    Path("plugged/plugged-1.dist-info/entry_points.txt").write_text(entries)
    monkeypatch.syspath_prepend(tmp_path / "plugged")
    assert {"plugged-v1", "cliff-v2"} < {
        game["id"] for game in json.loads(cli("games", "--json").stdout)["games"]
    }
    train_toy("cliff", 100)
    assert arena.train(resume="run", steps=2000).steps >= 2000


@pytest.mark.parametrize(
    ("resample", "fault"),
    [
        ("rightly", None),
        ("nothing", "no way to know match.coin"),
        ("too much", "the view colour-v1 depends on match.colour"),
    ],
)
def test_a_resample_must_deal_again_all_that_is_hidden_and_no_more(resample, fault):
    spec = open_game(search_toy("coin"), {"resample": resample})
    found = next(iter(leaks(spec, [])), resample_fault(spec))
    assert fault in found if fault else found is None


@pytest.mark.slow
def test_pokers_resample_is_sound():
    spec = open_game(f"{EXAMPLES}/poker.py:kuhn")
    assert (resample_fault(spec), leaks(spec, spec.bots)) == (None, [])


@pytest.mark.parametrize(
    ("options", "bots", "culprit"),
    [
        ({}, ["dicer"], None),
        ({}, ["dicer", "peeker"], "bot:peeker"),
        ({"leak": "view"}, [], "the view card-v1"),
        ({"leak": "drawing", "drawing": "by seat"}, [], "the drawing"),
    ],
)
@pytest.mark.slow
def test_what_reads_a_rivals_hand_is_named_with_the_field(options, bots, culprit):
    found = [fault.partition(", which")[0] for fault in leaks(open_game(card_toy("guess"), options), bots)]
    assert found == [f"guess-v1: for north at step 0, {culprit} depends on match.card[1]"] * bool(culprit)


@pytest.mark.slow
def test_a_symmetry_must_hold_in_play():
    assert check_symmetries(open_game(search_toy("noughts"))) == (None, None)
    the_other_way = {"turned": [2, 5, 8, 1, 4, 7, 0, 3, 6]}
    assert (
        "does not hold at step 1" in check_symmetries(open_game(search_toy("noughts"), the_other_way)).fault
    )
    with pytest.raises(arena.InputError, match="each of the 9 actions once"):
        check_symmetries(open_game(search_toy("noughts"), {"turned": [0] * 9}))
