"""From a league file and the user's overrides to a checked plan. Nothing is written here."""

import csv
import tomllib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from arena.errors import InputError, unknown
from arena.files import read_text
from arena.league.config import LeagueConfig
from arena.runs.folder import Run
from arena.sim.catalogue import names_code, open_game, split_id
from arena.sim.setup import Setup

DEFAULT_LEAGUE = "tron"
FREE_ON_RESUME = {"run.time", "run.steps", "run.device", "run.checkpoint_every"}


@dataclass(frozen=True)
class Plan:
    name: str
    config: LeagueConfig
    setup: Setup


def ready_leagues() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("arena_leagues"))).glob("*.toml"))}


def plan_league(league: str | None, overrides: Mapping[str, Any]) -> Plan:
    """`overrides` are by dotted key. With no league, the game's ready one is taken, if it has one."""
    if league is not None:
        path = _find(league)
        return _plan(path.stem, path, overrides)
    game = split_id(str(overrides.get("game.id", DEFAULT_LEAGUE)).removeprefix("arena/"))[0]
    ready = ready_leagues().get(game)
    return _plan(ready.stem if ready else None, ready, overrides)


def plan_resumption(run: Run, league: str | None, overrides: Mapping[str, Any]) -> Plan:
    """The command that began a run may be repeated with it, but may change only its budget and device."""
    stored = LeagueConfig.parse(_read_toml(run.league_file), str(run.league_file))
    if names_code(stored.game.id) and "game.id" not in overrides and league is None:
        raise InputError(
            f"{run.path} was trained on code that is not an installed game, and opening a run runs no code. "
            f"Name it again: --game {stored.game.id}"
        )
    plan = _plan(run.path.name, _find(league) if league else run.league_file, overrides)
    require_same_league(stored, plan, run)
    return plan


def require_same_league(stored: LeagueConfig, plan: Plan, run: Run) -> None:
    wanted, setup, refusal = plan.config, plan.setup, f"{run.path} cannot be resumed"
    # An option that the game has gained since counts as stored at its default.
    defaults = {key: value for key, value in setup.options.items() if key not in setup.changed_options}
    before = dict(_flattened(defaults, "game.options.")) | dict(_flattened(stored.model_dump()))
    after = dict(_flattened(wanted.model_dump()))
    free = FREE_ON_RESUME | (
        {"game.id"} if names_code(stored.game.id) and names_code(wanted.game.id) else set()
    )
    for key in before | after:
        if before.get(key) != after.get(key) and key not in free:
            raise InputError(
                f"{refusal} with {key} = {after.get(key)!r:.40}: it began with {before.get(key)!r:.40}. "
                "Only the budget, the device and checkpoint_every can change."
            )
    if _order(stored) != _order(wanted):
        raise InputError(f"{refusal} with its learners or their opponents in another order.")


def _order(config: LeagueConfig) -> list[tuple[str, ...]]:
    return [(name, *learner.opponents) for name, learner in config.learners.items()]


def _find(league: str) -> Path:
    path, ready = Path(league).expanduser(), ready_leagues()
    if path.is_file():
        return path
    if league.removeprefix("leagues/").removesuffix(".toml") in ready:
        return ready[path.stem]
    if Run(path).league_file.is_file():
        raise InputError(f"{path} is a run. To go on with it, use --resume {path}")
    if path.suffix == ".toml" or len(path.parts) > 1:
        raise InputError(f"there is no file {path}. Ready leagues: {', '.join(ready)}.")
    raise unknown("league", league, ready)


def _plan(name: str | None, path: Path | None, overrides: Mapping[str, Any]) -> Plan:
    written = _read_toml(path) if path else {}
    folder = path.parent if path else Path()
    from_file = LeagueConfig.parse(written, str(path))

    values = deepcopy(written)
    if {"run.time", "run.steps"} & overrides.keys():  # the file's budget gives way whole
        values["run"] = {
            key: value for key, value in values.get("run", {}).items() if key not in ("time", "steps")
        }
    for key, value in overrides.items():
        _assign(values, key, value)
    config = LeagueConfig.parse(values, "the settings given")

    # A relative path starts at the file that names it, or else where the command was typed.
    game = config.game.id
    if "game.id" not in overrides and game.rpartition(":")[0].endswith(".py"):
        game = str(folder / game)
    kept = [key for key, value in from_file.game.options.items() if config.game.options.get(key) == value]
    setup = open_game(game, config.game.options, dict.fromkeys(kept, folder))
    return Plan(
        name or split_id(setup.id)[0], config.settled(setup, game if names_code(game) else setup.id), setup
    )


def _read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = str(error).replace("end of document", f"line {len(text.splitlines())}, the end")
        raise InputError(f"{path} is not valid TOML: {place}.") from None


def _assign(values: dict[str, Any], dotted: str, value: Any) -> None:
    *tables, last = next(csv.reader([dotted], delimiter=".")) or [""]  # a part may be quoted, as in TOML
    # A misspelt name would otherwise add a learner without a word. `learners.NAME={}` adds one on purpose.
    if len(tables) > 1 and tables[0] == "learners" and tables[1] not in values.get("learners", [tables[1]]):
        raise unknown("learner", tables[1], values["learners"])
    for key in tables:
        values = values.setdefault(key, {})
        if not isinstance(values, dict):
            raise InputError(f"cannot set {dotted}: {key} is not a table.")
    values[last] = value


def _flattened(values: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield from (
            _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]
        )
