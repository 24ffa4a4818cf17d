"""A run's ratings, fitted afresh from all its results."""

from dataclasses import dataclass

from arena.rating.bradley_terry import fit
from arena.rating.elo import rating
from arena.rating.head_to_head import cycles
from arena.runs.database import Database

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
    anchors = {member.role: number for number, member in enumerate(members) if member.name == ANCHOR}
    players = []
    if members:
        fitted = fit(evidence, len(members))
        for number, (name, role, kind, learner, steps, _) in enumerate(members):
            rated = rating(fitted, number, anchors.get(role))
            matches = played.get(number, 0)
            players.append(
                Standing(name, role, kind, rated.elo, rated.low, rated.high, matches, learner, steps)
            )
    # Among equals the later snapshot leads. One that has yet to play cannot.
    players.sort(key=lambda player: (player.matches == 0, -player.elo, -(player.steps or 0)))
    champions: dict[str, str] = {}
    for player in players:
        if player.kind == "snapshot":
            champions.setdefault(player.role, player.name)
    rings = [[members[number].name for number in ring] for ring in cycles(evidence)]
    return Ladder(*database.progress(), champions, rings, players)
