"""When the clock calls for a snapshot. By steps alone, a slow league would wait long for its first."""

from collections.abc import Callable

SHORTEST_GAP = 30.0  # seconds
SHARE_OF_THE_RUN = 0.1
ROUNDS_A_GAP = 5  # so that rating a slow game leaves time to train


class SnapshotClock:
    """The gap widens, so a long run's pool stays small."""

    def __init__(self, clock: Callable[[], float]) -> None:
        """The `clock` gives the run's seconds."""
        self._clock, self._began, self._round_seconds = clock, clock(), 0.0
        self._taken: dict[str, float] = {}

    def is_due(self, learner: str) -> bool:
        gap = max(SHORTEST_GAP, SHARE_OF_THE_RUN * self._clock(), ROUNDS_A_GAP * self._round_seconds)
        return self._clock() - self._taken.get(learner, self._began) >= gap

    def note(self, learners: list[str], taken_at: float) -> None:
        """Their snapshots were taken then, and have been rated since."""
        self._round_seconds = self._clock() - taken_at
        self._taken |= dict.fromkeys(learners, self._clock())
