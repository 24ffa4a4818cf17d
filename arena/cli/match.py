"""`arena match`."""

import sys
from contextlib import closing, redirect_stdout
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from arena.cli import flags
from arena.evaluation.standings import print_cross_play
from arena.terminal import complain, console, print_json, say, table


def match(
    game: Annotated[str, Argument(metavar="GAME", help=flags.GAME_HELP)],
    players: Annotated[
        list[str], Argument(metavar="PLAYER...", help=f"{flags.PLAYER_HELP} One alone fills every seat.")
    ],
    matches: Annotated[int, Option(metavar="N", min=1, max=10_000_000, help="How many to play.")] = 100,
    seed: flags.Seed = 0,
    options: flags.GameOptions = None,
    greedy: flags.Greedy = False,
    move_time: flags.MoveTime = 1.0,
    opening: flags.Opening = 0,
    record: flags.Record = None,
    with_strangers: Annotated[
        bool, Option("--cross-play", help="In a cooperative game, also put each two on one team.")
    ] = False,
    code: flags.Code = None,
    as_json: flags.AsJson = False,
) -> None:
    """Play and score matches, with seats rotated."""
    from arena.evaluation.cross_play import cross_play, require_partners
    from arena.evaluation.entrants import Entrants
    from arena.evaluation.match import contest

    # A user's game or function may print.
    with (
        redirect_stdout(sys.stderr if as_json else sys.stdout),
        closing(flags.open_named_game(game, options, players)) as spec,
    ):
        for line in spec.describe():
            say(console(), line)
        if with_strangers:
            require_partners(spec)
        entrants = Entrants(spec, players, seed, greedy, move_time, code or (), opening or 0)
        played = contest(entrants, matches, record)
        partnerships = cross_play(entrants, matches) if with_strangers else []
    tallies = played.tallies
    if played.repetitive:
        mend = "Leave out --greedy, or add" if greedy else "Add"
        complain(f"Every seed gave the same match, so the intervals count it once. {mend} --opening 4.")
    for tally in tallies:
        for reason, count in tally.forfeits.items():
            complain(f"{tally.name} forfeited {count} of {matches} matches: it {reason}.")
    if as_json:
        strangers = (
            {"cross_play": [asdict(partnership) for partnership in partnerships]} if partnerships else {}
        )
        print_json(
            {
                "matches": matches,
                "options": spec.options,
                "players": [asdict(tally) for tally in tallies],
                **strangers,
            }
        )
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
    terms = f"{spec.id}{flags.options_in_words(spec)}, seed {seed}{flags.manner_in_words(greedy, opening)}"
    say(out, f"{matches:,} match{'es' * (matches > 1)} of {terms}\n")
    if spec.general_sum:
        say(
            out,
            "Each side plays for its own return: a win is to earn more than the other would in that seat.\n",
        )
    out.print(
        table(["player", "won", "drawn", "lost", "score", "95% interval", "return", *spec.metrics], rows)
    )
    if partnerships:
        print_cross_play(out, players, partnerships)
