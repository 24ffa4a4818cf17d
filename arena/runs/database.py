"""A run's results, in SQLite."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arena.errors import InputError, require_format
from arena.matches.results import Results
from arena.rating.bradley_terry import Evidence
from arena.sim.setup import Setup

RUN_FORMAT = 2  # the tables are those of format 1, but its league file has fewer keys

_SCHEMA = f"""
BEGIN;
CREATE TABLE progress (steps INTEGER NOT NULL, seconds REAL NOT NULL);
INSERT INTO progress VALUES (0, 0);
CREATE TABLE players (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, role TEXT NOT NULL, kind TEXT NOT NULL,
    learner TEXT, steps INTEGER, round INTEGER NOT NULL
);
CREATE TABLE matches (
    id INTEGER PRIMARY KEY, round INTEGER NOT NULL, seed INTEGER NOT NULL, ticks INTEGER NOT NULL
);
CREATE TABLE seats (
    match INTEGER NOT NULL, seat INTEGER NOT NULL, team INTEGER NOT NULL, player INTEGER NOT NULL,
    outcome REAL NOT NULL, total_reward REAL NOT NULL, metrics TEXT NOT NULL, PRIMARY KEY (match, seat)
) WITHOUT ROWID;
PRAGMA user_version = {RUN_FORMAT};
COMMIT;
"""

_DUELS = """
SELECT one.player, other.player,
    (1 + (one.outcome > other.outcome) - (one.outcome < other.outcome)) / 2.0, seed
FROM matches JOIN seats AS one ON one.match = id JOIN seats AS other ON other.match = id
WHERE one.seat < other.seat AND one.team != other.team AND one.player != other.player
"""


class Member(NamedTuple):
    """A rated player. Members are numbered from 0 in the order that they joined."""

    name: str
    role: str
    kind: str
    learner: str | None
    steps: int | None
    """How many its learner had trained on."""
    round: int
    """The round of rating that it joined in."""


class Database:
    """Each call is a transaction on a connection of its own, so readers may look while a league trains."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self) -> None:
        self.path.unlink(missing_ok=True)
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(_SCHEMA)

    def upgrade(self) -> None:
        with self._open() as connection:
            connection.execute(f"PRAGMA user_version = {RUN_FORMAT}")

    def progress(self) -> tuple[int, float]:
        """Steps and seconds, at the last checkpoint."""
        with self._open() as connection:
            steps, seconds = connection.execute("SELECT steps, seconds FROM progress").fetchone()
        return steps, seconds

    def set_progress(self, steps: int, seconds: float) -> None:
        with self._open() as connection:
            connection.execute("UPDATE progress SET steps = ?, seconds = ?", (steps, seconds))

    def members(self) -> list[Member]:
        with self._open() as connection:
            return _members(connection)

    def standings(self) -> tuple[list[Member], Evidence, dict[int, int]]:
        """The members, their results, and how many matches each has played, all as of one moment."""
        with self._open() as connection:
            members = _members(connection)
            duels = _duels(connection)
            played = dict(
                connection.execute("SELECT player, count(DISTINCT match) FROM seats GROUP BY player")
            )
        first, second = duels[:, :2].T.astype(np.int64)
        return (
            members,
            Evidence(first, second, duels[:, 2], np.unique(duels[:, 3], return_inverse=True)[1]),
            played,
        )

    def add_members(self, members: Sequence[Member]) -> None:
        with self._open() as connection:
            connection.executemany(
                "INSERT INTO players SELECT count(*), ?, ?, ?, ?, ?, ? FROM players", members
            )

    def add_results(self, round_number: int, results: Results, setup: Setup) -> None:
        with self._open() as connection:
            (first,) = connection.execute("SELECT coalesce(max(id), 0) + 1 FROM matches").fetchone()
            matches = enumerate(zip(results.seeds.tolist(), results.ticks.tolist(), strict=True), first)
            connection.executemany(
                "INSERT INTO matches VALUES (?, ?, ?, ?)",
                ((match, round_number, seed, ticks) for match, (seed, ticks) in matches),
            )
            seats = (
                (
                    first + match,
                    seat,
                    setup.teams[seat],
                    int(results.seating[match, seat]),
                    results.outcomes[match, seat],
                    results.returns[match, seat],
                    json.dumps(dict(zip(setup.metrics, results.metrics[match, seat], strict=True))),
                )
                for match, seat in np.ndindex(results.seating.shape)
            )
            connection.executemany("INSERT INTO seats VALUES (?, ?, ?, ?, ?, ?, ?)", seats)

    def keep_rounds(self, rounds: int) -> None:
        """Forget all but the first rounds."""
        with self._open() as connection:
            connection.execute(
                "DELETE FROM seats WHERE match IN (SELECT id FROM matches WHERE round >= ?)", (rounds,)
            )
            connection.execute("DELETE FROM matches WHERE round >= ?", (rounds,))
            connection.execute("DELETE FROM players WHERE round >= ?", (rounds,))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.resolve().as_uri()}?mode=rw"  # never creates; read-only files still open
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=60)) as connection, connection:
                connection.execute("BEGIN")
                require_format(connection.execute("PRAGMA user_version").fetchone()[0], RUN_FORMAT, self.path)
                yield connection
        except sqlite3.Error as error:
            raise InputError(f"{self.path} is missing, damaged or cannot be written: {error}.") from None


def _duels(connection: sqlite3.Connection) -> np.ndarray:
    """(duels, 4): two players, the first one's score, and the seed."""
    last_team, last_seat = connection.execute("SELECT max(team), max(seat) FROM seats").fetchone()
    if last_team != 0:
        return np.array(connection.execute(_DUELS).fetchall(), np.float64).reshape(-1, 4)
    query = (
        "SELECT seed, player, outcome, total_reward FROM matches JOIN seats ON match = id ORDER BY id, seat"
    )
    table = np.array(connection.execute(query).fetchall(), np.float64).reshape(-1, last_seat + 1, 4)
    seeds, seating = table[:, 0, 0].astype(np.int64), table[..., 1].astype(np.int64)
    results = Results(seeds, np.zeros_like(seeds), seating, table[..., 2], table[..., 3], table[..., :0])
    duels = results.duels([0])
    return np.stack([*duels[1:], seeds[duels.match]], axis=1)[duels.player < duels.rival]


def _members(connection: sqlite3.Connection) -> list[Member]:
    rows = connection.execute("SELECT name, role, kind, learner, steps, round FROM players ORDER BY id")
    return [Member(*row) for row in rows]
