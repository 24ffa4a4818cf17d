"""A ladder with its diagnosis, and cross-play: in a terminal and as CSV."""

from __future__ import annotations

from itertools import combinations_with_replacement
from pathlib import Path
from typing import TYPE_CHECKING

from arena.evaluation.tables import write_rows
from arena.terminal import say, table

if TYPE_CHECKING:
    from collections.abc import Sequence

    from rich.console import Console
    from rich.table import Table

    from arena.evaluation.cross_play import Partnership
    from arena.evaluation.diagnosis import DiagnosedLadder
    from arena.runs.ladder import Ladder, Standing

MOST_COMPARED = 10


def print_standings(out: Console, ladder: DiagnosedLadder, most_snapshots: int | None = None) -> None:
    """With `most_snapshots` it is a summary, and leaves out the head-to-head table."""
    from arena.evaluation.diagnosis import NO_PROGRESS

    findings = [line for line in ladder.findings if not line.startswith(NO_PROGRESS)]
    for line in (line for line in ladder.findings if line not in findings):
        say(out, f"\n{line}")
    for role in dict.fromkeys(player.role for player in ladder.players):
        say(out)
        out.print(ladder_table(ladder, role, most_snapshots))
    zero = "bot:random" if any(player.name == "bot:random" for player in ladder.players) else "The mean"
    say(out, f"\n{zero} is shown at 0, and intervals are relative to the pool's mean.")
    say(out, "'Clear of' names the best player that each is above with 95% confidence.")
    say(out, f"'Nash' is its weight in the equilibrium, and 'v Nash' its {ladder.payoff} against that.")
    if any(player.exploitability is not None for player in ladder.players):
        say(out, "'Exploitability' is exactly what a best response wins from it. At an equilibrium it is 0.")
        if len(ladder.champions) > 1:
            say(out, "With two roles, it is the figure of the two snapshots that were taken together.")
        say(out, "Near an equilibrium no player beats another by much, so gaps in Elo are mostly luck.")
    for line in search_notes(ladder):
        say(out, line)
    if ladder.payoff == "return":
        say(out, "The game is played for its return, so a match counts as much as it was won by.")
    if most_snapshots is None and ladder.head_to_head:
        _print_head_to_head(out, ladder)
    for line in ["", *findings] if findings else []:
        say(out, line)


def search_notes(ladder: Ladder) -> list[str]:
    budgets = {player.learner: player.simulations for player in ladder.players if player.simulations}
    return [
        f"{name}'s snapshots were rated with {budget:,} simulations a move."
        for name, budget in budgets.items()
    ]


def ladder_table(ladder: Ladder, role: str, most_snapshots: int | None) -> Table:
    """One role's players. Past `most_snapshots`, only the champion is shown."""
    from arena.evaluation.diagnosis import RatedPlayer

    players = [player for player in ladder.players if player.role == role]
    left_out = [player for player in players if player.kind == "snapshot"][most_snapshots or len(players) :]
    nash = any(isinstance(player, RatedPlayer) for player in players)
    judged = any(player.exploitability is not None for player in players)
    trained = any(player.steps is not None for player in players)
    rows = []
    for place, player in enumerate(players, start=1):
        is_champion = ladder.champions.get(role) == player.name
        if player in left_out and not is_champion:
            continue
        elo = str(round(player.elo)) if player.matches else ""
        interval = f"{round(player.low)} to {round(player.high)}" if player.matches else "not rated yet"
        row = [str(place), player.name, elo, interval, player.clearly_above or ""]
        if isinstance(player, RatedPlayer):
            row += [f"{player.nash_weight:.0%}" if player.nash_weight else "", _number(player.nash_average)]
        row += ["" if player.exploitability is None else f"{player.exploitability:.4f}"] * judged
        row += [f"{player.matches:,}", *["" if player.steps is None else f"{player.steps:,}"] * trained]
        rows.append([*row, "champion" if is_champion else ""])
    headings = ["#", role, "Elo", "95% interval", "clear of", *["Nash", "v Nash"] * nash]
    headings += [*["exploitability"] * judged, "matches", *["steps"] * trained, ""]
    return table(headings, rows, left=(1, 4))


def write_csv(path: Path, ladder: DiagnosedLadder) -> None:
    """A row a player, with a column for its payoff against each."""
    from arena.runs.ladder import labels

    players, payoffs = ladder.rows(), payoff_table(ladder, ladder.players)
    headings = [*(players[0] if players else ()), *(f"v {label}" for label in labels(ladder.players))]
    rows = ([*fields.values(), *against] for fields, against in zip(players, payoffs, strict=True))
    write_rows(path, [headings, *rows])


def _print_head_to_head(out: Console, ladder: DiagnosedLadder) -> None:
    from arena.runs.ladder import labels

    roles = dict.fromkeys(player.role for player in ladder.players)
    by_role = ([player for player in ladder.players if player.role == role] for role in roles)
    shown = [player for in_role in by_role for player in in_role[: max(MOST_COMPARED // len(roles), 2)]]
    numbers = [str(number) for number in range(1, len(shown) + 1)]
    rows = [
        (number, label, *map(_number, payoffs))
        for number, label, payoffs in zip(numbers, labels(shown), payoff_table(ladder, shown), strict=True)
    ]
    rest = " These are the leaders: --csv has everyone." * (len(shown) < len(ladder.players))
    say(out, f"\nHead to head: each row's {ladder.payoff} against each column.{rest}\n")
    out.print(table(["", "", *numbers], rows, left=(1,)))


def payoff_table(ladder: DiagnosedLadder, players: Sequence[Standing]) -> list[list[float | None]]:
    """Each player's payoff against each, or None where they have not met."""
    met = {(each.player, each.role, each.rival, each.rival_role): each.payoff for each in ladder.head_to_head}
    return [[met.get((one.name, one.role, other.name, other.role)) for other in players] for one in players]


def _number(value: float | None) -> str:
    return "·" if value is None else f"{round(value, 2) + 0:.2f}"


def print_cross_play(out: Console, names: Sequence[str], partnerships: Sequence[Partnership]) -> None:
    cells = [[""] * len(names) for _ in names]
    pairs = combinations_with_replacement(range(len(names)), 2)
    for (one, other), partnership in zip(pairs, partnerships, strict=True):
        margin = "" if partnership.high is None else f" ± {partnership.high - partnership.mean_return:.3f}"
        cells[one][other] = cells[other][one] = f"{partnership.mean_return:.3f}{margin}"
    numbers = [str(number) for number in range(1, len(names) + 1)]
    say(out, "\nCross-play: the mean return of each two on one team, with its 95% interval.\n")
    rows = [(number, name, *row) for number, name, row in zip(numbers, names, cells, strict=True)]
    out.print(table(["#", "player", *(f"with {number}" for number in numbers)], rows, left=(1,)))
