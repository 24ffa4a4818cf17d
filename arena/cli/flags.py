"""Flags that several commands share."""

import sys
import tomllib
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from arena.errors import InputError, ResultWarning
from arena.files import TOO_MUCH
from arena.terminal import complain

GAME_HELP = "A name from `arena games`, a PettingZoo id, gym:ID, spiel:NAME, FILE.py:NAME, or a league file."
PLAYER_HELP = (
    "bot:NAME, RUN, RUN:NAME, a policy or ONNX file, pretrained:GAME, search:BUDGET:PLAYER, "
    "FILE.py:FUNCTION, FILE.py:CLASS or cmd:COMMAND."
)
MOVE_TIME_HELP = "The limit for a move. [default: 1 for a program, 10 for a GTP engine or a function]"

Seed = Annotated[int, Option(metavar="N", min=0, max=2**63 - 1, help="Fixes the starts and the sampling.")]
Greedy = Annotated[bool, Option("--greedy", help="Policies play their likeliest action.")]
MoveTime = Annotated[float | None, Option(metavar="SECONDS", min=0.001, max=3600, help=MOVE_TIME_HELP)]
Opening = Annotated[
    int | None, Option(metavar="TICKS", min=0, max=10_000, help="Begin each match with random moves.")
]
Record = Annotated[Path | None, Option(metavar="DIR", help="Keep every match's replay here.")]
Device = Annotated[str | None, Option(metavar="auto|cpu|cuda|mps", help="[default: auto]")]
Overrides = Annotated[
    list[str] | None,
    Option("--set", metavar="DOTTED.KEY=VALUE", help="A league-file key. May be repeated."),
]
AsCsv = Annotated[
    Path | None,
    Option("--csv", metavar="FILE", help="Also write the ratings and the head-to-head table here."),
]
Code = Annotated[
    list[str] | None,
    Option("--code", metavar="FILE.py:CLASS", help="Code of your own that a stored run or policy needs."),
]
AsJson = Annotated[
    bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")
]
GameOptions = Annotated[
    list[str] | None, Option("--option", metavar="KEY=VALUE", help="A game option. May be repeated.")
]


def assignments(flag: str, texts: list[str] | None) -> dict[str, Any]:
    """Each value is read as TOML if it is TOML, and is otherwise text.

    Python's True and False count too, since an env would take the text "False" for true.
    """
    values = {}
    for text in texts or []:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} takes KEY=VALUE, not '{text}'.")
        value = value.lower() if value in ("True", "False") else value
        try:
            values[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = value
        except (ValueError, RecursionError):
            raise InputError(f"{flag} {key}: {TOO_MUCH}") from None
    return values


@contextmanager
def reporting(as_json: bool) -> Iterator[None]:
    """A user's game or function may print, and a result's warnings are plain lines on standard error."""
    with redirect_stdout(sys.stderr if as_json else sys.stdout), warnings.catch_warnings():
        usual = warnings.showwarning

        def show(message: Warning | str, category: type[Warning], *place: Any) -> None:
            complain(str(message)) if category is ResultWarning else usual(message, category, *place)

        warnings.simplefilter("always", ResultWarning)
        warnings.showwarning = show  # type: ignore[assignment]
        yield
