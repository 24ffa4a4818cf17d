"""A full disk, a damaged checkpoint, too little memory; and the profile."""

import errno
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import SMALL_FLAGS, policy_digests
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import arena
from arena.league import resources
from arena.runs.folder import Run
from arena.stopwatch import Stopwatch


@pytest.mark.parametrize("good_writes", [3, 4, 7, 9, 12])
@pytest.mark.slow
def test_a_full_disk_is_named_and_the_run_resumes_to_the_same_end(
    cli, finished_run, monkeypatch, good_writes
):
    writes, fsync = iter(range(good_writes)), os.fsync

    def filling(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        done = cli("league", "--out", "run", "--steps", 12_000, *SMALL_FLAGS)
    assert done.returncode == 2
    assert all(words in done.stderr for words in ("run/", "No space left", "--resume run")), done.stderr
    assert not list(Path("run").rglob("*.partial"))
    arena.train(resume="run")
    assert policy_digests(Path("run")) == policy_digests(finished_run)


@pytest.mark.slow
def test_a_database_that_cannot_grow_leaves_the_run_resumable(finished_run):
    """The other run has filled the compiler's cache, whose files are larger than this limit."""

    def small_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    league = ["--out", "run", "--steps", "1000", *SMALL_FLAGS, "--set", "rating.matches=800"]
    # So that a checkpoint fits.
    league += ["--set", "run.matches=16", "--set", "learners.main.settings.optimiser=adam"]
    command = [sys.executable, "-B", "-m", "arena.league", *league]
    done = subprocess.run(command, capture_output=True, text=True, preexec_fn=small_files, timeout=200)
    assert done.returncode == 2, done.stderr
    assert all(words in done.stderr for words in ("results.sqlite", "--resume run")), done.stderr
    assert arena.train(resume="run").steps >= 1000


def test_a_half_written_checkpoint_gives_way_to_the_one_before(cli, finished_run):
    checkpoint = Run(shutil.copytree(finished_run, Path("run"))).checkpoint
    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    assert "Move that file away" in cli("league", "--resume", "run").stderr
    checkpoint.unlink()
    assert arena.train(resume="run", steps=14_000).steps >= 14_000
    assert policy_digests(finished_run).items() < policy_digests(Path("run")).items()


@pytest.mark.parametrize(
    ("keys", "setting"),
    [
        (["run.matches=1000000", "run.ticks=1"], "Lower run.matches."),
        (["run.ticks=4096"], "Lower run.matches or run.ticks."),
        (
            [
                "learners.main.algorithm=dqn",
                "learners.main.settings={buffer=900000000, buffer_megabytes=9000}",
            ],
            "buffer_megabytes.",
        ),
    ],
)
def test_a_league_too_large_for_memory_is_refused_with_the_setting(cli, monkeypatch, keys, setting):
    monkeypatch.setattr(resources, "free_bytes", lambda device: 10**9)
    done = cli("league", "--steps", 1, "--device", "cpu", *(word for key in keys for word in ("--set", key)))
    assert (done.returncode, setting in done.stderr, "1.0 GB is free" in done.stderr) == (2, True, True), (
        done.stderr
    )
    assert not Path("runs").exists()


def test_the_profile_accounts_for_the_run_in_the_output_and_in_tensorboard(cli):
    done = cli("league", "--out", "run", "--steps", 12_000, "--json", *SMALL_FLAGS)
    found, phases = json.loads(done.stdout), ["simulate", "act", "learn", "rate", "save"]
    assert list(found["phases"]) == phases
    assert min(found["phases"].values()) > 0
    assert sum(found["phases"].values()) <= found["seconds"] + 1
    assert all(f"{phase} " in done.stderr for phase in phases)
    assert {f"time/{phase}" for phase in phases} <= set(
        EventAccumulator("run/tensorboard").Reload().Tags()["scalars"]
    )


def test_a_phase_within_another_counts_once(monkeypatch):
    monkeypatch.setattr("time.perf_counter", iter([0, 1, 3, 10]).__next__)
    stopwatch = Stopwatch()
    with stopwatch.timing("rate"), stopwatch.timing("save"):
        pass
    monkeypatch.undo()
    assert stopwatch.seconds == {"rate": 8, "save": 2}
