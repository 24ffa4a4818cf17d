"""Finding and reading league files."""

import tomllib
from importlib.resources import files
from pathlib import Path
from typing import Any

from arena.errors import InputError, unknown
from arena.files import TOO_MUCH, read_text
from arena.runs.folder import Run
from arena.sim.catalogue import installed_games, split_id

DEFAULT_LEAGUE = "tron"


def ready_leagues() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("arena_leagues"))).glob("*.toml"))}


def ready_league(game: object) -> Path | None:
    """An installed game's is named after it. An outside env's is the first, by name, that plays it."""
    ready, name = ready_leagues(), split_id(str(game or DEFAULT_LEAGUE).removeprefix("arena/"))[0]
    if any(split_id(installed)[0] == name for installed in installed_games()):
        return ready.get(name)
    return next(
        (ready[stem] for stem in sorted(ready) if split_id(read_toml(ready[stem])["game"]["id"])[0] == name),
        None,
    )


def find_league(league: str) -> Path:
    path, ready = Path(league).expanduser(), ready_leagues()
    if path.is_file():
        return path
    if league.removeprefix("leagues/").removesuffix(".toml") in ready:
        return ready[path.stem]
    if Run(path).league_file.is_file():
        raise InputError(f"{path} is a run. To go on with it, use --resume {path}")
    if ":" in league.removeprefix(path.drive) or (split_id(league)[1] and "/" in league):
        raise InputError(f"{league} looks like a game, not a league. Use --game {league}")
    if path.suffix == ".toml" or len(path.parts) > 1:
        raise InputError(f"there is no file {path}. Ready leagues: {', '.join(ready)}.")
    raise unknown("league", league, ready)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = str(error).replace("end of document", f"line {len(text.splitlines())}, the end")
        raise InputError(f"{path} is not valid TOML: {place}.") from None
    except (ValueError, RecursionError):
        raise InputError(f"cannot read {path}: {TOO_MUCH}") from None
