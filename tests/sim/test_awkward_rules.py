"""Rules that go wrong late, never end, pay nothing or are very large."""

from contextlib import closing
from pathlib import Path

import pytest
from helpers import SUPPORT, newest, train_toy

import arena
from arena.config.plan import plan_league

FILE = SUPPORT / "awkward_rules.py"


def awkward(name):
    return f"{FILE}:{name}"


def line_of(comment, text=None):
    lines = (text or FILE.read_text()).splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"# the {comment}"))


def test_a_bad_index_that_only_a_trained_policy_reaches_stops_the_run_at_its_line():
    with pytest.raises(arena.InputError, match=rf"(?s)bad index.*line {line_of('field')}, in climb_and_mark"):
        train_toy(awkward("late_field"), 100_000, rating__bots=[])
    assert arena.ladder("run").players


@pytest.mark.parametrize("what", ["tuple", "view", "bot"])
def test_indices_are_checked_in_every_part_of_a_game_wherever_it_is_played(what):
    with pytest.raises(arena.InputError, match=rf"(?s)bad index.*line {line_of(what)},"):
        arena.match(awkward(f"late_{what}"), ["bot:peek" if what == "bot" else lambda seen: 0], matches=1)


def test_the_line_is_right_after_an_edit_that_compiles_nothing():
    for text in (
        FILE.read_text(),
        FILE.read_text().replace("    climb(match)\n", "    climb(match)\n\n    # more\n"),
    ):
        Path("rules.py").write_text(text)
        env = arena.make("rules.py:late_field")
        env.reset(seed=0)
        with pytest.raises(arena.InputError, match=rf'rules.py", line {line_of("field", text)},'):
            for _ in range(13):
                env.step({"solo": 0})


def test_a_match_that_good_play_never_ends_times_out_and_the_limit_is_named(monkeypatch):
    with pytest.warns(UserWarning, match="2 of 2 matches timed out after 10,000 ticks.*max_ticks"):
        result = arena.match(awkward("staring"), ["bot:still", "bot:still"], matches=2)
    assert [player.draws for player in result.players] == [2, 2]


def test_rules_that_pay_nothing_are_paid_their_outcome():
    still, random = arena.match(awkward("staring"), ["bot:still", "bot:random"], matches=10).players
    assert (still.mean_return, random.mean_return) == (1, -1)
    train_toy(awkward("safe"), 20_000)
    assert arena.match(awkward("safe"), [newest()], greedy=True).players[0].metrics["opened"] == 1


@pytest.mark.parametrize("costs", [False, True])
@pytest.mark.slow
def test_a_search_with_no_rival_aims_at_the_outcome(costs):
    result = arena.match(awkward("safe"), ["search:200:bot:random"], matches=20, options={"costs": costs})
    assert result.players[0].metrics["opened"] == 1


@pytest.mark.parametrize(
    ("name", "status"),
    [("true_mirror", 0), ("false_mirror", 1), ("true_hidden", 0), ("false_hidden", 1), ("too_hidden", 0)],
)
@pytest.mark.slow
def test_a_symmetry_is_checked_through_chance(cli, monkeypatch, name, status):
    monkeypatch.setattr("arena.check.suite.SECONDS_MEASURED", 0.01)
    done = cli("check", awkward(name), "--no-cuda")
    assert (done.returncode, "symmetry 1" in done.stdout + done.stderr) == (status, bool(status))
    assert ("was not checked" in done.stdout + done.stderr) == (name == "too_hidden")


@pytest.mark.parametrize(
    ("options", "matches"),
    [({}, 4096), ({"actions": 5000}, 256), ({"record": 10**6}, 64), ({"observed": 30_000}, 512)],
)
def test_a_large_game_plays_fewer_matches_at_once(options, matches):
    keys = {
        "game.id": awkward("sized"),
        "game.options": options,
        "run.device": "cpu",
        "run.equilibrium": False,
    }
    with closing(plan_league(None, keys)) as plan:
        assert plan.config.run.matches == matches
        assert plan.settings("main").minibatch == max(2 * matches, 256)


@pytest.mark.slow
def test_a_timed_search_leaves_a_long_rollout_and_plays_its_bots_move(monkeypatch):
    """Each reading of this clock takes a millisecond, so the search has only ten."""
    readings = iter(range(10**9))
    monkeypatch.setattr("time.perf_counter", lambda: next(readings) / 1000)
    env = arena.make(awkward("marathon"))
    env.reset(seed=0)
    player = arena.load("search:10ms:bot:ponder", seed=0)
    assert [player.choose(env, "solo") for _ in range(3)] == [2, 2, 2]


@pytest.mark.parametrize(
    "access", ["match.cells.flat[match.tick] = 1", "match.reward[0] = match.cells.flat[9]"]
)
def test_an_index_into_a_flat_array_is_checked(access):
    Path("rules.py").write_text(
        f"from awkward_rules import CLOCK, SOLO, game, nothing, np\ndef step(match):\n    {access}\n"
        "    match.cells.flat[0], match.over = match.cells.flat[8], match.tick == 12\n"
        "flat = game('flat', seats=SOLO, fields={'cells': (np.int8, (3, 3))}, start=nothing, step=step, "
        "views=CLOCK)"
    )
    with pytest.raises(arena.InputError, match=r"(?s)bad index.*line 3,"):
        arena.match("rules.py:flat", "bot:random", matches=1)
