"""Any players on one ladder: the work of `arena tournament`."""

from itertools import combinations_with_replacement
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from arena.errors import InputError
from arena.evaluation.entrants import Entrants
from arena.evaluation.match import is_repetitive
from arena.matches.results import Results
from arena.matches.seating import both_sides, on_shared_seeds
from arena.runs.database import Database
from arena.runs.ledger import Facts, Ledger, Member

MOST_PLAYERS = 256


def round_robin(entrants: Entrants, matches: int, record: Path | None = None) -> tuple[Ledger, int]:
    """Every two play that many matches, in every role that they have a policy for.

    The number is that of the pairings in which every seed gave the same match.
    """
    spec, names = entrants.spec, entrants.names
    if not 2 <= len(names) <= MOST_PLAYERS:
        raise InputError(f"a tournament takes 2 to {MOST_PLAYERS} players, not {len(names)}.")
    for name in (name for name in names if names.count(name) > 1):
        raise InputError(f"{name} is named twice. Name each player once.")
    members = {
        (entrant, role): Member(name, role, entrants.kind(entrant), None, None, 0)
        for entrant, name in enumerate(names)
        for role in spec.roles
        if entrants.can_play(entrant, role)
    }
    numbers = np.full((len(names), len(spec.roles)), -1)
    for number, (entrant, role) in enumerate(members):
        numbers[entrant, spec.roles.index(role)] = number

    tables = _tables(entrants)
    seated = {entrant for table in tables for seating in table for entrant in seating}
    for entrant in set(range(len(names))) - seated:
        raise InputError(f"{names[entrant]} has no match: add a player for the roles that it does not play.")
    series, repetitive, first_seed = [], 0, entrants.first_seed
    for table in tables:
        count = matches * len(table) if spec.cooperative else matches + -matches % len(table)
        series.append(entrants.play(*on_shared_seeds(table, count, first_seed), record))
        repetitive += is_repetitive(spec, series[-1], len(table))
        first_seed += matches
    results = Results.joined(series)
    results.seating[:] = numbers[results.seating, spec.role_numbers]

    with TemporaryDirectory() as folder:
        database = Database(Path(folder, "results.sqlite"))
        database.create(Facts.of(spec))
        database.add_members(list(members.values()))
        database.add_results(0, results, spec)
        return database.ledger(), repetitive


def _tables(entrants: Entrants) -> list[list[tuple[int, ...]]]:
    """The seatings that share their seeds. A player meets itself only where its roles are rivals."""
    spec, tables = entrants.spec, []
    for one, other in combinations_with_replacement(range(len(entrants.names)), 2):
        seatings = both_sides(spec, [one] * len(spec.roles), [other] * len(spec.roles))
        if one != other or spec.roles_are_rivals:
            tables.append([seating for seating in seatings if entrants.can_sit(seating)])
    if spec.cooperative:
        tables = [list(dict.fromkeys(seating for table in tables for seating in table))]
    return [table for table in tables if table]
