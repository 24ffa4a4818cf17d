"""What a data set says of itself. It lies in the zip's comment, so that every member is a column."""

from typing import Any

from arena.schema import Stored

DATASET_FORMAT = 4
SUFFIX = ".npz"


class Header(Stored):
    format: int = DATASET_FORMAT
    game: str
    options: dict[str, Any]
    view: str
    players: list[str]
    """What the `player` column counts."""
