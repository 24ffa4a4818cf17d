"""Players that a user has named, ready to be seated."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from arena.forms.source import PlayOptions
from arena.forms.table import parse_player, resolve_player
from arena.matches.recording import Recording
from arena.matches.replay import SUFFIX, replay_name
from arena.matches.results import Integers, Results
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.matches.series import Observer, play_series
from arena.nn.policy import WrongRole
from arena.players.player import Player
from arena.sim.devices import CPU
from arena.sim.spec import GameSpec


class Entrants:
    """They are numbered as they were named. One that holds seats of several roles has a player for each."""

    def __init__(
        self,
        spec: GameSpec,
        names: Sequence[str],
        seed: int = 0,
        greedy: bool = False,
        move_seconds: float | None = None,
        code: Sequence[str] = (),
        opening: int = 0,
    ) -> None:
        """Their matches begin with `opening` random ticks."""
        spec.require_known_teams()
        self.spec, self.opening, self._texts = spec, opening, names
        self.names = [parse_player(name).label for name in names]
        random = stream(seed, Purpose.EVALUATION)
        generator = torch.Generator().manual_seed(draw_seed(random))
        self._play_options = PlayOptions(generator, greedy, move_seconds, code)
        self.first_seed = draw_seed(random) // spec.rota * spec.rota
        """Of their matches. Neither training nor rating draws from its stream."""
        self._players: dict[tuple[int, str], Player] = {}
        self._ticks: list[Integers] = []
        self.replays: list[Path] = []
        """Those that it has recorded."""

    def kind(self, entrant: int) -> str:
        return parse_player(self._texts[entrant]).kind

    def player(self, entrant: int, role: str) -> Player:
        if (entrant, role) not in self._players:
            text = self._texts[entrant]
            self._players[entrant, role] = resolve_player(text, self.spec, role, self._play_options)
        return self._players[entrant, role]

    def seat(self, entrant: int, players: Mapping[str, Player]) -> None:
        """Let these, by role, play for an entrant whose name stands for nothing yet."""
        self._players |= {(entrant, role): player for role, player in players.items()}

    def can_play(self, entrant: int, role: str) -> bool:
        try:
            self.player(entrant, role)
        except WrongRole:
            return False
        return True

    def can_sit(self, seating: Sequence[int]) -> bool:
        return all(
            self.can_play(entrant, seat.role) for entrant, seat in zip(seating, self.spec.seats, strict=True)
        )

    def play(
        self, seating: Integers, seeds: Integers, record: Path | None = None, observer: Observer | None = None
    ) -> Results:
        roles = self.spec.roles

        def roster(number: int) -> Player:
            return self.player(number // len(roles), roles[number % len(roles)])

        def keep(index: int, recording: Recording) -> None:
            assert record is not None
            seated = [self.names[entrant] for entrant in seating[index]]
            self.replays.append(record / replay_name(first_number + index, seated))
            recording.replay(seated).save(self.replays[-1])

        by_role = seating * len(roles) + np.array(self.spec.role_numbers, np.int64)
        for number in np.unique(by_role).tolist():  # a bad name is refused before a folder is made
            roster(number)
        first_number = next_number(record) if record else 0
        watched = range(len(seeds) if record else 0)
        played = play_series(
            self.spec, CPU, roster, by_role, seeds, watched, keep, True, self.opening, observer=observer
        )
        self._ticks.append(played.ticks)
        return replace(played, seating=seating)

    def endless_matches(self) -> str | None:
        return self.spec.endless_matches(np.concatenate(self._ticks)) if self._ticks else None

    def forfeits(self, entrant: int) -> Counter[str]:
        players = (player for (number, _), player in self._players.items() if number == entrant)
        return sum((player.forfeits for player in players), Counter())


def next_number(folder: Path) -> int:
    """Past every replay already there, so that none is overwritten."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers = [path.name.partition("-")[0] for path in folder.glob(f"*{SUFFIX}")]
    return max((int(number) for number in numbers if number.isdecimal()), default=0) + 1
