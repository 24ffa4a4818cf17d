"""As little of a replay's header as a list needs."""

from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import AwareDatetime, Field, NonNegativeInt, ValidationError
from typing_extensions import TypedDict  # pydantic takes no other before Python 3.12

from arena.errors import InputError
from arena.matches.replay import REPLAY_FORMAT, read_header, unpack
from arena.schema import Stored


class Finisher(NamedTuple):
    name: str
    team: int
    outcome: float
    elo: float | None


class Gist(NamedTuple):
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
    format: int = Field(ge=1, le=REPLAY_FORMAT)
    game: str
    recorded: AwareDatetime
    ticks: NonNegativeInt
    players: list[_SkimmedSeat] = Field(min_length=1)


def read_gist(path: Path) -> Gist:
    try:
        skimmed = _SkimmedHeader.model_validate_json(unpack(path, "header.json"))
    except ValidationError:
        read_header(path)  # it names the cause
        raise InputError(f"{path} is damaged: its header.json is not plain JSON.") from None
    distinct = {(own["name"], own["team"], own["outcome"], own["elo"]) for own in skimmed.players}
    return Gist(skimmed.game, skimmed.recorded, skimmed.ticks, frozenset(map(Finisher._make, distinct)))
