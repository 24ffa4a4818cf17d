"""Bringing the ranks together: those that torchrun started, or processes of our own on this machine."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch
from uuid import uuid4

import torch
from torch import distributed

from arena.errors import InputError
from arena.league.memory import bytes_needed
from arena.league.plan import Plan
from arena.learn.rank import ALONE, Rank, RankLost
from arena.sim.devices import CPU, Devices
from arena.sim.machine import free_bytes

FEWEST_SEATS_A_PROCESS = 512  # with fewer, a tick is mostly Python's overhead, which sharing does not shrink
# Parameters. On an outside env's small batches, more threads only take cores from its workers.
SMALL_NETWORK = 300_000
READY = "ready"


def launched_rank() -> Rank | None:
    """This process's, if torchrun started it."""
    launched = "TORCHELASTIC_RUN_ID" in os.environ
    return Rank(int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])) if launched else None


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
    """Torch has one default group a process, and another process cannot import this one's `__main__`."""
    named = any(reference.startswith("__main__:") for reference in (plan.config.game.id, *plan.code))
    free = distributed.is_available() and not distributed.is_initialized()
    return free and not named and os.name == "posix" and threading.current_thread() is threading.main_thread()


class Muster:
    """The leader's side. Its own followers start at once, so that they load while the game is checked."""

    def __init__(self, devices: Devices) -> None:
        self._loopback = {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
        settings = {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "OMP_NUM_THREADS": str(devices.threads),
        }
        self._followers = [
            subprocess.Popen(
                [sys.executable, "-P", "-m", "arena.league.ranks.follower"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=os.environ | settings | self._loopback,
                start_new_session=True,  # out of reach of Ctrl-C
            )
            for _ in range(0 if launched_rank() else devices.processes - 1)
        ]

    @contextmanager
    def assembled(self) -> Iterator[Rank]:
        if not self._followers:
            with among_launched() as rank:
                yield rank
            return
        size = 1 + len(self._followers)
        with tempfile.TemporaryDirectory(prefix="arena-") as folder, patch.dict(os.environ, self._loopback):
            path = str(Path(folder, "store"))
            for number, follower in enumerate(self._followers, start=1):
                assert follower.stdin and follower.stdout
                if READY not in map(str.strip, follower.stdout) or follower.poll() is not None:
                    raise RankLost("a process of the league did not start. --set run.processes=1 needs none.")
                print(number, size, path, file=follower.stdin, flush=True)
            with in_group(Rank(0, size), distributed.FileStore(path, size), "gloo") as rank:
                yield rank

    def close(self) -> None:
        for follower in self._followers:
            with follower:
                follower.kill()


@contextmanager
def among_launched() -> Iterator[Rank]:
    """The ranks that torchrun started, if it did."""
    rank = launched_rank()
    if rank is None or rank.of == 1 or distributed.is_initialized():
        yield rank or ALONE
        return
    store, _, _ = next(distributed.rendezvous("env://"))
    fresh = distributed.PrefixStore(_fresh_prefix(store, rank), store)
    on_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
    with in_group(rank, fresh, "cpu:gloo,cuda:nccl" if on_gpus else "gloo"):
        yield rank


def _fresh_prefix(store: distributed.Store, rank: Rank) -> str:
    """One that all agree on. Torchrun's store outlives a restart, with the addresses of dead ranks."""
    own = uuid4().hex
    if rank.number:
        store.set(f"arena/asks/{rank.number}", own)
        prefix = store.get(f"arena/answers/{own}").decode()
        store.add(f"{prefix}/joined", 1)
        return str(prefix)
    deadline = time.monotonic() + store.timeout.total_seconds()
    while store.add(f"{own}/joined", 0) < rank.of - 1:
        if time.monotonic() > deadline:
            raise RankLost("not all of the ranks have come.")
        for number in range(1, rank.of):
            store.set(f"arena/answers/{store.get(f'arena/asks/{number}').decode()}", own)
        time.sleep(0.05)
    return own


@contextmanager
def in_group(rank: Rank, store: distributed.Store, backend: str) -> Iterator[Rank]:
    usual_hook = sys.excepthook  # torch replaces it with one that numbers every line
    distributed.init_process_group(backend, store=store, rank=rank.number, world_size=rank.of)
    try:
        yield rank
    finally:
        distributed.destroy_process_group()
        sys.excepthook = usual_hook
