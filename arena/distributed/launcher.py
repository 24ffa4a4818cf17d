"""Starting ranks of our own, or joining those that torchrun started."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Client, Connection, Listener
from multiprocessing.reduction import recv_handle, send_handle
from typing import IO, Any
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
from arena.orphans import OrphanGuard

SECONDS_TO_CLOSE = 3.0


class Launcher:
    """The leader's side. Its own followers start at once, so that they load while the game is checked."""

    def __init__(self, module: str, processes: int, threads: int) -> None:
        """Each follower runs the `module`, given its number, the count of ranks and two descriptors."""
        self._pipes: list[Connection] = []
        self._followers: list[subprocess.Popen[bytes]] = []
        self._guards: list[OrphanGuard] = []
        self._patience = 0.0
        settings = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "OMP_NUM_THREADS": str(threads)}
        settings["LOCAL_WORLD_SIZE"] = str(processes)  # as torchrun does
        self._shared = _shared_file(processes)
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
            self._guards.append(OrphanGuard(follower.pid))

    def assembled(self) -> AbstractContextManager[Communicator]:
        self._patience = SECONDS_TO_CLOSE
        if self._pipes:
            return nullcontext(PipeCommunicator(0, 1 + len(self._pipes), self._pipes, self._shared.fileno()))
        return joined(launched_rank() or ALONE)

    def close(self) -> None:
        """Followers that have begun get a moment to close their envs."""
        deadline = time.monotonic() + self._patience
        self._shared.close()
        for pipe in self._pipes:
            pipe.close()
        for follower, guard in zip(self._followers, self._guards, strict=True):
            with follower:
                try:
                    with suppress(subprocess.TimeoutExpired):
                        follower.wait(max(deadline - time.monotonic(), 0))
                finally:
                    guard.close()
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
    if rank is ALONE:
        yield rank
        return
    with ExitStack() as stack:
        if not distributed.is_initialized():
            stack.enter_context(_process_group(rank))
        yield _by_machine(rank, stack)


def _shared_file(ranks: int) -> IO[bytes]:
    file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
    file.write(bytes(ranks * BYTES_A_RANK))  # a full disk is an error now, not a crash later
    return file


def _by_machine(rank: Communicator, stack: ExitStack) -> Communicator:
    """The ranks that one torchrun started join by pipes and shared memory, through a private socket."""
    if os.name != "posix":
        return rank
    number, size = int(os.environ["LOCAL_RANK"]), int(os.environ["LOCAL_WORLD_SIZE"])
    key = os.urandom(32)
    listener = None if number else stack.enter_context(Listener(None, "AF_UNIX", size, key))
    addresses: list[Any] = [None] * rank.size
    distributed.all_gather_object(addresses, listener and (listener.address, key))
    machines = distributed.new_group([other for other, address in enumerate(addresses) if address])
    if listener:
        shared = stack.enter_context(_shared_file(size)).fileno()
        pipes = [stack.enter_context(listener.accept()) for _ in range(size - 1)]
        pipes.sort(key=lambda pipe: pipe.recv())
        for pipe in pipes:
            send_handle(pipe, shared, None)
    else:
        address, key = addresses[rank.number - number]
        pipes = [stack.enter_context(Client(address, "AF_UNIX", key))]
        pipes[0].send(number)
        stack.callback(os.close, shared := recv_handle(pipes[0]))
    machine = PipeCommunicator(number, size, pipes, shared) if size > 1 else ALONE
    return TorchCommunicator(rank.number, rank.size, machine, machines)


@contextmanager
def _process_group(rank: Communicator) -> Iterator[None]:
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
        yield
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
