"""A ladder with its diagnosis, and cross-play: in a terminal and as CSV."""

from __future__ import annotations

from itertools import combinations_with_replacement
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena.evaluation.tables import write_rows
from arena.terminal import say, table

if TYPE_CHECKING:
    from collections.abc import Sequence

    from rich.console import Console
    from rich.table import Table

    from arena.evaluation.cross_play import Partnership
    from arena.evaluation.diagnosis import DiagnosedLadder
    from arena.runs.ladder import Ladder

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
    nash: dict[object, tuple[float, float]] = {
        each: (each.nash_weight, each.nash_average) for each in players if isinstance(each, RatedPlayer)
    }
    trained = any(player.steps is not None for player in players)
    judged = any(player.exploitability is not None for player in players)
    rows = [
        (
            str(place),
            player.name,
            str(round(player.elo)) if player.matches else "",
            f"{round(player.low)} to {round(player.high)}" if player.matches else "not rated yet",
            player.clearly_above or "",
            *(
                [f"{nash[player][0]:.0%}" if nash[player][0] else "", _number(nash[player][1])]
                if nash
                else []
            ),
            *["" if player.exploitability is None else f"{player.exploitability:.4f}"] * judged,
            f"{player.matches:,}",
            *["" if player.steps is None else f"{player.steps:,}"] * trained,
            "champion" if ladder.champions.get(role) == player.name else "",
        )
        for place, player in enumerate(players, start=1)
        if player not in left_out or ladder.champions.get(role) == player.name
    ]
    headings = ["#", role, "Elo", "95% interval", "clear of", *["Nash", "v Nash"] * bool(nash)]
    headings += [*["exploitability"] * judged, "matches"]
    return table([*headings, *["steps"] * trained, ""], rows, left=(1, 4))


def write_csv(path: Path, ladder: DiagnosedLadder) -> None:
    """A row a player, with a column for its payoff against each."""
    from arena.runs.ladder import labels

    players, payoffs = ladder.rows(), _payoffs(ladder)
    rivals = [f"v {label}" for label in labels(ladder.players)]
    rows: list[list[Any]] = [[*(players[0] if players else ()), *rivals]]
    for player, fields in zip(ladder.players, players, strict=True):
        against = (
            payoffs.get((player.name, player.role, rival.name, rival.role)) for rival in ladder.players
        )
        rows.append([*fields.values(), *against])
    write_rows(path, rows)


def _print_head_to_head(out: Console, ladder: DiagnosedLadder) -> None:
    from arena.runs.ladder import labels

    roles = dict.fromkeys(player.role for player in ladder.players)
    by_role = ([player for player in ladder.players if player.role == role] for role in roles)
    shown = [player for in_role in by_role for player in in_role[: max(MOST_COMPARED // len(roles), 2)]]
    payoffs, numbers = _payoffs(ladder), [str(number) for number in range(1, len(shown) + 1)]
    rows = [
        (
            number,
            label,
            *(_number(payoffs.get((player.name, player.role, rival.name, rival.role))) for rival in shown),
        )
        for number, label, player in zip(numbers, labels(shown), shown, strict=True)
    ]
    rest = " These are the leaders: --csv has everyone." * (len(shown) < len(ladder.players))
    say(out, f"\nHead to head: each row's {ladder.payoff} against each column.{rest}\n")
    out.print(table(["", "", *numbers], rows, left=(1,)))


def _payoffs(ladder: DiagnosedLadder) -> dict[tuple[str, str, str, str], float]:
    return {
        (meeting.player, meeting.role, meeting.rival, meeting.rival_role): meeting.payoff
        for meeting in ladder.head_to_head
    }


def _number(value: float | None) -> str:
    return "·" if value is None else f"{round(value, 2) + 0:.2f}"


def print_cross_play(out: Console, names: Sequence[str], partnerships: Sequence[Partnership]) -> None:
    cells = [[""] * len(names) for _ in names]
    for (one, other), partnership in zip(
        combinations_with_replacement(range(len(names)), 2), partnerships, strict=True
    ):
        margin = "" if partnership.high is None else f" ± {partnership.high - partnership.mean_return:.3f}"
        cells[one][other] = cells[other][one] = f"{partnership.mean_return:.3f}{margin}"
    numbers = [str(number) for number in range(1, len(names) + 1)]
    say(out, "\nCross-play: the mean return of each two on one team, with its 95% interval.\n")
    rows = [(number, name, *row) for number, name, row in zip(numbers, names, cells, strict=True)]
    out.print(table(["#", "player", *(f"with {number}" for number in numbers)], rows, left=(1,)))
