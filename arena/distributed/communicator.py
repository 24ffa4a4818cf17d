"""All that passes between the ranks: the processes that train a league together."""

import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

import torch
from torch import Tensor, distributed

from arena.errors import InputError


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
            joined = torch.cat([tensor.flatten() for tensor in tensors])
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
    """In torch's default group."""

    def broadcast(self, message: Any = None) -> Any:
        box = [message]
        with _lost_on(RuntimeError):
            distributed.broadcast_object_list(box, 0)
        return box[0]

    def gather(self, answer: Any) -> list[Any]:
        answers = [answer] * self.size
        with _lost_on(RuntimeError):
            distributed.gather_object(answer, None if self.number else answers, 0)
        return answers

    def _add_up(self, tensor: Tensor) -> None:
        with _lost_on(RuntimeError):
            distributed.all_reduce(tensor)


@dataclass(frozen=True)
class PipeCommunicator(Communicator):
    """On the CPU of one machine. With every core busy, gloo's threads take milliseconds for each exchange."""

    pipes: Sequence[Connection] = ()
    """The leader's to each follower, or a follower's to the leader."""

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
        numbers = tensor.numpy()
        if self.number:
            self._send(numbers.data)
            numbers[:] = 0
        for part in self._receive():
            tensor += torch.frombuffer(bytearray(part), dtype=tensor.dtype)
        if not self.number:
            self._send(numbers.data)

    def _send(self, content: bytes | memoryview) -> None:
        with _lost_on(OSError):
            for pipe in self.pipes:
                pipe.send_bytes(content)

    def _receive(self) -> list[bytes]:
        with _lost_on(OSError, EOFError):
            return [pipe.recv_bytes() for pipe in self.pipes]


@contextmanager
def _lost_on(*errors: type[Exception]) -> Iterator[None]:
    try:
        yield
    except errors as error:
        raise RankLost("one of the league's processes has ended, or cannot be reached.") from error
