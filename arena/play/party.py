"""Who sits where when people play, and the record of their matches."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from arena.errors import InputError, unknown
from arena.evaluation.entrants import next_number
from arena.forms.source import PlayOptions
from arena.forms.table import parse_player, resolve_player
from arena.matches.replay import PEOPLE, Header, replay_name
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.nn.policy import WrongRole
from arena.play.pad import ARROWS, LETTERS, Pad
from arena.play.person import Steerer
from arena.play.picker import Picker
from arena.play.table import Table
from arena.players.player import Player
from arena.runs.policies import SEARCH
from arena.search.guides import why_unsearchable
from arena.sim.spec import GameSpec

HINT_BUDGET = "300ms"
ALONE, ON_LETTERS, ON_ARROWS = PEOPLE


@dataclass(frozen=True)
class Choice:
    """Somebody to play against, or beside."""

    name: str
    player: str
    """As a user would type it."""
    elo: float | None = None
    note: str = ""

    def searching(self, budget: str) -> "Choice":
        """With that budget, in place of any that it had. Its rating no longer holds."""
        guide = parse_player(self.player).guide.text
        return Choice(f"{SEARCH}{budget}:{self.name}", f"{SEARCH}{budget}:{guide}")


class Party:
    def __init__(
        self,
        spec: GameSpec,
        people: int,
        seats: Sequence[str],
        stand_ins: Mapping[str, Choice],
        play_options: PlayOptions,
        seed: int,
        speed: float,
        record: Path,
        face_up: bool = False,
    ) -> None:
        """The people take the `seats` named, and then the first that are free. `stand_ins` are by role, for
        seats that the chosen player cannot hold.
        """
        names = [seat.name for seat in spec.seats]
        for name in (name for name in seats if name not in names):
            raise unknown("seat", name, names)
        taken = [names.index(name) for name in dict.fromkeys([*seats, *names])][: max(people, len(seats))]
        if len(taken) < people or len(taken) > 2:
            raise InputError(f"the keyboard takes two people, and this game's seats are {', '.join(names)}.")
        shared = [(ON_LETTERS, LETTERS), (ON_ARROWS, ARROWS)]
        pads = [(ALONE, ARROWS | LETTERS)] if len(taken) == 1 else shared
        self.spec, self.pads = spec, dict(zip(taken, pads, strict=True))
        self._stand_ins, self._play_options, self._record = stand_ins, play_options, record
        self._seed, self._speed, self._face_up = seed, speed, face_up
        self.can_search = why_unsearchable(spec) is None
        self.played: list[Path] = []
        self._people()  # a game that nobody can play is refused before a window opens

    @property
    def is_full(self) -> bool:
        return len(self.pads) == len(self.spec.seats)

    def sit_down(self, choices: Sequence[Choice]) -> Table:
        """The choices are dealt to the other seats in order, round and round."""
        seated = {seat: (Choice(self.pads[seat][0], ""), person) for seat, person in self._people().items()}
        others, known = [seat for seat in range(len(self.spec.seats)) if seat not in seated], {}
        for turn, seat in enumerate(others):
            key = choices[turn % len(choices)], self.spec.seats[seat].role
            if key not in known:
                known[key] = self._resolve(*key)
            seated[seat] = known[key]
        self._seated, players = zip(*(seated[seat] for seat in sorted(seated)), strict=True)
        seed = draw_seed(stream(self._seed, Purpose.EVALUATION, 1 + len(self.played)))
        return Table(self.spec, players, seed, self._speed, self._face_up)

    def adviser(self, seat: int) -> Player:
        """A search for hints, guided by the first of the seated players that can guide one."""
        role = self.spec.seats[seat].role
        for choice in (choice for choice in self._seated if choice.player):
            with suppress(InputError):
                return self._resolve(choice.searching(HINT_BUDGET), role)[1]
        return resolve_player(f"{SEARCH}{HINT_BUDGET}:bot:random", self.spec, role, self._play_options)

    def header(self, table: Table) -> Header:
        return table.recording.header(*self._names_and_ratings())

    def keep(self, table: Table) -> None:
        names, ratings = self._names_and_ratings()
        self.played.append(self._record / replay_name(next_number(self._record), names))
        table.recording.replay(names, ratings).save(self.played[-1])

    def _names_and_ratings(self) -> tuple[list[str], list[float | None]]:
        return [player.name for player in self._seated], [player.elo for player in self._seated]

    def _people(self) -> dict[int, Player]:
        kind = Steerer if self.spec.controls else Picker
        return {seat: kind(self.spec, seat, Pad(keys)) for seat, (_, keys) in self.pads.items()}

    def _resolve(self, choice: Choice, role: str) -> tuple[Choice, Player]:
        try:
            return choice, resolve_player(choice.player, self.spec, role, self._play_options)
        except WrongRole:
            if self._stand_ins.get(role, choice) == choice:
                raise
            return self._resolve(self._stand_ins[role], role)
