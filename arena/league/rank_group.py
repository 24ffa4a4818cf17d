"""The leader's orders to every rank, its own included."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from types import MappingProxyType
from typing import Any, Concatenate, ParamSpec, TypeVar

import numpy as np

from arena.distributed.communicator import RankLost
from arena.errors import GameError, InputError, OutOfTime
from arena.forms.source import PlayerSource
from arena.league.pool import Pool
from arena.league.rank import Rank
from arena.matches.recording import Recording
from arena.matches.results import Integers, Results

MEMBERS_IN_MEMORY = 64

Arguments = ParamSpec("Arguments")
Answer = TypeVar("Answer")


class RankGroup:
    """Only the leader reads or writes the run, so the ranks need no disk in common."""

    def __init__(self, local: Rank, pool: Pool) -> None:
        self.local, self.size, self._pool = local, local.communicator.size, pool
        self._admitted: dict[int, None] = {}  # the least recently used first

    def each(
        self,
        method: Callable[Concatenate[Rank, Arguments], Answer],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> list[Answer]:
        """Every rank's answer. Bad input on any is raised here."""
        answers = carry_out(self.local, self.local.communicator.broadcast((method, arguments, named)))
        if errors := [answer for answer in answers if isinstance(answer, InputError)]:
            # A NaN that one rank's game gave spreads to all, and only that one knows where it came from.
            raise max(errors, key=lambda error: isinstance(error, GameError))
        return answers

    def provide(self, members: Iterable[int]) -> None:
        """See that every rank holds these."""
        wanted = dict.fromkeys(members)
        sources = {number: self._pool.source(number) for number in wanted if number not in self._admitted}
        idle = [number for number in self._admitted if number not in wanted]
        excess = max(len(idle) + len(wanted) - MEMBERS_IN_MEMORY, 0)
        self._admitted = dict.fromkeys(idle[excess:]) | wanted
        if sources or idle[:excess]:
            self.each(Rank.admit, sources, idle[:excess])

    def play(
        self,
        seating: Integers,
        seeds: Integers,
        watch: Collection[int] = (),
        lesson: int = -1,
        greedy: Collection[int] = (),
        bots: Mapping[int, str] = MappingProxyType({}),
        opening: int = 0,
        seconds: float = math.inf,
        visitors: Mapping[int, tuple[str, PlayerSource]] = MappingProxyType({}),
    ) -> tuple[Results, dict[int, Recording]]:
        """A series among the pool's members and any other `bots` or `visitors`, dealt out to the ranks.

        It is on the league's own options, or a lesson's. The matches to `watch` are recorded, and the
        `greedy` members do not sample. It raises `OutOfTime` if any rank's share takes longer than `seconds`.
        """
        self.provide(number for number in np.unique(seating).tolist() if number not in {*bots, *visitors})
        if visitors:
            self.each(Rank.admit, dict(visitors), ())
        owners = np.arange(len(seeds)) % self.size
        owners[list(watch)] = 0
        dealt = [np.flatnonzero(owners == rank) for rank in range(self.size)]
        filmed = np.flatnonzero(np.isin(dealt[0], list(watch))).tolist()
        shares = [(seating[share], seeds[share]) for share in dealt]
        parts = self.each(Rank.play, shares, filmed, lesson, greedy, dict(bots), opening, seconds)
        if visitors:
            self.each(Rank.admit, {}, list(visitors))
        if any(len(share) and part is None for share, part in zip(dealt, parts, strict=True)):
            raise OutOfTime
        results = Results.joined([part for part in parts if part]).take(np.concatenate(dealt).argsort())
        return results, {int(dealt[0][place]): film for place, film in self.local.recordings.items()}


def carry_out(local: Rank, order: Any) -> list[Any]:
    """Call a method that the leader named, and send it the answer."""
    method, arguments, named = order
    try:
        answer = method(local, *arguments, **named)
    except RankLost:
        raise
    except InputError as error:  # the others are waiting for an answer
        answer = error
    return local.communicator.gather(answer)
