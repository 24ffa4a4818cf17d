"""Flags that several commands share."""

import json
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from arena.errors import InputError
from arena.files import TOO_MUCH

if TYPE_CHECKING:
    from arena.sim.spec import GameSpec


GAME_HELP = "A name from `arena games`, a PettingZoo id, gym:ID, FILE.py:NAME, or a league file for its game."
PLAYER_HELP = (
    "bot:NAME, RUN, RUN:NAME, a policy file, pretrained:GAME, search:BUDGET:PLAYER, FILE.py:FUNCTION or "
    "cmd:COMMAND."
)

Seed = Annotated[
    int, typer.Option(metavar="N", min=0, max=2**63 - 1, help="Fixes the starts and the sampling.")
]
Greedy = Annotated[bool, typer.Option("--greedy", help="Policies play their likeliest action.")]
MoveTime = Annotated[
    float, typer.Option(metavar="SECONDS", min=0.001, max=3600, help="A program's limit for a move.")
]
Opening = Annotated[
    int | None, typer.Option(metavar="TICKS", min=0, max=10_000, help="Begin each match with random moves.")
]
Record = Annotated[Path | None, typer.Option(metavar="DIR", help="Keep every match's replay here.")]
Device = Annotated[str | None, typer.Option(metavar="auto|cpu|cuda|mps", help="[default: auto]")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="DOTTED.KEY=VALUE", help="A league-file key. May be repeated."),
]
AsCsv = Annotated[
    Path | None,
    typer.Option("--csv", metavar="FILE", help="Also write the ratings and the head-to-head table here."),
]
Code = Annotated[
    list[str] | None,
    typer.Option(
        "--code", metavar="FILE.py:CLASS", help="An encoder of your own that a stored policy needs."
    ),
]
AsJson = Annotated[
    bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")
]
GameOptions = Annotated[
    list[str] | None, typer.Option("--option", metavar="KEY=VALUE", help="A game option. May be repeated.")
]


def assignments(flag: str, texts: list[str] | None) -> dict[str, Any]:
    """Each value is read as TOML if it is TOML, and is otherwise text."""
    values = {}
    for text in texts or []:
        key, equals, value = (part.strip() for part in text.partition("="))
        if not (key and equals):
            raise InputError(f"{flag} takes KEY=VALUE, not '{text}'.")
        try:
            values[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            values[key] = value
        except (ValueError, RecursionError):
            raise InputError(f"{flag} {key}: {TOO_MUCH}") from None
    return values


def run_keys(**flags: Any) -> dict[str, Any]:
    return {f"run.{key}": value for key, value in flags.items() if value is not None}


def as_typed(value: Any) -> str:
    """The text that `assignments` reads as that value."""
    if isinstance(value, str) and assignments("", [f"value={value}"])["value"] == value:
        return value
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json.dumps(key)} = {json.dumps(item)}' for key, item in value.items())}}}"
    return json.dumps(value)


def open_named_game(game: str, options: list[str] | None, players: Sequence[str] = ()) -> "GameSpec":
    """Under the options, wrappers, roles and teams of its league file, or else of the first policy."""
    given = assignments("--option", options)
    if game.endswith(".toml"):
        from arena.config.load import LeagueFile, find_league

        return LeagueFile.read(
            find_league(game), {f"game.options.{key}": value for key, value in given.items()}
        ).open_game()
    from arena.evaluation.resolve import cards_of
    from arena.sim.arrangement import Inherited
    from arena.sim.catalogue import open_game

    cards = cards_of(players)
    inherited = Inherited.parse(
        next((card.arrangement for card in cards if card.arrangement), {}), "a policy"
    )
    return open_game(game, given, None, inherited, [(card.game, card.options) for card in cards])


def options_in_words(spec: "GameSpec") -> str:
    """Those that differ from their defaults, to follow the game's name."""
    listed = (
        f"{key}=({value.count(chr(10))} lines of a file)"
        if "\n" in str(value)
        else f"{key}={as_typed(value)}"
        for key, value in spec.changed_options.items()
    )
    return f" with {', '.join(listed)}" if spec.changed_options else ""


def manner_in_words(greedy: bool, opening: int | None) -> str:
    return ", greedy" * greedy + (
        f", from {opening} random opening tick{'s' * (opening > 1)}" if opening else ""
    )
