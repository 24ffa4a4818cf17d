"""The entry point: the commands, and how each kind of ending is reported."""

import logging
import os
import signal
import sys
import traceback
from collections.abc import Sequence

import typer

from arena.cli import (
    check,
    compare,
    engine,
    exploit,
    export,
    games,
    ladder,
    league,
    match,
    new,
    play,
    report,
    tournament,
    watch,
)
from arena.errors import InputError, Terminated, described
from arena.garbage import spare_the_collector
from arena.terminal import complain

# Torch reads these as it loads.
TORCH_ENVIRONMENT = {
    # How long idle threads spin before they sleep. Longer costs more beside other work; none loses a quarter.
    "GOMP_SPINCOUNT": "100000",
    # Huge pages for large tensors: drawing minibatches from a rollout otherwise misses the TLB.
    "THP_MEM_ALLOC_ENABLE": "1",
}

app = typer.Typer(
    help="Train a self-play league, rate its players and watch their matches.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    league.league,
    ladder.ladder,
    match.match,
    tournament.tournament,
    exploit.exploit,
    compare.compare,
    watch.watch,
    play.play,
    engine.engine,
    report.report,
    export.export,
    games.games,
    check.check,
    new.new,
):
    app.command()(command)


class Notices(logging.Handler):
    """Each is said once, on standard error."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if (notice := record.getMessage()) not in self._said:
            self._said.add(notice)
            complain(notice)


def main(arguments: Sequence[str] | None = None) -> None:
    for name, value in TORCH_ENVIRONMENT.items():
        os.environ.setdefault(name, value)
    spare_the_collector()
    logger = logging.getLogger("arena")
    logger.handlers, logger.propagate = [Notices()], False
    logger.setLevel(logging.INFO)
    # An exception, so that child processes and files are closed on the way out.
    signal.signal(signal.SIGTERM, _terminate)
    try:
        app(arguments, prog_name="arena")
    except (InputError, OSError) as error:
        complain(f"error: {described(error)}")
        sys.exit(2)
    except SystemExit as ending:
        frames = [frame for frame, _ in traceback.walk_tb(ending.__traceback__)]
        if isinstance(ending, Terminated) or frames[-1].f_globals["__name__"].startswith(
            ("typer.", "click.", "arena.", "rich.")
        ):
            raise
        from arena.user_code.loading import users_traceback

        complain(f"error: your code ended the command before its work was done:\n{users_traceback(ending)}")
        sys.exit(2)


def _terminate(number: int, _frame: object) -> None:
    raise Terminated(128 + number)
