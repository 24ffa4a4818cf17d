"""A league file with the user's overrides on top, before its game has had a say."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from arena.league.config import LeagueConfig
from arena.league.keys import assign
from arena.league.league_files import read_toml
from arena.league.opponents import GUEST, Opponent
from arena.league.population import expand_copies
from arena.sim.catalogue import open_game
from arena.sim.setup import Setup


@dataclass(frozen=True)
class Draft:
    """The keys that the user gave. A relative path starts at the file that names it, if one does."""

    values: dict[str, Any]
    folder: Path
    options_from_file: list[str]

    @classmethod
    def read(cls, path: Path | None, overrides: Mapping[str, Any], as_written: bool = False) -> "Draft":
        written = read_toml(path) if path else {}
        folder = path.parent if path else Path()
        from_file = LeagueConfig.parse(written, str(path))
        values = deepcopy(written)
        if not as_written:
            if _names_a_file(from_file.game.id):
                values["game"]["id"] = str(folder / from_file.game.id)
            for name, learner in from_file.learners.items():
                if _names_a_file(learner.network.encoder):
                    values["learners"][name]["network"]["encoder"] = str(folder / learner.network.encoder)
                if any(Opponent.parse(text).kind == GUEST for text in learner.opponents):
                    values["learners"][name]["opponents"] = {
                        _from(folder, text): weight for text, weight in learner.opponents.items()
                    }
                if learner.start_from:
                    values["learners"][name]["start_from"] = str(
                        folder / Path(learner.start_from).expanduser()
                    )
        if {"run.time", "run.steps"} & overrides.keys():  # the file's budget gives way whole
            values["run"] = {
                key: value for key, value in values.get("run", {}).items() if key not in ("time", "steps")
            }
        for key, value in overrides.items():
            assign(values, key, value, list(from_file.learners))
        given = LeagueConfig.parse(values, "the settings given")
        if given.learners:
            values["learners"] = expand_copies(values["learners"], given.learners)
        options = given.game.options
        return cls(
            values,
            folder,
            [key for key, value in from_file.game.options.items() if options.get(key) == value],
        )

    def config(self) -> LeagueConfig:
        return LeagueConfig.parse(self.values, "the settings given")

    def open_game(self) -> Setup:
        game = self.config().game
        return open_game(game.id, game.options, dict.fromkeys(self.options_from_file, self.folder), game)


def _from(folder: Path, opponent: str) -> str:
    kind, path = Opponent.parse(opponent)
    return f"{kind}:{folder / Path(path).expanduser()}" if kind == GUEST and path else opponent


def _names_a_file(reference: str) -> bool:
    return reference.rpartition(":")[0].endswith(".py")
