"""How long a search may take over a move."""

import math
import re
from typing import NamedTuple, Self

from arena.errors import InputError
from arena.nn.policy import MOST_SIMULATIONS

MOST_SECONDS = 60
FASTEST = 2_000_000  # simulations a second, for sizing a tree
SECONDS_IN = {"ms": 1e-3, "s": 1.0}
SIMULATIONS_A_TICK, SECONDS_A_TICK = 200_000, 0.5  # over all of a player's matches, to keep deadlines


class Budget(NamedTuple):
    simulations: int
    seconds: float = math.inf

    @classmethod
    def parse(cls, text: str) -> Self:
        if timed := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?(ms|s)", text.strip().lower()):
            seconds = float(timed[1]) * SECONDS_IN[timed[2]]
            if not 1e-3 <= seconds <= MOST_SECONDS:
                raise InputError(f"a search takes from 1ms to {MOST_SECONDS}s a move, not {text}.")
            return cls(min(round(seconds * FASTEST), MOST_SIMULATIONS), seconds)
        if not re.fullmatch("[0-9]+", text.strip()):
            raise InputError(
                f"a search's budget is a number of simulations or a time, as in search:600:PLAYER or "
                f"search:10ms:PLAYER, not {text!r:.40}."
            )
        if not 1 <= float(text) <= MOST_SIMULATIONS:
            raise InputError(f"a search takes from 1 to {MOST_SIMULATIONS:,} simulations, not {text:.40}.")
        return cls(int(text))

    @property
    def is_timed(self) -> bool:
        return math.isfinite(self.seconds)

    def moves_a_tick(self, cost: float = 1) -> int:
        """How many searches fit in one tick, where a simulation costs `cost` times a small game's."""
        if self.is_timed:
            return int(SECONDS_A_TICK / self.seconds)
        return int(SIMULATIONS_A_TICK / (self.simulations * cost))
