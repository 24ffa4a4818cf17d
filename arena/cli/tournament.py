"""`arena tournament`."""

import sys
from collections import Counter
from contextlib import closing, redirect_stdout
from dataclasses import asdict
from typing import Annotated

from typer import Argument, Option

from arena.cli import flags
from arena.evaluation.standings import print_cross_play, print_standings, standings_json, write_csv
from arena.terminal import complain, console, print_json, say


def tournament(
    game: Annotated[str, Argument(metavar="GAME", help=flags.GAME_HELP)],
    players: Annotated[list[str], Argument(metavar="PLAYER...", help=flags.PLAYER_HELP)],
    matches: Annotated[int, Option(metavar="N", min=1, max=1_000_000, help="For each two players.")] = 100,
    seed: flags.Seed = 0,
    options: flags.GameOptions = None,
    greedy: flags.Greedy = False,
    move_time: flags.MoveTime = 1.0,
    opening: flags.Opening = None,
    record: flags.Record = None,
    code: flags.Code = None,
    csv: flags.AsCsv = None,
    as_json: flags.AsJson = False,
) -> None:
    """Rate any players on one ladder."""
    from arena.evaluation.cross_play import cross_play, has_partners
    from arena.evaluation.diagnosis import diagnose
    from arena.evaluation.entrants import Entrants
    from arena.evaluation.tournament import round_robin
    from arena.runs.ladder import ladder_of
    from arena.sim.random_play import usual_opening

    with (
        redirect_stdout(sys.stderr if as_json else sys.stdout),
        closing(flags.open_named_game(game, options, players)) as spec,
    ):
        for line in spec.describe():
            say(console(), line)
        opening = usual_opening(spec) if opening is None else opening
        entrants = Entrants(spec, players, seed, greedy, move_time, code or (), opening)
        ledger, repetitive = round_robin(entrants, matches, record)
        partnerships = cross_play(entrants, matches) if has_partners(spec) else []
    if repetitive:
        complain(
            f"In {repetitive} of the pairings every seed gave the same match. "
            "Those results are exact, but they show only one line of play."
        )
    for number, name in enumerate(players):
        for reason, count in Counter(entrants.forfeits(number)).items():
            complain(f"{name} forfeited {count} matches: it {reason}.")
    ladder = ladder_of(ledger)
    diagnosis = diagnose(ledger, ladder)
    if csv:
        write_csv(csv, ladder, diagnosis)
    if as_json:
        of_a_run = ("steps", "seconds", "champions", "forgetting")
        fields = {
            key: value for key, value in standings_json(ladder, diagnosis).items() if key not in of_a_run
        }
        fields |= {"options": spec.options, "opening": opening}
        print_json(
            fields
            | ({"cross_play": [asdict(partnership) for partnership in partnerships]} if partnerships else {})
        )
        return

    out = console()
    terms = f"{matches:,} matches for each two, seed {seed}{flags.manner_in_words(greedy, opening)}"
    say(out, f"{spec.id}{flags.options_in_words(spec)}, {terms}")
    print_standings(out, ladder, diagnosis)
    if partnerships:
        print_cross_play(out, players, partnerships)
