"""Finds cycles, forgetting and failure to learn, which an Elo ladder cannot show."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from arena.rating.elo import clearly_above, separate_groups
from arena.rating.nash import equilibrium
from arena.runs.ladder import ANCHOR, Ladder, Standing, ladder_of, zeros
from arena.runs.ledger import Ledger

MOST_NAMED = 3  # of each kind of finding, in words
NO_PROGRESS = "No sign of learning"
NO_VERDICT = "Too few matches were rated to tell whether it has learned"
FEW_STEPS, FEW_MATCHES = 50_000, 16
NEARLY_SAFE = 0.05  # exploitability
PROMISING_ELO = 150  # a lead this large is a sign of learning, even where it is not yet clear


@dataclass(frozen=True)
class Meeting:
    """One player's results against another."""

    player: str
    role: str
    rival: str
    rival_role: str
    results: int
    score: float
    payoff: float
    low: float
    high: float
    """The payoff is the mean return where that is the game's, and otherwise the score."""


@dataclass(frozen=True)
class Forgetting:
    later: str
    earlier: str
    payoff: float


@dataclass(frozen=True)
class RatedPlayer(Standing):
    nash_weight: float
    nash_average: float
    """Its weight in the equilibrium, and its payoff against that."""


@dataclass(frozen=True)
class DiagnosedLadder(Ladder):
    """What `arena.ladder` returns: the fields of `arena ladder --json`."""

    payoff: str
    head_to_head: list[Meeting] = field(repr=False)
    forgetting: list[Forgetting]
    """The worst first."""
    seat_advantage: dict[str, float]
    """In Elo, over the first seat. Empty where no seat is clearly better."""
    findings: list[str]
    """In words."""

    @classmethod
    def of(cls, ledger: Ledger, **others: Any) -> Self:
        return cls(**vars(diagnose(ledger, ladder_of(ledger))), **others)


def diagnose(ledger: Ledger, ladder: Ladder) -> DiagnosedLadder:
    payoff = "return" if ledger.facts.has_stakes else "score"
    if not ledger.members:
        return DiagnosedLadder(ladder.steps, ladder.seconds, {}, [], [], payoff, [], [], {}, [])
    lapses, seats = _lapses(ledger), _seat_advantage(ledger)
    findings = [
        *_failures_to_learn(ledger),
        *_group_findings(ledger),
        *_ring_findings(ladder),
        *_lapse_findings(lapses, payoff),
        *_leader_findings(ledger),
    ]
    if seats:
        best, worst = max(seats, key=seats.__getitem__), min(seats, key=seats.__getitem__)
        findings.append(
            f"The seat {best} is worth {round(seats[best] - seats[worst])} Elo more than {worst}. "
            "The ratings leave that out."
        )
    ranked: dict[str, Any] = vars(ladder) | {"players": _with_nash_averaging(ledger, ladder)}
    return DiagnosedLadder(
        **ranked,
        payoff=payoff,
        head_to_head=list(_meetings(ledger)),
        forgetting=lapses,
        seat_advantage=seats,
        findings=findings,
    )


def _shown(ledger: Ledger, payoff: float) -> float:
    """Without stakes a payoff runs from −1 to 1, and is shown as a score."""
    return float(payoff if ledger.facts.has_stakes else np.clip((payoff + 1) / 2, 0, 1))


def _meetings(ledger: Ledger) -> Iterator[Meeting]:
    table, order = ledger.table, np.array(ledger.order)
    low, high = table.interval()
    for one, other in order[np.argwhere(table.met[np.ix_(order, order)])].tolist():
        player, rival = ledger.members[one], ledger.members[other]
        results, score = int(table.results[one, other]), float(table.score[one, other])
        payoffs = (_shown(ledger, figure[one, other]) for figure in (table.payoff, low, high))
        yield Meeting(player.name, player.role, rival.name, rival.role, results, score, *payoffs)


def _lapses(ledger: Ledger) -> list[Forgetting]:
    members, payoffs = ledger.members, ledger.table.payoff
    learners = np.array(
        [member.learner if member.learner not in ledger.facts.restarting else None for member in members]
    )
    earlier_of_one_learner = np.triu((learners[:, None] == learners) & learners.astype(bool), 1)
    lapses = [
        Forgetting(members[later].name, members[earlier].name, _shown(ledger, payoffs[later, earlier]))
        for earlier, later in np.argwhere(ledger.table.beats(earlier_of_one_learner)).tolist()
    ]
    return sorted(lapses, key=lambda lapse: lapse.payoff)


def _seat_advantage(ledger: Ledger) -> dict[str, float]:
    """Each role has its own zero, so the gaps between those zeros are part of what a seat is worth."""
    roles, zero = ledger.seat_roles, zeros(ledger)
    if not ledger.fit.seats and len(set(roles)) < 2:
        return {}
    names = ledger.facts.seats or [str(seat) for seat in range(len(roles))]
    return {
        name: ledger.fit.seats.get(seat, 0.0) + zero[role] - zero[roles[0]]
        for seat, (name, role) in enumerate(zip(names, roles, strict=True))
    }


def _with_nash_averaging(ledger: Ledger, ladder: Ladder) -> list[RatedPlayer]:
    weights, averages = np.zeros((2, len(ledger.members)))
    for role in ledger.roles:
        rows = ledger.of_role(role)
        payoffs = ledger.payoffs[np.ix_(rows, ledger.rivals(role))]
        weights[rows], reply = equilibrium(payoffs)
        averages[rows] = payoffs @ reply
    return [
        RatedPlayer(**vars(player), nash_weight=float(weights[n]), nash_average=_shown(ledger, averages[n]))
        for n, player in zip(ledger.order, ladder.players, strict=True)
    ]


def _group_findings(ledger: Ledger) -> Iterator[str]:
    for role in ledger.roles:
        rated = [number for number in sorted(ledger.played) if ledger.members[number].role == role]
        names = [ledger.members[number].name for number in rated]
        if apart := separate_groups(names, ledger.fit.groups[rated].tolist()):
            yield f"{apart} Their ratings cannot be compared."


def _ring_findings(ladder: Ladder) -> Iterator[str]:
    for ring in ladder.cycles[:MOST_NAMED]:
        yield f"One number misleads here: {' beats '.join([*ring, ring[0]])}."
    if len(ladder.cycles) > MOST_NAMED:
        yield f"There are {len(ladder.cycles):,} such rings. Judge by the Nash columns, or `arena exploit`."


def _lapse_findings(lapses: list[Forgetting], payoff: str) -> Iterator[str]:
    for lapse in lapses[:MOST_NAMED]:
        yield (
            f"{lapse.later} has forgotten something: it loses to the earlier {lapse.earlier}, "
            f"with a {payoff} of {lapse.payoff:.2f}."
        )


def _leader_findings(ledger: Ledger) -> Iterator[str]:
    members = ledger.members
    for role in ledger.roles:
        in_role = ledger.of_role(role)
        leader = next(number for number in ledger.order if in_role[number])
        against_leader = in_role[:, None] & (np.arange(len(in_role)) == leader)
        if conquerors := np.flatnonzero(ledger.table.beats(against_leader).any(1)).tolist():
            names = ", ".join(members[number].name for number in conquerors[:MOST_NAMED])
            yield f"{members[leader].name} has the highest Elo, yet loses head to head to {names}."


def _failures_to_learn(ledger: Ledger) -> Iterator[str]:
    """For each role whose trained snapshots are not clearly above their untrained self and `bot:random`."""
    members, above = ledger.members, clearly_above(ledger.fit)
    for role in ledger.roles:
        trained = [number for number in ledger.snapshots(role) if members[number].steps]
        if not trained:
            continue
        first = min(n for n in ledger.snapshots(role) if members[n].learner == members[trained[0]].learner)
        if _is_safer(ledger, trained, first):
            continue
        anchors = [n for n, member in enumerate(members) if (member.name, member.role) == (ANCHOR, role)]
        unbeaten = [number for number in (first, *anchors) if not above[trained, number].any()]
        shown = [members[number].name for number in unbeaten if _shows_no_gain(ledger, trained, number)]
        of_role = f" of {role}" * (len(ledger.roles) > 1)
        if shown:
            whom = " or ".join(name if name == ANCHOR else f"{name} (where training began)" for name in shown)
            yield f"{NO_PROGRESS}: no snapshot{of_role} clearly beats {whom}. {_advice(ledger)}"
        elif unbeaten:
            yield (
                f"{NO_VERDICT}{f' to play {role}' * bool(of_role)}. "
                "Give the run longer, or play more with `arena match`."
            )


def _is_safer(ledger: Ledger, trained: list[int], first: int) -> bool:
    """An equilibrium need not beat random play, so where exploitability is known, that decides."""
    figures = [ledger.exploitability[number] for number in trained if number in ledger.exploitability]
    return bool(figures) and min(figures) < max(ledger.exploitability.get(first, 0) / 2, NEARLY_SAFE)


def _shows_no_gain(ledger: Ledger, trained: list[int], baseline: int) -> bool:
    """Whether the results are evidence that those snapshots are no better, and not just too few."""
    fit, played = ledger.fit, ledger.played
    compared = [number for number in trained if fit.groups[number] == fit.groups[baseline]]
    if max(trained) not in compared:
        return False
    enough = max(played[number] for number in compared) >= FEW_MATCHES or not ledger.returns_vary
    return enough and bool(fit.elo[compared].max() - fit.elo[baseline] < PROMISING_ELO)


def _advice(ledger: Ledger) -> str:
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
