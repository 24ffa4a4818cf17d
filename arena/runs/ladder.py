"""A pool's ratings, fitted afresh from all its results."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from arena.rating.elo import clearly_above, rating
from arena.result import Result
from arena.runs.database import Database
from arena.runs.ledger import Ledger

ANCHOR = "bot:random"
UNRATED = "not rated yet"


@dataclass(frozen=True)
class Standing:
    name: str
    role: str
    kind: str
    elo: float
    low: float
    high: float
    matches: int
    clearly_above: str | None
    """The best player of its role that it is above with 95% confidence."""
    learner: str | None
    steps: int | None
    simulations: int | None
    """A move, if it is a snapshot that was rated with search."""
    exploitability: float | None
    """Exactly, for a snapshot in a small game where good play must mix."""


@dataclass(frozen=True)
class Ladder(Result):
    steps: int
    seconds: float
    champions: dict[str, str]
    """By role."""
    cycles: list[list[str]]
    players: list[Standing]
    """Best first."""

    def rows(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.players))

    def _shown_rows(self) -> list[dict[str, Any]]:
        return shown_rows(self.players, self.champions)


def shown_rows(players: Sequence[Standing], champions: Mapping[str, str]) -> list[dict[str, Any]]:
    """The columns that a notebook shows."""
    return [
        {
            "player": label,
            "Elo": round(player.elo) if player.matches else "",
            "95% interval": f"{round(player.low)} to {round(player.high)}" if player.matches else UNRATED,
            "clear of": player.clearly_above,
            "exploitability": player.exploitability,
            "matches": player.matches,
            "steps": player.steps,
            "": "champion" * (champions.get(player.role) == player.name),
        }
        for player, label in zip(players, labels(players), strict=True)
    ]


def read_ladder(database: Database) -> Ladder:
    return ladder_of(database.ledger())


def ladder_of(ledger: Ledger) -> Ladder:
    if not ledger.members:
        return Ladder(ledger.steps, ledger.seconds, {}, [], [])
    names = [member.name for member in ledger.members]
    champions = {
        role: names[champion] for role in ledger.roles if (champion := ledger.champion(role)) is not None
    }
    rings = [[names[number] for number in ring] for ring in ledger.table.cycles()]
    return Ladder(ledger.steps, ledger.seconds, champions, rings, _standings(ledger))


def labels(players: Sequence[Standing]) -> list[str]:
    """Their names, with their roles if they have several among them."""
    several = len({player.role for player in players}) > 1
    return [f"{player.name} as {player.role}" if several else player.name for player in players]


def zeros(ledger: Ledger) -> dict[str, float]:
    """Where each role's scale starts: at the anchor or, with none, at the mean."""
    elo, several = ledger.fit.elo, len(ledger.roles) > 1
    means = {role: float(elo[ledger.of_role(role)].mean()) if several else 0.0 for role in ledger.roles}
    anchors = {each.role: float(elo[n]) for n, each in enumerate(ledger.members) if each.name == ANCHOR}
    return means | anchors


def _standings(ledger: Ledger) -> list[Standing]:
    members, order, zero = ledger.members, np.array(ledger.order), zeros(ledger)
    roles = np.array([member.role for member in members])
    above = (clearly_above(ledger.fit) & (roles[:, None] == roles))[np.ix_(order, order)]
    standings = []
    for number, beaten in zip(ledger.order, np.triu(above), strict=True):
        name, role, kind, learner, steps, _ = members[number]
        rated, matches = rating(ledger.fit, number, zero[role]), ledger.played.get(number, 0)
        clear_of = members[order[beaten.argmax()]].name if beaten.any() else None
        simulations, exact = ledger.facts.simulations.get(learner or ""), ledger.exploitability.get(number)
        strength = rated.elo, rated.low, rated.high, matches, clear_of
        standings.append(Standing(name, role, kind, *strength, learner, steps, simulations, exact))
    return standings
