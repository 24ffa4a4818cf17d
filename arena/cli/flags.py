"""Flags that several commands share."""

import tomllib
from typing import Annotated, Any

import typer

from arena.errors import InputError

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
    return values
