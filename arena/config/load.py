"""Finding and reading a league file, with the user's overrides on top. Its game has had no say yet."""

import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

from arena.config.keys import assign, put
from arena.config.schema import GUEST, LeagueConfig, LearnerConfig, Opponent, is_a_bot
from arena.errors import InputError, unknown
from arena.files import TOO_MUCH, read_text
from arena.forms.table import cards_of, parse_player
from arena.runs.folder import Run
from arena.runs.policies import PRETRAINED, SEARCH
from arena.sim.arrangement import Inherited
from arena.sim.catalogue import installed_games, names_code, open_game, split_id
from arena.sim.spec import GameSpec

DEFAULT_LEAGUE = "tron"

League = Path | Mapping[str, Any]
"""A file, or what one would hold."""


@dataclass(frozen=True)
class LeagueFile:
    """The keys that the user gave. A relative path starts at the file that names it, if one does."""

    values: dict[str, Any]
    folder: Path
    options_from_file: list[str]
    sized_for_a_cpu: Sequence[str] = ()
    """The learners whose minibatch comes from a ready league, and so grows on a GPU as a default does."""

    @classmethod
    def read(
        cls, league: League | None, overrides: Mapping[str, Any], as_written: bool = False
    ) -> "LeagueFile":
        written = read_toml(league) if isinstance(league, Path) else dict(league or {})
        folder = league.parent if isinstance(league, Path) else Path()
        from_file = LeagueConfig.parse(written, str(league) if isinstance(league, Path) else "the league")
        values = deepcopy(written)
        if not as_written:
            if "id" in from_file.game.model_fields_set:
                values["game"]["id"] = _in_folder(folder, from_file.game.id)
            for place, reference in from_file.code_keys().items():
                put(values, place, _in_folder(folder, reference))
            if callbacks := from_file.run.callbacks:
                values["run"]["callbacks"] = [
                    {"name": _in_folder(folder, each.name), "options": each.options} for each in callbacks
                ]
            _find_players_in(folder, from_file, values)
        if {"run.time", "run.steps"} & overrides.keys():  # the file's budget gives way whole
            for key in ("time", "steps"):
                values.setdefault("run", {}).pop(key, None)
        is_ready = isinstance(league, Path) and league in ready_leagues().values()
        for name in from_file.learners if is_ready else ():
            if overrides.get(f"learners.{name}.start_from"):  # that policy brings its own
                for key in ("view", "network"):
                    values["learners"][name].pop(key, None)
        for key, value in overrides.items():
            assign(values, key, value, list(from_file.learners))
        given = LeagueConfig.parse(values, "the settings given")
        if given.learners:
            values["learners"] = expand_copies(values["learners"], given.learners)
        unchanged = [key for key, was in from_file.game.options.items() if given.game.options.get(key) == was]
        set_by_the_user = any("minibatch" in f"{key} {value}" for key, value in overrides.items())
        sized = [
            name
            for name, table in values.get("learners", {}).items()
            if "minibatch" in table.get("settings", {})
        ]
        return cls(values, folder, unchanged, sized if is_ready and not set_by_the_user else ())

    def config(self) -> LeagueConfig:
        return LeagueConfig.parse(self.values, "the settings given")

    def open_game(self) -> GameSpec:
        game = self.config().game
        return open_game(game.id, game.options, dict.fromkeys(self.options_from_file, self.folder), game)


def _find_players_in(folder: Path, config: LeagueConfig, values: dict[str, Any]) -> None:
    """Make every path in a PLAYER start at that folder. `config` is the `values`, parsed."""

    def located(text: str) -> str:
        return text if folder == Path() else parse_player(text).in_folder(folder)

    def opponent(text: str) -> str:
        kind, player = Opponent.parse(text)
        if kind != GUEST or not player:
            return text
        if player != text and not player.startswith((SEARCH, PRETRAINED)):
            return f"{GUEST}:{folder / Path(player).expanduser()}"
        return located(player)

    def yardstick(text: str) -> str:
        return text if is_a_bot(text) else located(text)

    for name, learner in config.learners.items():
        table = values["learners"][name]
        if "opponents" in table:
            table["opponents"] = {opponent(text): weight for text, weight in learner.opponents.items()}
        table |= {key: located(table[key]) for key in ("start_from", "imitate") if table.get(key)}
    if config.rating.bots:
        values["rating"]["bots"] = list(map(yardstick, config.rating.bots))
    lessons = values.get("lessons", ())
    for target in (values.get("run", {}).get("stop_at"), *(lesson.get("until") for lesson in lessons)):
        if target and target.get("against"):
            target["against"] = yardstick(str(target["against"]))


def _in_folder(folder: Path, reference: str) -> str:
    return str(folder / reference) if reference.rpartition(":")[0].endswith(".py") else reference


def ready_leagues() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("arena_leagues"))).glob("*.toml"))}


def ready_league(game: object) -> Path | None:
    """An installed game's is named after it. An outside env's is the first, by name, that plays it."""
    ready, name = ready_leagues(), split_id(str(game or DEFAULT_LEAGUE).removeprefix("arena/"))[0]
    if any(split_id(installed)[0] == name for installed in installed_games()):
        return ready.get(name)
    paths = (ready[stem] for stem in sorted(ready))
    return next((path for path in paths if split_id(read_toml(path)["game"]["id"])[0] == name), None)


def find_league(league: str | Mapping[str, Any]) -> League:
    if isinstance(league, Mapping):
        return league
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


def expand_copies(written: dict[str, Any], learners: dict[str, LearnerConfig]) -> dict[str, Any]:
    """The `written` tables, with NAME as NAME_1, NAME_2 and so on. `learners` is the same tables, parsed."""
    families = {}
    for name, learner in learners.items():
        numbered = [f"{name}_{number}" for number in range(1, learner.copies + 1)]
        families[name] = numbered if learner.copies > 1 else [name]
    for name, count in Counter(copy for family in families.values() for copy in family).items():
        if count > 1:
            raise InputError(f"learners: {name} is also the name of another learner's copy. Rename it.")
    expanded = {}
    for name, family in families.items():
        for copy in family:
            expanded[copy] = table = deepcopy(written[name])
            table.pop("copies", None)
            if "opponents" in table:
                table["opponents"] = _spread(learners[name].opponents, families, copy)
    return expanded


def _spread(opponents: dict[str, float], families: dict[str, list[str]], copy_name: str) -> dict[str, float]:
    """An opponent that names a population is shared among its copies. A live copy does not meet itself."""
    weights: dict[str, float] = {}
    for text, weight in opponents.items():
        opponent = Opponent.parse(text)
        family = families.get(opponent.learner or "", [])
        others = [copy for copy in family if copy != copy_name or opponent.kind != "learner"]
        shared = [f"{opponent.kind}:{copy}" for copy in others] or [text]
        for key in shared:
            weights[key] = weights.get(key, 0) + weight / len(shared)
    return weights


def refuse_stored_game_code(run: Run, game: str) -> None:
    if names_code(game):
        raise InputError(
            f"{run.path} was trained on code that is not an installed game, and opening a run runs no code. "
            f"Name it again: --game {game}"
        )


def option_keys(options: Mapping[str, Any]) -> dict[str, Any]:
    """A game's options, as overrides of a league file."""
    return {f"game.options.{key}": value for key, value in options.items()}


def open_stored_game(run: Run, game: str | None, options: Mapping[str, Any]) -> GameSpec:
    """`game` is the user's own name for it, if they gave one."""
    changes = option_keys(options) | ({"game.id": game} if game else {})
    file = LeagueFile.read(run.league_file, changes, as_written=True)
    if game is None:
        refuse_stored_game_code(run, file.config().game.id)
    return file.open_game()


def is_a_league(game: str | Mapping[str, Any]) -> bool:
    """Outside `arena league`, a league stands for its game."""
    return isinstance(game, Mapping) or game.endswith(".toml")


def open_named_game(game: Any, options: Mapping[str, Any], players: Sequence[str] = ()) -> GameSpec:
    """Under the options, wrappers, roles and teams of its league file, or else of the first policy."""
    if is_a_league(game):
        return LeagueFile.read(find_league(game), option_keys(options)).open_game()
    cards = cards_of(players)
    arrangement = next((card.arrangement for card in cards if card.arrangement), {})
    inherited = Inherited.parse(arrangement, "a policy")
    return open_game(game, options, None, inherited, [(card.game, card.options) for card in cards])
