"""A learner's recent results in training."""

from dataclasses import dataclass, field

import numpy as np

from arena.matches.results import Numbers

MEMORY = 2000  # roughly how many recent matches a score reflects
ENOUGH = 200  # matches, for a score to earn a snapshot
EVERYONE = ""

Record = dict[str, tuple[float, float]]
"""Points and matches, by the name of the snapshot that was faced."""


@dataclass
class Form:
    record: Record = field(default_factory=dict)

    def add(self, scores: Numbers, stakes: Numbers, rival: str = EVERYONE) -> None:
        """A match counts in proportion to its stake."""
        if stakes.any():
            points, played = self.record.get(rival, (0, 0))
            kept, won = np.exp(-len(scores) / MEMORY), scores @ stakes / stakes.mean()
            self.record[rival] = float(points * kept + won), float(played * kept + len(scores))

    def score(self, rival: str) -> float:
        """A half, against one that it has yet to meet."""
        points, played = self.record.get(rival, (0, 0))
        return (points + 1) / (played + 2)

    def has_passed(self, score: float) -> bool:
        """Against all its rivals together, since `start_afresh`."""
        return self.record.get(EVERYONE, (0, 0))[1] >= ENOUGH and self.score(EVERYONE) >= score

    def start_afresh(self) -> None:
        self.record.pop(EVERYONE, None)
