"""`arena engine`."""

import sys
from contextlib import closing, suppress
from typing import Annotated

from typer import Argument

from arena.cli import flags


def engine(
    game: Annotated[str, Argument(metavar="GAME", help="A game whose rules have protocol=GTP(...).")],
    player: Annotated[str, Argument(metavar="PLAYER", help=flags.PLAYER_HELP)],
    seed: flags.Seed = 0,
    options: flags.GameOptions = None,
    greedy: flags.Greedy = False,
    move_time: flags.MoveTime = None,
    code: flags.Code = None,
) -> None:
    """Play as a GTP engine, on standard input and output."""
    import torch

    from arena.config.load import open_named_game
    from arena.engine.commands import Commands
    from arena.engine.session import answers, private_stdout
    from arena.forms.source import PlayOptions

    torch.set_num_threads(1)  # one match needs no more
    given = flags.assignments("--option", options)
    play_options = PlayOptions(torch.Generator().manual_seed(seed), greedy, move_time, code or ())
    with private_stdout() as out, flags.reporting(as_json=False):
        commands = Commands(
            lambda changes: open_named_game(game, {**given, **changes}, [player]), player, play_options, seed
        )
        with closing(commands), suppress(BrokenPipeError):  # the controller has gone
            for answer in answers(commands, (line.decode(errors="replace") for line in sys.stdin.buffer)):
                out.write(answer.encode())
