"""How many ranks share a league, and starting those of our own."""

import os
import subprocess
import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from arena.errors import InputError
from arena.league.memory import bytes_needed
from arena.league.plan import Plan
from arena.league.ranks.torchrun import joined, launched_rank
from arena.learn.rank import ALONE, PipedRank, Rank
from arena.sim.devices import CPU, Devices
from arena.sim.machine import free_bytes

FEWEST_SEATS_A_PROCESS = 512  # with fewer, a tick is mostly Python's overhead, which sharing does not shrink
# Parameters. On an outside env's small batches, more threads only take cores from its workers.
SMALL_NETWORK = 300_000


def share_out(plan: Plan, devices: Devices, before: int | None = None) -> Devices:
    """Among processes and threads. Single-threaded processes scale better than torch's threads.

    A run that resumes keeps the number that it had `before` if it can, and so its matches in progress.
    """
    config, launched = plan.config, launched_rank()
    most = config.run.matches // config.pairings()
    if launched:
        devices = replace(devices, processes=launched.of)
    elif devices.learning == CPU and _may_start_processes(plan):
        worthwhile = (
            config.run.matches * len(plan.setup.seats) // FEWEST_SEATS_A_PROCESS * plan.setup.compiled
        )
        usual = max(min(devices.threads, before or worthwhile, most), 1)
        while usual > 1 and bytes_needed(plan, replace(devices, processes=usual)) > free_bytes(CPU):
            usual -= 1
        processes = config.run.processes or usual
        devices = replace(devices, processes=processes, threads=max(devices.threads // processes, 1))
    if devices.processes > most:
        raise InputError(
            f"run.matches: must be at least {devices.processes * config.pairings()}, "
            f"as each of {devices.processes} processes plays every opponent of every learner."
        )
    networks = [policy.network for policy in plan.policies.values()]
    largest = max(sum(weights.numel() for weights in own.parameters()) for own in networks)
    small = largest < SMALL_NETWORK and not any(own.senses.grids for own in networks)
    return replace(devices, threads=1) if plan.setup.pace and small else devices


def _may_start_processes(plan: Plan) -> bool:
    """Another process cannot import this one's `__main__`, and Windows cannot hand it a pipe."""
    named = any(reference.startswith("__main__:") for reference in (plan.config.game.id, *plan.code))
    return not named and os.name == "posix"


class Muster:
    """The leader's side. Its own followers start at once, so that they load while the game is checked."""

    def __init__(self, devices: Devices) -> None:
        self._pipes: list[Connection] = []
        self._followers: list[subprocess.Popen[bytes]] = []
        settings = {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "OMP_NUM_THREADS": str(devices.threads),
        }
        for number in range(1, 1 if launched_rank() else devices.processes):
            ours, theirs = Pipe()
            place = map(str, (number, devices.processes, theirs.fileno()))
            with theirs:
                follower = subprocess.Popen(
                    [sys.executable, "-P", "-m", "arena.league.ranks.follower", *place],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,  # the leader has said whatever the game prints
                    pass_fds=[theirs.fileno()],
                    env=os.environ | settings,
                    start_new_session=True,  # out of reach of Ctrl-C
                )
            self._pipes.append(ours)
            self._followers.append(follower)

    def assembled(self) -> AbstractContextManager[Rank]:
        if self._pipes:
            return nullcontext(PipedRank(0, 1 + len(self._pipes), self._pipes))
        return joined(launched_rank() or ALONE)

    def close(self) -> None:
        for follower, pipe in zip(self._followers, self._pipes, strict=True):
            with follower, pipe:
                follower.kill()
