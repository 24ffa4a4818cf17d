"""What a pool of 500 snapshots costs, beside one of 50: peak memory, and the time of a refit.

python benchmarks/large_pool.py    # about 15 minutes
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

from machine import arena_json, describe

from arena.runs.diagnosis import diagnose
from arena.runs.folder import Run
from arena.runs.ladder import ladder_of

STEPS_A_SNAPSHOT = 50_000  # one for each update
# Rating keeps no share, so each snapshot brings as many results as it would in a long run.
KEYS = [f"learners.main.snapshot.every={STEPS_A_SNAPSHOT}", "rating.share=1", 'rating.bots=["hugger"]']


def main() -> None:
    print(describe())
    with tempfile.TemporaryDirectory() as scratch:
        for snapshots, begin in (
            (50, ["--out", "run", *(f"--set={key}" for key in KEYS)]),
            (500, ["--resume", "run"]),
        ):
            arena_json("league", *begin, "--steps", snapshots * 57_500, folder=Path(scratch))
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (
                1 if sys.platform == "darwin" else 1024
            )
            began = time.perf_counter()
            ledger = Run(Path(scratch, "run")).database.ledger()
            ladder, fitted = ladder_of(ledger), time.perf_counter()
            diagnose(ledger, ladder)
            print(
                f"{len(ledger.snapshots('player'))} snapshots, {len(ledger.evidence.score):,} results: "
                f"peak {peak / 1e9:.3f} GB; reading and refitting {fitted - began:.2f} s; "
                f"diagnosis {time.perf_counter() - fitted:.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
