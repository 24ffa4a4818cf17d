"""Nothing is lost: a run that is stopped, however rudely, goes on to the same end."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

import numpy as np
import pytest
from helpers import (
    SMALL,
    SMALL_FLAGS,
    TOYS,
    files_under,
    newest,
    policy_digests,
    styled,
    toy,
    train_toy,
    wait_for,
)

import arena
from arena.league import checkpoint, league
from arena.learn.ppo_settings import PPOSettings
from arena.learn.trainer import Trainer
from arena.nn.tensor_file import read_tensors
from arena.runs.folder import Run
from arena.runs.ladder import read_ladder

STEPS = 60_000
OUTSIDE_TOYS = TOYS.with_name("outside_toys.py")


def ending(run):
    """All that a run leaves, bar its timings."""
    run = Path(run)
    tensors = read_tensors(run / "checkpoint.safetensors", "checkpoint", checkpoint.CHECKPOINT_FORMAT)[1]
    return (
        policy_digests(run),
        replace(read_ladder(Run(run).database), seconds=0),
        {name: tensor.numpy().tobytes() for name, tensor in tensors.items()},
        sorted(path.name for path in (run / "replays").iterdir()),
    )


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    path = tmp_path_factory.mktemp("unbroken")
    arena.train("tron", out=path, steps=STEPS, overrides=SMALL)
    return ending(path)


@contextmanager
def training(*flags):
    command = [sys.executable, "-m", "arena.league", "--out", "run", *flags, *SMALL_FLAGS]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            wait_for(lambda: Path("run/policies/main-2.safetensors").exists() or process.poll() is not None)
            yield process
        finally:
            process.kill()


@pytest.mark.parametrize(("name", "code"), [("SIGINT", 130), ("SIGTERM", 143), ("SIGKILL", -9)])
@pytest.mark.slow
def test_a_signalled_run_resumes_to_the_same_end(unbroken, name, code):
    with training("--steps", str(STEPS)) as process:
        process.send_signal(getattr(signal, name))
        output = process.communicate(timeout=60)[0]
    assert process.returncode == code
    assert "Traceback" not in output
    assert ("arena league --resume run" in output) == (name != "SIGKILL")
    assert 0 < read_ladder(Run(Path("run")).database).steps < STEPS
    arena.train(resume="run")
    assert ending("run") == unbroken


class Crash(Exception):
    pass


@pytest.mark.parametrize("fatal_save", [1, 2, 3, 5, 6])
@pytest.mark.slow
def test_a_crash_before_any_checkpoint_resumes_to_the_same_end(finished_run, monkeypatch, fatal_save):
    """By then the round's snapshot, results and replays are on disk, and must not count twice."""
    saves, write = iter(range(1, 100)), checkpoint.write_tensors

    def failing(*arguments, **named):
        if next(saves) == fatal_save:
            raise Crash
        write(*arguments, **named)

    monkeypatch.setattr(checkpoint, "write_tensors", failing)
    with pytest.raises(Crash):
        arena.train("tron", out="run", steps=12_000, overrides=SMALL)
    arena.train(resume="run")
    assert ending("run") == ending(finished_run)


def test_turn_based_matches_resume_in_the_middle_of_a_turn(monkeypatch):
    settings = {"game": toy("nim"), "steps": 5000, "overrides": SMALL | {"rating.bots": [], "run.ticks": 3}}
    arena.train(out="whole", **settings)
    learn = league.League._learn

    def interrupting(self, results):
        if self.progress.rollouts == 7:
            os.kill(os.getpid(), signal.SIGINT)
            os.kill(os.getpid(), signal.SIGINT)  # as `timeout` does
        return learn(self, results)

    monkeypatch.setattr(league.League, "_learn", interrupting)
    with pytest.raises(KeyboardInterrupt):
        arena.train(out="broken", **settings)
    assert read_ladder(Run(Path("broken")).database).steps > 0
    with pytest.raises(arena.InputError, match=r"runs no code.*--game"):
        arena.train(resume="broken")
    arena.train(resume="broken", game=toy("nim"))
    assert ending("broken") == ending("whole")


@pytest.mark.slow
def test_a_second_writer_is_refused_and_a_reader_is_not(cli):
    with training("--time", "10m") as process:
        refused = cli("league", "--resume", "run")
        assert (refused.returncode, "another process" in refused.stderr) == (2, True)
        assert "main-1" in cli("ladder", "run").stdout
        assert process.poll() is None


def test_a_larger_budget_extends_a_run_while_its_schedules_hold(finished_run, monkeypatch):
    shutil.copytree(finished_run, "run")
    arena.train(resume="run")
    assert ending("run") == ending(finished_run)

    rates, take_metrics = [], Trainer.take_metrics
    monkeypatch.setattr(Trainer, "take_metrics", lambda own: rates.append(take_metrics(own)) or rates[-1])
    assert arena.train("tron", resume="run", steps=16_000, overrides=SMALL).steps >= 16_000
    assert [rate["learning_rate"] for rate in rates] == pytest.approx(
        [PPOSettings().learning_rate[1]] * len(rates)
    )
    assert policy_digests(finished_run).items() < policy_digests(Path("run")).items()


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--out", "run"], "already holds a run"),
        (["--resume", "run", "--seed", "5"], "run.seed = 5"),
        (["--resume", "run", "--option", "size=9"], "game.options.size = 9"),
        (["--resume", "run", "--out", "other"], "its own folder"),
        (["run"], "--resume run"),
    ],
)
def test_a_run_is_never_overwritten_or_changed(cli, finished_run, flags, complaint):
    shutil.copytree(finished_run, "run")
    before = files_under(".")
    done = cli("league", *flags)
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert files_under(".") == before


@pytest.mark.parametrize(
    ("harm", "complaint"),
    [
        (lambda run: run.checkpoint.write_bytes(run.checkpoint.read_bytes()[:-9]), "damaged"),
        (lambda run: (run.checkpoint.unlink(), run.previous_checkpoint.unlink()), "is missing"),
        (lambda run: run.database.path.write_text("not a database" * 20), "damaged"),
        (lambda run: run.policy_file("main-1").unlink(), "main-1"),
        (lambda run: run.league_file.write_text(run.league_file.read_text().replace("16,", "32,")), "hidden"),
    ],
)
def test_a_damaged_run_is_refused_and_left_alone(cli, finished_run, harm, complaint):
    shutil.copytree(finished_run, "run")
    harm(Run(Path("run")))
    before = files_under(".")
    done = cli("league", "--resume", "run", "--steps", "20000")
    assert (done.returncode, complaint in done.stderr) == (2, True), done.stderr
    assert files_under(".") == before


@pytest.mark.slow
def test_a_run_resumes_after_its_game_gains_an_option(tmp_path):
    (tmp_path / "game.py").write_text(TOYS.read_text())
    arena.train(game="game.py:quiz", out="run", steps=500, overrides=SMALL | {"rating.bots": []})
    (tmp_path / "game.py").write_text(
        TOYS.read_text().replace("    pages:", "    novelty: int = 3\n    pages:")
    )
    with pytest.raises(arena.InputError, match="novelty = 4"):
        arena.train(game="game.py:quiz", resume="run", steps=1500, options={"novelty": 4})
    assert arena.train(game="game.py:quiz", resume="run", steps=1500).steps >= 1500


@pytest.mark.slow
def test_a_stopped_run_plays_as_its_last_checkpoint(cli, monkeypatch):
    learn = league.League._learn

    def crashing(self, results):
        if self.progress.rollouts == 12:
            raise Crash
        return learn(self, results)

    monkeypatch.setattr(league.League, "_learn", crashing)
    with pytest.raises(Crash):
        train_toy(toy("relay"), 10**6, run__checkpoint_every=1e-6, main__settings__learning_rate=0.01)
    chances = {
        name: arena.load(f"run{name}").probabilities(np.eye(7)[2])[1]
        for name in ("", ":latest", ":main", ":main-0")
    }
    assert chances.pop(":main-0") < 0.6 < 0.8 < min(chances.values()) == max(chances.values())
    assert "its last checkpoint" in cli("ladder", "run").stdout


def test_a_run_does_not_end_on_an_early_champion_for_want_of_matches():
    ladder = train_toy(toy("nim"), 6000, main__snapshot__every=1000, rating__matches=1, rating__finalists=0)
    assert f"run:{ladder.champions['player']}" == newest()


@pytest.mark.parametrize(
    ("game", "source", "old", "new", "complaint"),
    [
        ("nim", TOYS, "# Turns and masks.", "# Turns.\n\n#", None),
        ("nim", TOYS, "mover = 0 if match.acting[0] else 1", "mover = 1 - match.acting[0]", None),
        ("nim", TOYS, "match.reward[1 - mover] = 1, -1", "match.reward[1 - mover] = 1, 0", "the rewards"),
        ("nim", TOYS, "match.outcome[mover] = 1", "match.outcome[mover] = -1", "the outcomes"),
        ("nim", TOYS, "out[match.stones] = 1", "out[11 - match.stones] = 1", "sees in stones-v1"),
        ("nim", TOYS, "max(match.stones % 4, 1) - 1", "0", "bot:perfect"),
        ("Cliff", OUTSIDE_TOYS, "Jumping pays", "A jump pays", None),
        ("Cliff", OUTSIDE_TOYS, "1.0 if action else 0.5", "1.0 if action else 0.4", "the rewards"),
    ],
)
@pytest.mark.slow
def test_a_run_resumes_only_on_rules_that_behave_alike(game, source, old, new, complaint):
    Path("game.py").write_text(source.read_text())
    keys = {"run.matches": 16, "rating.matches": 2} | ({"game.workers": 0} if game == "Cliff" else {})
    arena.train(game=f"game.py:{game}", out="run", steps=100, overrides=keys)
    assert old in source.read_text()
    Path("game.py").write_text(source.read_text().replace(old, new))
    before = files_under("run")
    with (
        pytest.raises(arena.InputError, match=f"{complaint}.*start_from=run:main")
        if complaint
        else nullcontext()
    ):
        arena.train(game=f"game.py:{game}", resume="run", steps=5000)
    assert (files_under("run") == before) == bool(complaint)


@pytest.mark.slow
def test_a_change_that_only_good_play_reaches_is_noticed_too():
    styles = Path(styled("Guess").rpartition(":")[0])
    source = f"from {styles.stem} import Guess\n" + dedent("""
        class Streak(Guess):
            length = 24
            def pay(self, hits):
                self.hits = sum(hits.values()) + (self.clock > 1 and self.hits)
                return dict.fromkeys(hits, sum(hits.values()) + 5 * (self.hits > 42))
    """)
    Path("game.py").write_text(source)
    train_toy("game.py:Streak", 20_000, main__settings__learning_rate=0.01, main__settings__discount=0)
    Path("game.py").write_text(source.replace("5 *", "50 *"))
    with pytest.raises(arena.InputError, match="the match in run/replays"):
        arena.train(game="game.py:Streak", resume="run", steps=30_000)


def test_a_run_deletes_only_the_replays_that_it_wrote(cli, finished_run):
    shutil.copytree(finished_run, "run")
    own = set(Path("run/replays").iterdir())
    cli("match", "tron", "run", "bot:random", "--matches", 3, "--record", "run/replays")
    cli(
        "exploit",
        "tron",
        "bot:random",
        "--steps",
        1,
        "--matches",
        2,
        "--set",
        "run.matches=8",
        "--out",
        "run/exploit",
    )
    shutil.copy(max(own), "run/replays/0099-my-favourite.replay")
    theirs = {path: content for path, content in files_under("run/replays").items() if path not in own}
    assert Path(json.loads(cli("watch", "run", "--export", "end.png", "--json").stdout)["replay"]) in own
    arena.train(resume="run", steps=14_000, overrides={"run.replay_megabytes": 0})
    assert (len(theirs), files_under("run/replays")) == (4, theirs)


def test_runs_of_one_name_keep_their_highlights_apart(cli, finished_run):
    for folder in ("one/run", "two/run"):
        shutil.copytree(finished_run, folder)
    for folder in ("one/run", "two/run", "one/run"):
        assert cli("league", "--resume", folder).returncode == 0
    assert sorted(path.name for path in Path("replays").iterdir()) == ["run", "run (2)"]
