"""A short report on an NVIDIA GPU: how fast the leagues train, and which of its tests pass.

pip install -e ".[cuda,dev]" && python benchmarks/gpu.py [leagues] [tests] [LEAGUE...]    # 5 minutes each
"""

import json
import subprocess
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

import torch
from machine import describe, league_rate, profile

ROOT = Path(__file__).resolve().parents[1]
SECONDS, SECONDS_ALLOWED = 30, 540
SEARCHING = ["--set", "learners.main.algorithm=alphazero"]
LEAGUES: dict[str, list[object]] = {
    "pong": ["pong"],
    "tron": ["tron"],
    "rail": ["rail"],
    "connect-four": [ROOT / "examples/connect_four_search.toml"],
    "battle": ["--game", ROOT / "examples/battle.py:battle", "--option", "units=5"],
    "go": ["--game", ROOT / "examples/go.py:go", *SEARCHING],
}
NOTABLE = ("Simulating", "A CUDA graph")


def output_of(words: list[object], folder: Path) -> subprocess.CompletedProcess[str]:
    """Each has a process of its own, so that a fault in the driver spoils no other."""
    command = [sys.executable, "-m", *map(str, words)]
    try:
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=SECONDS_ALLOWED)
    except subprocess.TimeoutExpired:
        return subprocess.CompletedProcess(command, 1, "", f"It took over {SECONDS_ALLOWED} s.")


def league(name: str, folder: Path) -> bool:
    done = output_of(
        ["arena", "league", *LEAGUES[name], "--device", "cuda", "--time", SECONDS, "--json"], folder
    )
    lines = done.stderr.splitlines()
    if done.returncode:
        print(f"{name}: FAILED", *lines[-4:], sep="\n  ", flush=True)
        return False
    ladder = json.loads(done.stdout)
    elo = {player["name"]: player["elo"] for player in ladder["players"]}
    (champion,), notable = ladder["champions"].values(), [line for line in lines if line.startswith(NOTABLE)]
    figures = f"{league_rate(ladder):,.0f} steps/s ({profile(ladder)}); champion {elo[champion]:+.0f} Elo"
    print(f"{name}: {figures}", *notable, sep="\n  ", flush=True)
    return True


def tests() -> bool:
    words = ["pytest", "-m", "gpu", "-q", "--tb=no", "--numprocesses", "logical", "--maxprocesses", 8]
    done = output_of(words, ROOT)
    failures = [line for line in done.stdout.splitlines() if line.startswith(("FAILED", "ERROR"))]
    print(f"tests: {(done.stdout or done.stderr).splitlines()[-1]}", *failures, sep="\n  ")
    return not done.returncode


def main() -> int:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no NVIDIA GPU.")
    print(f"{torch.cuda.get_device_name()}, numba-cuda {version('numba-cuda')}; {describe()}")
    parts, passed = sys.argv[1:] or ["leagues", "tests"], []
    with tempfile.TemporaryDirectory() as scratch:
        passed += [league(name, Path(scratch)) for name in LEAGUES if {"leagues", name} & set(parts)]
    passed += [tests()] if "tests" in parts else []
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
