"""A run's results, in SQLite."""

import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from arena.errors import InputError, WriteFailed, require_format
from arena.matches.results import Results
from arena.rating.evidence import Evidence
from arena.runs.ledger import Facts, Ledger, Member
from arena.sim.setup import Setup

RUN_FORMAT = 3
ADDED_IN_3 = (
    "CREATE TABLE titles (round INTEGER NOT NULL, player INTEGER NOT NULL)",
    "CREATE TABLE facts (json TEXT NOT NULL)",
)

# Of formats 1 and 2. A new run is upgraded from it, as an old one is.
_SCHEMA = """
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
PRAGMA user_version = 2;
COMMIT;
"""

_DUELS = """
SELECT one.player, other.player, (1 + (one.outcome > other.outcome) - (one.outcome < other.outcome)) / 2.0,
    seed, abs(one.total_reward - other.total_reward) / 2, one.seat, other.seat
FROM matches JOIN seats AS one ON one.match = id JOIN seats AS other ON other.match = id
WHERE one.seat < other.seat AND one.team != other.team AND one.player != other.player
"""
_FIRST_MATCH = "SELECT team, player FROM seats WHERE match = (SELECT min(match) FROM seats) ORDER BY seat"


class Database:
    """Each call is a transaction on a connection of its own, so readers may look while a league trains."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def create(self, facts: Facts) -> None:
        self.path.unlink(missing_ok=True)
        try:
            with closing(sqlite3.connect(self.path)) as connection:
                connection.executescript(_SCHEMA)
        except sqlite3.Error as error:
            raise WriteFailed(f"{self.path}: {error}.") from None
        self.upgrade(facts)

    def upgrade(self, facts: Facts) -> None:
        with self._open() as connection:
            if _format(connection) < 3:
                for table in ADDED_IN_3:
                    connection.execute(table)
                connection.execute("INSERT INTO facts VALUES (?)", [json.dumps(asdict(facts))])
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

    def ledger(self) -> Ledger:
        with self._open() as connection:
            members, facts, titles = _members(connection), Facts(), []
            if _format(connection) >= 3:
                facts = Facts(**json.loads(connection.execute("SELECT json FROM facts").fetchone()[0]))
                titles = [
                    player for (player,) in connection.execute("SELECT player FROM titles ORDER BY rowid")
                ]
            seats = connection.execute(_FIRST_MATCH).fetchall()
            roles = [members[player].role for _, player in seats] if any(team for team, _ in seats) else []
            evidence = (
                _rivalries(connection, roles, facts) if roles else _duplicates(connection, len(seats) or 1)
            )
            played = dict(
                connection.execute("SELECT player, count(DISTINCT match) FROM seats GROUP BY player")
            )
            steps, seconds = connection.execute("SELECT steps, seconds FROM progress").fetchone()
        return Ledger(members, evidence, played, titles, facts, roles, steps, seconds)

    def add_title(self, round_number: int, member: int) -> None:
        with self._open() as connection:
            connection.execute("INSERT INTO titles VALUES (?, ?)", (round_number, member))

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
            columns = (results.seating, results.outcomes, results.returns, results.metrics)
            seats = (
                (
                    match,
                    seat,
                    setup.teams[seat],
                    *own,
                    json.dumps(dict(zip(setup.metrics, metrics, strict=True))),
                )
                for match, row in enumerate(zip(*(column.tolist() for column in columns), strict=True), first)
                for seat, (*own, metrics) in enumerate(zip(*row, strict=True))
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
            if _format(connection) >= 3:
                connection.execute("DELETE FROM titles WHERE round >= ?", (rounds,))

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.resolve().as_uri()}?mode=rw"  # never creates; read-only files still open
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=60)) as connection, connection:
                connection.execute("BEGIN")
                require_format(_format(connection), RUN_FORMAT, self.path)
                yield connection
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise WriteFailed(f"{self.path}: {error}.") from None
            raise InputError(f"{self.path} is missing, damaged or cannot be written: {error}.") from None


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _numbers(connection: sqlite3.Connection, query: str, columns: int) -> Any:
    """(rows, columns), without a list of them all in between."""
    return np.fromiter(connection.execute(query), np.dtype((np.float64, columns)))


def _rivalries(connection: sqlite3.Connection, roles: list[str], facts: Facts) -> Evidence:
    first, second, score, seeds, stake, *seats = _numbers(connection, _DUELS, 7).T
    places = np.array([seat if role in roles[:seat] else 0 for seat, role in enumerate(roles)])
    return Evidence(
        first.astype(np.int64),
        second.astype(np.int64),
        score.copy(),
        np.unique(seeds, return_inverse=True)[1],
        stake.copy() if facts.has_stakes else None,
        *(places[own.astype(np.int64)] for own in seats),
    )


def _duplicates(connection: sqlite3.Connection, seats: int) -> Evidence:
    query = (
        "SELECT seed, player, outcome, total_reward FROM matches JOIN seats ON match = id ORDER BY id, seat"
    )
    table = _numbers(connection, query, 4).reshape(-1, seats, 4)
    seeds, seating = table[:, 0, 0].astype(np.int64), table[..., 1].astype(np.int64)
    duels = Results(seeds, np.zeros_like(seeds), seating, table[..., 2], table[..., 3], table[..., :0]).duels(
        [0]
    )
    once = duels.player < duels.rival
    clusters = np.unique(seeds[duels.match[once]], return_inverse=True)[1]
    return Evidence(duels.player[once], duels.rival[once], duels.score[once], clusters)


def _members(connection: sqlite3.Connection) -> list[Member]:
    rows = connection.execute("SELECT name, role, kind, learner, steps, round FROM players ORDER BY id")
    return [Member(*row) for row in rows]
