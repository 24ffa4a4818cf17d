"""Lessons, targets, starting from a policy, divergence, and rating a game with one side."""

import json
import time
import tomllib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from helpers import newest, outside, styled, toy, train_toy

import arena
from arena.league.checkpoint import Checkpoint
from arena.league.launch import Launch
from arena.learn.ppo import PPO
from arena.matches.replay import read_header
from arena.matches.results import Results
from arena.runs.folder import Run
from arena.sim.outside.slot import Slot

QUICK = {"main__settings": {"minibatch": 128, "learning_rate": 5e-3}, "main__network__hidden": [16]}
LOCK = f"""
[game]
id = '{toy("lock")}'

[run]
steps = 40_000
matches = 64
ticks = 8
stop_at = {{ metric = "opened", at_least = 0.9 }}

[learners.main]
settings = {{ minibatch = 128 }}
snapshot = {{ every = 2000 }}
"""
LESSONS = """
[[lessons]]
options = { digits = 3 }
until = { mean_return = 0.5, matches = 20 }

[[lessons]]
options = { digits = 4 }
until = { against = "bot:random", score = 0.8 }
"""


@pytest.mark.slow
def test_lessons_open_a_lock_that_training_alone_does_not(cli):
    Path("alone.toml").write_text(LOCK)
    Path("lessons.toml").write_text(LOCK + LESSONS)
    assert json.loads(cli("league", "alone.toml", "--steps", "15k", "--json").stdout)["reached"] is None

    first = cli("league", "lessons.toml", "--out", "run", "--steps", "15k", "--set", "run.stop_at={}")
    assert "Lesson 1 of 2 is passed: main-" in first.stdout
    assert Checkpoint.load(Run(Path("run"))).progress.lesson == 2
    resumed = cli("league", "lessons.toml", "--resume", "run", "--json")
    ladder = json.loads(resumed.stdout)
    assert ("Lesson" in resumed.stderr, ladder["steps"] < 40_000) == (False, True)
    assert ladder["reached"]["marks"].startswith("opened")
    # Ratings were on the league's own lock throughout.
    assert {read_header(path).options["digits"] for path in Path("run/replays").iterdir()} == {12}


def test_a_lesson_with_no_target_lasts_the_whole_run():
    Path("short.toml").write_text(LOCK + "[[lessons]]\noptions = { digits = 3 }")
    assert arena.train("short.toml", out="run").reached.marks.startswith("opened")
    assert Checkpoint.load(Run(Path("run"))).progress.lesson == 0


def test_a_budget_that_rating_has_spent_still_trains_once():
    assert train_toy(toy("relay"), None, run__time=1e-6).steps > 0


def test_a_target_score_stops_the_run_until_it_is_lifted():
    target = {"against": "bot:random", "score": 0.7}
    ladder = train_toy(toy("nim"), 500_000, run__stop_at=target, main__snapshot__every=3000, **QUICK)
    assert ladder.steps < 50_000
    assert arena.train(resume="run", game=toy("nim")).steps == ladder.steps
    lifted = arena.train(
        resume="run", game=toy("nim"), steps=ladder.steps + 500, overrides={"run.stop_at": {}}
    )
    assert lifted.steps >= ladder.steps + 500


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"run__stop_at": {"score": 0.5}}, "a score needs a rival"),
        ({"run__stop_at": {"against": "bot:perfekt", "score": 0.5}}, "Did you mean 'bot:perfect'"),
        ({"run__stop_at": {"metric": "stones"}}, "goes with at_least or at_most"),
        ({"run__stop_at": {"return": 1}}, "Did you mean 'mean_return'"),
        ({"lessons": [{"options": {"size": 3}, "until": {"mean_return": 1}}]}, "lessons.0: nim's options"),
        ({"lessons": [{}, {"until": {"mean_return": 1}}]}, "only the last lesson may"),
        ({"main__algorithm": "dqn", "main__settings__clip": 0.1}, "unknown key 'clip'"),
        ({"main__algorithm": "dqn", "main__network__memory": True}, "no memory"),
        ({"main__network__encoder": "conv"}, "needs an observation with a grid"),
        ({"main__network": {"grey": True, "encoder": "flat"}}, "needs encoder"),
        ({"main__settings__spread": 0.5}, "continuous actions"),
        ({"main__start_from": "nowhere"}, "no run or file"),
        ({"game__workers": 2}, "is for outside envs"),
    ],
)
def test_a_league_that_cannot_work_is_refused_before_anything_is_written(overrides, message):
    with pytest.raises(arena.InputError, match=message):
        train_toy(toy("nim"), 100, **overrides)
    assert not Path("run").exists()


def test_a_learner_starts_from_a_policy_file_and_outlives_it():
    train_toy(toy("relay"), 5000, out="first", **QUICK)
    origin = Path("first/policies/main-1.safetensors")
    train_toy(toy("relay"), 100, main__start_from=str(origin))
    seen = np.eye(7)[2]
    assert arena.load("run:main-0").probabilities(seen) == pytest.approx(
        arena.load(origin).probabilities(seen)
    )
    with pytest.raises(arena.InputError, match="leave out its view and network"):
        train_toy(toy("relay"), 100, out="other", main__start_from=str(origin), main__network__hidden=[9])
    origin.unlink()
    assert arena.train(resume="run", game=toy("relay"), steps=2000).steps >= 2000


@pytest.mark.parametrize(
    ("spoilt", "cause"),
    [("rewards", "paid it a reward"), ("features", "an observation"), ("loss", "learning_rate")],
)
def test_divergence_names_its_cause_and_keeps_the_last_good_checkpoint(spoilt, cause, monkeypatch):
    update = PPO.update

    def spoiling(learner):
        if learner.steps > 2500:
            rollout = learner.rollout
            {
                "rewards": rollout.rewards,
                "features": rollout.kept["features"],
                "loss": rollout.log_probabilities,
            }[spoilt].fill_(np.nan)
        update(learner)

    with monkeypatch.context() as patch:
        patch.setattr(PPO, "update", spoiling)
        with pytest.raises(arena.InputError, match=f"main diverged after .*{cause}"):
            train_toy(toy("relay"), 5000, main__snapshot__every=2000, **QUICK)
    saved = Checkpoint.load(Run(Path("run")))
    assert 2000 <= saved.progress.steps < 3000
    assert all(tensor.isfinite().all() for tensor in saved.ranks[0].values())
    assert arena.train(resume="run", game=toy("relay")).steps >= 5000


def test_duplicate_duels_worked_by_hand():
    seeds, seating = np.array([5, 5, 5, 6, 6, 7]), np.array([[0, 0], [1, 1], [2, 2], [0, 0], [1, 1], [0, 0]])
    returns = np.array([[1, 3], [4, 1], [2, 2], [9, 9], [0, 0], [1, 1]], float)
    outcomes = np.array([[0, 0]] * 4 + [[1, 1], [0, 0]], float)
    duels = Results(seeds, seeds, seating, outcomes, returns, None).duels([0, 0])
    found = [row for row in zip(seeds[duels.match], *duels[1:4], strict=True) if row[1] < row[2]]
    assert (found, len(duels.score)) == ([(5, 0, 1, 0), (5, 0, 2, 0.5), (5, 1, 2, 1), (6, 0, 1, 0)], 8)


@pytest.mark.slow
def test_a_game_with_one_side_has_a_ladder_and_matches(cli):
    ladder = train_toy(outside("Cliff"), 8000, game__teams={"both": ["*"]}, rating__matches=8, **QUICK)
    assert (ladder.players[0].name, bool(ladder.players[0].clearly_above)) == ("main-1", True)
    done = cli("match", outside("Cliff"), newest(), "bot:random", "--matches", 30, "--greedy", "--json")
    ours, theirs = json.loads(done.stdout)["players"]
    assert (ours["wins"] + ours["draws"], theirs["losses"], ours["mean_return"]) == (30, ours["wins"], 2.5)


def test_a_time_budget_cuts_rollouts_and_rating_short(monkeypatch):
    """On a clock that only the env moves: a tick takes a twentieth of a second, and a match 75."""
    now, step = [0.0], Slot.step
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    keys = {"game.workers": 0, "game.teams": {"both": ["*"]}, "run.matches": 2, "run.ticks": 512}
    with closing(Launch.of(None, styled("Long"), "run", None, {}, keys, time=5)) as launch:
        launch.prepare()
        monkeypatch.setattr(Slot, "step", lambda *given: now.insert(0, now.pop() + 0.05) or step(*given))
        ladder = launch.train()
    assert (ladder.steps > 0, 5 < now[0] < 5 * 1.2 + 10) == (True, True)
    assert not any(player.matches for player in ladder.players)


@pytest.mark.slow
def test_numpy_numbers_are_numbers():
    overrides = {
        "learners.main.settings": {"learning_rate": np.float32(0.5), "entropy": np.array([0.25, 0])},
        "learners.main.network.hidden": np.array([4]),
        "run.matches": np.int64(8),
        "rating.matches": np.int32(1),
    }
    arena.train(
        game=toy("quiz"), out="run", steps=np.int64(9), options={"pages": np.int16(3)}, overrides=overrides
    )
    main = tomllib.loads(Path("run/league.toml").read_text())["learners"]["main"]
    assert (main["settings"]["learning_rate"], main["network"]["hidden"]) == (0.5, [4])


BREAKS_LATER = """
from pathlib import Path

def act(observation):
    return {}["gone"] if Path("lit").exists() else observation["action_mask"].argmax()
"""


def test_an_opponent_that_fails_costs_no_training():
    class Light(arena.Callback):
        def on_update(self, status):
            self.steps = status.steps
            Path("lit").touch()

    Path("rival.py").write_text(BREAKS_LATER)
    with pytest.raises(arena.InputError, match=r"(?s)KeyError.*--resume"):
        train_toy(toy("nim"), 10**5, callbacks=[light := Light()], main__opponents={"rival.py:act": 1})
    assert arena.ladder("run").steps == light.steps > 0
