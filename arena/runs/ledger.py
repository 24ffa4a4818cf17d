"""All that is on record of a pool at one moment, and what follows from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import scipy
from numpy.typing import NDArray

from arena.matches.results import Results
from arena.rating.bradley_terry import ELO_PER_LOGIT, Fit, fit
from arena.rating.evidence import Evidence, Numbers
from arena.rating.head_to_head import HeadToHead
from arena.rating.nash import equilibrium
from arena.sim.spec import GameSpec


class Member(NamedTuple):
    """A rated player. Members are numbered from 0 in the order that they joined."""

    name: str
    role: str
    kind: str
    learner: str | None
    steps: int | None
    """How many its learner had trained on."""
    round: int
    """The round of rating that it joined in."""


@dataclass(frozen=True)
class Facts:
    """What results cannot be read without. A run that was stored without them has the defaults."""

    seats: list[str] = field(default_factory=list)
    has_stakes: bool = False
    restarting: list[str] = field(default_factory=list)
    """Learners that start again after each snapshot."""
    general_sum: bool = False
    id: str | None = None
    """It marks the replays that the run wrote."""
    behaviour: dict[str, list[float]] = field(default_factory=dict)
    """The game's, when the run began."""
    simulations: dict[str, int] = field(default_factory=dict)
    """What each learner's snapshots search with in rated matches, for those that search."""

    @classmethod
    def of(cls, spec: GameSpec) -> Self:
        return cls([seat.name for seat in spec.seats], spec.has_stakes, general_sum=spec.general_sum)


@dataclass(frozen=True)
class Ledger:
    members: list[Member]
    evidence: Evidence
    played: dict[int, int]
    """Matches, by member."""
    titles: list[int]
    """Those who have been made champion, or have defended the title, in order."""
    facts: Facts
    seat_roles: list[str]
    """Empty where seats are only ever compared with themselves: with one side, or in a general-sum game."""
    steps: int = 0
    seconds: float = 0
    returns_vary: bool = True
    """Some seat's return differs from one rated match to another."""
    exploitability: dict[int, float] = field(default_factory=dict)
    """By member, where it was worked out."""

    @cached_property
    def fit(self) -> Fit:
        return fit(self.evidence, len(self.members))

    @cached_property
    def table(self) -> HeadToHead:
        return HeadToHead(self.evidence, len(self.members))

    @cached_property
    def order(self) -> list[int]:
        """Best first. Among equals the later leads. One that has yet to play cannot."""
        numbers = range(len(self.members))
        return sorted(numbers, key=lambda number: (number not in self.played, -self.fit.elo[number], -number))

    @cached_property
    def roles(self) -> list[str]:
        return list(dict.fromkeys(member.role for member in self.members))

    def of_role(self, role: str) -> NDArray[np.bool_]:
        return np.array([member.role == role for member in self.members])

    def snapshots(self, role: str) -> list[int]:
        """Best first."""
        return [n for n in self.order if self.members[n].kind == "snapshot" and self.members[n].role == role]

    def contenders(self, role: str) -> list[int]:
        """Best first. A learner that restarts is a specialist, and contends only where all do."""
        snapshots = self.snapshots(role)
        return [n for n in snapshots if self.members[n].learner not in self.facts.restarting] or snapshots

    def champion(self, role: str) -> int | None:
        """The holder of the title or, until a test has settled it, the best-rated contender."""
        holders = [number for number in reversed(self.titles) if self.members[number].role == role]
        return next(iter(holders or self.contenders(role)), None)

    @cached_property
    def payoffs(self) -> Numbers:
        """(members, members): as measured or, for two that have not met, as their ratings predict."""
        predicted = 2 * scipy.special.expit(np.subtract.outer(self.fit.elo, self.fit.elo) / ELO_PER_LOGIT) - 1
        return np.where(self.table.met, self.table.payoff, predicted * self.evidence.usual_stake())

    def rivals(self, role: str) -> NDArray[np.bool_]:
        """The members of every role that this one has met."""
        met = self.table.met[self.of_role(role)].any(0)
        roles = {self.members[number].role for number in np.flatnonzero(met)} or {role}
        return np.array([member.role in roles for member in self.members])

    def mixture(self, snapshots: Sequence[int]) -> Numbers:
        """The Nash mixture of these, all of one role: among themselves, or against other roles' snapshots."""
        key, role = tuple(snapshots), self.members[snapshots[0]].role
        if key not in self._mixtures:
            columns = [
                number
                for number in np.flatnonzero(self.rivals(role)).tolist()
                if number in key
                or (self.members[number].role != role and self.members[number].kind == "snapshot")
            ]
            self._mixtures[key] = equilibrium(self.payoffs[np.ix_(key, columns or key)])[0]
        return self._mixtures[key]

    @cached_property
    def _mixtures(self) -> dict[tuple[int, ...], Numbers]:
        return {}


def rivalries(results: Results, teams: Sequence[int], roles: Sequence[str], has_stakes: bool) -> Evidence:
    """One result for each two rival seats that different players held. `teams` and `roles` are the seats'."""
    pairs = np.argwhere(np.triu(np.not_equal.outer(teams, teams)))
    match, pair = np.nonzero(results.seating[:, pairs[:, 0]] != results.seating[:, pairs[:, 1]])
    one, other = (match, pairs[pair, 0]), (match, pairs[pair, 1])
    places = np.array([seat if role in roles[:seat] else 0 for seat, role in enumerate(roles)])
    return Evidence(
        results.seating[one],
        results.seating[other],
        (np.sign(results.outcomes[one] - results.outcomes[other]) + 1) / 2,
        np.unique(results.seeds[match], return_inverse=True)[1],
        abs(results.returns[one] - results.returns[other]) / 2 if has_stakes else None,
        places[one[1]],
        places[other[1]],
    )


def duplicates(results: Results, teams: Sequence[int]) -> Evidence:
    """One result for each two players that had the same seat, seed and company."""
    duels = results.duels(teams or [0], general_sum=True)
    once = duels.player < duels.rival
    clusters = np.unique(results.seeds[duels.match[once]], return_inverse=True)[1]
    return Evidence(duels.player[once], duels.rival[once], duels.score[once], clusters)


def matches_played(results: Results) -> dict[int, int]:
    """By player. Several seats in one match count once."""
    seated = np.sort(results.seating)
    players, counts = np.unique(seated[np.diff(seated, prepend=-1) != 0], return_counts=True)
    return dict(zip(players.tolist(), counts.tolist(), strict=True))
