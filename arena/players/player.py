"""What the match runner asks of whoever sits in a seat."""

from abc import ABC, abstractmethod
from collections import Counter
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from arena.accel.machine import on_host
from arena.sim.actions import Actions
from arena.sim.simulator import Simulator
from arena.sim.spec import GameSpec

MOSTLY = 0.8

Places = slice | Tensor


class Player(ABC):
    """Picks actions for a batch of seats. Any state that it keeps belongs to one row of one match."""

    most_matches = 1024
    """How many matches it can play at once."""
    graph_safe = False
    """Its acting is known never to wait for the host, so a GPU may replay it as a graph."""
    stateless = False
    """It is known to keep nothing of a match, except in the simulator's notes."""
    needs_history = False
    """It reads the simulator's `history`."""

    def __init__(self) -> None:
        self.forfeits: Counter[str] = Counter()
        """How many matches it gave up, by reason."""

    @property
    def is_slow(self) -> bool:
        return self.most_matches < Player.most_matches

    @abstractmethod
    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        """Submit actions for the wanted rows. `rows` stays the same from tick to tick."""

    @staticmethod
    def idle(wanted: Tensor) -> bool:
        """Nothing is wanted, and it is free to know that: asking a GPU would cost more than acting."""
        return on_host(wanted.device) and not np.count_nonzero(wanted.numpy())

    @staticmethod
    def narrowed(wanted: Tensor) -> Places:
        """Which of the rows are worth a network's time. On a GPU all are, so that shapes stay fixed."""
        if not on_host(wanted.device):
            return slice(None)
        flags = wanted.numpy()
        (places,) = flags.nonzero()
        return slice(None) if len(places) > MOSTLY * len(flags) else torch.from_numpy(places)

    def before_rollout(self) -> None:  # noqa: B027
        """Get ready for a stretch of ticks that will be learned from."""

    def after_rollout(self) -> None:  # noqa: B027
        """That stretch is over."""

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:  # noqa: B027
        """See the rewards and endings, before finished matches are restarted."""

    def close(self) -> None:  # noqa: B027
        """Let go of all that unfinished matches hold. The player may be seated again."""

    def kept_ready(self) -> AbstractContextManager[None]:
        """Inside this, `close` may keep what is slow to start, such as a process, for the next match."""
        return nullcontext()

    @staticmethod
    def stand_in_without_history(sim: Simulator, rows: Tensor, wanted: Tensor) -> Tensor:
        """Move at random where a match's earlier moves are not known. Returns the other wanted rows."""
        seats = len(sim.spec.seats)
        lost = torch.zeros_like(wanted)
        lost[wanted] = wanted.new_tensor([sim.history(row // seats) is None for row in rows[wanted].tolist()])
        if lost.any():
            sim.submit(rows, lost, sim.bot_actions("random", rows, lost))
        return wanted & ~lost

    def forfeit(self, sim: Simulator, row: int, reason: str) -> None:
        sim.resigned[divmod(row, len(sim.spec.seats))] = True
        self.forfeits[reason] += 1

    def forfeit_illegal(
        self, sim: Simulator, rows: Tensor, actions: Actions, legal: Tensor, chosen: NDArray[Any]
    ) -> None:
        for slot in np.flatnonzero(~actions.allows(legal.cpu().numpy(), chosen)):
            self.forfeit(sim, int(rows[slot]), f"chose the illegal action {actions.decode(chosen[slot])}")


class Bot(Player):
    """One of a game's own scripted players."""

    graph_safe = stateless = True

    def __init__(self, spec: GameSpec, name: str) -> None:
        super().__init__()
        self._name = spec.bot(name)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if not self.idle(wanted):
            sim.submit(rows, wanted, sim.bot_actions(self._name, rows, wanted))
