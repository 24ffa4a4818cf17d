"""All that passes between the ranks: the processes that train a league together."""

import mmap
import os
import pickle
import select
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch import Tensor, distributed

from arena.errors import InputError

BYTES_A_RANK = 2**21  # of shared memory
SECONDS_AWAKE = 0.005  # while it waits. A core that has gone to sleep is slow to wake


class RankLost(InputError):
    """Another process has ended, or cannot be reached."""


@dataclass(frozen=True)
class Communicator:
    """Rank 0 leads. All ranks make the same calls, in the same order. This class is for one that is alone."""

    number: int = 0
    size: int = 1

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, and in one exchange. Every rank ends with the same bits."""
        if self.size > 1:
            joined = tensors[0].flatten() if len(tensors) == 1 else torch.cat([*map(torch.flatten, tensors)])
            self._add_up(joined)
            totals = joined.split([tensor.numel() for tensor in tensors])
            for tensor, total in zip(tensors, totals, strict=True):
                torch.div(total.view_as(tensor), self.size, out=tensor)

    def broadcast(self, message: Any = None) -> Any:
        """The leader's."""
        return message

    def gather(self, answer: Any) -> list[Any]:
        """Every rank's, for the leader."""
        return [answer]

    def _add_up(self, tensor: Tensor) -> None:
        """Replace it with the sum of every rank's."""


ALONE = Communicator()


class TorchCommunicator(Communicator):
    """In torch's default group. CPU tensors cross the network once a machine, and not once a rank."""

    def __init__(self, number: int, size: int, machine: Communicator = ALONE, machines: Any = None) -> None:
        """The `machine` has the ranks beside this one. `machines` is the group of each one's first."""
        super().__init__(number, size)
        self._machine, self._machines = machine, machines

    def broadcast(self, message: Any = None) -> Any:
        if self._machine.size == self.size:
            return self._machine.broadcast(message)
        box = [message]
        with _lost_on(RuntimeError):
            distributed.broadcast_object_list(box, 0)
        return box[0]

    def gather(self, answer: Any) -> list[Any]:
        if self._machine.size == self.size:
            return self._machine.gather(answer)
        answers = [answer] * self.size
        with _lost_on(RuntimeError):
            distributed.gather_object(answer, None if self.number else answers, 0)
        return answers

    def _add_up(self, tensor: Tensor) -> None:
        machine = self._machine
        with _lost_on(RuntimeError):
            if not tensor.is_cpu:
                distributed.all_reduce(tensor)
                return
            machine._add_up(tensor)
            if machine.size < self.size:
                if machine.number:
                    tensor.zero_()
                else:
                    distributed.all_reduce(tensor, group=self._machines)
                machine._add_up(tensor)  # which hands the first rank's total to the others


class PipeCommunicator(Communicator):
    """On the CPU of one machine. With every core busy, gloo's threads take milliseconds for each exchange.

    Messages go through pipes, and tensors through a file that every rank has mapped into its memory.
    """

    def __init__(self, number: int, size: int, pipes: Sequence[Connection], shared_file: int) -> None:
        """The `pipes` are the leader's to each follower, or a follower's to the leader."""
        super().__init__(number, size)
        self._pipes = pipes
        shared = torch.frombuffer(mmap.mmap(shared_file, size * BYTES_A_RANK), dtype=torch.uint8)
        # In turns, so that one rank may write its next part while another still reads the last.
        self._halves = cycle(shared.view(2, size, -1))
        self._polls = [select.poll() for _ in pipes]
        for poll, pipe in zip(self._polls, pipes, strict=True):
            poll.register(pipe, select.POLLIN)

    def broadcast(self, message: Any = None) -> Any:
        if self.number:
            return pickle.loads(self._receive()[0])
        self._send(pickle.dumps(message))
        return message

    def gather(self, answer: Any) -> list[Any]:
        if self.number:
            self._send(pickle.dumps(answer))
        return [answer] if self.number else [answer, *map(pickle.loads, self._receive())]

    def _add_up(self, tensor: Tensor) -> None:
        for part in tensor.split(BYTES_A_RANK // 2 // tensor.element_size()):
            parts = next(self._halves).view(tensor.dtype)[:, : len(part)]
            parts[self.number] = part
            self._wait_for_all()
            torch.add(parts[0], parts[1], out=part)
            for other in parts[2:]:
                part += other

    def _wait_for_all(self) -> None:
        if self.number or self.size == 2:  # two have only each other to hear from
            self._send(b"")
            self._receive()
        else:
            self._receive()
            self._send(b"")

    def _send(self, content: bytes) -> None:
        with _lost_on(OSError):
            for pipe in self._pipes:
                pipe.send_bytes(content)

    def _receive(self) -> list[bytes]:
        patience = time.perf_counter() + SECONDS_AWAKE
        for poll in self._polls:
            while not poll.poll(0) and time.perf_counter() < patience:
                os.sched_yield()
        with _lost_on(OSError, EOFError):
            return [pipe.recv_bytes() for pipe in self._pipes]


@contextmanager
def _lost_on(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise RankLost("one of the league's processes has ended, or cannot be reached.") from error
