"""Opening the game that a run was trained on, to play more of it."""

from collections.abc import Mapping
from typing import Any

from arena.errors import InputError
from arena.league.draft import Draft
from arena.runs.folder import Run
from arena.sim.catalogue import names_code
from arena.sim.setup import Setup


def require_named_again(run: Run, game: str) -> None:
    if names_code(game):
        raise InputError(
            f"{run.path} was trained on code that is not an installed game, and opening a run runs no code. "
            f"Name it again: --game {game}"
        )


def open_stored_game(run: Run, game: str | None, options: Mapping[str, Any]) -> Setup:
    """`game` is the user's own name for it, if they gave one."""
    changes = {f"game.options.{key}": value for key, value in options.items()}
    draft = Draft.read(run.league_file, changes | ({"game.id": game} if game else {}), as_written=True)
    if game is None:
        require_named_again(run, draft.config().game.id)
    return draft.open_game()
