"""A run's ratings, fitted afresh from all its results."""

from dataclasses import dataclass

from arena.rating.bradley_terry import Fit, fit
from arena.rating.elo import clearly_above, rating
from arena.rating.head_to_head import cycles
from arena.runs.database import Database, Member

ANCHOR = "bot:random"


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


@dataclass(frozen=True)
class Ladder:
    steps: int
    seconds: float
    champions: dict[str, str]
    """By role: the snapshot with the highest rating."""
    cycles: list[list[str]]
    players: list[Standing]
    """Best first."""


def read_ladder(database: Database) -> Ladder:
    members, evidence, played = database.standings()
    players = _standings(members, fit(evidence, len(members)), played) if members else []
    champions: dict[str, str] = {}
    for player in players:
        if player.kind == "snapshot":
            champions.setdefault(player.role, player.name)
    rings = [[members[number].name for number in ring] for ring in cycles(evidence)]
    return Ladder(*database.progress(), champions, rings, players)


def _standings(members: list[Member], fitted: Fit, played: dict[int, int]) -> list[Standing]:
    anchors = {member.role: number for number, member in enumerate(members) if member.name == ANCHOR}
    # Among equals the later snapshot leads. One that has yet to play cannot.
    order = sorted(
        range(len(members)), key=lambda number: (number not in played, -fitted.elo[number], -number)
    )
    standings = []
    for place, number in enumerate(order):
        name, role, kind, learner, steps, _ = members[number]
        rated = rating(fitted, number, anchors.get(role))
        below = (other for other in order[place + 1 :] if members[other].role == role)
        beaten = next((members[other].name for other in below if clearly_above(fitted, number, other)), None)
        matches = played.get(number, 0)
        standings.append(
            Standing(name, role, kind, rated.elo, rated.low, rated.high, matches, beaten, learner, steps)
        )
    return standings
