"""Starting ranks of our own, or joining those that torchrun started."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from uuid import uuid4

import torch
from torch import distributed

from arena.distributed.communicator import (
    ALONE,
    BYTES_A_RANK,
    Communicator,
    PipeCommunicator,
    RankLost,
    TorchCommunicator,
)


class Launcher:
    """The leader's side. Its own followers start at once, so that they load while the game is checked."""

    def __init__(self, module: str, processes: int, threads: int) -> None:
        """Each follower runs the `module`, given its number, the count of ranks and two descriptors."""
        self._pipes: list[Connection] = []
        self._followers: list[subprocess.Popen[bytes]] = []
        settings = {
            "PYTHONPATH": os.pathsep.join(map(str, sys.path)),
            "OMP_NUM_THREADS": str(threads),
        }
        self._shared = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        self._shared.write(bytes(processes * BYTES_A_RANK))  # a full disk is an error now, not a crash later
        for number in range(1, 1 if launched_rank() else processes):
            ours, theirs = Pipe()
            descriptors = theirs.fileno(), self._shared.fileno()
            with theirs:
                follower = subprocess.Popen(
                    [sys.executable, "-P", "-m", module, *map(str, (number, processes, *descriptors))],
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.DEVNULL,  # the leader has said whatever the game prints
                    pass_fds=descriptors,
                    env=os.environ | settings,
                    start_new_session=True,  # out of reach of Ctrl-C
                )
            self._pipes.append(ours)
            self._followers.append(follower)

    def assembled(self) -> AbstractContextManager[Communicator]:
        if self._pipes:
            return nullcontext(PipeCommunicator(0, 1 + len(self._pipes), self._pipes, self._shared.fileno()))
        return joined(launched_rank() or ALONE)

    def close(self) -> None:
        self._shared.close()
        for follower, pipe in zip(self._followers, self._pipes, strict=True):
            with follower, pipe:
                follower.kill()


def launched_rank() -> Communicator | None:
    """This process's, if torchrun started it."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    size = int(os.environ["WORLD_SIZE"])
    return TorchCommunicator(int(os.environ["RANK"]), size) if size > 1 else ALONE


@contextmanager
def joined(rank: Communicator) -> Iterator[Communicator]:
    """A script that has a process group of its own keeps it."""
    if rank is ALONE or distributed.is_initialized():
        yield rank
        return
    store, _, _ = next(distributed.rendezvous("env://"))
    on_gpus = torch.cuda.is_available() and distributed.is_nccl_available()
    usual_hook = sys.excepthook  # torch replaces it with one that numbers every line
    distributed.init_process_group(
        "cpu:gloo,cuda:nccl" if on_gpus else "gloo",
        store=distributed.PrefixStore(_fresh_prefix(store, rank), store),
        rank=rank.number,
        world_size=rank.size,
    )
    try:
        yield rank
    finally:
        distributed.destroy_process_group()
        sys.excepthook = usual_hook


def _fresh_prefix(store: distributed.Store, rank: Communicator) -> str:
    """One that all agree on. Torchrun's store outlives a restart, with the addresses of dead ranks."""
    token = uuid4().hex
    if rank.number:
        store.set(f"arena/asks/{rank.number}", token)
        prefix = store.get(f"arena/answers/{token}").decode()
        store.add(f"{prefix}/joined", 1)
        return str(prefix)
    deadline = time.monotonic() + store.timeout.total_seconds()  # type: ignore[attr-defined]
    while store.add(f"{token}/joined", 0) < rank.size - 1:
        if time.monotonic() > deadline:
            raise RankLost("not all of the ranks have come.")
        for number in range(1, rank.size):
            store.set(f"arena/answers/{store.get(f'arena/asks/{number}').decode()}", token)
        time.sleep(0.05)
    return token
