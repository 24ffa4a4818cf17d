import os

os.environ.setdefault("OMP_NUM_THREADS", "1")  # the tests run in two processes, and their networks are tiny

import json
import signal
import subprocess
import sys

import pytest
import torch
from helpers import SMALL, SUPPORT
from hypothesis import HealthCheck, settings

import arena
from arena.cli.main import main
from arena.garbage import spare_the_collector
from arena.sim.catalogue import open_game

spare_the_collector()
os.environ["SDL_VIDEODRIVER"] = "dummy"
signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job would ignore it
settings.register_profile("seeded", derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
settings.load_profile("seeded")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not torch.cuda.is_available():
        pytest.skip("no NVIDIA GPU")


@pytest.fixture(autouse=True)
def a_gpu_only_where_asked_for(request, monkeypatch):
    if torch.cuda.is_available() and not request.node.get_closest_marker("gpu"):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def infer_teams_briefly(request, monkeypatch):
    if not request.node.get_closest_marker("infers_teams"):
        monkeypatch.setattr("arena.sim.inference.MOST_DECISIONS", 1000)


@pytest.fixture(scope="session")
def tron():
    return open_game("tron")


@pytest.fixture(scope="session")
def finished_run(tmp_path_factory):
    """A short Tron league. Tests that write to it copy it first."""
    path = tmp_path_factory.mktemp("runs") / "a run, café"
    arena.train("tron", out=path, steps=12_000, overrides=SMALL)
    return path


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and returns it as `subprocess.run` would."""

    def run(*words):
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(word) for word in words])
        return subprocess.CompletedProcess(words, ending.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def match(cli):
    """Runs `arena match`, and returns its players."""

    def play(*words):
        done = cli("match", *words, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["players"]

    return play


@pytest.fixture
def python():
    """Runs a program in a fresh interpreter that can import the tests' modules, and returns its output."""

    def run(program, **environment):
        environment = os.environ | {"PYTHONPATH": str(SUPPORT)} | environment
        done = subprocess.run(
            [sys.executable, "-B", "-c", program],
            env=environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run
