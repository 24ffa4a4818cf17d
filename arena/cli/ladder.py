"""`arena ladder`."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from arena.cli.flags import AsJson
from arena.cli.terminal import clock, console, print_json, say, table

if TYPE_CHECKING:
    from rich.console import Console
    from rich.table import Table

    from arena.runs.ladder import Ladder

MOST_CYCLES_SHOWN = 3


def ladder(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")], as_json: AsJson = False
) -> None:
    """Show a run's ratings, with 95% intervals."""
    from arena.runs.folder import Run
    from arena.runs.ladder import read_ladder

    ratings = read_ladder(Run.open(run).database)
    if as_json:
        print_json(asdict(ratings))
    else:
        print_ladder(console(), ratings)


def print_ladder(out: Console, ratings: Ladder, most_snapshots: int | None = None) -> None:
    say(out, f"{ratings.steps:,} steps in {clock(ratings.seconds)}")
    for role in dict.fromkeys(player.role for player in ratings.players):
        say(out)
        out.print(ladder_table(ratings, role, most_snapshots))
    say(out)
    say(out, "bot:random is shown at 0, and intervals are relative to the pool's mean.")
    say(out, "'Clear of' names the best player that each is above with 95% confidence.")
    for ring in ratings.cycles[:MOST_CYCLES_SHOWN]:
        say(out, f"One number misleads here: {' beats '.join([*ring, ring[0]])}.")


def ladder_table(ratings: Ladder, role: str, most_snapshots: int | None) -> Table:
    """One role's bots and its best snapshots."""
    players = [player for player in ratings.players if player.role == role]
    left_out = [player for player in players if player.kind == "snapshot"][most_snapshots or len(players) :]
    rows = [
        (
            str(place),
            player.name,
            str(round(player.elo)),
            f"{round(player.low)} to {round(player.high)}",
            player.clearly_above or "",
            f"{player.matches:,}",
            "" if player.steps is None else f"{player.steps:,}",
            "champion" if ratings.champions.get(role) == player.name else "",
        )
        for place, player in enumerate(players, start=1)
        if player not in left_out
    ]
    return table(["#", role, "Elo", "95% interval", "clear of", "matches", "steps", ""], rows, left=(1, 4, 7))
