"""Snapshots by the clock and at a stop, and targets that change on resuming."""

import os
import signal
from pathlib import Path

import pytest
from helpers import Listener, policy_digests, toy, train_toy

import arena

NIM = toy("nim")
SMALL = {"run.matches": 64, "run.processes": 1, "rating.matches": 2, "rating.finalists": 1}


@pytest.fixture
def slowly(monkeypatch):
    """A callback, under which each update takes 20 seconds."""
    now = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now[0])
    return Listener(on_update=lambda status: now.__setitem__(0, now[0] + 20))


def snapshots(run="run"):
    return {player.name: player for player in arena.ladder(run).players if player.kind == "snapshot"}


def test_a_slow_league_takes_and_rates_snapshots_by_the_clock(slowly):
    arena.train(game=NIM, out="run", time=200, overrides=SMALL, callbacks=[slowly])
    assert 5 <= len(snapshots()) <= 8
    assert all(player.matches for player in snapshots().values())


def test_a_slow_learner_with_a_gap_of_its_own_has_one_snapshot_by_the_clock(slowly):
    seen = []
    watcher = Listener(on_update=lambda status: seen.append(len(snapshots())))
    keys = SMALL | {"learners.main.snapshot.every": "1B"}
    arena.train(game=NIM, out="run", time=200, overrides=keys, callbacks=[slowly, watcher])
    assert seen[0] == 1 and seen[-1] == len(snapshots()) == 2


def test_under_a_step_budget_the_clock_gives_a_snapshot_and_changes_no_result(slowly):
    seen = set()
    watcher = Listener(on_update=lambda status: seen.update(player.steps for player in snapshots().values()))
    train_toy(NIM, 5000, callbacks=[slowly, watcher])
    assert len(seen) > 3
    train_toy(NIM, 5000, out="quick")
    assert policy_digests(Path("run")) == policy_digests(Path("quick"))
    assert snapshots() == snapshots("quick")


@pytest.mark.parametrize("budget", [{"time": 600}, {"steps": 10**9}])
def test_a_run_that_is_stopped_has_a_snapshot_of_that_moment(budget):
    stop = Listener(on_update=lambda status: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        arena.train(game=NIM, out="run", overrides=SMALL, callbacks=[stop], **budget)
    steps = arena.ladder("run").steps
    assert snapshots()["main-1"].steps == steps > 0
    assert arena.match(NIM, ["run:main-1", "bot:random"], matches=2).matches == 2
    arena.train(resume="run", game=NIM, steps=steps + 1)
    assert (snapshots()["main-1"].steps == steps) == ("time" in budget)
    assert all(player.matches for player in snapshots().values())


@pytest.mark.slow
def test_a_target_may_drop_its_guest_or_name_another_on_resuming():
    for folder in ("one", "two"):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text(
            f"def act(seen):\n    open('{folder}.played', 'w').close()\n    return 0"
        )

    def resume(target, *code):
        Path("one.played").unlink(missing_ok=True)
        steps = arena.ladder("run").steps + 1000
        return arena.train(resume="run", game=NIM, steps=steps, overrides={"run.stop_at": target}, code=code)

    target = {"against": "one/mine.py:act", "score": 0, "matches": 4}
    assert train_toy(NIM, 1000, run__stop_at=target).reached
    assert resume({}, "one/mine.py:act").reached is None
    assert resume(target | {"against": "two/mine.py:act"}).reached
    assert Path("two.played").exists() and not Path("one.played").exists()
    ladder = resume(target | {"against": "run:main-1"}, "two/mine.py:act")
    assert ladder.reached
    guests = [player for player in ladder.players if player.kind == "guest"]
    assert len({player.name for player in guests}) == 3 and all(player.matches for player in guests)


def test_an_opponent_still_plays_once_its_namesake_is_no_longer_the_target():
    for folder in ("one", "two"):
        Path(folder).mkdir()
        Path(folder, "mine.py").write_text("def act(seen): return 0")
    target = {"against": "two/mine.py:act", "score": 0, "matches": 4}
    keys = {"run.stop_at": target, "learners.main.opponents": {"one/mine.py:act": 1}}
    steps = arena.train(game=NIM, out="run", steps=500, overrides=SMALL | keys).steps
    Path("one/mine.py").write_text("def act(seen):\n    open('played', 'w').close()\n    return 0")
    in_training = []
    watcher = Listener(on_update=lambda status: in_training.append(Path("played").exists()))
    code = ["one/mine.py:act", "two/mine.py:act"]
    overrides = {"run.stop_at": {}}
    arena.train(
        resume="run", game=NIM, steps=steps + 500, overrides=overrides, code=code, callbacks=[watcher]
    )
    assert in_training[0]
