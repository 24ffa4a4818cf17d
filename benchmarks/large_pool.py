"""What a pool of 500 snapshots costs, beside one of 50: peak memory, and the time of a refit.

python benchmarks/large_pool.py    # about 3 minutes

A short Tron run is padded to each size with copies of its last snapshot, each with 600 made-up results. It is
then resumed for 20 more snapshots, with no limit on rating, and with opponents from the whole pool.
"""

import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from machine import arena_json, describe

from arena.evaluation.diagnosis import diagnose
from arena.matches.results import Results
from arena.runs.folder import Run
from arena.runs.ladder import ladder_of
from arena.sim.catalogue import open_game

STEPS_A_SNAPSHOT, RESUMED, RIVALS, MATCHES = 110_000, 20, 10, 60
KEYS = [
    f"learners.main.snapshot.every={STEPS_A_SNAPSHOT - 10_000}",
    "rating.share=1",
    'rating.bots=["hugger"]',
]


def pad(run: Run, snapshots: int) -> None:
    random, spec, members = np.random.default_rng(0), open_game("tron"), run.database.members()
    for number in range(sum(member.kind == "snapshot" for member in members), snapshots):
        shutil.copy(run.policy_file(members[-1].name), run.policy_file(f"main-{number}"))
        run.database.add_members([members[-1]._replace(name=f"main-{number}")])
        rivals = random.integers(len(members), size=RIVALS).repeat(MATCHES)
        seating = np.c_[rivals, np.full_like(rivals, len(members))]
        seating[::2] = seating[::2, ::-1]
        seeds, outcomes = random.integers(2**52) + np.arange(len(rivals)) // 2, random.random(seating.shape)
        results = Results(seeds, seeds * 0 + 60, seating, outcomes, outcomes, outcomes[..., None])
        run.database.add_results(members[-1].round, results, spec)
        members = run.database.members()


def main() -> None:
    print(describe())
    for snapshots in (50, 500):
        with tempfile.TemporaryDirectory() as scratch:
            folder, run = Path(scratch), Run(Path(scratch, "run"))
            arena_json(
                "league", "--out", "run", "--steps", 1, *(f"--set={key}" for key in KEYS), folder=folder
            )
            pad(run, snapshots - RESUMED)
            arena_json("league", "--resume", "run", "--steps", RESUMED * STEPS_A_SNAPSHOT, folder=folder)
            peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (
                1 if sys.platform == "darwin" else 1024
            )
            opened, clock = Run(run.path), [time.perf_counter()]
            for _ in range(2):  # a league reads each result once, so its refits are as the second
                ladder = ladder_of(ledger := opened.database.ledger())
                clock.append(time.perf_counter())
            diagnose(ledger, ladder)
            first, refit, diagnosis = np.diff([*clock, time.perf_counter()])
            print(
                f"{len(ledger.snapshots('player'))} snapshots, {len(ledger.evidence.score):,} results: "
                f"peak {peak / 1e9:.3f} GB; reading and fitting {first:.2f} s; refit {refit:.2f} s; "
                f"diagnosis {diagnosis:.2f} s",
                flush=True,
            )


if __name__ == "__main__":
    main()
