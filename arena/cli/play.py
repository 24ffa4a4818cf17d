"""`arena play`."""

import secrets
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arena.cli import flags
from arena.errors import InputError
from arena.terminal import command_line, console, say


def play(
    where: Annotated[
        str, Argument(metavar="RUN|GAME", help="A run, for its game and its ladder, or a game.")
    ],
    players: Annotated[
        list[str] | None, Argument(metavar="[PLAYER]...", help=f"For the other seats: {flags.PLAYER_HELP}")
    ] = None,
    people: Annotated[int, Option(metavar="N", min=1, max=2, help="How many share the keyboard.")] = 1,
    seats: Annotated[
        list[str] | None, Option("--seat", metavar="NAME", help="A person's seat. [default: the first]")
    ] = None,
    speed: Annotated[float, Option(metavar="X", min=0.05, max=20, help="Times the game's usual pace.")] = 1.0,
    record: Annotated[Path, Option(metavar="DIR", help="Where the replays go.")] = Path("replays/played"),
    game: Annotated[
        str | None, Option("--game", metavar="GAME", help="A run's game, if it is your own code.")
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", min=0, help="Fixes the starts. [default: at random]")
    ] = None,
    face_up: Annotated[bool, Option("--face-up", help="Show what your seat may not know, too.")] = False,
    options: flags.GameOptions = None,
    greedy: flags.Greedy = False,
    move_time: flags.MoveTime = None,
    code: flags.Code = None,
) -> None:
    """Take a seat, against or beside any player."""
    from arena.draw.screen import require_display

    require_display()
    import torch

    from arena.config.load import open_named_game, open_stored_game
    from arena.evaluation.entrants import next_number
    from arena.forms.source import PlayOptions
    from arena.play.lobby import Lobby, game_choices, ladder_choices, search_budgets
    from arena.play.party import Choice, Party
    from arena.play.window import PlayWindow
    from arena.runs.folder import Run

    torch.set_num_threads(1)  # one match needs no more
    seed, named = secrets.randbits(32) if seed is None else seed, list(players or ())
    candidates = Path(where), Path(where.rpartition(":")[0] or where)  # as RUN, and as RUN:NAME
    folder = next((path for path in candidates if Run(path).database.path.exists()), None)
    if folder:
        run = Run.open(folder)
        named = [where] * (folder != Path(where)) + named
        ladders, champions = ladder_choices(run)
        spec = open_stored_game(run, game, flags.assignments("--option", options))
    elif game:
        raise InputError(f"--game names a run's game, and {where} is not a run.")
    else:
        spec = open_named_game(where, flags.assignments("--option", options), named)
        ladders, champions = {role: game_choices(spec, role) for role in spec.roles}, {}

    with closing(spec):
        play_options = PlayOptions(torch.Generator().manual_seed(seed), greedy, move_time, code or ())
        party = Party(spec, people, seats or (), champions, play_options, seed, speed, record, face_up)
        next_number(record)  # a folder that cannot be made is better found before a match than after it
        lobby = None
        if not named and not party.is_full:
            others = [seat for seat in range(len(spec.seats)) if seat not in party.pads]
            rivals = [seat for seat in others if spec.teams[seat] != spec.teams[next(iter(party.pads))]]
            choices = ladders.get(spec.seats[(rivals or others)[0]].role)
            if not choices:
                raise InputError(f"{where} has nobody on its ladder yet.")
            lobby = Lobby(f"Choose your {'rival' if rivals else 'partner'}", choices, search_budgets(spec))
        PlayWindow(party, lobby, [Choice(name, name) for name in named]).run()
    if party.played:
        say(console(), f"Your matches are kept. See them with:\n  {command_line('arena', 'watch', record)}")
