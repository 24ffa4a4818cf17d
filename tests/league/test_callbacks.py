"""Callbacks, and what `arena.train` shows and returns."""

import json
import shutil
from dataclasses import asdict
from pathlib import Path

import pytest
from helpers import EXAMPLES, Listener, toy, train_toy

import arena
from arena.league import display


def test_a_callback_hears_of_each_update_and_snapshot_and_of_the_end():
    updates, snapshots, ends = [], [], []
    listener = Listener(on_update=updates.append, on_snapshot=snapshots.append, on_finish=ends.append)
    result = train_toy(toy("nim"), 3000, callbacks=[listener], main__snapshot__every=1000)
    steps = [status.steps for status in updates]
    assert (steps == sorted(set(steps)), steps[-1]) == (True, result.steps)
    assert {"main/policy_loss", "main/return", "elo/main", "elo/bot:random"} <= updates[-1].metrics.keys()
    names = sorted(player.name for player in result.players if player.kind == "snapshot")
    assert [status.snapshot for status in snapshots] == names
    assert arena.load(f"{snapshots[-1].run}:{snapshots[-1].snapshot}").view
    assert [status.ladder.champions for status in ends] == [result.champions]


def test_stopping_holds_the_final_and_the_run_can_go_on():
    listener = Listener(on_update=lambda status: status.steps > 1000 and status.stop())
    result = train_toy(toy("nim"), 1_000_000, callbacks=[listener])
    assert 1000 < result.steps < 2000
    assert max(player.steps or 0 for player in result.players if player.matches) == result.steps
    assert arena.train(game=toy("nim"), resume="run", steps=3000).steps >= 3000


def test_a_callbacks_own_error_reaches_the_caller_and_costs_no_training(cli):
    def failing(status):
        if status.steps > 1000:
            raise KeyError(status.steps)

    with pytest.raises(KeyError) as raised:
        train_toy(toy("nim"), 5000, callbacks=[Listener(on_update=failing)])
    assert json.loads(cli("ladder", "run", "--json").stdout)["steps"] == raised.value.args[0]


def test_a_league_files_callback_is_found_beside_it_and_runs_on_resuming_only_when_named(cli):
    Path("home").mkdir()
    shutil.copy(EXAMPLES / "tracker.py", "home")
    Path("home/mine.toml").write_text(f"""
        game.id = '{toy("nim")}'
        run = {{ matches = 64, callbacks = [{{ name = "tracker.py:Tracker", options.file = "kept" }}] }}
    """)
    assert (
        "--code home/tracker.py:Tracker" in cli("league", "home/mine.toml", "--steps=500", "--out=run").stdout
    )
    resume = ["league", "--resume", "run", "--game", toy("nim")]
    assert "--code home/tracker.py:Tracker" in cli(*resume).stderr
    for steps, words, tracked in [
        (1500, ["--code", "home/tracker.py:Tracker"], True),
        (2500, ["--set", "run.callbacks=[]"], False),
    ]:
        assert cli(*resume, "--steps", steps, *words).returncode == 0
        assert (json.loads(Path("run/kept").read_text().splitlines()[-1])["steps"] >= steps) == tracked


@pytest.mark.parametrize(
    ("callback", "complaint"),
    [
        ("Tracker", "FILE.py:CLASS"),
        ("pathlib:Path", "subclass of arena.Callback"),
        ({"name": f"{EXAMPLES}/tracker.py:Tracker", "options": {"fiel": "x"}}, "fiel"),
    ],
)
def test_a_bad_callback_is_refused_before_anything_is_written(callback, complaint):
    with pytest.raises(arena.InputError, match=complaint):
        train_toy(toy("nim"), 100, run__callbacks=[callback])
    assert not Path("run").exists()


def test_train_returns_every_field_of_the_json(cli):
    result = train_toy(toy("nim"), 1000, run__stop_at={"against": "bot:random", "score": 0.01})
    printed = json.loads(cli("league", "--resume", "run", "--game", toy("nim"), "--json").stdout)
    timed = {"seconds": 0, "phases": 0, "rating_seconds": 0}
    assert asdict(result) | timed == printed | timed
    assert (result.run, result.reached.player, sum(each.nash_weight for each in result.players)) == (
        "run",
        "main-1",
        pytest.approx(1),
    )


def test_train_shows_progress_only_to_someone_who_can_see_it(capsys, monkeypatch):
    monkeypatch.setattr(display, "SECONDS_MEASURED", 0)
    train_toy(toy("nim"), 3000, "piped")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(display, "SECONDS_A_REFRESH", 0)
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    train_toy(toy("nim"), 3000, "seen")
    printed, shown = capsys.readouterr()
    assert (printed, "steps/s" in shown, "Simulating and learning" in shown) == ("", True, True)
