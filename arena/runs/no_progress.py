"""Noticing that a run has learned nothing, and saying what to try."""

from collections.abc import Iterator

from arena.rating.elo import clearly_above
from arena.runs.ladder import ANCHOR
from arena.runs.ledger import Ledger

NO_PROGRESS = "No sign of learning"
FEW_STEPS, FEW_MATCHES = 50_000, 16


def failures_to_learn(ledger: Ledger) -> Iterator[str]:
    """For each role whose trained snapshots are not clearly above their untrained self and `bot:random`."""
    members, above = ledger.members, clearly_above(ledger.fit) if ledger.members else None
    for role in ledger.roles:
        trained = [number for number in ledger.snapshots(role) if members[number].steps]
        if above is None or not trained:
            continue
        first = min(n for n in ledger.snapshots(role) if members[n].learner == members[trained[0]].learner)
        anchors = [n for n, own in enumerate(members) if (own.name, own.role) == (ANCHOR, role)]
        unbeaten = [members[n].name for n in (first, *anchors) if not above[trained, n].any()]
        if unbeaten:
            whom = " or ".join(
                name if name == ANCHOR else f"{name} (where training began)" for name in unbeaten
            )
            who = f"snapshot of {role}" if len(ledger.roles) > 1 else "snapshot"
            yield f"{NO_PROGRESS}: no {who} clearly beats {whom}. {_advice(ledger, trained)}"


def _advice(ledger: Ledger, trained: list[int]) -> str:
    if max(ledger.played.get(number, 0) for number in trained) < FEW_MATCHES and ledger.returns_vary:
        return "Too few matches were rated to tell. Give the run longer, or play more with `arena match`."
    if not ledger.played:
        return "Its matches are too slow to be rated in this time. Give the run longer."
    if not ledger.returns_vary:
        return (
            "Every rated match paid the same, so the reward is probably too rare to be found by chance. "
            "Pay for progress towards it, begin with an easier lesson, or train for longer."
        )
    if ledger.steps < FEW_STEPS:
        return f"{ledger.steps:,} steps are probably too few. Resume it with a larger budget."
    return (
        "The observation may lack what a good move depends on, or the reward may come too long after it. "
        "Run `arena check`; then try network.frames = 4, settings.discount = 0.999, or a larger budget."
    )
