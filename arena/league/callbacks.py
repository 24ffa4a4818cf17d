"""Following a run as it trains. The terminal's display and TensorBoard are callbacks like any other."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from arena.errors import InputError
from arena.runs.ladder import Ladder
from arena.sim.arrangement import Named
from arena.user_code.loading import import_named


@dataclass(frozen=True)
class Status:
    """Where a run stands."""

    run: str
    """Its folder."""
    steps: int
    seconds: float
    share_done: float
    ladder: Ladder
    learners: dict[str, dict[str, float]]
    """Each one's metrics, from the last update."""
    phases: Mapping[str, float]
    """The leader's seconds in each, since it took up the run."""
    stop: Callable[[], None] = field(repr=False, default=lambda: None)
    """Ends the run after this update, as if its budget were spent."""
    matches: int = 0
    """Training matches that ended in the last update."""
    snapshot: str | None = None
    """In `on_snapshot`, its name."""
    lessons_passed: int | None = None
    news: Sequence[str] = ()

    @property
    def learner_metrics(self) -> dict[str, float]:
        learners = self.learners
        return {f"{name}/{key}": float(value) for name in learners for key, value in learners[name].items()}

    @property
    def ratings(self) -> dict[str, float]:
        """Of the bots, and of each learner's newest snapshot."""
        several_roles, found = len(self.ladder.champions) > 1, {}
        for player in sorted(self.ladder.players, key=lambda player: player.steps or 0):
            name = f"{player.name} as {player.role}" if several_roles else player.name
            found[f"elo/{player.learner or name}"] = player.elo
        return found

    @property
    def metrics(self) -> dict[str, float]:
        """By their names in TensorBoard."""
        return self.learner_metrics | self.ratings

    def shares_since(self, earlier: Mapping[str, float]) -> dict[str, float]:
        """Each phase's share of the time since those `phases`."""
        spent = {phase: seconds - earlier.get(phase, 0) for phase, seconds in self.phases.items()}
        return {phase: seconds / (sum(spent.values()) or 1) for phase, seconds in spent.items()}


class Callback:
    """Override any of these. They are called in the leading process only."""

    def on_update(self, status: Status) -> None:
        """After each rollout has been learned from."""

    def on_snapshot(self, status: Status) -> None:
        """For each snapshot, once it is saved and its round of rating is over."""

    def on_finish(self, status: Status) -> None:
        """Once the run has ended or been interrupted, and is saved."""


def require_callback(given: object, name: str) -> Callback:
    if not isinstance(given, Callback):
        raise InputError(f"{name} must be an instance of a subclass of arena.Callback, not {given!r:.60}.")
    return given


def load_callback(named: Named) -> Callback:
    """One that a league file names."""
    if ":" not in named.name:
        raise InputError(f"name a callback as FILE.py:CLASS or MODULE:CLASS, not '{named.name}'.")
    kind = import_named(named.name)
    try:
        inspect.signature(kind).bind(**named.options)
    except TypeError as error:
        raise InputError(f"{named.name} cannot be made from its options: {error}.") from None
    return require_callback(kind(**named.options), f"what {named.name} makes")
