"""Holding what was inferred from random play against what training shows."""

from __future__ import annotations

import numpy as np

from arena.sim.outside.sides import choices, contradictions
from arena.sim.outside.spec import OutsideSpec
from arena.sim.payoffs import Flags, Floats, Payoffs

MATCHES_A_VERDICT = 128  # pairs whose returns differ. Each verdict starts afresh, as play changes


class TeamWatch:
    def __init__(self, spec: OutsideSpec) -> None:
        self._spec, self._payoffs = spec, Payoffs(len(spec.seats))
        self._payoffs.unequal |= spec.ever_unequal
        self._rewards: list[Floats] = []
        self._playing: list[Flags] = []
        self._returns: list[Floats] = []

    def add_tick(self, rewards: Floats, playing: Flags, returns: Floats) -> None:
        """`returns` is of the matches that have just ended."""
        self._rewards.append(rewards.copy())
        self._playing.append(playing)
        self._returns += list(returns)

    def contradiction(self) -> str | None:
        spec, payoffs, seats = self._spec, self._payoffs, len(self._spec.seats)
        if self._rewards:
            payoffs.add_ticks(_in_pairs(np.stack(self._rewards, 1)), _in_pairs(np.stack(self._playing, 1)))
        payoffs.add_returns(_in_pairs(np.reshape(self._returns, (len(self._returns), 1, seats))))
        self._rewards, self._playing = [], []
        self._returns = self._returns[len(self._returns) // 2 * 2 :]
        if payoffs.matches < MATCHES_A_VERDICT:
            return None
        names, inferred = [seat.name for seat in spec.seats], spec.arrangement["inferred"]
        faults = contradictions(names, payoffs, spec.teams, spec.terms.outcome, inferred, spec.ever_unequal)
        found = next(faults, None)
        payoffs.forget_gaps()
        return found and (
            f"{spec.id}: training shows that {found}, so its ratings would mislead. "
            f"Begin a new run with one of:\n{choices(names)}\n"
            "If the teams were right after all, resume with --set 'game.inferred=[]'."
        )


def _in_pairs(values: np.ndarray) -> np.ndarray:
    """(matches, ticks, seats) as (2, pairs × ticks, seats)."""
    return values[: len(values) // 2 * 2].reshape(2, len(values) // 2 * values.shape[1], values.shape[2])
