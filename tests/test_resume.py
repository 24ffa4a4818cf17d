"""Nothing is lost: a run that is stopped, however rudely, goes on to the same end."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import SMALL, SMALL_FLAGS, TOYS, files_under, policy_digests, toy, wait_for

import arena
from arena.league import checkpoint, league
from arena.learn.ppo import PPO
from arena.learn.settings import PPOSettings
from arena.players.tensor_file import read_tensors
from arena.runs.folder import Run
from arena.runs.ladder import read_ladder

STEPS = 60_000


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
def test_a_crash_before_any_checkpoint_resumes_to_the_same_end(finished_run, monkeypatch, fatal_save):
    """By then the round's snapshot, results and replays are on disk, and must not count twice."""
    saves, write = iter(range(1, 100)), checkpoint.write_tensors

    def failing(*arguments):
        if next(saves) == fatal_save:
            raise Crash
        write(*arguments)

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

    rates, conclude = [], PPO.conclude
    monkeypatch.setattr(PPO, "conclude", lambda own: rates.append(conclude(own)) or rates[-1])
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


def test_a_run_resumes_after_its_game_gains_an_option(tmp_path):
    (tmp_path / "game.py").write_text(TOYS.read_text())
    arena.train(game="game.py:quiz", out="run", steps=500, overrides=SMALL | {"rating.bots": []})
    (tmp_path / "game.py").write_text(
        TOYS.read_text().replace("    pages:", "    novelty: int = 3\n    pages:")
    )
    with pytest.raises(arena.InputError, match="novelty = 4"):
        arena.train(game="game.py:quiz", resume="run", steps=1500, options={"novelty": 4})
    assert arena.train(game="game.py:quiz", resume="run", steps=1500).steps >= 1500
