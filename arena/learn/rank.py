"""One of the processes that train a league together, and all that passes between them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, distributed

from arena.errors import InputError


class RankLost(InputError):
    """Another process has ended, or cannot be reached."""


@dataclass(frozen=True)
class Rank:
    """Its place in torch's default group. Rank 0 leads. All ranks make the same calls, in the same order."""

    number: int = 0
    of: int = 1

    def average(self, tensors: Sequence[Tensor]) -> None:
        """In place, and in one exchange. Every rank ends with the same bits."""
        if self.of > 1:
            joined = torch.cat(list(tensors))
            with _connection():
                distributed.all_reduce(joined)
            for own, total in zip(tensors, joined.split([len(own) for own in tensors]), strict=True):
                torch.div(total, self.of, out=own)

    def broadcast(self, message: Any = None) -> Any:
        """The leader's."""
        box = [message]
        if self.of > 1:
            with _connection():
                distributed.broadcast_object_list(box, 0)
        return box[0]

    def gather(self, answer: Any) -> list[Any]:
        """Every rank's, for the leader."""
        answers = [answer] * self.of
        if self.of > 1:
            with _connection():
                distributed.gather_object(answer, None if self.number else answers, 0)
        return answers


ALONE = Rank()


@contextmanager
def _connection() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        raise RankLost("one of the league's processes has ended, or cannot be reached.") from error
