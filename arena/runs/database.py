"""A run's results, in SQLite."""

import json
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import asdict, replace
from itertools import repeat
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote_from_bytes

import numpy as np
from numpy.typing import NDArray

from arena.errors import InputError, WriteFailed, require_format
from arena.matches.results import Results
from arena.runs.ledger import Facts, Ledger, Member, duplicates, matches_played, rivalries
from arena.sim.spec import GameSpec

RUN_FORMAT = 5

_EXPLOITABILITY = (
    "CREATE TABLE IF NOT EXISTS exploitability (player INTEGER PRIMARY KEY, value REAL NOT NULL)"
)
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
CREATE TABLE titles (round INTEGER NOT NULL, player INTEGER NOT NULL);
CREATE TABLE facts (json TEXT NOT NULL);
{_EXPLOITABILITY};
PRAGMA user_version = {RUN_FORMAT};
"""

_ADD_PLAYER = "INSERT INTO players SELECT count(*), ?, ?, ?, ?, ?, ? FROM players"
_MATCHES = "SELECT seed, ticks FROM matches WHERE id > ? ORDER BY id"
_SEATS = "SELECT player, outcome, total_reward FROM seats WHERE match > ? ORDER BY match, seat"


class Database:
    """Each call is a transaction on a connection of its own, so readers may look while a league trains."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._known: Results | None = None  # a league refits often, and reads each result only once

    def create(self, facts: Facts) -> None:
        self.path.unlink(missing_ok=True)
        self._known = None
        try:
            with closing(sqlite3.connect(self.path)) as connection, connection:
                connection.executescript(_SCHEMA)
                connection.execute("INSERT INTO facts VALUES (?)", [json.dumps(asdict(facts))])
        except sqlite3.Error as error:
            raise WriteFailed(f"{self.path}: {error}.") from None

    def upgrade(self, facts: Facts) -> None:
        """A run of format 3 gains an id, and its game's behaviour."""
        with self._open() as connection:
            if _format(connection) < 4:
                completed = replace(_facts(connection), id=facts.id, behaviour=facts.behaviour)
                connection.execute("UPDATE facts SET json = ?", [json.dumps(asdict(completed))])
            connection.execute(_EXPLOITABILITY)
            connection.execute(f"PRAGMA user_version = {RUN_FORMAT}")

    def metric_names(self) -> list[str]:
        """Of the game's own metrics, as its rated matches have them."""
        with self._open() as connection:
            first = connection.execute("SELECT metrics FROM seats LIMIT 1").fetchone()
        return list(json.loads(first[0])) if first else []

    def format(self) -> int:
        with self._open() as connection:
            return _format(connection)

    def facts(self) -> Facts:
        with self._open() as connection:
            return _facts(connection)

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
            members, facts = _members(connection), _facts(connection)
            titles = [player for (player,) in connection.execute("SELECT player FROM titles ORDER BY rowid")]
            first_match = connection.execute("SELECT team FROM seats WHERE match = 1 ORDER BY seat")
            teams = [team for (team,) in first_match]
            results = self._results(connection, len(teams))
            steps, seconds = connection.execute("SELECT steps, seconds FROM progress").fetchone()
            exact = dict(connection.execute("SELECT * FROM exploitability")) if _is_judged(connection) else {}
        head_to_head = any(teams) and not facts.general_sum
        roles = [members[player].role for player in results.seating[0]] if head_to_head else []
        evidence = rivalries(results, teams, roles, facts.has_stakes) if roles else duplicates(results, teams)
        varied = bool((results.returns != results.returns[:1]).any())
        played = matches_played(results)
        return Ledger(members, evidence, played, titles, facts, roles, steps, seconds, varied, exact)

    def add_title(self, round_number: int, member: int) -> None:
        with self._open() as connection:
            connection.execute("INSERT INTO titles VALUES (?, ?)", (round_number, member))

    def add_exploitability(self, member: int, value: float) -> None:
        with self._open() as connection:
            connection.execute("INSERT INTO exploitability VALUES (?, ?)", (member, value))

    def add_members(self, members: Sequence[Member]) -> None:
        with self._open() as connection:
            connection.executemany(_ADD_PLAYER, members)

    def add_results(self, round_number: int, results: Results, spec: GameSpec) -> None:
        columns = (results.seating, results.outcomes, results.returns, results.metrics)
        with self._open() as connection:
            (first,) = connection.execute("SELECT coalesce(max(id), 0) + 1 FROM matches").fetchone()
            numbers = range(first, first + len(results.seeds))
            matches = zip(numbers, repeat(round_number), results.seeds.tolist(), results.ticks.tolist())
            connection.executemany("INSERT INTO matches VALUES (?, ?, ?, ?)", matches)
            seats = []
            for match, *by_seat in zip(numbers, *(column.tolist() for column in columns), strict=True):
                for seat, (*figures, metrics) in enumerate(zip(*by_seat, strict=True)):
                    named = json.dumps(dict(zip(spec.metrics, metrics, strict=True)))
                    seats.append((match, seat, spec.teams[seat], *figures, named))
            connection.executemany("INSERT INTO seats VALUES (?, ?, ?, ?, ?, ?, ?)", seats)

    def keep_rounds(self, rounds: int) -> None:
        """Forget all but the first rounds."""
        self._known = None
        with self._open() as connection:
            later_matches = "SELECT id FROM matches WHERE round >= ?"
            connection.execute(f"DELETE FROM seats WHERE match IN ({later_matches})", (rounds,))
            for table in ("matches", "players", "titles"):
                connection.execute(f"DELETE FROM {table} WHERE round >= ?", (rounds,))
            if _is_judged(connection):
                connection.execute("DELETE FROM exploitability WHERE player NOT IN (SELECT id FROM players)")

    def _results(self, connection: sqlite3.Connection, seats: int) -> Results:
        """Without their metrics. Matches are numbered from 1, with no gaps."""
        known = [self._known] if self._known and len(self._known.seeds) else []
        last = [sum(len(part.seeds) for part in known)]
        matches: NDArray[Any] = np.fromiter(connection.execute(_MATCHES, last), np.dtype((np.int64, 2)))
        table: NDArray[Any] = np.fromiter(connection.execute(_SEATS, last), np.dtype((np.float64, 3)))
        if len(table) != len(matches) * seats:
            raise sqlite3.DatabaseError("some matches lack a seat")
        table = table.reshape(len(matches), seats or 1, 3)
        seating, outcomes, returns = table[..., 0].astype(np.int64), table[..., 1], table[..., 2]
        fresh = Results(matches[:, 0], matches[:, 1], seating, outcomes, returns, table[..., :0])
        self._known = Results.joined([*known, fresh])
        return self._known

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        address = f"{uri_of(self.path.resolve())}?mode=rw"  # never creates; read-only files still open
        try:
            with closing(sqlite3.connect(address, uri=True, timeout=60)) as connection, connection:
                connection.execute("BEGIN")
                require_format(_format(connection), RUN_FORMAT, self.path)
                yield connection
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                raise WriteFailed(f"{self.path}: {error}.") from None
            raise InputError(f"{self.path} is missing, damaged or cannot be written: {error}.") from None


def uri_of(path: PurePath) -> str:
    """SQLite takes no host in a URI, so a Windows share keeps its server in the path."""
    text = path.as_posix()
    return "file://" + quote_from_bytes(os.fsencode(text if text.startswith("/") else f"/{text}"), "/:")


def _facts(connection: sqlite3.Connection) -> Facts:
    return Facts(**json.loads(connection.execute("SELECT json FROM facts").fetchone()[0]))


def _is_judged(connection: sqlite3.Connection) -> bool:
    """A run of an earlier format has no table for exploitability."""
    return bool(connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'exploitability'").fetchone())


def _format(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _members(connection: sqlite3.Connection) -> list[Member]:
    rows = connection.execute("SELECT name, role, kind, learner, steps, round FROM players ORDER BY id")
    return [Member(*row) for row in rows]
