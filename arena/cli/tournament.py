"""`arena tournament`."""

from typing import Annotated

from typer import Argument, Option

from arena.cli import flags
from arena.evaluation.standings import print_cross_play, print_standings, write_csv
from arena.outputs import CSV, require_replaceable
from arena.terminal import console, print_json, say


def tournament(
    game: Annotated[str, Argument(metavar="GAME", help=flags.GAME_HELP)],
    players: Annotated[list[str], Argument(metavar="PLAYER...", help=flags.PLAYER_HELP)],
    matches: Annotated[int, Option(metavar="N", min=1, max=1_000_000, help="For each two players.")] = 100,
    seed: flags.Seed = 0,
    options: flags.GameOptions = None,
    greedy: flags.Greedy = False,
    move_time: flags.MoveTime = None,
    opening: flags.Opening = None,
    record: flags.Record = None,
    code: flags.Code = None,
    csv: flags.AsCsv = None,
    as_json: flags.AsJson = False,
) -> None:
    """Rate any players on one ladder."""
    from arena.api.contests import tournament

    if csv:
        require_replaceable(csv, CSV)
    with flags.reporting(as_json):
        result = tournament(
            game,
            players,
            matches=matches,
            seed=seed,
            options=flags.assignments("--option", options),
            greedy=greedy,
            move_time=move_time,
            opening=opening,
            record=record,
            code=code,
        )
    if csv:
        write_csv(csv, result)
    if as_json:
        print_json(result.to_dict())
        return

    out = console()
    for line in result.description:
        say(out, line)
    print_standings(out, result)
    if result.cross_play:
        print_cross_play(out, players, result.cross_play)
