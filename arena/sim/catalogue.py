"""Finding a game by what the user calls it."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arena.errors import InputError
from arena.sim.outside import sources
from arena.sim.outside.handover import handed_over
from arena.user_code.loading import import_named
from arena.user_code.references import FROM_PYTHON

if TYPE_CHECKING:
    from arena.game import Game
    from arena.sim.arrangement import Arrangement
    from arena.sim.spec import GameSpec


def installed_games() -> dict[str, EntryPoint]:
    """By versioned id, such as 'tron-v1', oldest first. None of them is imported."""
    found = sorted(entry_points(group="arena.games"), key=lambda entry: split_id(entry.name))
    return {entry.name: entry for entry in found}


def split_id(game_id: str) -> tuple[str, int]:
    """'tron-v1' is ('tron', 1). With no version, it is 0."""
    parts = re.fullmatch(r"(.+)-v(\d{1,9})", game_id)
    return (parts[1], int(parts[2])) if parts else (game_id, 0)


def short_name(game_id: str) -> str:
    """For a folder: 'classic/go-v6' is 'go', and 'my_game.py:env' is 'my_game'."""
    words = re.split(r"[/:]", split_id(game_id)[0])
    return next((word.removesuffix(".py") for word in words if word.endswith(".py")), words[-1])


def names_code(game: str) -> bool:
    """Whether opening the game would run a file or a module that is not an installed game."""
    return ":" in game.removeprefix(sources.GYMNASIUM).removeprefix(sources.OPENSPIEL)


def absolute(game: str) -> str:
    """The same game, from any working folder."""
    source, _, name = game.rpartition(":")
    return f"{Path(source).expanduser().resolve()}:{name}" if source.endswith(".py") else game


def find_game(game: str) -> Game | sources.Source:
    """Compiled rules, or where to get outside envs."""
    from arena.game import Game

    if source := handed_over().sources.get(game):
        return source
    if game.endswith(".py"):
        raise InputError(f"say which game in the file to use, as {game}:NAME.")
    if game.startswith(sources.GYMNASIUM):
        return sources.from_gymnasium(game)
    if game.startswith(sources.OPENSPIEL):
        return sources.from_openspiel(game)
    if names_code(game):
        found = import_named(game)
        return found if isinstance(found, Game) else sources.from_code(game.removeprefix(FROM_PYTHON), found)
    installed = installed_games()
    newest = {split_id(name)[0]: entry for name, entry in installed.items()}
    entry = (newest | installed).get(game.removeprefix("arena/"))
    if entry is None:
        return sources.from_pettingzoo(game) or sources.refuse(game, list(newest))
    found = entry.load()
    return found if isinstance(found, Game) else sources.from_code(entry.value, found)._replace(id=entry.name)


def open_game(
    game: str,
    options: Mapping[str, Any] | None = None,
    folders: Mapping[str, Path] | None = None,
    arrangement: Arrangement | None = None,
    usual_options: Sequence[tuple[str, Mapping[str, Any]]] = (),
) -> GameSpec:
    """The game under these options. `folders` says, by option, where a relative path starts.

    `usual_options` has games' ids, each with options. The first that is for this game gives the defaults.
    """
    from arena.sim.arrangement import Arrangement

    found, arrangement = find_game(game), arrangement or Arrangement()
    name = split_id(found.id)[0] if isinstance(found, sources.Source) else found.name
    usual = next((defaults for game_id, defaults in usual_options if split_id(game_id)[0] == name), {})
    options = {**usual, **(options or {})}
    if isinstance(found, sources.Source):
        from arena.sim.inference import open_outside

        return open_outside(found, options, arrangement)
    from arena.sim.compiled.spec import CompiledSpec

    spec = CompiledSpec(found, options, folders, arrangement)
    if spec.has_stakes and spec.returns_balance is None:
        from arena.sim.random_play import returns_balance

        spec.returns_balance = returns_balance(spec)
    return spec
