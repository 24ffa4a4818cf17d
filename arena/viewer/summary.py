"""A match in brief, from its replay's header alone: for a list to sort by, and in a few words."""

from datetime import datetime
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from pydantic import AwareDatetime, Field, NonNegativeInt, ValidationError
from typing_extensions import TypedDict

from arena.errors import OLDEST_FORMAT, InputError
from arena.matches.replay import REPLAY_FORMAT, Header, read_header, unpack
from arena.schema import Stored


class Finisher(NamedTuple):
    name: str
    team: int
    outcome: float
    elo: float | None


class ReplaySummary(NamedTuple):
    """What a list is filtered and sorted by. A whole header with many seats takes far longer to read."""

    game: str
    recorded: datetime
    ticks: int
    players: frozenset[Finisher]


class _SkimmedSeat(TypedDict):
    name: str
    team: int
    outcome: float
    elo: float | None


class _SkimmedHeader(Stored):
    format: int = Field(ge=OLDEST_FORMAT, le=REPLAY_FORMAT)
    game: str
    recorded: AwareDatetime
    ticks: NonNegativeInt
    players: list[_SkimmedSeat] = Field(min_length=1)


def read_summary(path: Path) -> ReplaySummary:
    try:
        skimmed = _SkimmedHeader.model_validate_json(unpack(path, "header.json"))
    except ValidationError:
        read_header(path)  # it names the cause
        raise InputError(f"{path} is damaged: its header.json is not plain JSON.") from None
    distinct = {(seat["name"], seat["team"], seat["outcome"], seat["elo"]) for seat in skimmed.players}
    players = frozenset(map(Finisher._make, distinct))
    return ReplaySummary(skimmed.game, skimmed.recorded, skimmed.ticks, players)


def caption(header: Header) -> str:
    return f"{sides(header)}: {verdict(header)}"


def sides(header: Header) -> str:
    teams: dict[int, dict[str, None]] = {}
    for player in header.players:
        teams.setdefault(player.team, {})[player.name] = None
    return " v ".join(" + ".join(names) for names in teams.values())


def verdict(header: Header) -> str:
    players = header.players
    if len({player.team for player in players}) == 1:
        return f"Return {fmean(player.total_reward for player in players):.2f}"
    if header.general_sum:
        teams = dict.fromkeys(player.team for player in players)
        means = [fmean(player.total_reward for player in players if player.team == team) for team in teams]
        return "Returns " + ", ".join(f"{mean:.2f}" for mean in means[:4]) + ", …" * (len(means) > 4)
    best = max(player.outcome for player in players)
    leaders = [player for player in players if player.outcome == best]
    if len({player.team for player in leaders}) > 1:
        return "Draw"
    winner = leaders[0]
    namesakes = any(player.name == winner.name and player.team != winner.team for player in players)
    how = " by forfeit" if any(player.forfeited for player in players) else ""
    return f"{winner.name}{f' ({winner.seat})' if namesakes else ''} wins{how}"


def upset(header: Header | ReplaySummary) -> float | None:
    """The most Elo that a player stood below a rival that it beat. None for a draw, or with no ratings."""
    rated = {(player.team, player.outcome, player.elo) for player in header.players if player.elo is not None}
    gaps = (
        theirs - elo
        for team, outcome, elo in rated
        for other, result, theirs in rated
        if team != other and outcome > result
    )
    return max(gaps, default=None)
