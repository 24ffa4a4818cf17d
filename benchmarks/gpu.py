"""Every test and benchmark that needs an NVIDIA GPU, within 10 minutes.

pip install -e ".[cuda,dev]" && python benchmarks/gpu.py
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from machine import describe, league_rate, profile

import arena

SECONDS, SECONDS_FOR_TESTS = 20, 330
CASES = [
    ("pong", {}, "bot:predictor"),
    ("pong", {"run.precision": "float32"}, "bot:predictor"),
    ("tron", {}, "bot:voronoi"),
    ("tron-population", {}, "bot:voronoi"),
]


def league(name: str, keys: dict[str, str], bot: str, out: Path) -> None:
    ladder = arena.train(name, out=out, time=SECONDS, device="cuda", overrides=keys, progress=True)
    found = {"steps": ladder.steps, "seconds": ladder.seconds, "phases": ladder.phases}
    elo = {player.name: player.elo for player in ladder.players}
    print(f"{name} {keys or ''}: {league_rate(found):,.0f} steps/s ({profile(found)})")
    lead = elo[next(iter(ladder.champions.values()))] - elo[bot]
    print(f"  The champion is {lead:+.0f} Elo from {bot}.", flush=True)


def main() -> int:
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no NVIDIA GPU.")
    began = time.monotonic()
    print(f"{torch.cuda.get_device_name()}; {describe()}")
    with tempfile.TemporaryDirectory() as scratch:
        for number, case in enumerate(CASES):
            try:
                league(*case, Path(scratch, str(number)))
            except (arena.InputError, RuntimeError) as error:  # the tests may still say where
                print(f"{case[0]} failed: {error}")
    tests = [sys.executable, "-m", "pytest", "-m", "gpu", "--numprocesses", "logical", "--maxprocesses", "8"]
    done = subprocess.run(tests, cwd=Path(__file__).resolve().parents[1], timeout=SECONDS_FOR_TESTS)
    print(f"All of it took {time.monotonic() - began:.0f} s.")
    return done.returncode


if __name__ == "__main__":
    sys.exit(main())
