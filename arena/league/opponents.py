"""The kinds of opponent that a league file can name, and the chances that each gives the pool."""

from typing import NamedTuple, Self

import numpy as np

from arena.matches.results import Numbers

LIVE = ("self", "learner", "bot")
GUEST = "policy"
FROM_THE_POOL = ("latest", "window", "snapshots", "prioritised", "matched", "psro")
"""Each may be followed by `:NAME`, for that learner's snapshots alone."""

FLOOR = 1e-6  # so that some snapshot has a chance


class Opponent(NamedTuple):
    kind: str
    name: str

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(*text.partition(":")[::2])

    @property
    def learner(self) -> str | None:
        return self.name if self.name and self.kind in ("learner", *FROM_THE_POOL) else None


def prioritised(scores: Numbers) -> Numbers:
    """Prioritised fictitious self-play (Vinyals et al., 2019): chances in proportion to (1 − score)²."""
    weights = (1 - scores) ** 2 + FLOOR
    return np.asarray(weights / weights.sum())


def matched(scores: Numbers) -> Numbers:
    """Its gentler form, which seeks equals: chances in proportion to score · (1 − score)."""
    weights = scores * (1 - scores) + FLOOR
    return np.asarray(weights / weights.sum())
