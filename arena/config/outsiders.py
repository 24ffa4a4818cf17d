"""The players that a league takes from outside, as guests or teachers, and the data that it learns from."""

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import torch

from arena.config.keys import under_key
from arena.config.schema import LeagueConfig
from arena.datasets.header import SUFFIX as DATASET
from arena.errors import InputError
from arena.forms.source import PlayerSource, PlayOptions
from arena.forms.table import find_player, parse_player
from arena.matches.replay import SUFFIX as REPLAY
from arena.nn.policy import WrongRole, resolve_trusted_code
from arena.players.player import Player
from arena.players.program import PROGRAM
from arena.runs.folder import Run
from arena.sim.spec import GameSpec


def is_recorded_play(text: str) -> bool:
    """A data set, a replay or a folder of replays, rather than a PLAYER."""
    if parse_player(text).runs_code:
        return False
    path = Path(text).expanduser()
    return text.endswith((DATASET, REPLAY)) or (path.is_dir() and not Run(path).league_file.exists())


def players_with_code(config: LeagueConfig) -> list[str]:
    return [text for text in config.outside_players() if parse_player(text).runs_code]


def trusted_players(
    config: LeagueConfig, stored: LeagueConfig, named: Sequence[str], where: object
) -> dict[str, str]:
    """For each player that runs code and comes from the `stored` league, the user's own name for it."""
    trusted = {text: text for text in players_with_code(config)}
    for text in (text for text in stored.outside_players() if text in trusted):
        of_its_kind = [each for each in named if each.startswith(PROGRAM) == text.startswith(PROGRAM)]
        # One that fits another player exactly cannot stand for this one too.
        unclaimed = [each for each in of_its_kind if each == text or each not in trusted]
        trusted[text] = resolve_trusted_code(text, unclaimed, where)
    for text, count in Counter(trusted.values()).items():
        if count > 1:
            raise InputError(f"{where} has several players that {text} could be. Name each of them again.")
    return trusted


@dataclass(frozen=True)
class Outsiders:
    code: Sequence[str]
    """The encoders that the user has named."""
    trusted: Mapping[str, str]
    """For each player that runs code, by the league's text for it: the user's own."""

    def find(self, text: str, spec: GameSpec, role: str) -> PlayerSource:
        return find_player(self.trusted[text] if parse_player(text).runs_code else text, spec, role)

    def try_out(self, source: PlayerSource, spec: GameSpec, role: str) -> Player:
        return source.player(spec, role, PlayOptions(torch.Generator(), code=self.code))

    def by_role(self, text: str, spec: GameSpec) -> dict[str, tuple[PlayerSource, Player]]:
        """A guest, in each role that it can play."""
        found = {}
        with under_key(f"the player {parse_player(text).label}"):
            for role in spec.roles:
                with suppress(WrongRole):
                    source = self.find(text, spec, role)
                    found[role] = source, self.try_out(source, spec, role)
            if not found:
                raise InputError(f"it plays none of the roles {', '.join(spec.roles)}.")
        return found

    def most_matches(self, config: LeagueConfig, spec: GameSpec) -> dict[str, int]:
        """How many each guest and teacher plays at once. This checks them all."""
        players = {text: [pair[1] for pair in self.by_role(text, spec).values()] for text in config.guests()}
        for name, learner in config.learners.items():
            if (text := learner.imitate) and not is_recorded_play(text):
                with under_key(f"learners.{name}.imitate"):
                    role = str(learner.role)
                    players[text] = [self.try_out(self.find(text, spec, role), spec, role)]
        return {text: min(player.most_matches for player in each) for text, each in players.items()}
