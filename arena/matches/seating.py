"""Seating players fairly."""

from collections.abc import Sequence

import numpy as np

from arena.errors import InputError
from arena.matches.results import Integers
from arena.sim.spec import GameSpec

MOST_ALIKE_TEAMS = 4  # in which players are substituted: each costs matches of its own


def rotations(spec: GameSpec, players: int) -> Integers:
    """(rotations, seats): which of the players, by position, takes each seat.

    Players are dealt to the teams in order, round and round. They then change places only among teams
    that are made of the same roles. In a game with one side, each in turn fills every seat.
    """
    if spec.cooperative:
        return np.arange(players)[:, None].repeat(len(spec.seats), 1)
    teams = max(spec.teams) + 1
    if players > teams:
        raise InputError(f"{spec.id} has room for {teams} sides with these options, not {players} players.")
    roles = _make_ups(spec)
    circles = [
        sorted({other % players for other in range(teams) if roles[other] == make_up}) for make_up in roles
    ]
    turns = int(np.lcm.reduce([len(circle) for circle in circles]))
    by_team = [
        [circle[(circle.index(team % players) + turn) % len(circle)] for team, circle in enumerate(circles)]
        for turn in range(turns)
    ]
    return np.array(by_team, np.int64)[:, spec.teams]


def both_sides(spec: GameSpec, one: Sequence[int], other: Sequence[int]) -> list[tuple[int, ...]]:
    """The distinct seatings in which two line-ups, with a player for each role, take each side."""
    sides = rotations(spec, 2)
    sides = np.r_[sides, 1 - sides]
    seatings = np.array([one, other])[np.r_[sides, substitutions(spec, sides, 2)], spec.role_numbers]
    return list(dict.fromkeys(map(tuple, seatings.tolist())))


def substitutions(spec: GameSpec, seatings: Integers, players: int) -> Integers:
    """What a general-sum game needs beside those seatings: each with another player in one team's place."""
    make_ups, teams = _make_ups(spec), np.array(spec.teams)
    tried = [
        team for team, make_up in enumerate(make_ups) if make_ups[:team].count(make_up) < MOST_ALIKE_TEAMS
    ]
    changed = (
        tuple(np.where(teams == team, player, seating).tolist())
        for seating in (seatings if spec.general_sum else ())
        for team in tried
        for player in range(players)
    )
    known = set(map(tuple, seatings.tolist()))
    new = [seating for seating in dict.fromkeys(changed) if seating not in known]
    return np.array(new, np.int64).reshape(-1, len(teams))


def on_shared_seeds(
    seatings: Sequence[Sequence[int]] | Integers, matches: int, first_seed: int
) -> tuple[Integers, Integers]:
    """The seating and seed of each match. Every seating plays each seed, so luck of the start cancels."""
    repeat, turn = np.divmod(np.arange(matches), len(seatings))
    return np.asarray(seatings, np.int64)[turn], first_seed + repeat


def on_whole_seeds(
    seatings: Sequence[Sequence[int]] | Integers, matches: int, first_seed: int
) -> tuple[Integers, Integers]:
    """As `on_shared_seeds`, with `matches` rounded up so that every seating plays the last seed too."""
    return on_shared_seeds(seatings, matches + -matches % len(seatings), first_seed)


def _make_ups(spec: GameSpec) -> list[list[str]]:
    """Each team's roles."""
    seats = list(zip(spec.seats, spec.teams, strict=True))
    return [sorted(seat.role for seat, its in seats if its == team) for team in range(max(spec.teams) + 1)]
