"""`arena match`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from arena.cli import flags
from arena.evaluation.standings import print_cross_play
from arena.evaluation.tables import with_metrics
from arena.terminal import console, print_json, say, table

MOST_SEATS_SHOWN = 16


def match(
    game: Annotated[str, Argument(metavar="GAME", help=flags.GAME_HELP)],
    players: Annotated[
        list[str], Argument(metavar="PLAYER...", help=f"{flags.PLAYER_HELP} One alone fills every seat.")
    ],
    matches: Annotated[int, Option(metavar="N", min=1, max=10_000_000, help="How many to play.")] = 100,
    seed: flags.Seed = 0,
    options: flags.GameOptions = None,
    greedy: flags.Greedy = False,
    move_time: flags.MoveTime = None,
    opening: flags.Opening = 0,
    record: flags.Record = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Write a row for each seat of each match.")
    ] = None,
    dataset: Annotated[
        Path | None, Option(metavar="FILE.npz", help="Keep every decision, to learn from.")
    ] = None,
    view: Annotated[
        str | None, Option(metavar="NAME", help="The data set's. [default: the game's first]")
    ] = None,
    with_strangers: Annotated[
        bool, Option("--cross-play", help="In a cooperative game, also put each two on one team.")
    ] = False,
    code: flags.Code = None,
    as_json: flags.AsJson = False,
) -> None:
    """Play and score matches, with seats rotated."""
    from arena.api.contests import match

    with flags.reporting(as_json):
        result = match(
            game,
            players,
            matches=matches,
            seed=seed,
            options=flags.assignments("--option", options),
            greedy=greedy,
            move_time=move_time,
            opening=opening or 0,
            record=record,
            csv=csv,
            dataset=dataset,
            view=view,
            cross_play=with_strangers,
            code=code,
        )
    if as_json:
        print_json(result.to_dict())
        return

    out, metrics, scored = console(), result.players[0].metrics, ["score", "95% interval", "return"]
    for line in result.description:
        say(out, line)
    rows = [
        (each.name, *map(str, (each.wins, each.draws, each.losses)), *_figures(each))
        for each in result.players
    ]
    out.print(table(with_metrics(["player", "won", "drawn", "lost", *scored], metrics), rows))
    if 1 < len(result.seats) <= MOST_SEATS_SHOWN:
        by_role = len({seat.role for seat in result.seats}) > 1
        say(out, f"\nBy seat, {'where each player kept to its role' if by_role else 'whoever sat there'}:\n")
        rows = [(seat.name, *_figures(seat)) for seat in result.seats]
        out.print(table(with_metrics(["seat", *scored], metrics), rows))
    if result.cross_play:
        print_cross_play(out, players, result.cross_play)
    for path, decisions in result.datasets.items():
        say(out, f"\nWrote {decisions:,} decisions to {path}")


def _figures(tally: Any) -> list[str]:
    """The cells of a player's or a seat's row: its score, interval, return and metrics."""
    score = ["", ""]
    if tally.score is not None:
        score = [f"{tally.score:.3f}", f"{tally.low:.3f} to {tally.high:.3f}"]
    return [*score, f"{tally.mean_return:.3f}", *(f"{value:.4g}" for value in tally.metrics.values())]
