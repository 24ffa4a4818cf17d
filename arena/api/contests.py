"""`arena.match` and `arena.tournament`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any
from warnings import warn

from arena.api.arguments import Player, listed, require_named, whole_number
from arena.api.watch import Clip
from arena.config.load import open_named_game
from arena.datasets.writer import DatasetWriters
from arena.errors import InputError, ResultWarning
from arena.evaluation import cross_play as partners
from arena.evaluation.diagnosis import DiagnosedLadder
from arena.evaluation.entrants import Entrants
from arena.evaluation.match import Tally, contest, write_seats
from arena.evaluation.tournament import round_robin
from arena.files import PathText
from arena.outputs import SEATS_CSV, require_replaceable
from arena.rating.by_seat import SeatFigures
from arena.result import NOT_IN_JSON, Result
from arena.schema import plain
from arena.sim.random_play import usual_opening
from arena.user_code.references import references


@dataclass(frozen=True)
class MatchResult(Result):
    matches: int
    options: dict[str, Any]
    players: list[Tally]
    """In the order that they were named."""
    seats: list[SeatFigures]
    cross_play: list[partners.Partnership]
    datasets: dict[str, int]
    """Each file's rows."""
    replays: list[Clip] = field(repr=False, metadata=NOT_IN_JSON)
    description: list[str] = field(repr=False, metadata=NOT_IN_JSON)
    """What was played, in words."""

    def rows(self) -> list[dict[str, Any]]:
        return list(map(asdict, self.players))

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in super().to_dict().items() if value or key == "options"}


@dataclass(frozen=True)
class TournamentResult(DiagnosedLadder):
    options: dict[str, Any]
    opening: int
    cross_play: list[partners.Partnership]
    replays: list[Clip] = field(repr=False, metadata=NOT_IN_JSON)
    description: list[str] = field(repr=False, metadata=NOT_IN_JSON)

    def to_dict(self) -> dict[str, Any]:
        left_out = ("steps", "seconds", "champions", "forgetting", *["cross_play"] * (not self.cross_play))
        return {key: value for key, value in super().to_dict().items() if key not in left_out}


def match(
    game: Any,
    players: Sequence[Player],
    *,
    matches: int = 100,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    greedy: bool = False,
    move_time: float | None = None,
    opening: int = 0,
    record: PathText | None = None,
    csv: PathText | None = None,
    dataset: PathText | None = None,
    view: str | None = None,
    cross_play: bool = False,
    code: Any = None,
) -> MatchResult:
    """Play and score matches, with seats rotated, as `arena match` does. `view` is the `dataset`'s."""
    matches = whole_number("matches", matches, 1, 10_000_000)
    if view is not None and dataset is None:
        raise InputError("a view is for a data set. Each player has its own.")
    if csv is not None:
        require_replaceable(Path(csv).expanduser(), SEATS_CSV)
    seated = _entrants(game, players, seed, options, greedy, move_time, opening, code)
    with seated as entrants, ExitStack() as stack:
        spec, writers = entrants.spec, None
        if cross_play:
            partners.require_partners(spec)
        if dataset is not None:
            writers = DatasetWriters(Path(dataset).expanduser(), spec, view, entrants.names)
            stack.callback(writers.close)
        played = contest(entrants, matches, _folder(record), writers)
        if csv is not None:
            write_seats(Path(csv).expanduser(), entrants, played.results)
        datasets = writers.finish() if writers else {}
        partnerships = partners.cross_play(entrants, matches) if cross_play else []
    if played.repetitive:
        mend = "Leave out --greedy, or add" if greedy else "Add"
        _warn(f"Every seed gave the same match, so the intervals count it once. {mend} --opening 4.")
    for tally in played.tallies:
        for reason, count in tally.forfeits.items():
            _warn(f"{tally.name} forfeited {count} of {matches} matches: it {reason}.")
    terms = f"{spec.with_options()}, {_manner(seed, greedy, opening)}"
    lines = [*spec.describe(), f"{matches:,} match{'es' * (matches > 1)} of {terms}\n"]
    if spec.general_sum:
        lines.append(
            "Each side plays for its own return: a win is to earn more than the other would in that seat.\n"
        )
    clips = list(map(Clip, entrants.replays))
    return MatchResult(
        matches, spec.options, played.tallies, played.seats, partnerships, datasets, clips, lines
    )


def tournament(
    game: Any,
    players: Sequence[Player],
    *,
    matches: int = 100,
    seed: int = 0,
    options: Mapping[str, Any] | None = None,
    greedy: bool = False,
    move_time: float | None = None,
    opening: int | None = None,
    record: PathText | None = None,
    code: Any = None,
) -> TournamentResult:
    """Rate any players on one ladder, as `arena tournament` does. Every two play that many `matches`."""
    matches = whole_number("matches", matches, 1, 1_000_000)
    with _entrants(game, players, seed, options, greedy, move_time, opening, code) as entrants:
        spec = entrants.spec
        ledger, repetitive = round_robin(entrants, matches, _folder(record))
        partnerships = partners.cross_play(entrants, matches) if partners.has_partners(spec) else []
    if repetitive:
        _warn(
            f"In {repetitive} of the pairings every seed gave the same match. "
            "Those results are exact, but they show only one line of play."
        )
    for number, name in enumerate(entrants.names):
        for reason, count in entrants.forfeits(number).items():
            _warn(f"{name} forfeited {count} matches: it {reason}.")
    terms = f"{matches:,} matches for each two, {_manner(seed, greedy, entrants.opening)}"
    return TournamentResult.of(
        ledger,
        options=spec.options,
        opening=entrants.opening,
        cross_play=partnerships,
        replays=[*map(Clip, entrants.replays)],
        description=[*spec.describe(), f"{spec.with_options()}, {terms}"],
    )


@contextmanager
def _entrants(
    game: Any,
    players: Any,
    seed: int,
    options: Mapping[str, Any] | None,
    greedy: bool,
    move_time: float | None,
    opening: int | None,
    code: Any,
) -> Iterator[Entrants]:
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    opening = None if opening is None else whole_number("opening", opening, 0, 10_000)
    if move_time is not None and not 0.001 <= move_time <= 3600:
        raise InputError(f"move_time must be from 0.001 to 3,600 seconds, not {move_time}.")
    with references(game, listed(players), listed(code)) as (game, names, code):
        if not [require_named("player", name) for name in names]:
            raise InputError("name at least one player.")
        with closing(open_named_game(require_named("game", game), plain(options or {}), names)) as spec:
            opening = usual_opening(spec) if opening is None else opening
            entrants = Entrants(spec, names, seed, greedy, move_time, code, opening)
            yield entrants
    if endless := entrants.endless_matches():
        warn(endless, ResultWarning, stacklevel=4)  # past contextlib and the public function


def _folder(path: PathText | None) -> Path | None:
    return None if path is None else Path(path).expanduser()


def _manner(seed: int, greedy: bool, opening: int) -> str:
    random = f", from {opening} random opening tick{'s' * (opening > 1)}" if opening else ""
    return f"seed {seed}{', greedy' * greedy}{random}"


def _warn(text: str) -> None:
    warn(text, ResultWarning, stacklevel=3)
