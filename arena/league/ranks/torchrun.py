"""Joining the ranks that torchrun started."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from uuid import uuid4

import torch
from torch import distributed

from arena.learn.rank import ALONE, GroupRank, Rank, RankLost


def launched_rank() -> Rank | None:
    """This process's, if torchrun started it."""
    if "TORCHELASTIC_RUN_ID" not in os.environ:
        return None
    size = int(os.environ["WORLD_SIZE"])
    return GroupRank(int(os.environ["RANK"]), size) if size > 1 else ALONE


@contextmanager
def joined(rank: Rank) -> Iterator[Rank]:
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
        world_size=rank.of,
    )
    try:
        yield rank
    finally:
        distributed.destroy_process_group()
        sys.excepthook = usual_hook


def _fresh_prefix(store: distributed.Store, rank: Rank) -> str:
    """One that all agree on. Torchrun's store outlives a restart, with the addresses of dead ranks."""
    own = uuid4().hex
    if rank.number:
        store.set(f"arena/asks/{rank.number}", own)
        prefix = store.get(f"arena/answers/{own}").decode()
        store.add(f"{prefix}/joined", 1)
        return str(prefix)
    deadline = time.monotonic() + store.timeout.total_seconds()  # type: ignore[attr-defined]
    while store.add(f"{own}/joined", 0) < rank.of - 1:
        if time.monotonic() > deadline:
            raise RankLost("not all of the ranks have come.")
        for number in range(1, rank.of):
            store.set(f"arena/answers/{store.get(f'arena/asks/{number}').decode()}", own)
        time.sleep(0.05)
    return own
