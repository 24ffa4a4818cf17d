"""Worker processes: they change no result, their failures are reported, and none is left behind."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from helpers import newest, outside, policy_digests, train_toy, wait_for

import arena
from arena.league.league import League
from arena.sim.outside.workers import usual_count

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")


def still_running():
    """The processes that the envs noted."""
    states = []
    for path in Path("pids").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            states.append(Path("/proc", path.name, "stat").read_text().rpartition(") ")[2][0])
    return [state for state in states if state != "Z"]


@pytest.mark.slow
def test_the_number_of_workers_changes_nothing():
    for workers in (0, 3):
        train_toy(outside("Nim"), 1500, out=str(workers), game__workers=workers)
    assert policy_digests(Path("0")) == policy_digests(Path("3"))


@pytest.mark.parametrize(
    ("fault", "messages"),
    [
        (
            "raise",
            ["the game raised ZeroDivisionError at step 3", "outside_toys.py", "in play", "the planted one"],
        ),
        ("die", ["died with exit code 7 at step 3"]),
        ("hang", ["hung for 1 s", "at step 3", "outside_toys.py", "in play"]),
        ("mask", ["outside_toys.py:Faulty: second must act, but its action mask is empty at step 3"]),
    ],
)
@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.slow
def test_a_failure_in_mid_run_names_the_seed_saves_and_leaves_no_process(fault, messages, ranks, monkeypatch):
    Path("pids").mkdir()
    learn = League._learn
    monkeypatch.setattr(League, "_learn", lambda *given: Path("lit").touch() or learn(*given))
    options = {"fault": fault, "fuse": "lit"}
    with pytest.raises(arena.InputError, match=r"seed \d+") as failure:
        train_toy(
            outside("Faulty"),
            10**6,
            options=options,
            game__workers=2 // ranks,
            run__processes=ranks,
            game__step_timeout=1,
        )
    assert [message for message in [*messages, "--resume"] if message not in str(failure.value)] == []
    assert len(list(Path("pids").iterdir())) == 4
    wait_for(lambda: not still_running(), 10)

    monkeypatch.setattr(League, "_learn", learn)
    Path("lit").unlink()
    saved = arena.train(resume="run", game=outside("Faulty"), steps=1).steps
    assert saved > 500
    assert arena.load(newest())


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, -2), (signal.SIGKILL, -9)])
@pytest.mark.slow
def test_a_script_with_no_main_guard_trains_and_its_workers_end_with_it(number, status):
    Path("pids").mkdir()
    Path("script.py").write_text(
        f"import arena\narena.train(game={outside('Faulty')!r}, out='run', time='5m', "
        "options={'fuse': 'unlit'}, overrides={'game.workers': 2})"
    )
    script = subprocess.Popen([sys.executable, "script.py"], start_new_session=True, stderr=subprocess.PIPE)
    try:
        wait_for(lambda: Path("run/policies/main-0.safetensors").exists())
        os.killpg(script.pid, number)  # as a terminal does
        errors = script.communicate(timeout=60)[1].decode()
    finally:
        script.kill()
    assert (script.returncode, "GameError" in errors) == (status, False)
    wait_for(lambda: not still_running(), 10)


@pytest.mark.parametrize(("quota", "workers"), [("max 100000", 8), ("250000 100000", 3), ("50000 100000", 1)])
def test_workers_keep_within_a_containers_quota(monkeypatch, quota, workers):
    Path("cpu.max").write_text(quota)
    monkeypatch.setattr("arena.accel.machine.CONTAINER", Path())
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(8))
    assert usual_count() == workers
