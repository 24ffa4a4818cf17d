"""What tables of results share, in a terminal and as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from arena.files import replacing

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def with_metrics(headings: Sequence[str], metrics: Iterable[str]) -> list[str]:
    """The headings, and then the game's metrics. One that has a heading's name is told apart."""
    return [*headings, *(f"{name} (metric)" if name in headings else name for name in metrics)]


def write_rows(path: Path, rows: Iterable[Iterable[Any]]) -> None:
    """As CSV. The byte-order mark lets Excel read it as UTF-8."""
    with replacing(path) as file:
        text = io.TextIOWrapper(file, "utf-8-sig", newline="")
        csv.writer(text).writerows(map(_as_text, row) for row in rows)
        text.detach()


def _as_text(cell: Any) -> Any:
    """A spreadsheet would run a name that starts as a formula does."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip(" ").startswith(FORMULA_STARTS) else cell
