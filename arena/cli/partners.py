"""The cross-play table, in a terminal."""

from __future__ import annotations

from itertools import combinations_with_replacement
from typing import TYPE_CHECKING

from arena.cli.terminal import say, table

if TYPE_CHECKING:
    from collections.abc import Sequence

    from rich.console import Console

    from arena.runs.cross_play import Partnership


def print_cross_play(out: Console, names: Sequence[str], partnerships: Sequence[Partnership]) -> None:
    cells = [[""] * len(names) for _ in names]
    for (one, other), own in zip(
        combinations_with_replacement(range(len(names)), 2), partnerships, strict=True
    ):
        margin = "" if own.high is None else f" ± {own.high - own.mean_return:.3f}"
        cells[one][other] = cells[other][one] = f"{own.mean_return:.3f}{margin}"
    numbers = [str(number) for number in range(1, len(names) + 1)]
    say(out, "\nCross-play: the mean return of each two on one team, with its 95% interval.\n")
    rows = [(number, name, *row) for number, name, row in zip(numbers, names, cells, strict=True)]
    out.print(table(["#", "player", *(f"with {number}" for number in numbers)], rows, left=(1,)))
