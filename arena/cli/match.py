"""`arena match`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arena.cli.flags import AsJson, GameOptions, assignments
from arena.cli.terminal import complain, console, print_json, say, table

PLAYER_HELP = (
    "bot:NAME, RUN, RUN:NAME, a policy file, FILE.py:FUNCTION or cmd:COMMAND. One alone fills every seat."
)


def match(
    game: Annotated[str, Argument(metavar="GAME", help="A name from `arena games`, or FILE.py:NAME.")],
    players: Annotated[list[str], Argument(metavar="PLAYER...", help=PLAYER_HELP)],
    matches: Annotated[int, Option(metavar="N", min=1, max=10_000_000, help="How many to play.")] = 100,
    seed: Annotated[int, Option(metavar="N", min=0, help="Fixes the starts and the sampling.")] = 0,
    options: GameOptions = None,
    greedy: Annotated[bool, Option("--greedy", help="Policies play their likeliest action.")] = False,
    move_time: Annotated[
        float, Option(metavar="SECONDS", min=0.001, max=3600, help="A program's limit for a move.")
    ] = 1.0,
    record: Annotated[Path | None, Option(metavar="DIR", help="Keep every match's replay here.")] = None,
    as_json: AsJson = False,
) -> None:
    """Play and score matches, with seats rotated."""
    from arena.sim.catalogue import open_game

    with redirect_stdout(sys.stderr if as_json else sys.stdout):  # a user's game or function may print
        setup = open_game(game, assignments("--option", options))
        from arena.runs.contest import contest

        tallies = contest(setup, players, matches, seed, greedy, move_time, record)
    for tally in tallies:
        for reason, count in tally.forfeits.items():
            complain(f"{tally.name} forfeited {count} of {matches} matches: it {reason}.")
    if as_json:
        print_json({"matches": matches, "players": [asdict(tally) for tally in tallies]})
        return

    rows = [
        (
            tally.name,
            *map(str, (tally.wins, tally.draws, tally.losses)),
            *(
                ("", "")
                if tally.score is None
                else (f"{tally.score:.3f}", f"{tally.low:.3f} to {tally.high:.3f}")
            ),
            f"{tally.mean_return:.3f}",
            *(f"{value:.4g}" for value in tally.metrics.values()),
        )
        for tally in tallies
    ]
    out = console()
    say(out, f"{matches:,} match{'es' * (matches > 1)} of {setup.id}, seed {seed}{', greedy' * greedy}\n")
    out.print(
        table(["player", "won", "drawn", "lost", "score", "95% interval", "return", *setup.metrics], rows)
    )
